package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// Decision is what becomes of an object that leaves a record.
type Decision int

const (
	// Forget is for an object that is gone already, or no longer ours.
	Forget Decision = iota
	// Delete removes it from the cluster.
	Delete
	// Keep leaves it on the cluster, and on record.
	Keep
	// HandOver is for one that another addon ships now. It leaves this record once it is in that one's.
	HandOver
	// Postpone is for one that cannot be read, and so stays in the record.
	Postpone
)

// Deletion is an object that leaves a record, with what becomes of it and why.
type Deletion struct {
	snapshot.Found
	Entry    inventory.Entry
	Decision Decision
	Reason   string
	// Successor is the addon that it is handed over to.
	Successor string
	// Instances are the objects of a CRD, which go before their controller does.
	Instances []*Deletion
}

// judge decides what becomes of the objects that leave records.
type judge struct {
	planner
	shipped map[object.ID][]string
	// inUse guards an object that the set still ships under another spelling of its identity.
	inUse map[types.UID]bool
	// staying are the records that outlive the run.
	staying []*inventory.Record
}

// planDeletions gives each removal its deletions.
func (pl planner) planDeletions(ctx context.Context, addons []*Addon, removals []*Removal) (f report.Findings) {
	j := judge{planner: pl, shipped: pl.scope.Shipped(), inUse: map[types.UID]bool{}}
	j.staying = slices.DeleteFunc(pl.cluster.Inventory.Records(), func(r *inventory.Record) bool { return removes(removals, r) })
	for _, a := range addons {
		for _, change := range a.All() {
			if change.Live != nil {
				j.inUse[change.Live.GetUID()] = true
			}
		}
	}
	var leaving []object.ID
	for _, r := range removals {
		leaving = append(leaving, j.leaving(r)...)
	}
	lookups := pl.cluster.Look(ctx, leaving, func(id object.ID) kube.Detail {
		if id.GroupKind() == object.CRD && !pl.Purge {
			return kube.Metadata
		}
		return kube.Whole
	})
	for _, r := range removals {
		for _, id := range j.leaving(r) {
			d := j.decide(r.Record, lookups[id])
			if d.Decision == Delete && id.GroupKind() == object.CRD {
				instances, err := snapshot.Instances(ctx, pl.cluster, d.Live)
				if err != nil {
					f.AddRefusal(report.RefuseObject(report.Unverified, r.Record.Addon, id, "%s: the objects of the CRD %s cannot be counted: %v", r.Record.Addon, id.Name, err))
				}
				for _, found := range instances {
					d.Instances = append(d.Instances, &Deletion{Found: found, Decision: Delete})
				}
			}
			r.Deletions = append(r.Deletions, &d)
		}
		f.Add(announce(r))
	}
	return f
}

func (j judge) leaving(r *Removal) []object.ID {
	var ids []object.ID
	for id := range r.Record.Objects {
		if r.Entire || !slices.Contains(j.shipped[id], r.Record.Addon) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b object.ID) int { return strings.Compare(a.String(), b.String()) })
	return ids
}

func (j judge) decide(record *inventory.Record, lookup snapshot.Lookup) Deletion {
	d := Deletion{Found: lookup.Found, Entry: record.Objects[lookup.ID]}
	switch successors := j.shipped[d.ID]; {
	case lookup.Err != nil:
		d.Decision = Postpone
		d.Reason = lookup.Err.Error()
	case d.Live == nil:
	case len(successors) > 0:
		d.Successor = successors[0]
		if !j.cluster.Inventory.Addons[d.Successor].Lists(d.ID) {
			d.Decision = HandOver
		}
	case j.inUse[d.Live.GetUID()]:
	case !j.stillOurs(record, d):
		d.Reason = "it is no longer ours"
	default:
		d.Decision = Delete
		d.Reason = j.reasonToKeep(record, d)
		if d.Reason != "" {
			d.Decision = Keep
		}
	}
	return d
}

func (j judge) stillOurs(record *inventory.Record, d Deletion) bool {
	if uid := d.Entry.UID; uid != "" && uid != d.Live.GetUID() || !apply.Touched(d.Live) || apply.Claimed(d.Live) {
		return false
	}
	labels := d.Live.GetLabels()
	if set := labels[addon.SetLabel]; set != "" && set != record.Set && set != j.scope.Set.Name {
		return false
	}
	writer := labels[addon.TypeLabel] + "/" + labels[addon.NameLabel]
	return !slices.ContainsFunc(j.staying, func(other *inventory.Record) bool {
		return other.Lists(d.ID) && other.Addon != record.Addon && writer != record.Addon
	})
}

func (j judge) reasonToKeep(record *inventory.Record, d Deletion) string {
	switch gk := d.GroupKind(); {
	case gk == object.Namespace && isSystemNamespace(d.Name):
		return "it is part of Kubernetes"
	case !j.Purge && d.Live.GetAnnotations()["helm.sh/resource-policy"] == "keep":
		return "it is marked keep; --purge deletes it"
	case !j.Purge && object.HoldsData(gk):
		return "it may hold data; --purge deletes it"
	case gk == object.Namespace:
		return j.userOf(record, func(id object.ID) bool { return id.Namespace == d.Name })
	case gk == object.CRD:
		spec := object.Get[map[string]any](d.Live.Object, "spec")
		return j.userOf(record, func(id object.ID) bool {
			return id.Group == spec["group"] && id.Kind == object.Get[string](spec, "names", "kind")
		})
	}
	return ""
}

// userOf says which remaining addon has an object that a deletion would take with it, or returns "".
func (j judge) userOf(leaving *inventory.Record, uses func(object.ID) bool) string {
	for id, addons := range j.shipped {
		if uses(id) {
			return addons[0] + " uses it"
		}
	}
	for _, record := range j.staying {
		if record != leaving && slices.ContainsFunc(slices.Collect(maps.Keys(record.Objects)), uses) {
			return record.Addon + " uses it"
		}
	}
	return ""
}

// announce asks consent for every deletion that destroys data, and warns of what could not be judged.
func announce(r *Removal) (f report.Findings) {
	var losses []string
	if n := len(r.Instances()); n > 0 {
		losses = append(losses, report.Count(n, "custom resource")+" in all")
	}
	for _, d := range r.Deletions {
		switch {
		case d.Decision == Postpone:
			f.Warn("%s: %s is not deleted for now, since %s", r.Record.Addon, d.ID, d.Reason)
		case d.Decision != Delete:
		case d.GroupKind() == object.CRD:
			losses = append(losses, fmt.Sprintf("the CRD %s, with its %s", d.Name, report.Count(len(d.Instances), "object")))
		case d.GroupKind() == object.Namespace:
			losses = append(losses, d.String()+", with everything in it")
		case object.HoldsData(d.GroupKind()):
			losses = append(losses, d.String())
		}
	}
	if len(losses) > 0 {
		f.Ask("Purging %s deletes these for good:\n  %s", r.Record.Addon, strings.Join(losses, "\n  "))
	}
	return f
}
