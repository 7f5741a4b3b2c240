package plan

import (
	"context"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/inventory"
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
	// Reason is empty where there is nothing to tell.
	Reason string
	// Successor is the addon that it is handed over to.
	Successor string
	// Instances are the objects of a CRD, which go before their controller does.
	Instances []*Deletion
	// Data is what holds data and would go with the object. Each is to be deleted, or to be orphaned and kept.
	Data []*Deletion
}

// Contains reports whether deleting d deletes that object: itself, or one in its Namespace or of its CRD.
func (d *Deletion) Contains(id object.ID) bool {
	switch d.GroupKind() {
	case object.Namespace:
		return id == d.ID || id.Namespace == d.Name
	case object.CRD:
		spec := object.Get[map[string]any](d.Live.Object, "spec")
		return id == d.ID || id.Group == spec["group"] && id.Kind == object.Get[string](spec, "names", "kind")
	}
	return id == d.ID
}

// NeverCreated reports an entry whose object a run was about to create, and which is not there.
func (d *Deletion) NeverCreated() bool {
	return d.Decision == Forget && d.Live == nil && d.Entry.Pending()
}

// planDeletions gives each removal its deletions. The removals are in the order in which they are carried out.
func (pl planner) planDeletions(ctx context.Context, addons []*Addon, removals []*Removal) (f report.Findings) {
	j := pl.newJudge(ctx, addons, removals)
	for _, r := range removals {
		for _, id := range j.leaving[r] {
			d, refusal := j.decide(r, id)
			f.AddRefusal(refusal)
			f.AddRefusal(pl.addInstances(ctx, r, &d))
			r.Deletions = append(r.Deletions, &d)
		}
	}
	f.Add(pl.followCascades(ctx, removals))
	for _, r := range removals {
		f.Add(announce(r))
	}
	return f
}

func (pl planner) addInstances(ctx context.Context, r *Removal, d *Deletion) *report.Refusal {
	if d.Decision != Delete || d.GroupKind() != object.CRD {
		return nil
	}
	instances, err := snapshot.Instances(ctx, pl.cluster, d.Live)
	if err != nil {
		return report.RefuseObject(report.Unverified, r.Record.Addon, d.ID, "%s: the objects of the CRD %s cannot be counted: %v", r.Record.Addon, d.Name, err)
	}
	for _, found := range instances {
		d.Instances = append(d.Instances, &Deletion{Found: found, Decision: Delete})
	}
	return nil
}

// Reported returns the deletions that there is something to tell of, each followed by its data.
func Reported(deletions []*Deletion) []*Deletion {
	var reported []*Deletion
	told := map[object.ID]bool{}
	isTold := func(d *Deletion) bool { return d.Decision == Delete || d.Reason != "" }
	for _, d := range deletions {
		told[d.ID] = isTold(d)
	}
	for _, d := range deletions {
		if isTold(d) {
			reported = append(reported, d)
		}
		for _, data := range d.Data {
			if !told[data.ID] {
				told[data.ID] = true
				reported = append(reported, data)
			}
		}
	}
	return reported
}
