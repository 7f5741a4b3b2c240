package setfile

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"example.com/kubectl-addons/manifests"
)

// Addition is an addon that was asked for, or brought in.
type Addition struct {
	// Recipe holds only the entry, for an addon that is not from the catalog.
	Recipe manifests.Recipe
	// NeededBy is the addon that brought it in, if any.
	NeededBy string
	// Present says that the set listed it already, and Enabled that the environment has it only now.
	Present, Enabled bool
	// Lacking names the environments that still do not have it, where none was asked for. A set with none counts as one, called "".
	Lacking []string
}

// Changes reports whether the file is to be saved for it.
func (x Addition) Changes() bool { return !x.Present || x.Enabled }

// Choices are what the user says about a new entry. All are optional.
type Choices struct {
	// Environment is the only one that is to get the addon.
	Environment              string
	Name, Version, Namespace string
}

// Add lists the named recipes, each after those that it needs. The set's choice of CNI stays as it was.
func (d *Draft) Add(names ...string) ([]Addition, error) {
	var additions []Addition
	for _, name := range names {
		more, err := d.AddNamed(name, Choices{})
		if err != nil {
			return nil, err
		}
		additions = append(additions, more...)
	}
	return additions, nil
}

// AddNamed is Add for one recipe, or for an addon that the set lists and an environment lacks.
func (d *Draft) AddNamed(name string, c Choices) ([]Addition, error) {
	return d.keepingCNI(func() ([]Addition, error) { return d.add(name, c, nil) })
}

// AddSourced lists an entry that has its own source, unless the set has that very addon.
func (d *Draft) AddSourced(entry manifests.Addon, c Choices) ([]Addition, error) {
	i := slices.IndexFunc(d.Set.Addons, func(a manifests.Addon) bool { return a.Name == entry.Name })
	if i < 0 {
		err := d.list(entry, entry, c.Environment)
		return []Addition{{Recipe: manifests.Recipe{Addon: entry}}}, err
	}
	if !sameOrigin(d.Set.Addons[i].Source, entry.Source) {
		return nil, fmt.Errorf("%s already has an addon called %s, from another source: give this one another name with --name", manifests.SetFile, entry.Name)
	}
	return d.keepingCNI(func() ([]Addition, error) { return d.present(d.Set.Addons[i], c, nil) })
}

// sameOrigin leaves aside what users add to a source later.
func sameOrigin(listed, added manifests.Source) bool {
	if listed.Helm != nil && added.Helm != nil {
		whole := func(h *manifests.HelmSource) string {
			return strings.TrimPrefix(strings.TrimRight(h.Repo, "/")+"/"+h.Chart, "/")
		}
		return whole(listed.Redacted().Helm) == whole(added.Helm)
	}
	if added.Manifests == nil {
		listed.Manifests = nil
	}
	return reflect.DeepEqual(listed.Redacted(), added)
}

func (d *Draft) add(name string, c Choices, chain []string) ([]Addition, error) {
	r, err := d.Catalog.Find(name)
	_, unknown := errors.AsType[*manifests.NotFoundError](err)
	listed, listErr := d.Set.Find(name)
	switch {
	case listErr == nil && c.Name == "" && (unknown || c.Environment != ""):
		return d.present(listed, c, chain)
	case unknown && errors.As(listErr, new(*manifests.AmbiguousError)):
		return nil, listErr
	case err != nil && len(chain) > 0:
		return nil, fmt.Errorf("%s needs %s: %w", chain[len(chain)-1], name, err)
	case err != nil:
		return nil, err
	}
	entry := manifests.Addon{Name: cmp.Or(c.Name, r.Name), Type: r.Type, Version: cmp.Or(c.Version, r.Version), Namespace: c.Namespace}
	if entry.Name != r.Name {
		entry.Recipe = r.Name
	}
	if i := d.indexOf(r, entry.Name); i >= 0 && entry.Recipe != "" && d.Set.Addons[i].Recipe != entry.Recipe {
		return nil, fmt.Errorf("%s already has another addon called %s: choose another --name", manifests.SetFile, entry.Name)
	} else if i >= 0 {
		return d.present(d.Set.Addons[i], c, chain)
	}
	if slices.Contains(chain, r.ID()) {
		return nil, fmt.Errorf("the catalog's recipes need each other: %s needs %s", strings.Join(chain, " needs "), r.ID())
	}
	additions, err := d.addNeeds(r.Addon, c.Environment, chain)
	if err != nil {
		return nil, err
	}
	r.Name, r.Version, r.Namespace = entry.Name, entry.Version, cmp.Or(entry.Namespace, r.Namespace)
	return append(additions, Addition{Recipe: r}), d.list(entry, r.Addon, c.Environment)
}

func (d *Draft) addNeeds(a manifests.Addon, environment string, chain []string) ([]Addition, error) {
	var additions []Addition
	for _, need := range a.Needs {
		if listed, err := d.Set.Find(need); err == nil && (environment == "" || IsEnabled(d.in(environment, listed))) {
			continue
		}
		more, err := d.add(need, Choices{Environment: environment}, append(chain, a.ID()))
		if err != nil {
			return nil, err
		}
		more[len(more)-1].NeededBy = a.ID()
		additions = append(additions, more...)
	}
	return additions, nil
}

// list writes a new entry. whole is the same with its recipe applied.
func (d *Draft) list(entry, whole manifests.Addon, environment string) error {
	if environment != "" {
		entry.Enabled, whole.Enabled = new(false), new(false)
	}
	if err := d.edit(Add(d.data, entry)); err != nil {
		return err
	}
	d.Set.Addons = append(d.Set.Addons, whole)
	if environment == "" {
		return nil
	}
	return d.edit(setEnabledIn(d.data, environment, whole, true))
}

// present leaves the entry as it is, and at most enables it in an environment.
func (d *Draft) present(a manifests.Addon, c Choices, chain []string) ([]Addition, error) {
	otherVersion := c.Version != "" && strings.TrimPrefix(c.Version, "v") != strings.TrimPrefix(a.Version, "v")
	if otherVersion || c.Namespace != "" && c.Namespace != a.Namespace {
		return nil, fmt.Errorf("%s is in %s already, with another version or namespace: edit its entry, or add a second one with --name", a.Name, manifests.SetFile)
	}
	x := Addition{Recipe: manifests.Recipe{Addon: a}, Present: true}
	if c.Environment == "" {
		for _, e := range d.environments() {
			if !IsEnabled(d.in(e.Name, a)) {
				x.Lacking = append(x.Lacking, e.Name)
			}
		}
	}
	if c.Environment == "" || IsEnabled(d.in(c.Environment, a)) {
		return []Addition{x}, nil
	}
	x.Enabled = true
	if err := d.edit(setEnabledIn(d.data, c.Environment, a, true)); err != nil {
		return nil, err
	}
	additions, err := d.addNeeds(d.in(c.Environment, a), c.Environment, chain)
	return append(additions, x), err
}

// indexOf counts an entry of another type too, unless the catalog itself tells the two apart by type.
func (d *Draft) indexOf(r manifests.Recipe, name string) int {
	_, ambiguous := d.Catalog.Find(r.Name)
	return slices.IndexFunc(d.Set.Addons, func(a manifests.Addon) bool {
		return a.Name == name && (a.Type == r.Type || ambiguous == nil)
	})
}

// keepingCNI writes down the choice of a CNI that was the only one, where an edit brings a second.
func (d *Draft) keepingCNI(edit func() ([]Addition, error)) ([]Addition, error) {
	only := map[string]string{}
	for _, e := range d.environments() {
		if cnis := d.cnis(e.Name); len(cnis) == 1 && cmp.Or(e.CNI, d.Set.CNI) == "" {
			only[e.Name] = cnis[0]
		}
	}
	additions, err := edit()
	for _, e := range d.environments() {
		cni := only[e.Name]
		switch {
		case err != nil || cni == "" || len(d.cnis(e.Name)) == 1:
		case e.Name == "":
			err = d.ChooseCNI(cni)
		default:
			err = d.edit(setCNIIn(d.data, e.Name, cni))
		}
	}
	return additions, err
}

func (d *Draft) cnis(environment string) []string {
	var names []string
	for _, a := range d.Set.Addons {
		if a.Type == manifests.TypeCNI && IsEnabled(d.in(environment, a)) {
			names = append(names, a.Name)
		}
	}
	return names
}
