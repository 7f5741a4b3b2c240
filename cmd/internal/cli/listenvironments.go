package cli

import (
	"cmp"
	"slices"
	"strings"

	"example.com/kubectl-addons/manifests"
)

// listedMatrix is `list -o json` for a set with environments.
type listedMatrix struct {
	Environments []string    `json:"environments"`
	Addons       []listedRow `json:"addons"`
}

type listedRow struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Environments has what `list -e` says, for each environment in which the addon is enabled.
	Environments map[string]listedAddon `json:"environments"`
}

func (a *app) listEnvironments(w *manifests.Workspace, out format) error {
	matrix := listedMatrix{Environments: w.Set.EnvironmentNames(), Addons: []listedRow{}}
	// Environments keep their spelling, which is what -e takes.
	rows := [][]string{slices.Concat([]string{"NAME", "TYPE"}, matrix.Environments)}
	for _, listed := range w.Listed() {
		row := listedRow{Name: listed.Name, Type: listed.Type, Environments: map[string]listedAddon{}}
		cells := []string{listed.Name, listed.Type}
		for _, name := range matrix.Environments {
			narrowed, _ := w.ForEnvironment(name) // it is one of the set's
			addon, err := narrowed.Set.Find(listed.ID())
			if err != nil {
				cells = append(cells, "-")
				continue
			}
			row.Environments[name] = describeAddon(narrowed, addon)
			cells = append(cells, row.Environments[name].cell())
		}
		matrix.Addons, rows = append(matrix.Addons, row), append(rows, cells)
	}
	return out.print(a.Out, matrix, func() error {
		if len(matrix.Addons) == 0 {
			return a.noteEmptySet(w)
		}
		return printTable(a.Out, rows)
	})
}

// cell is the version, and the state where that is not the usual one.
func (item listedAddon) cell() string {
	var notes []string
	if item.State == notVendored || item.State == changedSinceVendored {
		notes = append(notes, item.State)
	}
	if item.Alternative {
		notes = append(notes, "not chosen")
	}
	switch {
	case len(notes) == 0:
		return cmp.Or(item.Version, item.State)
	case item.Version == "":
		return strings.Join(notes, ", ")
	}
	return item.Version + " (" + strings.Join(notes, ", ") + ")"
}
