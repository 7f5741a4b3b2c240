package plan

import (
	"strings"

	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// hookEvent says whose hooks run: those for install until one has completed, then those for upgrade
// whenever the addon's content changes. Repairing drift runs none.
func hookEvent(a *Addon) string {
	switch {
	case !a.changing():
		return ""
	case a.LastRevision() != "" || a.Adopts():
		return "upgrade"
	}
	return "install"
}

func (c *classifier) classifyHook(o snapshot.Observed, event string) Change {
	change := c.newChange(o)
	if o.Problem != nil && !o.Unread {
		return change.unjudged(o.Problem)
	}
	if !o.RunsAt("pre", event) && !o.RunsAt("post", event) {
		return change
	}
	want, refusal := c.render(o)
	if refusal != nil {
		return change.unjudged(refusal)
	}
	apply.Cede(want, nil, false)
	change.Want = want
	change.Action = RunHook
	change.Reason = strings.Join(o.Hooks, ", ") + " hook"
	change.Owner = o.Foreign(c.cluster.Inventory, c.scope.Set.Name)
	return change
}
