package vendorer

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/manifests"
)

const header = "apiVersion: kubectl-addons/v1\nkind: AddonSet\n"

// site is a workspace and the upstreams that it follows.
type site struct {
	*upstream.Fixture
	t          *testing.T
	dir, cache string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	return &site{Fixture: upstream.New(t), t: t, dir: t.TempDir(), cache: t.TempDir()}
}

func (s *site) write(name, content string) {
	testenv.WriteFiles(s.t, s.dir, map[string]string{name: content})
}

func (s *site) set(addons ...string) {
	s.write(manifests.SetFile, header+"addons:\n- "+strings.Join(addons, "\n- ")+"\n")
}

// local makes the set one addon, app, of these objects.
func (s *site) local(objects, fields string) {
	s.write("app.yaml", objects)
	s.set("{name: app, source: {manifests: [app.yaml]}, " + fields + "}")
}

// release publishes a workload of one image as org/NAME.
func (s *site) release(name, tag, image string) {
	s.Tag("org/"+name, tag, map[string]string{"all.yaml": pod(name, image), "LICENSE": "The licence of " + name + ".\n"})
}

func following(name, version string) string {
	return fmt.Sprintf(`{name: %s, version: %q, source: {manifests: ["https://github.com/org/%[1]s//all.yaml?ref=${version}"]}}`, name, version)
}

func pod(name, image string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: main, image: %q}]}}\n", name, image)
}

func configMap(name, value string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {key: %q}}\n", name, value)
}

func (s *site) options(o Options) Options {
	o.Mirrors, o.CacheDir = s.Mirrors(), s.cache
	return o
}

func (s *site) vendor(o Options) *Report {
	s.t.Helper()
	report, err := Vendor(s.t.Context(), s.dir, s.options(o))
	if err != nil {
		s.t.Fatal(err)
	}
	return report
}

// refuses requires an error with these words, and an untouched workspace.
func (s *site) refuses(o Options, words ...string) {
	s.t.Helper()
	before := s.snapshot()
	_, err := Vendor(s.t.Context(), s.dir, s.options(o))
	if err == nil {
		s.t.Fatalf("no error; want one with %q", words)
	}
	contains(s.t, err.Error(), words...)
	equal(s.t, before, s.snapshot())
}

// check also requires that nothing is written.
func (s *site) check(o Options) *Report {
	s.t.Helper()
	before := s.snapshot()
	report, err := Check(s.t.Context(), s.open(), s.options(o))
	if err != nil {
		s.t.Fatal(err)
	}
	equal(s.t, before, s.snapshot())
	return report
}

func (s *site) open() *manifests.Workspace {
	s.t.Helper()
	w, err := manifests.OpenDir(s.dir)
	if err != nil {
		s.t.Fatal(err)
	}
	return w
}

func (s *site) path(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }

// snapshot holds each file's content, and each folder's name.
func (s *site) snapshot() map[string]string {
	files := map[string]string{}
	must(s.t, fs.WalkDir(os.DirFS(s.dir), ".", func(name string, d fs.DirEntry, err error) error {
		var data []byte
		if err == nil && d.Type().IsRegular() {
			data, err = os.ReadFile(s.path(name))
		}
		files[name] = string(data)
		return err
	}))
	return files
}

func (s *site) manifestRequests() (requests []string) {
	for _, request := range s.Requests() {
		if strings.Contains(request, "/manifests/") {
			requests = append(requests, request)
		}
	}
	return requests
}

func wantDrift(t *testing.T, report *Report, want ...DriftKind) {
	t.Helper()
	var got []DriftKind
	for _, a := range report.Addons {
		for _, d := range a.Drift {
			got = append(got, d.Kind)
		}
	}
	equal(t, want, got)
	equal(t, len(want) > 0, report.Differs())
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func contains(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("missing %q in:\n%s", part, got)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
