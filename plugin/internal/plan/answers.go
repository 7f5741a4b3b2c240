package plan

import (
	"slices"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/report"
)

// checkAnswers warns of the charts that were rendered for other APIs than the set now brings.
// That includes an installed one which the run leaves out, since the run may be what brings the API.
func (pl planner) checkAnswers(planned []*Addon) (f report.Findings) {
	stale := pl.scope.StaleAnswers(pl.cluster.APIs, slices.ContainsFunc(planned, changesAPIs))
	for _, a := range pl.scope.Active {
		if findAddon(planned, a.ID()) == nil && pl.cluster.Inventory.Addons[a.ID()] == nil {
			continue
		}
		for _, warning := range stale[a.ID()] {
			f.Warn("%s", warning)
		}
	}
	return f
}

func changesAPIs(a *Addon) bool {
	isAPI := func(id object.ID) bool { return id.GroupKind() == object.CRD || id.GroupKind() == object.APIService }
	return a.Old == nil && len(a.Provides) > 0 ||
		slices.ContainsFunc(a.All(), func(c *Change) bool { return c.Action != None && isAPI(c.ID) }) ||
		a.Dropped != nil && slices.ContainsFunc(a.Dropped.Deletions, func(d *Deletion) bool { return !d.Entry.Kept && isAPI(d.ID) })
}
