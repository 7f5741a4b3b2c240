package setfile

import (
	"fmt"
	"slices"

	"example.com/kubectl-addons/manifests"
)

// Removal is an addon that was to be removed.
type Removal struct {
	Addon manifests.Addon
	// Absent says that the environment did not have it anyway.
	Absent bool
	// Unlisted says that its entry is gone, and Unused that the entry stays although no environment has it.
	Unlisted, Unused bool
	// WasCNI says that a `cni` field named it, and is gone too.
	WasCNI bool
}

// Remove drops the named addons from an environment, or with "" from the set. It refuses one that another needs.
// Where the environment was the last to enable an addon, its entry goes too, unless it has settings that `add` would not write again.
func (d *Draft) Remove(environment string, names ...string) ([]Removal, error) {
	chosen, err := d.Set.Select(names)
	if err != nil {
		return nil, err
	}
	removals := make([]Removal, len(chosen))
	// From the end, so that an alias goes before its anchor.
	for i, a := range slices.Backward(chosen) {
		removals[i].Addon = a
		if environment == "" {
			err = d.unlist(&removals[i])
		} else {
			err = d.disable(&removals[i], environment)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, a := range chosen {
		if err := d.checkUnneeded(a, environment); err != nil {
			return nil, err
		}
	}
	return removals, nil
}

func (d *Draft) unlist(r *Removal) error {
	a := r.Addon
	r.Unlisted = true
	for _, e := range slices.Backward(d.Set.Environments) {
		if err := d.edit(RemoveFrom(d.data, e.Name, a)); err != nil {
			return err
		}
		if err := d.dropCNI(r, e); err != nil {
			return err
		}
	}
	i := d.index(a)
	if err := d.edit(Remove(d.data, i)); err != nil {
		return err
	}
	d.Set.Addons = slices.Delete(d.Set.Addons, i, i+1)
	if !namesCNI(d.Set.CNI, a) {
		return nil
	}
	r.WasCNI = true
	return d.ChooseCNI("")
}

func (d *Draft) disable(r *Removal, name string) error {
	a, e := r.Addon, d.Set.Environments[slices.Index(d.Set.EnvironmentNames(), name)]
	switch {
	case !IsEnabled(d.in(name, a)):
		r.Absent = true
		return nil
	case namesCNI(d.Set.CNI, a) && (e.CNI == "" || namesCNI(e.CNI, a)):
		return fmt.Errorf("%s is the set's `cni`: first give the environment %s a `cni` of its own, which may be none", a.Name, name)
	}
	if err := d.edit(setEnabledIn(d.data, name, a, false)); err != nil {
		return err
	}
	if err := d.dropCNI(r, e); err != nil {
		return err
	}
	if len(d.enabledIn(a)) > 0 {
		return nil
	}
	if IsEnabled(a) || !d.isBare(a) {
		r.Unused = true
		return nil
	}
	return d.unlist(r)
}

// isBare reports an addon of which the file says no more than `add` writes, and that no other entry mentions.
func (d *Draft) isBare(a manifests.Addon) bool {
	mentions := func(b manifests.Addon) bool { return needs(b, a) }
	for _, e := range d.Set.Environments {
		if (environment{Environment: e}).indexOf(a) >= 0 || slices.ContainsFunc(e.Addons, mentions) {
			return false
		}
	}
	entry, _ := listIn(valueOf(string(d.data)), "addons")[d.index(a)].(map[string]any)
	source, _ := entry["source"].(map[string]any)
	helm, _ := source["helm"].(map[string]any)
	return hasOnly(entry, "name", "type", "enabled", "recipe", "version", "namespace", "source") && len(source) <= 1 && len(listIn(source, "manifests")) <= 1 &&
		hasOnly(source, "helm", "kustomize", "manifests", "oci") && hasOnly(helm, "repo", "chart", "packageVersion") && !slices.ContainsFunc(d.Set.Addons, mentions)
}

func (d *Draft) dropCNI(r *Removal, e manifests.Environment) error {
	if !namesCNI(e.CNI, r.Addon) {
		return nil
	}
	r.WasCNI = true
	return d.edit(removeFieldIn(d.data, e.Name, "cni"))
}

func (d *Draft) checkUnneeded(a manifests.Addon, only string) error {
	for _, e := range d.environments() {
		for _, b := range d.Set.Addons {
			b = d.in(e.Name, b)
			switch {
			case only != "" && e.Name != only || !IsEnabled(b) || !needs(b, a):
			case e.Name == "":
				return fmt.Errorf("%s needs %s: remove both, or write its `needs` without it", b.ID(), a.ID())
			default:
				return fmt.Errorf("%s needs %s in %s: remove both, or write its `needs` without it", b.ID(), a.ID(), e.Name)
			}
		}
	}
	return nil
}

func (d *Draft) index(a manifests.Addon) int {
	return slices.IndexFunc(d.Set.Addons, func(b manifests.Addon) bool { return b.ID() == a.ID() })
}

func needs(a, need manifests.Addon) bool {
	return slices.Contains(a.Needs, need.ID()) || slices.Contains(a.Needs, need.Name)
}

func namesCNI(field string, a manifests.Addon) bool {
	return a.Type == manifests.TypeCNI && (field == a.Name || field == a.ID())
}
