package vendorer

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/kubectl-addons/lock"
)

func (s *site) editLock(edit func(*lock.Addon)) {
	l := s.open().Lock
	edit(&l.Addons[0])
	data, err := l.Encode()
	must(s.t, err)
	s.write(lock.FileName, string(data))
}

func TestALockThatLostAnEntryIsFoundAndMended(t *testing.T) {
	s := newSite(t)
	s.local(configMap("a", "1")+account("worker", "")+account("worker", "pre-install")+account("lone", "post-install"), "")
	s.vendor(Options{})
	s.write("manifests/addon/app/README.md", "ours")
	s.write("manifests/addon/app/notes.yaml", configMap("notes", "ours"))
	wantDrift(t, s.check(Options{}))
	whole := s.snapshot()

	files := s.open().Lock.Addons[0].Files
	equal(t, 5, len(files))
	for _, lost := range append(files, lock.File{Path: "manifests/"}) {
		s.editLock(func(a *lock.Addon) {
			a.Files = slices.DeleteFunc(a.Files, func(f lock.File) bool { return strings.HasPrefix(f.Path, lost.Path) })
		})
		report := s.check(Options{})
		wantDrift(t, report, LockDamaged)
		contains(t, report.Addons[0].Drift[0].Message, "has lost its entry for "+lost.Path)
		s.vendor(Options{Locked: true})
		equal(t, whole, s.snapshot())
	}
}

func TestAnEntryThatAMergeBroughtBackIsRemoved(t *testing.T) {
	s := newSite(t)
	s.local(configMap("a", "1")+configMap("old", "1"), "")
	s.vendor(Options{})
	old := s.open().Lock.Addons[0].Files[1]
	content := s.snapshot()[old.Path]
	s.local(configMap("a", "1"), "")
	s.vendor(Options{})
	whole := s.snapshot()

	s.write(old.Path, content)
	s.editLock(func(a *lock.Addon) { a.Files = append(a.Files, old) })
	wantDrift(t, s.check(Options{}), LockDamaged)
	s.vendor(Options{})
	equal(t, whole, s.snapshot())
}

func TestAFileThatTheLockLostIsNotOverwritten(t *testing.T) {
	s := newSite(t)
	s.local(configMap("a", "1")+configMap("b", "1"), "")
	s.vendor(Options{})
	whole := s.snapshot()
	const lost = "manifests/addon/app/configmap_default_a.yaml"
	s.editLock(func(a *lock.Addon) { a.Files = a.Files[1:] })
	s.write(lost, configMap("a", "from the other branch"))
	s.refuses(Options{}, lost, "move or delete it")
	must(t, os.Remove(s.path(lost)))
	s.vendor(Options{})
	equal(t, whole, s.snapshot())
}

func TestAnAddonMayHaveOnlyAsManyObjectsAsInstallTakes(t *testing.T) {
	s := newSite(t)
	var objects strings.Builder
	for i := range 10_001 {
		objects.WriteString(configMap(fmt.Sprint("c", i), "1"))
	}
	s.local(objects.String(), "")
	s.refuses(Options{}, "addon/app", "10001 objects", "may have 10000", "split")
}
