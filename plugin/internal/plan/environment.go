package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/scope"
)

// nextEnvironments returns the cluster's environments with this set's.
func nextEnvironments(found inventory.Environments, w scope.Workspace) inventory.Environments {
	next := inventory.Environments{}
	maps.Copy(next, found)
	next[w.Set.Name] = w.Environment
	if w.Environment == "" {
		delete(next, w.Set.Name)
	}
	return next
}

// checkSwitch is for a run that gives the cluster another environment than it had.
func (pl planner) checkSwitch(p *Plan) (f report.Findings) {
	from := cmp.Or(p.Found.Environments[p.Set], p.Found.Environments[pl.scope.Settings.FormerName])
	if from == "" || from == p.Environment {
		return f
	}
	to := cmp.Or(p.Environment, scope.NoEnvironment)
	if len(pl.Names) > 0 && p.Found.Environments[p.Set] != "" {
		f.Refuse(report.WrongEnvironment, "", "the addons that are not named would stay as %s has them: leave out the names, to switch the whole set to %s", from, to)
	}
	f.Warn("this switches the cluster's environment from %s to %s", from, to)

	// New passwords would lock an addon out of its own data, so they are only made when asked for.
	rotated, _ := pl.scope.Set.Select(pl.Rotate) // a wrong name is refused with the holes
	var keeping []string
	for _, a := range p.Addons {
		if a.Old != nil && a.Store() != nil {
			keeping = append(keeping, a.ID())
		}
	}
	if len(pl.Rotate) > 0 {
		for _, a := range rotated {
			keeping = slices.DeleteFunc(keeping, func(id string) bool { return id == a.ID() })
		}
	}
	if len(keeping) > 0 && p.Environment != "" {
		f.Warn("the passwords, keys and certificates that were generated in %s stay in use. To make new ones, pass --rotate %s", from, strings.Join(keeping, ","))
	}
	return f
}
