package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/kubectl-addons/plugin/internal/addon"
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

// addHooks gives an addon, whose ordinary objects are classified, its hooks.
func (c *classifier) addHooks(ctx context.Context, a *Addon, observed []snapshot.Observed) {
	a.Event = hookEvent(a)
	runs := func(o *addon.Object) bool { return o.RunsAt("pre", a.Event) || o.RunsAt("post", a.Event) }
	for _, change := range a.Objects {
		if slices.ContainsFunc(change.Twins, runs) {
			*change = c.applyAgain(ctx, *change)
		}
	}
	for _, o := range observed {
		if len(o.Hooks) == 0 {
			continue
		}
		change := c.newChange(o)
		switch {
		case o.Problem != nil && !o.Unread:
			change = change.unjudged(o.Problem)
		case runs(o.Object):
			change = c.classifyHook(ctx, change)
		case !slices.ContainsFunc(o.Twins, runs) && c.needsLook(ctx, change):
			change = c.classify(ctx, o)
		}
		if change.Want != nil && change.Action != RunHook {
			a.Objects = append(a.Objects, &change)
		} else {
			a.Hooks = append(a.Hooks, &change)
		}
	}
}

// needsLook reports a lasting hook that may have to be repaired.
func (c *classifier) needsLook(ctx context.Context, change Change) bool {
	repaired := change.Repaired(change.Hash)
	if repaired && !change.Superseded(change.Hash) {
		return true
	}
	if !change.HasGenerated() || change.Live == nil || !change.Lasts() || !repaired && len(change.Twins) > 0 {
		return false
	}
	if !change.Listed && c.Adopt {
		return true // its values become ours with the rest, though it does not run
	}
	// One that stays as an earlier release left it must still change together with the other fields of its values.
	live := c.cluster.Whole(ctx, change.Observed).Live
	return live != nil && change.Addon.GeneratedDiffers(change.Object, live)
}

func (c *classifier) classifyHook(ctx context.Context, change Change) Change {
	want, refusal := c.render(change.Observed)
	if refusal != nil {
		return change.unjudged(refusal)
	}
	if c.Atomic && change.Lasts() && change.Live != nil {
		change.Observed = c.cluster.Whole(ctx, change.Observed) // to be able to put it back
	}
	apply.Cede(want, nil, false)
	change.Want = want
	change.Action = RunHook
	change.Reason = strings.Join(change.Hooks, ", ") + " hook"
	change.Owner = change.Foreign(c.cluster.Inventory, c.scope.Set.Name)
	change.Refusal = c.checkValues(ctx, change)
	return change
}

// applyAgain makes sure that an unchanged object is written: after the hook of the same name, or for a restart.
func (pl planner) applyAgain(ctx context.Context, change Change) Change {
	if change.Want != nil || change.Refusal != nil {
		return change
	}
	change.Observed = pl.cluster.Whole(ctx, change.Observed)
	want, refusal := pl.render(change.Observed)
	refusal = cmp.Or(refusal, change.Problem)
	if refusal != nil {
		return change.unjudged(refusal)
	}
	pl.cluster.Yield(ctx, change.Observed, want)
	change.Want = want
	change.Standing = nil
	return change
}
