package cli

import (
	"cmp"
	"context"
	"fmt"

	"example.com/kubectl-addons/internal/redact"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin"
)

// catalogListing is the output of `list --catalog -o json`.
type catalogListing struct {
	Recipes manifests.Catalog   `json:"recipes"`
	Cloud   []plugin.CloudAddon `json:"cloud,omitempty"`
}

func (a *app) listCatalog(ctx context.Context, w *manifests.Workspace, out format) error {
	recipes, err := w.Catalog()
	if err != nil {
		return err
	}
	for i, r := range recipes {
		recipes[i].Source = r.Source.Redacted()
		recipes[i].Homepage = redact.URL(r.Homepage)
	}
	listing := catalogListing{Recipes: recipes}
	listing.Cloud, err = a.cloudCatalog(ctx)
	if err != nil {
		// Expired credentials should not hide the recipes, unless the cloud is what was asked for.
		if a.cloud.Provider != "" {
			return err
		}
		a.warn("the cloud's addons are not listed: " + err.Error())
	}
	return out.print(a.Out, listing, func() error { return a.printCatalog(listing) })
}

func (a *app) printCatalog(listing catalogListing) error {
	rows := [][]string{{"NAME", "TYPE", "VERSION", "DESCRIPTION"}}
	for _, r := range listing.Recipes {
		description := r.Description
		if r.Untested {
			description += " (untested)"
		}
		rows = append(rows, []string{r.Name, r.Type, cmp.Or(r.Version, statedRef(r.Source), "-"), description})
	}
	if err := printTable(a.Out, rows); err != nil || len(listing.Cloud) == 0 {
		return err
	}
	rows = [][]string{{"NAME", "CLOUD", "VERSION", "DESCRIPTION"}}
	for _, c := range listing.Cloud {
		version := chosenByCloud
		if len(c.Versions) > 0 {
			version = cmp.Or(c.DefaultVersion, c.Versions[0])
			if version != c.Versions[0] {
				version += " (newest: " + c.Versions[0] + ")"
			}
		}
		rows = append(rows, []string{c.Name, c.Provider, version, c.Description})
	}
	fmt.Fprintln(a.Out)
	return printTable(a.Out, rows)
}
