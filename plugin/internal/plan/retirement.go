package plan

import (
	"context"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// addHelmRelease decides whether a release is retired, and says what that means or what stands in the way.
func (pl planner) addHelmRelease(ctx context.Context, p *Plan, match helmMatch) {
	release := &match.HelmRelease
	if !match.adopted {
		pl.keepSharingRelease(p, match)
		return
	}
	p.HelmReleases = append(p.HelmReleases, release)
	for change, recorded := range match.hooks {
		if p.Addon(change.Addon.ID()).Adopts() {
			change.HelmHook = recorded
		}
	}
	obstacles := pl.checkRetirement(ctx, match)
	if !pl.RetireHelmReleases {
		for _, obstacle := range obstacles.Refusals {
			p.Warn("%s", obstacle.Message)
		}
		return
	}
	p.Add(obstacles)
	release.Retires = len(obstacles.Refusals) == 0
	if !release.Retires {
		return
	}
	p.Ask("Retiring a Helm release deletes Helm's records of it, and none of its objects. `helm rollback` and `helm get values` stop working for it.")
	statement := fmt.Sprintf("The Helm release %s will be retired (%s).", release, report.Count(len(release.Records), "revision"))
	if len(release.Leftovers) > 0 {
		statement += " The set lacks these, so nothing will manage them:\n  " + strings.Join(leftoverNames(release), "\n  ")
	}
	p.Ask("%s", statement)
}

// keepSharingRelease is for a release whose other objects are no leftovers: they are in use, and Helm's.
func (pl planner) keepSharingRelease(p *Plan, match helmMatch) {
	release, addons := &match.HelmRelease, strings.Join(match.Addons, ", ")
	p.Warn("the Helm release %s shares objects with %s, and `helm uninstall` would delete those too. It cannot be retired until the set has these too, or they are deleted:%s",
		release, addons, report.List(leftoverNames(release)))
	if pl.RetireHelmReleases && match.exposed {
		release.Leftovers = nil
		release.Obstacle = fmt.Errorf("it has objects in use that the set lacks, and `helm uninstall` would still delete a part of %s", addons)
		p.HelmReleases = append(p.HelmReleases, release)
	}
}

func leftoverNames(release *HelmRelease) []string {
	var names []string
	for _, found := range release.Leftovers {
		names = append(names, found.String())
	}
	return names
}

func (pl planner) checkRetirement(ctx context.Context, match helmMatch) (f report.Findings) {
	if latest := match.Latest(); latest.Status.Pending() {
		command := shellescape.QuoteCommand([]string{"kubectl", "delete", string(latest.Driver), "-n", latest.Namespace, latest.Name})
		f.Refuse(report.HelmReleaseInUse, "", "the Helm release %s is %s: wait until Helm has finished. If it was cut off, delete the unfinished revision:\n  %s",
			match.History, latest.Status, command)
	}
	if len(match.awaited) > 0 {
		f.Refuse(report.NotInRun, "", "the Helm release %s cannot be retired until %s has taken its part: name that in this run too, with --adopt",
			match.History, strings.Join(match.awaited, ", "))
	}
	if match.flux != (object.ID{}) {
		f.Add(pl.checkFlux(ctx, match))
	}
	return f
}

// checkFlux refuses a release that Flux would install again as soon as its record is gone.
func (pl planner) checkFlux(ctx context.Context, match helmMatch) (f report.Findings) {
	owner := pl.cluster.Look(ctx, []object.ID{match.flux}, func(object.ID) kube.Detail { return kube.Whole })[match.flux]
	if owner.Err != nil {
		return pl.cannotCheckRelease(match.String(), fmt.Errorf("reading Flux's %s: %w", match.flux, owner.Err))
	}
	if owner.Live != nil && !object.Get[bool](owner.Live.Object, "spec", "suspend") {
		f.AddRefusal(report.RefuseObject(report.HelmReleaseInUse, "", match.flux,
			"Flux runs the Helm release %s, and would take it back: set `spec.suspend: true` on %s, in git if it comes from there. Delete that only after the release is retired",
			match.History, match.flux))
	}
	return f
}

func (p permissions) needToRetire(releases []*HelmRelease) {
	for _, release := range releases {
		for _, record := range release.Records {
			if release.Retires {
				p.need(snapshot.HelmResource(record.Driver).Ref(record.Namespace, record.Name), "delete")
			}
		}
	}
}
