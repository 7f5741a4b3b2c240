package plan

import (
	"bytes"
	"context"
	"slices"

	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/scope"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// Subjects returns the IDs of the addons that Install would plan, each with whether a cloud runs it.
// It returns none where Install fails, and leaves the error to that.
func Subjects(ctx context.Context, w scope.Workspace, cluster *snapshot.Snapshot, r Request) map[string]bool {
	selected, err := selectAddons(w, cluster.Inventory, r, factsOf(ctx, cluster))
	if err != nil {
		return nil
	}
	managed := map[string]bool{}
	for _, a := range selected.addons {
		managed[a.ID()] = a.Managed
	}
	return managed
}

// checkFacts reports on the variables that are tied to the cluster.
func (pl planner) checkFacts(addons []*Addon) (f report.Findings) {
	for _, answer := range pl.scope.Settings.Answers {
		f.Add(answer.Findings)
		if a := findAddon(addons, answer.Addon); a != nil && pl.Adopt && answer.Source != "" && !answer.IsDefault {
			f.AddRefusal(checkAdoptedValue(a, answer))
		}
	}
	return f
}

// checkAdoptedValue keeps an adoption from moving a running addon to other addresses unasked.
func checkAdoptedValue(a *Addon, answer scope.Answer) *report.Refusal {
	for _, change := range a.Objects {
		if change.Owner == "" || change.Live == nil || !slices.Contains(a.Variables(change.Object), answer.Variable) {
			continue
		}
		if live, _ := change.Live.MarshalJSON(); !bytes.Contains(live, []byte(answer.Value)) {
			return change.Refuse(report.MissingVariable, "%s would get %s for %s, from %s, and runs without that value today: "+
				"pass --set %[3]s=%[2]s to change it, or --set %[3]s=force:VALUE to keep the one that it has", change.ID, answer.Value, answer.Variable, answer.Source)
		}
	}
	return nil
}
