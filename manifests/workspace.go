package manifests

import (
	"archive/zip"
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/advice"
	"example.com/kubectl-addons/internal/suggest"
	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/lock"
)

//go:embed all:embedded
var embedded embed.FS

// Workspace is an addons.yaml with its lock and vendored files.
type Workspace struct {
	FS fs.FS
	// Dir is the workspace's folder, or "" when it is not on disk.
	Dir string
	// Set has its defaults filled in, recipes applied, and needs spelled as TYPE/NAME. Its Addons are the enabled ones,
	// except in a set with environments of which none is chosen: see [Workspace.ForEnvironment].
	Set Set
	// Lock is empty before the first vendoring.
	Lock *lock.Lock
	// Environment names the one that Set and Lock are narrowed to, or is "".
	Environment string

	text []byte
	// written are the entries as the file has them, and listed the same with their recipes applied.
	written, listed []Addon
	own             Catalog
	wholeLock       *lock.Lock
	// narrowed has a workspace for each of Set.Environments.
	narrowed []*Workspace
}

// Embedded opens the workspace that the binary carries.
func Embedded() (*Workspace, error) {
	files, err := embeddedFiles()
	if err != nil {
		return nil, err
	}
	return Open(files)
}

// embeddedFiles reads a release's workspace from the archive that `make manifests-upstream` leaves, to keep the binary small.
func embeddedFiles() (fs.FS, error) {
	archive, err := embedded.ReadFile("embedded/workspace.zip")
	if err != nil {
		return fs.Sub(embedded, "embedded")
	}
	return zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
}

// OpenDir opens the workspace in dir. Nothing read through it can leave dir, by symlink or otherwise.
func OpenDir(dir string) (*Workspace, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(dir, SetFile)); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no %s in %s: run `kubectl addons init` there", SetFile, dir)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	w, err := Open(root.FS())
	if err != nil {
		return nil, err
	}
	w.Dir = dir
	for _, narrowed := range w.narrowed {
		narrowed.Dir = dir
	}
	return w, nil
}

// Open reads and checks the set and the lock at the root of fsys. It reads no vendored file.
func Open(fsys fs.FS) (*Workspace, error) {
	data, err := fs.ReadFile(fsys, SetFile)
	if err != nil {
		return nil, err
	}
	w := &Workspace{FS: fsys, Lock: &lock.Lock{}, text: data}
	if err := yamlfile.DecodeVersioned(SetFile, data, "AddonSet", &w.Set); err != nil {
		return nil, err
	}
	w.Set.fillDefaults()
	if err := w.Set.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", SetFile, err)
	}
	for i, rule := range w.Set.Verify {
		if err := rule.validate(); err != nil {
			return nil, fmt.Errorf("%s: rule %d of `verify`: %w", position(SetFile, data, "verify", i), i+1, err)
		}
	}
	locked, err := fs.ReadFile(fsys, lock.FileName)
	if err == nil {
		w.Lock, err = lock.Decode(locked)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// A copy that only installs, such as a bundle, has the recipes in its lock and may lack the file.
	w.own, err = w.withOwnRecipes(nil)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	w.written, w.wholeLock = w.Set.Addons, w.Lock
	if len(w.Set.Environments) == 0 {
		w.Lock = w.wholeLock.For("")
		err = w.resolveAll()
	} else {
		err = w.resolveWithEnvironments()
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Listed returns every entry of the set's `addons` in the file's order, enabled or not, with no environment laid over it.
func (w *Workspace) Listed() []Addon { return slices.Clone(w.listed) }

// WholeLock returns the lock with the entries of every environment, also of those that have left the set.
func (w *Workspace) WholeLock() *lock.Lock { return cmp.Or(w.wholeLock, w.Lock) }

// Catalog returns the built-in recipes, with those of the set's own catalog file.
func (w *Workspace) Catalog() (Catalog, error) {
	c, err := BuiltinCatalog()
	if err != nil {
		return nil, err
	}
	return w.withOwnRecipes(c)
}

func (w *Workspace) withOwnRecipes(c Catalog) (Catalog, error) {
	if w.Set.Catalog == "" {
		return c, nil
	}
	data, err := fs.ReadFile(w.FS, path.Clean(w.Set.Catalog))
	if err != nil {
		return nil, fmt.Errorf("catalog must name a file inside the workspace: %w", err)
	}
	return c.With(w.Set.Catalog, data)
}

// Locked returns the lock's entry for a, or an error when the lock does not match addons.yaml.
// Read its files with [lock.File.Read].
func (w *Workspace) Locked(a Addon) (*lock.Addon, error) {
	entry := w.Lock.Find(a.ID())
	command := advice.Vendor(w.Environment)
	switch {
	case w.Environment == "" && len(w.Set.Environments) > 0:
		return nil, w.Set.chooseEnvironment()
	case entry == nil && a.Source.Vendored() == "" && a.Source.EKS == nil:
		// The cloud chooses the version, so there is nothing to pin.
		empty := w.Set.LockEntry(a)
		return &empty, nil
	case entry == nil:
		return nil, fmt.Errorf("%s is not vendored yet: run `%s`", a.ID(), command)
	case entry.Inputs != w.Set.LockEntry(a).Inputs:
		return nil, fmt.Errorf("%s changed in %s since it was vendored: run `%s`", a.ID(), SetFile, command)
	}
	if err := w.checkVerified(a, entry, command); err != nil {
		return nil, err
	}
	return entry, nil
}

// Folder returns the folder of a lock entry's files.
func (s Set) Folder(entry *lock.Addon) string {
	return path.Join(s.Output, entry.Subfolder, entry.ID())
}

// Find returns the addon called NAME or TYPE/NAME.
func (s Set) Find(name string) (Addon, error) {
	i, err := find(s.Addons, name, "the set (see `kubectl addons list`)")
	if err == nil {
		return s.Addons[i], nil
	}
	if notFound, ok := errors.AsType[*NotFoundError](err); ok && slices.ContainsFunc(s.disabled, func(a Addon) bool { return a.Name == name || a.ID() == name }) {
		notFound.disabled, notFound.where = true, cmp.Or(s.environment, SetFile)
	}
	return Addon{}, err
}

// Select returns the named addons in list order, or all of them for no names.
func (s Set) Select(names []string) ([]Addon, error) {
	chosen := map[string]bool{}
	for _, name := range names {
		a, err := s.Find(name)
		if err != nil {
			return nil, err
		}
		chosen[a.ID()] = true
	}
	return slices.DeleteFunc(slices.Clone(s.Addons), func(a Addon) bool { return len(names) > 0 && !chosen[a.ID()] }), nil
}

// FindCNI checks that name is one of the set's primary CNIs, or NoCNI, and returns it without its type.
func (s Set) FindCNI(name string) (string, error) {
	var choices []string
	for _, a := range s.Addons {
		if a.Type == TypeCNI {
			choices = append(choices, a.Name)
		}
	}
	choices = append(choices, NoCNI)
	if bare := strings.TrimPrefix(name, TypeCNI+"/"); slices.Contains(choices, bare) {
		return bare, nil
	}
	return "", fmt.Errorf("%q is no CNI of this set%s; choose one of: %s", name, suggest.Hint(name, choices), strings.Join(choices, ", "))
}
