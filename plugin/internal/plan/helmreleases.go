package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/kubectl-addons/internal/helmrelease"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// HelmRelease is a release of which the run's addons have, or take, objects.
type HelmRelease struct {
	helmrelease.History
	Chart helmrelease.Chart
	// Addons are those of the run that have its objects.
	Addons []string
	// Leftovers are its objects that are live, and that no addon has.
	Leftovers []snapshot.Found
	// Retires says that its records are deleted, once Addons have gone in.
	Retires bool
	// Obstacle is set for a release that the run should retire and must keep, which makes the run fail.
	Obstacle error
}

// helmClues say which releases the run's addons came from. Each is NAMESPACE/NAME.
type helmClues struct {
	// claiming are named by the objects that the run takes. That namespace is the objects', and Flux keeps the record in another.
	claiming []string
	// remembered are from the inventory, since adoption removes Helm's annotations.
	remembered []string
}

func cluesOf(addons []*Addon) helmClues {
	claiming := map[string]bool{}
	var remembered []string
	for _, a := range addons {
		remembered = append(remembered, a.Next.HelmReleases...)
		for _, change := range a.All() {
			if change.Owner != "" && apply.HelmRelease(change.Live) != "" {
				claiming[apply.HelmRelease(change.Live)] = true
			}
		}
	}
	return helmClues{claiming: slices.Sorted(maps.Keys(claiming)), remembered: remembered}
}

func (c helmClues) all() []string { return slices.Concat(c.claiming, c.remembered) }

func (c helmClues) suggest(h helmrelease.History) bool {
	return slices.Contains(c.remembered, h.String()) || slices.ContainsFunc(c.claiming, func(release string) bool { return strings.HasSuffix(release, "/"+h.Name) })
}

// planHelmReleases finds what the adopted releases leave behind, and decides which of them are retired.
func (pl planner) planHelmReleases(ctx context.Context, p *Plan) {
	clues := cluesOf(p.Addons)
	if !pl.RetireHelmReleases && (!pl.Adopt || len(clues.all()) == 0) {
		pl.recheckHelmReleases(ctx, p)
		return
	}
	found := pl.listHelmReleases(ctx, p.Addons, clues)
	for _, a := range p.Addons {
		a.retiresHelm = pl.RetireHelmReleases
		for _, release := range a.Next.HelmReleases {
			if _, listed := found.Listed[release]; !listed && len(found.Unread) == 0 {
				a.Next.ForgetHelmReleases(release)
			}
		}
	}
	p.Add(pl.checkUnreadReleases(found, clues))

	matcher := pl.newHelmMatcher(p.Addons, clues)
	var candidates []helmrelease.History
	for _, name := range slices.Sorted(maps.Keys(found.Listed)) {
		// Nothing but its objects points to a release that an earlier version of this program adopted.
		if pl.RetireHelmReleases || clues.suggest(found.Listed[name]) || matcher.hasAddonNamed(name) {
			candidates = append(candidates, found.Listed[name])
		}
	}
	for _, match := range kube.Map(candidates, func(h helmrelease.History) helmMatch { return matcher.match(ctx, h) }) {
		if match.err != nil {
			p.Add(pl.cannotCheckRelease(match.String(), match.err))
		} else if len(match.Addons) > 0 {
			pl.addHelmRelease(ctx, p, match)
		}
		for _, a := range p.Addons {
			if slices.Contains(match.Addons, a.ID()) && (match.adopted || match.exposed) {
				a.Next.RememberHelmRelease(match.String())
			} else if match.err == nil {
				a.Next.ForgetHelmReleases(match.String())
			}
		}
	}
	switch {
	case pl.RetireHelmReleases && len(p.HelmReleases) == 0 && len(p.Refusals) == 0:
		p.Warn("there is no Helm release to retire")
	case !pl.RetireHelmReleases && len(p.HelmReleases) > 0:
		p.Warn("%s", snapshot.HelmStillLists(namesOf(p.HelmReleases)))
	}
}

func (pl planner) recheckHelmReleases(ctx context.Context, p *Plan) {
	var records []*inventory.Record
	for _, a := range p.Addons {
		records = append(records, a.Next)
	}
	warnings, gone := pl.cluster.RecheckHelmReleases(ctx, records)
	p.Add(report.Findings{Warnings: warnings})
	for _, record := range records {
		record.ForgetHelmReleases(gone...)
	}
}

// listHelmReleases looks everywhere, or for a user who may not, in the namespaces that the run knows of.
func (pl planner) listHelmReleases(ctx context.Context, addons []*Addon, clues helmClues) snapshot.HelmReleases {
	var namespaces []string
	for _, release := range clues.all() {
		namespace, _, _ := strings.Cut(release, "/")
		namespaces = append(namespaces, namespace)
	}
	found := pl.cluster.HelmReleasesIn(ctx, "")
	if apierrors.IsForbidden(found.Unread[""]) {
		for _, a := range addons {
			if pl.RetireHelmReleases && a.Namespace != "" {
				namespaces = append(namespaces, a.Namespace)
			}
		}
		if len(namespaces) > 0 {
			return pl.cluster.HelmReleasesIn(ctx, namespaces...)
		}
	}
	for _, namespace := range namespaces {
		if !snapshot.IsNamespaceName(namespace) && namespace != "" {
			found.Unread[namespace] = fmt.Errorf("no namespace can be called %q", namespace)
		}
	}
	return found
}

func (pl planner) checkUnreadReleases(found snapshot.HelmReleases, clues helmClues) (f report.Findings) {
	for _, namespace := range slices.Sorted(maps.Keys(found.Unread)) {
		err := found.Unread[namespace]
		if pl.RetireHelmReleases {
			f.Refuse(codeOf(err), "", "--retire-helm-releases: %v", err)
			continue
		}
		for _, release := range clues.all() {
			if namespace == "" || strings.HasPrefix(release, namespace+"/") {
				f.Add(pl.cannotCheckRelease(release, err))
			}
		}
	}
	return f
}

// cannotCheckRelease lets an adoption go on, since that needs nothing from the record.
func (pl planner) cannotCheckRelease(release string, err error) (f report.Findings) {
	if pl.RetireHelmReleases {
		f.Refuse(codeOf(err), "", "the Helm release %s cannot be retired: %v. Mend that, or leave out --retire-helm-releases", release, err)
	} else {
		f.Warn("%s", snapshot.HelmMayList(release, err))
	}
	return f
}

func codeOf(err error) report.Code {
	if apierrors.IsForbidden(err) {
		return report.Forbidden
	}
	return report.Unverified
}

func (p *Plan) retires() bool {
	return slices.ContainsFunc(p.HelmReleases, func(r *HelmRelease) bool { return r.Retires })
}
