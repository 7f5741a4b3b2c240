package output

import (
	"io/fs"
	"maps"
	"math/rand"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/lock"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFileNamesAreSafeAndDistinct(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	pick := func(choices ...string) string { return choices[random.Intn(len(choices))] }
	piece := func() string {
		return pick("a", "A", ":", "-", "_", "/", "..", "é", "*", " ", "", strings.Repeat("x", 120))
	}
	var objects []*unstructured.Unstructured
	seen := map[object.ID]bool{}
	for range 3000 {
		u := &unstructured.Unstructured{}
		u.SetAPIVersion(pick("v1", "one.test/v1", "two.test/v1"))
		u.SetKind(pick("Con", "Role"))
		u.SetNamespace(pick("", "a"))
		u.SetName("a" + piece() + piece())
		if id := object.IDOf(u); !seen[id] {
			seen[id], objects = true, append(objects, u)
		}
	}
	safe, taken := regexp.MustCompile(`^[a-z]+_[a-z0-9._-]+\.yaml$`), map[string]bool{}
	for _, name := range fileNames(objects, nil) {
		if !safe.MatchString(name) || len(name) > maxName || taken[name] {
			t.Errorf("%q is unsafe, too long or taken", name)
		}
		taken[name] = true
	}
}

func state(contents map[string]string) (*lock.Lock, []File) {
	entry := lock.Addon{Type: "addon", Name: "a"}
	var files []File
	for name, content := range contents {
		files = append(files, Plain("out/addon/a/"+name, []byte(content)))
		entry.Files = append(entry.Files, files[len(files)-1].File)
	}
	return &lock.Lock{Addons: []lock.Addon{entry}}, files
}

func snapshot(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		data, _ := fs.ReadFile(os.DirFS(dir), name)
		files[name] = string(data)
		return err
	}))
	return files
}

// updating returns a workspace, and a change that edits, adds and deletes files and rewrites the set.
func updating(t *testing.T) (string, *Folder, Change) {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/addons.yaml", []byte("old"), 0o600))
	f, err := Open(dir)
	must(t, err)
	from, files := state(map[string]string{"same": "1", "changed": "1", "dropped": "1"})
	_, err = f.Commit(Change{From: &lock.Lock{}, To: from, Files: files})
	must(t, err)
	to, files := state(map[string]string{"same": "1", "changed": "2", "new": "2"})
	return dir, f, Change{From: from, To: to, Files: files, OldSet: []byte("old"), NewSet: []byte("new")}
}

// interrupt stages the change, takes its first steps, and stops as a killed run would.
func interrupt(t *testing.T, f *Folder, c Change, steps int) {
	p := plan{Version: planVersion}
	staged, found, err := f.prepare(c, &p)
	must(t, err)
	must(t, f.stage(p, staged))
	for _, name := range append(slices.Sorted(maps.Keys(found)), "addons.yaml", "addons.lock")[:steps] {
		switch {
		case staged[name] != nil:
			must(t, f.move(path.Join(pendingDir, name), name))
		case staged[stagedName(name)] != nil:
			must(t, f.move(path.Join(pendingDir, stagedName(name)), name))
		default:
			must(t, f.remove(name))
		}
	}
	must(t, f.Close())
}

func reopen(t *testing.T, dir string) map[string]string {
	f, err := Open(dir)
	must(t, err)
	must(t, f.Close())
	return snapshot(t, dir)
}

func TestTheNextRunCompletesAChangeStoppedAtAnyStep(t *testing.T) {
	dir, f, c := updating(t)
	_, err := f.Commit(c)
	must(t, err)
	must(t, f.Close())
	want := snapshot(t, dir)
	for steps := range 6 {
		dir, f, c := updating(t)
		interrupt(t, f, c, steps)
		if !Interrupted(os.DirFS(dir)) {
			t.Errorf("after %d steps, no interruption shows", steps)
		}
		if diff := cmp.Diff(want, reopen(t, dir)); diff != "" {
			t.Errorf("after %d steps: %s", steps, diff)
		}
	}
}

func TestAnUnsealedChangeIsDiscarded(t *testing.T) {
	dir, f, c := updating(t)
	want := snapshot(t, dir)
	interrupt(t, f, c, 0)
	must(t, os.Remove(dir+"/"+planFile))
	if diff := cmp.Diff(want, reopen(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func TestCompletingSparesWhatWasEditedMeanwhile(t *testing.T) {
	dir, f, c := updating(t)
	interrupt(t, f, c, 0)
	edited := []string{"addons.yaml", "out/addon/a/changed", "out/addon/a/dropped", "out/addon/a/new"}
	for _, name := range edited {
		must(t, os.WriteFile(dir+"/"+name, []byte("mine"), 0o600))
	}
	files := reopen(t, dir)
	for _, name := range edited {
		if files[name] != "mine" {
			t.Errorf("%s holds %q", name, files[name])
		}
	}
}
