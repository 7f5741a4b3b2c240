// Package sbom lists what a workspace installs, and writes that as CycloneDX. It reads only the workspace.
package sbom

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"example.com/kubectl-addons/internal/vendored"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
)

// Contents is what a workspace installs, checked against its files.
type Contents struct {
	// Warnings say where the list may fall short of what the user means to run.
	Warnings []string

	set          string
	environments []string
	addons       []*addon
}

// addon is one form of an addon. Environments that have it alike share one.
type addon struct {
	manifests.Addon
	locked       *lock.Addon
	environments []string
	// images has no digest for those that are not pinned.
	images   []lock.Image
	charts   []chart
	licenses []license
	recipe   manifests.Recipe
	// key is the same for two environments that have the addon alike.
	key string
}

// Read covers every environment, unless w is narrowed to one. It refuses a workspace that install would.
func Read(w *manifests.Workspace) (*Contents, error) {
	c := &Contents{set: w.Set.Name, environments: w.Set.EnvironmentNames()}
	if w.Environment != "" || len(c.environments) == 0 {
		c.environments = []string{w.Environment}
	}
	slices.Sort(c.environments)
	// A copy that only installs, such as a bundle, may lack the set's own catalog.
	catalog, err := w.Catalog()
	if errors.Is(err, fs.ErrNotExist) {
		catalog, err = manifests.BuiltinCatalog()
	}
	if err != nil {
		return nil, err
	}
	for _, environment := range c.environments {
		narrowed, err := w.ForEnvironment(environment)
		if err != nil {
			return nil, err
		}
		var errs []error
		for _, entry := range narrowed.Set.Addons {
			errs = append(errs, c.add(narrowed, entry, catalog))
		}
		if err := errors.Join(errs...); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(c.addons, func(a, b *addon) int { return cmp.Compare(a.ID(), b.ID()) })
	slices.Sort(c.Warnings)
	c.Warnings = slices.Compact(c.Warnings)
	return c, nil
}

func (c *Contents) add(w *manifests.Workspace, entry manifests.Addon, catalog manifests.Catalog) error {
	locked, err := w.Locked(entry)
	if err != nil {
		return err
	}
	a := &addon{Addon: entry, locked: locked, environments: []string{w.Environment}, key: keyOf(entry, *locked)}
	for _, other := range c.addons {
		if other.key == a.key {
			other.environments = append(other.environments, w.Environment)
			return nil
		}
	}
	files, err := vendored.Read(w, locked)
	if err != nil {
		return err
	}
	a.images, err = imagesOf(entry, locked, files)
	if err != nil {
		return err
	}
	a.charts, err = chartsOf(w, locked, files)
	if err != nil {
		return err
	}
	a.recipe = recipeOf(entry, locked, catalog)
	a.licenses = licensesOf(a, files)
	c.addons = append(c.addons, a)
	c.Warnings = append(c.Warnings, warningsOf(w, a)...)
	return nil
}

// keyOf leaves out the inputs, which may differ although they give the same files.
func keyOf(entry manifests.Addon, locked lock.Addon) string {
	locked.Inputs = ""
	text, _ := json.Marshal(locked) // it was decoded from JSON
	return fmt.Sprintf("%x %q %q", sha256.Sum256(text), entry.Needs, entry.Source.Clouds())
}

func warningsOf(w *manifests.Workspace, a *addon) (warnings []string) {
	for _, image := range a.images {
		if image.Digest == "" {
			warnings = append(warnings, fmt.Sprintf("%s: the image %s is not pinned, so its digest is not known", a.ID(), image.Name))
		}
	}
	return append(warnings, vendored.WarningsOfEdits(w, a.locked)...)
}

// Images returns each pinned image once, in order.
func (c *Contents) Images() []lock.Image {
	var all []lock.Image
	for _, a := range c.addons {
		all = append(all, a.images...)
	}
	return slices.DeleteFunc(distinct(all), func(image lock.Image) bool { return image.Digest == "" })
}
