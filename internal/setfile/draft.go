package setfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/suggest"
	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/manifests"
)

const startingKubernetesVersion = "1.34"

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
		"kubernetesVersion: " + quote(startingKubernetesVersion) + "  # your cluster's: charts are rendered for it\n"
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

// ChooseCNI writes the `cni` field. An empty name drops it.
func (d *Draft) ChooseCNI(name string) (err error) {
	d.Set.CNI = name
	d.data, err = SetCNI(d.data, name)
	return err
}

// edit takes the result of an edit that may have changed the environments.
func (d *Draft) edit(data []byte, err error) error {
	if err != nil {
		return err
	}
	edited, err := parse(data)
	if err != nil {
		return err
	}
	d.data, d.Set.Environments = data, edited.set.Environments
	return nil
}

// CheckEnvironment refuses a name that is neither "" nor one of the set's environments.
func (d *Draft) CheckEnvironment(name string) error {
	switch names := d.Set.EnvironmentNames(); {
	case name == "" || slices.Contains(names, name):
		return nil
	case len(names) == 0:
		return fmt.Errorf("%s has no `environments`, so there is none called %q: write `environments: [{name: %[2]s}]` there, or leave out -e", manifests.SetFile, name)
	default:
		return fmt.Errorf("no environment %q%s in %s; it has: %s", name, suggest.Hint(name, names), manifests.SetFile, strings.Join(names, ", "))
	}
}

// environments returns the set's, or for a set that has none a blank one.
func (d *Draft) environments() []manifests.Environment {
	if len(d.Set.Environments) == 0 {
		return []manifests.Environment{{}}
	}
	return d.Set.Environments
}

// in returns an entry with the `enabled` and `needs` that it has in an environment.
func (d *Draft) in(name string, a manifests.Addon) manifests.Addon {
	for _, e := range d.Set.Environments {
		if i := (environment{Environment: e}).indexOf(a); e.Name == name && i >= 0 {
			a.Enabled = cmp.Or(e.Addons[i].Enabled, a.Enabled)
			if e.Addons[i].Needs != nil {
				a.Needs = e.Addons[i].Needs
			}
		}
	}
	return a
}

// enabledIn names the environments that have an addon. A set with none counts as one, called "".
func (d *Draft) enabledIn(a manifests.Addon) (names []string) {
	for _, e := range d.environments() {
		if IsEnabled(d.in(e.Name, a)) {
			names = append(names, e.Name)
		}
	}
	return names
}

// Dir returns the workspace's folder, which need not exist yet.
func (d *Draft) Dir() string { return d.dir }

// KubernetesVersion returns the one that an environment's charts are rendered for, or with "" the set's.
func (d *Draft) KubernetesVersion(environment string) string {
	version := cmp.Or(d.Set.KubernetesVersion, startingKubernetesVersion)
	if i := slices.Index(d.Set.EnvironmentNames(), environment); i >= 0 {
		return cmp.Or(d.Set.Environments[i].KubernetesVersion, version)
	}
	return version
}

// SetKubernetesVersion writes the set's `kubernetesVersion`.
func (d *Draft) SetKubernetesVersion(version string) error {
	doc, err := parse(d.data)
	if err != nil {
		return err
	}
	d.Set.KubernetesVersion, doc.want["kubernetesVersion"] = version, version
	d.data, err = doc.apply("set kubernetesVersion to "+version, doc.setField(doc.root, "kubernetesVersion", version, "kind"))
	return err
}
