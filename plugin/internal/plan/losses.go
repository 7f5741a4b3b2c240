package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/cascade"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// followCascades gives each deletion the data that it would take with it, and calls off those that pods stand against.
func (pl planner) followCascades(ctx context.Context, removals []*Removal) (f report.Findings) {
	var targets []snapshot.Found
	for _, r := range removals {
		for _, d := range r.Doomed() {
			targets = append(targets, d.Found)
		}
	}
	graph, f := pl.scan(ctx, targets)
	if graph == nil {
		return f
	}
	going := map[types.UID]bool{}
	for _, target := range targets {
		going[target.Live.GetUID()] = true
		for _, found := range graph.Takes(target) {
			going[found.Live.GetUID()] = true
		}
	}
	for _, r := range removals {
		for _, d := range r.Doomed() {
			if pod := pl.podThatHolds(ctx, d, going); pod != "" {
				d.Decision = Keep
				d.Reason = r.UsedByPod(d.ID, pod)
				continue
			}
			for _, found := range graph.Data(d.Found) {
				d.Data = append(d.Data, pl.decideData(r, d, found))
			}
		}
	}
	return f
}

// scan returns no graph for no targets, or with a refusal.
func (pl planner) scan(ctx context.Context, targets []snapshot.Found) (graph *cascade.Graph, f report.Findings) {
	if len(targets) == 0 {
		return nil, f
	}
	graph, err := cascade.Scan(ctx, pl.cluster, pl.cluster.APIs, targets)
	switch {
	case apierrors.IsForbidden(err):
		f.Refuse(report.Forbidden, "", "%v\nAsk for the permission to list persistentvolumeclaims, or use another --user or --as", err)
	case err != nil:
		f.Refuse(report.Unverified, "", "%v", err)
	case apierrors.IsForbidden(graph.Doubt):
		f.Refuse(report.Forbidden, "", "%v\nAsk for that permission, or use another --user or --as", graph.Doubt)
	case graph.Doubt != nil && pl.Uninstalls:
		f.Refuse(report.Unverified, "", "%v", graph.Doubt)
	case len(graph.Unread) > 0:
		// If that leaves a doubt, the install may be what mends the API. The deletion fails if it does not.
		f.Warn("these cannot be listed, so what a deletion takes with it through them is not known:%s", report.List(graph.Unread))
	}
	return graph, f
}

// podThatHolds is for what an earlier run kept. Of the rest, only the end of the roll-out can tell.
func (pl planner) podThatHolds(ctx context.Context, d *Deletion, going map[types.UID]bool) string {
	waitsForPods := cascade.Configures(d.ID) && d.Entry.Kept && !pl.Uninstalls || d.Entry.Orphaned()
	if !waitsForPods {
		return ""
	}
	pod, _ := cascade.UsingPod(ctx, pl.cluster, d.ID, going) // pods that cannot be listed are in the scan's warning
	return pod
}

// UsedByPod is the reason for keeping what a pod needs.
func (r *Removal) UsedByPod(id object.ID, pod string) string {
	switch {
	case !cascade.Configures(id):
		return "the pod " + pod + " uses it"
	case r.Entire:
		return "the pod " + pod + " still uses it; install --prune deletes it after that pod has gone"
	}
	return "the pod " + pod + " still uses it; an install after that pod has gone deletes it"
}

func (pl planner) decideData(r *Removal, owner *Deletion, found snapshot.Found) *Deletion {
	sharedWithOthers := len(found.Live.GetOwnerReferences()) > 1 && !owner.Contains(found.ID)
	listedByOthers := slices.ContainsFunc(pl.cluster.Inventory.Claims(found.ID), func(other *inventory.Record) bool { return other != r.Record })
	stillShipped := !cascade.IsContainer(owner.ID) && (listedByOthers || len(pl.scope.Shipped()[found.ID]) > 0)
	if pl.Purge && !sharedWithOthers && !stillShipped {
		return &Deletion{Found: found, Decision: Delete, Reason: "it goes with " + owner.String()}
	}
	return &Deletion{Found: found, Decision: Keep, Reason: r.ReasonToKeep(found)}
}

// announce asks consent for every deletion that destroys data, and warns of what could not be judged.
func announce(r *Removal) (f report.Findings) {
	var losses []string
	if n := len(r.Instances()); n > 0 {
		losses = append(losses, report.Count(n, "custom resource")+" in all")
	}
	for _, d := range Reported(r.Deletions) {
		switch {
		case d.Decision == Postpone:
			f.Warn("%s: %s is not deleted for now, since %s", r.Record.Addon, d.ID, d.Reason)
		case d.Decision != Delete || !cascade.IsData(d.Found):
		case d.Reason != "":
			losses = append(losses, fmt.Sprintf("%s (%s)", d.ID, d.Reason))
		case d.GroupKind() == object.CRD:
			losses = append(losses, fmt.Sprintf("the CRD %s, with its %s", d.Name, report.Count(len(d.Instances), "object")))
		case d.GroupKind() == object.Namespace:
			losses = append(losses, d.String()+", with everything in it")
		default:
			losses = append(losses, d.String())
		}
	}
	if len(losses) > 0 {
		f.Ask("Purging %s deletes these for good:\n  %s", r.Record.Addon, strings.Join(losses, "\n  "))
	}
	return f
}

// Losses returns what holds data, and may be deleted all the same: the consents name each.
func (p *Plan) Losses() map[object.ID]bool {
	losses := map[object.ID]bool{}
	for _, r := range p.AllRemovals() {
		for _, d := range r.Doomed() {
			for _, lost := range append(slices.Clone(d.Data), d) {
				if lost.Decision == Delete && cascade.IsData(lost.Found) {
					losses[lost.ID] = true
				}
			}
		}
	}
	for _, a := range p.Addons {
		for _, change := range a.Objects {
			if change.Action == Recreate && cascade.IsData(change.Found()) {
				losses[change.ID] = true
			}
		}
	}
	return losses
}

// checkReplacements judges the changes that delete: an object that is created again, or a StatefulSet that shrinks.
func (pl planner) checkReplacements(ctx context.Context, addons []*Addon) (f report.Findings) {
	var replaced []snapshot.Found
	for _, a := range addons {
		for _, change := range a.Objects {
			f.Add(pl.checkScaling(ctx, change))
			if change.Action != Recreate {
				continue
			}
			replaced = append(replaced, change.Found())
			f.Add(warnOfStalePods(change))
			switch {
			case !object.MarkedKeep(change.Live.Object) || change.GroupKind() == object.CRD:
			case pl.Purge:
				f.Ask("This deletes %s, which is marked keep, and creates it again.", change.ID)
			default:
				f.AddRefusal(change.Refuse(report.WouldLoseData, "%s must be deleted and created again (%s), and it is marked keep: pass --purge to allow that",
					change.ID, change.Reason))
			}
		}
	}
	// What they own is orphaned when the time comes. That takes the same lists, so see now that they can be had.
	_, findings := pl.scan(ctx, replaced)
	f.Add(findings)
	return f
}

// warnOfStalePods is for what a StatefulSet gives a pod only when it creates it, and does not roll its pods for.
func warnOfStalePods(change *Change) (f report.Findings) {
	identity := func(u *unstructured.Unstructured) []string {
		names := []string{object.Get[string](u.Object, "spec", "serviceName")}
		for _, template := range object.Items[map[string]any](u.Object, "spec", "volumeClaimTemplates") {
			names = append(names, object.Get[string](template, "metadata", "name"))
		}
		return names
	}
	if change.GroupKind() == object.StatefulSet && !slices.Equal(identity(change.Live), identity(change.Want)) {
		f.Warn("%s keeps its pods, and they get its new serviceName or claim templates only when they are created again. "+
			"Until then it may not roll: delete them yourself, one at a time", change.ID)
	}
	return f
}

func (pl planner) checkScaling(ctx context.Context, change *Change) (f report.Findings) {
	if change.Want == nil {
		return f
	}
	before := change.Live
	if before == nil {
		var err error
		before, err = cascade.AsItsPodsAre(ctx, pl.cluster, change.Want)
		if err != nil && !apierrors.IsForbidden(err) {
			f.AddRefusal(change.Refuse(report.Unverified, "looking for the pods that %s would adopt: %v", change.ID, err))
		}
	}
	claims := cascade.ScaledAway(before, cmp.Or(change.After, change.Want))
	var lost []string
	for _, lookup := range pl.cluster.Look(ctx, claims, func(object.ID) kube.Detail { return kube.Metadata }) {
		if lookup.Live != nil || lookup.Err != nil {
			lost = append(lost, lookup.String())
		}
	}
	slices.Sort(lost)
	switch {
	case len(lost) == 0:
	case pl.Purge:
		f.Ask("Scaling down %s deletes these for good:\n  %s", change.ID, strings.Join(lost, "\n  "))
	default:
		f.AddRefusal(change.Refuse(report.WouldLoseData, "%s is scaled down with `whenScaled: Delete`. "+
			"Keep its replicas, or set that to Retain, or pass --purge to delete these:%s", change.ID, report.List(lost)))
	}
	return f
}
