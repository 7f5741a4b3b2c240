package execute

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/managed"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/report"
)

// remover carries out one removal.
type remover struct {
	*run
	removal  *plan.Removal
	progress func(string)

	mu      sync.Mutex
	deleted map[*plan.Deletion]bool
}

func newRemover(r *run, removal *plan.Removal) *remover {
	return &remover{run: r, removal: removal, progress: r.reporter.Progress(removal.Record.Addon), deleted: map[*plan.Deletion]bool{}}
}

// prune deletes what the addons that went in no longer ship.
func (r *run) prune(ctx context.Context, tasks []*task) {
	kube.Each(tasks, func(t *task) {
		if t.err != nil || t.addon.Dropped == nil {
			return
		}
		dropped := newRemover(r, t.addon.Dropped)
		t.err = dropped.remove(ctx)
		t.pruned = dropped.reported()
		if t.err != nil {
			t.outcome = report.Failed
		}
	})
}

// removeAddons removes entire addons in turn, but none that a failed one may still need.
func (r *run) removeAddons(ctx context.Context, removals []*plan.Removal) []plan.Effect {
	var removers []*remover
	for _, removal := range removals {
		removers = append(removers, newRemover(r, removal))
	}
	stuck, stuckErr := r.emptyCRDOnlyAddons(ctx, removers)
	var effects []plan.Effect
	for _, current := range removers {
		id := current.removal.Record.Addon
		blocker := slices.IndexFunc(effects, func(e plan.Effect) bool { return e.Err != nil && e.Removal.Record.Follows(id) })
		outcome := report.Skipped
		var err error
		switch {
		case current == stuck:
			outcome, err = report.Failed, stuckErr
		case stuck != nil:
			err = fmt.Errorf("the custom resources of %s must go first", stuck.removal.Record.Addon)
		case blocker >= 0:
			err = fmt.Errorf("%s must go first", effects[blocker].Removal.Record.Addon)
		default:
			outcome = report.Removed
			if err = current.remove(ctx); err != nil {
				outcome = report.Failed
			}
		}
		effects = append(effects, current.effect(outcome, err))
		r.reporter.Emit(report.Event{Addon: id, Outcome: outcome})
	}
	return effects
}

// emptyCRDOnlyAddons deletes the custom resources of addons that run nothing. Their controller
// is in another addon, which needs the CRDs and so is removed earlier.
func (r *run) emptyCRDOnlyAddons(ctx context.Context, removers []*remover) (stuck *remover, err error) {
	ctx, cancel := r.deadline(ctx, false)
	defer cancel()
	for _, current := range removers {
		runsPods := slices.ContainsFunc(current.removal.Deletions, func(d *plan.Deletion) bool { return d.Group == object.DaemonSet.Group })
		if runsPods {
			continue
		}
		if err := current.deleteAll(ctx, current.removal.Instances()); err != nil {
			return current, err
		}
	}
	return nil, nil
}

// remove deletes in the reverse of the order of applying, and only then shrinks the record.
func (r *remover) remove(ctx context.Context) error {
	ctx, cancel := r.deadline(ctx, r.removal.FromCloud)
	defer cancel()
	if r.removal.Entire {
		r.progress("removing")
	}
	if r.removal.FromCloud {
		if err := r.removeFromCloud(ctx); err != nil {
			return err
		}
	}
	stages := append(apply.Staged(r.removal.Doomed()), r.removal.Instances())
	for _, stage := range slices.Backward(stages) {
		if err := r.deleteAll(ctx, stage); err != nil {
			return err
		}
	}
	return r.shrinkRecord(ctx)
}

func (r *remover) removeFromCloud(ctx context.Context) error {
	cloud, err := r.cloud.Open()
	if err != nil {
		return err
	}
	// A CNI must be gone before its successor starts.
	wait := !r.NoWait || r.plan.OldCNI != nil
	return cloud.Remove(ctx, r.removal.Record.Managed.Name, managed.Options{Wait: wait, Progress: r.progress})
}

func (r *remover) deleteAll(ctx context.Context, deletions []*plan.Deletion) error {
	deletions = slices.DeleteFunc(deletions, func(d *plan.Deletion) bool { return r.deleted[d] })
	return kube.Try(deletions, func(d *plan.Deletion) (err error) {
		// A custom resource is waited for in any case, since its finalizers need the controller that goes next.
		if r.NoWait && object.Builtin(d.Group) {
			err = r.client.Delete(ctx, d.Ref, d.Live.GetUID())
		} else {
			err = apply.Delete(ctx, r.client, d.Ref, d.Live, r.progress)
		}
		if err != nil {
			return fmt.Errorf("deleting %s: %w", d.ID, err)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.deleted[d] = true
		return nil
	})
}

func (r *remover) shrinkRecord(ctx context.Context) error {
	id := r.removal.Record.Addon
	current := r.store.Record(id)
	if current == nil {
		return nil
	}
	next := current.Clone()
	var unreadable []string
	for _, d := range r.removal.Deletions {
		handedOver := d.Decision == plan.HandOver && r.store.Record(d.Successor).Lists(d.ID)
		if d.Decision == plan.Postpone {
			unreadable = append(unreadable, d.String())
		} else if r.removal.Entire || d.Decision == plan.Forget || d.Decision == plan.Delete || handedOver {
			delete(next.Objects, d.ID)
		}
	}
	switch {
	case r.removal.Entire && len(unreadable) == 0:
		if err := r.store.Forget(ctx, id); err != nil {
			return err
		}
		return r.noteRemovedCNI(ctx)
	case r.removal.Entire:
		next.State = inventory.Failed
		if err := r.store.Save(ctx, next); err != nil {
			return err
		}
		return fmt.Errorf("these cannot be read, so they stay in the inventory; run it again when their API answers:%s", report.List(unreadable))
	case len(next.Objects) == len(current.Objects):
		return nil
	}
	return r.store.Save(ctx, next)
}

// noteRemovedCNI frees the cluster for another CNI, if this took the recorded one away and the run brings none.
func (r *remover) noteRemovedCNI(ctx context.Context) error {
	cluster := r.plan.Cluster
	if r.removal.Record.Addon != manifests.TypeCNI+"/"+cluster.CNI.Name {
		return nil
	}
	cluster.CNI.Removed = true
	return r.store.SaveCluster(ctx, cluster)
}

// reported returns what was deleted, and what stays for a reason.
func (r *remover) reported() []*plan.Deletion {
	return slices.DeleteFunc(slices.Clone(r.removal.Deletions), func(d *plan.Deletion) bool {
		return !r.deleted[d] && (d.Decision == plan.Delete || d.Reason == "")
	})
}

func (r *remover) effect(outcome report.Outcome, err error) plan.Effect {
	return plan.Effect{Removal: r.removal, Outcome: outcome, Err: err, Deletions: r.reported()}
}
