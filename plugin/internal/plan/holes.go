package plan

import (
	"context"
	"slices"

	"example.com/kubectl-addons/plugin/internal/fill"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// rotating stands for the revision of an addon whose generated values are being made again. That is an upgrade, so its hooks run.
const rotating = "rotating"

// fillHoles makes the addons that have holes ready to render.
func (pl planner) fillHoles(ctx context.Context, addons []*Addon, observation snapshot.Observation) (f report.Findings) {
	var rotated []*Addon
	for _, name := range pl.Rotate {
		named, err := pl.scope.Set.Find(name)
		a := findAddon(addons, named.ID())
		switch {
		case err != nil:
			f.Refuse(report.NotInRun, "", "--rotate: %v", err)
		case a == nil:
			f.Refuse(report.NotInRun, named.ID(), "--rotate names %s, which is not in this run: name it as an addon to install, too", named.ID())
		case a.Store() == nil && a.Err == nil:
			f.Refuse(report.NotInRun, a.ID(), "--rotate names %s, whose chart generates nothing: leave it out", a.ID())
		default:
			rotated = append(rotated, a)
		}
	}
	for _, a := range rotated {
		if a.LastRevision() != "" {
			a.Old = a.Old.Clone()
			a.Old.Revision = rotating
		}
	}
	withHoles := slices.DeleteFunc(slices.Clone(addons), func(a *Addon) bool { return len(a.WithHoles()) == 0 && a.Store() == nil })
	all := kube.Map(withHoles, func(a *Addon) report.Findings {
		request := fill.Request{Addon: a.Addon, Observed: observation.Objects[a.ID()], Settings: pl.scope.Settings.Rendering, Rotate: slices.Contains(rotated, a)}
		return fill.Holes(ctx, pl.cluster, request)
	})
	for _, findings := range all {
		f.Add(findings)
	}
	return f
}
