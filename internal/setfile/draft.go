package setfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/manifests"
)

// Draft is a workspace's addons.yaml, edited in memory until Save.
type Draft struct {
	// Set is the set as it was read, with the edits so far.
	Set     manifests.Set
	Catalog manifests.Catalog

	dir  string
	data []byte
}

// Edit reads the set in dir. It takes one that does not hold together, since the edit may be what mends it.
func Edit(dir string) (*Draft, error) {
	data, err := os.ReadFile(filepath.Join(dir, manifests.SetFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no %s in %s: run `kubectl addons init` there", manifests.SetFile, dir)
	} else if err != nil {
		return nil, err
	}
	return newDraft(dir, data)
}

// Start begins a set that is named after dir. catalogFile may be empty.
func Start(dir, catalogFile string) (*Draft, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Lstat(filepath.Join(dir, manifests.SetFile)); err == nil {
		return nil, fmt.Errorf("%s already has an %s: change it with `kubectl addons add` and `kubectl addons remove`", dir, manifests.SetFile)
	}
	text := "# yaml-language-server: $schema=" + SchemaFile + "\napiVersion: " + yamlfile.APIVersion + "\nkind: AddonSet\n" +
		"name: " + quote(setName(dir)) + "\n" +
		"kubernetesVersion: \"1.34\"  # your cluster's: charts are rendered for it\n"
	if catalogFile != "" {
		text += "catalog: " + quote(filepath.ToSlash(catalogFile)) + "\n"
	}
	return newDraft(dir, []byte(text+"addons: []\n"))
}

func newDraft(dir string, data []byte) (*Draft, error) {
	d := &Draft{dir: dir, data: data}
	err := yamlfile.DecodeVersioned(manifests.SetFile, data, "AddonSet", &d.Set)
	if err != nil {
		return nil, err
	}
	if w, err := manifests.Open(overlay{dir, data}); err == nil {
		d.Set = w.Set
		d.Set.Addons = w.Listed()
	}
	d.Catalog, err = (&manifests.Workspace{FS: overlay{dir, data}, Set: d.Set}).Catalog()
	return d, err
}

// Addition is an addon that Add was asked for, or brought in.
type Addition struct {
	Recipe manifests.Recipe
	// NeededBy is the addon that brought it in, if any.
	NeededBy string
	// Present says that the set had it already.
	Present bool
}

// Add lists the named recipes, each after those that it needs. The set's choice of CNI stays as it was.
func (d *Draft) Add(names ...string) ([]Addition, error) {
	before := d.cnis()
	var additions []Addition
	for _, name := range names {
		more, err := d.add(name, nil)
		if err != nil {
			return nil, err
		}
		additions = append(additions, more...)
	}
	if d.Set.CNI == "" && len(before) == 1 && len(d.cnis()) > 1 {
		return additions, d.ChooseCNI(before[0])
	}
	return additions, nil
}

func (d *Draft) add(name string, chain []string) ([]Addition, error) {
	r, err := d.Catalog.Find(name)
	switch {
	case err != nil && len(chain) > 0:
		return nil, fmt.Errorf("%s needs %s: %w", chain[len(chain)-1], name, err)
	case err != nil:
		return nil, err
	case d.has(r):
		return []Addition{{Recipe: r, Present: true}}, nil
	case slices.Contains(chain, r.ID()):
		return nil, fmt.Errorf("the catalog's recipes need each other: %s needs %s", strings.Join(chain, " needs "), r.ID())
	}
	var additions []Addition
	for _, need := range r.Needs {
		if _, err := d.Set.Find(need); err == nil {
			continue
		}
		more, err := d.add(need, append(chain, r.ID()))
		if err != nil {
			return nil, err
		}
		more[len(more)-1].NeededBy = r.ID()
		additions = append(additions, more...)
	}
	d.data, err = Add(d.data, manifests.Addon{Name: r.Name, Type: r.Type, Version: r.Version})
	if err != nil {
		return nil, err
	}
	d.Set.Addons = append(d.Set.Addons, r.Addon)
	return append(additions, Addition{Recipe: r}), nil
}

// AddEntry appends an entry as it is given.
func (d *Draft) AddEntry(a manifests.Addon) error {
	data, err := Add(d.data, a)
	if err != nil {
		return err
	}
	d.data = data
	d.Set.Addons = append(d.Set.Addons, a)
	return nil
}

// AddEnvironment appends an environment.
func (d *Draft) AddEnvironment(e manifests.Environment) error {
	data, err := AddEnvironment(d.data, e)
	if err != nil {
		return err
	}
	d.data = data
	d.Set.Environments = append(d.Set.Environments, e)
	return nil
}

// AddEntryTo appends an entry to an environment of the set.
func (d *Draft) AddEntryTo(environment string, a manifests.Addon) error {
	data, err := AddTo(d.data, environment, a)
	if err != nil {
		return err
	}
	d.data = data
	e := &d.Set.Environments[slices.Index(d.Set.EnvironmentNames(), environment)]
	e.Addons = append(e.Addons, a)
	return nil
}

// has counts an entry of another type too, unless the catalog itself tells the two apart by type.
func (d *Draft) has(r manifests.Recipe) bool {
	_, ambiguous := d.Catalog.Find(r.Name)
	return slices.ContainsFunc(d.Set.Addons, func(a manifests.Addon) bool {
		return a.Name == r.Name && (a.Type == r.Type || ambiguous == nil)
	})
}

// Remove drops the named addons, and the choice of CNI if it was one of them. It refuses one that another needs.
func (d *Draft) Remove(names ...string) ([]manifests.Addon, error) {
	removed, err := d.Set.Select(names)
	if err != nil {
		return nil, err
	}
	// From the end, so that an alias goes before its anchor.
	for _, a := range slices.Backward(removed) {
		for _, e := range slices.Backward(d.Set.Environments) {
			d.data, err = RemoveFrom(d.data, e.Name, a)
			if err != nil {
				return nil, err
			}
		}
		i := slices.IndexFunc(d.Set.Addons, func(b manifests.Addon) bool { return b.ID() == a.ID() })
		d.data, err = Remove(d.data, i)
		if err != nil {
			return nil, err
		}
		d.Set.Addons = slices.Delete(d.Set.Addons, i, i+1)
	}
	for _, a := range removed {
		for _, b := range d.Set.Addons {
			if slices.Contains(b.Needs, a.ID()) {
				return nil, fmt.Errorf("%s needs %s: remove both, or write its `needs` without it", b.ID(), a.ID())
			}
		}
	}
	if slices.ContainsFunc(removed, func(a manifests.Addon) bool { return a.Type == manifests.TypeCNI && a.Name == d.Set.CNI }) {
		err = d.ChooseCNI("")
	}
	return removed, err
}

// ChooseCNI writes the `cni` field. An empty name drops it.
func (d *Draft) ChooseCNI(name string) (err error) {
	d.Set.CNI = name
	d.data, err = SetCNI(d.data, name)
	return err
}

func (d *Draft) cnis() []string {
	var names []string
	for _, a := range d.Set.Addons {
		if a.Type == manifests.TypeCNI {
			names = append(names, a.Name)
		}
	}
	return names
}
