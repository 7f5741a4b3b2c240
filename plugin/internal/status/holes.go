package status

import (
	"context"
	"slices"

	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/fill"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// inspectHoles tells of generated certificates that end. It renders the chart only if an edit has to be explained.
func (in *inspector) inspectHoles(ctx context.Context, a *addon.Addon, observed []snapshot.Observed, s Addon) Addon {
	mayBeEdited := func(o snapshot.Observed) bool { return (len(o.Holes) > 0 || o.IsStore) && o.Live != nil && !o.Intact() }
	if slices.ContainsFunc(observed, mayBeEdited) {
		s.Secrets = fill.Holes(ctx, in.cluster, fill.Request{Addon: a, Observed: observed, Settings: in.scope.Settings.Rendering}).Secrets
	}
	i := slices.IndexFunc(observed, func(o snapshot.Observed) bool { return o.IsStore && o.Live != nil })
	if i < 0 {
		return s
	}
	soon, ended, err := fill.Expiries(ctx, in.cluster, observed[i])
	if err != nil {
		soon = append(soon, "its generated certificates were not checked: "+err.Error())
	}
	for _, text := range soon {
		s.Warnings = append(s.Warnings, a.ID()+": "+text)
	}
	s.Unhealthy = append(s.Unhealthy, ended...)
	return s
}
