package manifests

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"example.com/kubectl-addons/lock"
)

// resolveAll makes Set.Addons of the written entries, for the workspace's environment if it has one.
func (w *Workspace) resolveAll() error {
	if err := w.applyRecipes(); err != nil {
		return err
	}
	w.Set.Addons, w.Set.disabled = w.written[:0:0], nil
	for _, a := range w.listed {
		a = w.withOverlay(a)
		if !a.isEnabled() {
			w.Set.disabled = append(w.Set.disabled, a)
			continue
		}
		if err := a.validate(); err != nil {
			return w.at(a, err)
		}
		w.Set.Addons = append(w.Set.Addons, a)
	}
	for i, a := range w.Set.Addons {
		if err := w.resolveNeeds(&w.Set.Addons[i]); err != nil {
			return w.at(a, err)
		}
	}
	if w.Set.CNI == "" {
		return nil
	}
	cni, err := w.Set.FindCNI(w.Set.CNI)
	if environment := slices.Index(w.Set.EnvironmentNames(), w.Environment); err != nil && environment >= 0 {
		return fmt.Errorf("%s: environment %q: cni: %w", position(SetFile, w.text, "environments", environment), w.Environment, err)
	} else if err != nil {
		return fmt.Errorf("%s: cni: %w", SetFile, err)
	}
	w.Set.CNI = cni
	return nil
}

// resolveWithEnvironments leaves most checks to the environments, since an entry may be complete only in each of them.
func (w *Workspace) resolveWithEnvironments() error {
	if err := w.applyRecipes(); err != nil {
		return err
	}
	w.Set.Addons = w.Listed()
	if err := w.openEnvironments(); err != nil {
		return err
	}
	for i := range w.Set.Addons {
		_ = w.resolveNeeds(&w.Set.Addons[i]) // every environment has replaced a wrong one
	}
	if cni, err := w.Set.FindCNI(w.Set.CNI); err == nil {
		w.Set.CNI = cni
	}
	return nil
}

// at adds an addon's place in the file to an error: that of the environment's entry, if it has one.
func (w *Workspace) at(a Addon, err error) error {
	place := position(SetFile, w.text, "addons", w.index(a.ID()))
	if environment, i := w.overlayOf(a.ID()); i >= 0 {
		place = w.overlayPosition(environment, i)
	}
	if w.Environment != "" {
		return fmt.Errorf("%s: addon %q in %s: %w", place, a.Name, w.Environment, err)
	}
	return fmt.Errorf("%s: addon %q: %w", place, a.Name, err)
}

func (w *Workspace) index(id string) int {
	return slices.IndexFunc(w.listed, func(a Addon) bool { return a.ID() == id })
}

func (w *Workspace) applyRecipes() error {
	w.listed = nil
	for i, written := range w.written {
		a, err := w.withLockedRecipe(written)
		if err != nil {
			return fmt.Errorf("%s: addon %q: %w", position(SetFile, w.text, "addons", i), written.Name, err)
		}
		w.listed = append(w.listed, a)
	}
	return nil
}

func (w *Workspace) withLockedRecipe(written Addon) (Addon, error) {
	if written.Name == "" {
		return written, errors.New("it needs a name")
	}
	// An environment that has yet to vendor the addon starts from the recipe that the others use.
	locked := cmp.Or(lockedRecipe(w.Lock, written), lockedRecipe(w.wholeLock, written))
	recipe := locked
	// The set's own catalog is part of the workspace, so an edit there counts at once.
	if recipe != nil {
		if r, err := w.own.Find(recipe.ID()); err == nil {
			recipe = &r.Addon
		}
	}
	a, err := w.complete(written, recipe)
	if err != nil {
		return a, err
	}
	if locked != nil {
		a.keepLockedRecipe(*locked)
	}
	if w.index(a.ID()) >= 0 {
		return a, fmt.Errorf("%s is listed twice; remove one, or give it another name or type", a.ID())
	}
	return a, errors.Join(label("name", a.Name), label("type", a.Type))
}

func (w *Workspace) resolveNeeds(a *Addon) error {
	a.Needs = slices.Clone(a.Needs)
	for i, name := range a.Needs {
		need, err := w.Set.Find(name)
		if notFound, ok := errors.AsType[*NotFoundError](err); ok && notFound.disabled {
			return fmt.Errorf("needs: %w; enable it, or if the cluster gets it some other way, write this addon's `needs` there without it", err)
		} else if err != nil {
			return fmt.Errorf("needs: %w; add it, or if the cluster gets it some other way, write this addon's `needs` without it", err)
		}
		a.Needs[i] = need.ID()
	}
	return nil
}

// complete applies the recipe, if the entry uses one: the locked one, or with nil the catalog's.
func (w *Workspace) complete(a Addon, recipe *Addon) (Addon, error) {
	if !a.usesRecipe() {
		a.Type = cmp.Or(a.Type, defaultType)
		return a, nil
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
	return a.over(*recipe), nil
}

func (a Addon) recipeName() string { return cmp.Or(a.Recipe, a.Name) }

// lockedRecipe returns nil unless the lock has a recipe for just one addon that fits the entry.
func lockedRecipe(l *lock.Lock, a Addon) *Addon {
	found := map[string]*Addon{}
	var last *Addon
	for _, entry := range l.Addons {
		var r Addon
		if entry.Name == a.Name && (a.Type == entry.Type || a.Type == "") && json.Unmarshal(entry.Recipe, &r) == nil &&
			(r.Name == a.recipeName() || r.ID() == a.recipeName()) {
			found[entry.ID()], last = &r, &r
		}
	}
	if len(found) != 1 {
		return nil
	}
	return last
}

// WithCurrentRecipe returns the addon as today's catalog completes it. Set.Addons keeps to the
// recipes in the lock, so that upgrading the binary changes no workspace.
func (w *Workspace) WithCurrentRecipe(id string) (Addon, error) {
	i, err := find(w.listed, id, SetFile)
	if err != nil {
		return Addon{}, err
	}
	written := w.written[i]
	written.Type = w.listed[i].Type
	a, err := w.complete(written, nil)
	if err != nil {
		return a, err
	}
	a = w.withOverlay(a)
	return a, a.validate()
}
