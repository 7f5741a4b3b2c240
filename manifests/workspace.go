package manifests

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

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
	// Set has its defaults filled in, recipes applied, and needs spelled as TYPE/NAME.
	Set Set
	// Lock is empty before the first vendoring.
	Lock *lock.Lock

	written []Addon
	own     Catalog
}

// Embedded opens the workspace that the binary carries.
func Embedded() (*Workspace, error) {
	sub, err := fs.Sub(embedded, "embedded")
	if err != nil {
		return nil, err
	}
	return Open(sub)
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
	return w, nil
}

// Open reads and checks the set and the lock at the root of fsys. It reads no vendored file.
func Open(fsys fs.FS) (*Workspace, error) {
	data, err := fs.ReadFile(fsys, SetFile)
	if err != nil {
		return nil, err
	}
	w := &Workspace{FS: fsys, Lock: &lock.Lock{}}
	if err := yamlfile.DecodeVersioned(SetFile, data, "AddonSet", &w.Set); err != nil {
		return nil, err
	}
	w.Set.fillDefaults()
	if err := w.Set.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", SetFile, err)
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
	w.written = slices.Clone(w.Set.Addons)
	for _, step := range []func(int) error{w.resolve, w.resolveNeeds} {
		for i, a := range w.written {
			if err := step(i); err != nil {
				return nil, fmt.Errorf("%s: addon %q: %w", position(SetFile, data, "addons", i), a.Name, err)
			}
		}
	}
	if w.Set.CNI != "" {
		w.Set.CNI, err = w.Set.FindCNI(w.Set.CNI)
		if err != nil {
			return nil, fmt.Errorf("%s: cni: %w", SetFile, err)
		}
	}
	return w, nil
}

func (w *Workspace) resolve(i int) error {
	if w.written[i].Name == "" {
		return errors.New("it needs a name")
	}
	locked := w.lockedRecipe(w.written[i])
	recipe := locked
	// The set's own catalog is part of the workspace, so an edit there counts at once.
	if recipe != nil {
		if r, err := w.own.Find(recipe.ID()); err == nil {
			recipe = &r.Addon
		}
	}
	a, err := w.complete(w.written[i], recipe)
	if err != nil {
		return err
	}
	if locked != nil {
		a.keepLockedRecipe(*locked)
	}
	if slices.ContainsFunc(w.Set.Addons[:i], func(b Addon) bool { return b.ID() == a.ID() }) {
		return fmt.Errorf("%s is listed twice; remove one, or give it another name or type", a.ID())
	}
	w.Set.Addons[i] = a
	return nil
}

func (w *Workspace) resolveNeeds(i int) error {
	a := &w.Set.Addons[i]
	a.Needs = slices.Clone(a.Needs)
	for j, name := range a.Needs {
		need, err := w.Set.Find(name)
		if err != nil {
			return fmt.Errorf("needs: %w; add it, or if the cluster gets it some other way, write this addon's `needs` without it", err)
		}
		a.Needs[j] = need.ID()
	}
	return nil
}

// complete applies the recipe, if the entry uses one: the locked one, or with nil the catalog's.
func (w *Workspace) complete(a Addon, recipe *Addon) (Addon, error) {
	if !a.usesRecipe() {
		if a.Type == "" {
			a.Type = defaultType
		}
		return a, a.validate()
	}
	if recipe == nil {
		catalog, err := w.Catalog()
		if err != nil {
			return a, err
		}
		r, err := catalog.Find(a.Type + "/" + a.recipeName())
		if err != nil {
			r, err = catalog.Find(a.recipeName())
		}
		if err != nil {
			return a, fmt.Errorf("it has no source, and %w", err)
		}
		recipe = &r.Addon
	}
	a = a.over(*recipe)
	return a, a.validate()
}

func (a Addon) recipeName() string {
	if a.Recipe != "" {
		return a.Recipe
	}
	return a.Name
}

func (w *Workspace) lockedRecipe(a Addon) *Addon {
	var found []*Addon
	for _, entry := range w.Lock.Addons {
		var r Addon
		if entry.Name == a.Name && (a.Type == entry.Type || a.Type == "") && json.Unmarshal(entry.Recipe, &r) == nil &&
			(r.Name == a.recipeName() || r.ID() == a.recipeName()) {
			found = append(found, &r)
		}
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

// WithCurrentRecipe returns the addon as today's catalog completes it. Set.Addons keeps to the
// recipes in the lock, so that upgrading the binary changes no workspace.
func (w *Workspace) WithCurrentRecipe(id string) (Addon, error) {
	i, err := find(w.Set.Addons, id, SetFile)
	if err != nil {
		return Addon{}, err
	}
	written := w.written[i]
	written.Type = w.Set.Addons[i].Type
	return w.complete(written, nil)
}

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
	switch {
	case entry == nil && a.Source.Vendored() == "" && a.Source.EKS == nil:
		// The cloud chooses the version, so there is nothing to pin.
		empty := w.Set.LockEntry(a)
		return &empty, nil
	case entry == nil:
		return nil, fmt.Errorf("%s is not vendored yet: run `kubectl addons vendor`", a.ID())
	case entry.Inputs != w.Set.LockEntry(a).Inputs:
		return nil, fmt.Errorf("%s changed in %s since it was vendored: run `kubectl addons vendor`", a.ID(), SetFile)
	}
	return entry, nil
}

// Find returns the addon called NAME or TYPE/NAME.
func (s Set) Find(name string) (Addon, error) {
	i, err := find(s.Addons, name, "the set (see `kubectl addons list`)")
	if err != nil {
		return Addon{}, err
	}
	return s.Addons[i], nil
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
