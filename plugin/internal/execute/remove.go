package execute

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/cascade"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/managed"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// remover carries out one removal.
type remover struct {
	*deleter
	// stuck are the records of the addons that this run failed to change or remove. What they list stays.
	stuck []*inventory.Record
	graph *cascade.Graph
	hooks *hookRunner

	// err is why the removal failed or was skipped.
	err     error
	skipped bool

	doneMu sync.Mutex
	// done has, for each deletion that was carried out, what came of it.
	done map[*plan.Deletion]*plan.Deletion
}

func newRemover(r *run, removal *plan.Removal) *remover {
	d := newDeleter(r, removal)
	return &remover{deleter: d, hooks: newHookRunner(d), done: map[*plan.Deletion]*plan.Deletion{}}
}

// remove deletes in the reverse of the order of applying, between the delete hooks, and only then shrinks the record.
// If there are Namespaces to delete, it leaves those and the record to finish.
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
	if err := r.hooks.begin(ctx); err != nil {
		return err
	}
	doomed := slices.DeleteFunc(r.removal.Doomed(), isNamespace)
	beforeHooks := slices.DeleteFunc(slices.Clone(doomed), r.hooks.outlastsHooks)
	if err := r.deleteStages(ctx, append(apply.Staged(beforeHooks), r.instances())); err != nil {
		return err
	}
	if err := r.hooks.end(ctx); err != nil {
		return err
	}
	if err := r.deleteStages(ctx, apply.Staged(doomed)); err != nil {
		return err
	}
	if r.hasNamespaces() {
		return nil
	}
	return r.shrinkRecord(ctx)
}

// deleteStages begins with the last, and with a new look at the cluster.
func (r *remover) deleteStages(ctx context.Context, stages [][]*plan.Deletion) error {
	r.graph = nil
	for _, stage := range slices.Backward(stages) {
		if err := r.deleteAll(ctx, stage); err != nil {
			return err
		}
	}
	return nil
}

// noteHookLosses finds what was to be kept and is gone, so that neither the result nor the record says that it stays.
func (r *remover) noteHookLosses(ctx context.Context) {
	if len(r.hooks.ran) == 0 {
		return
	}
	kept := slices.DeleteFunc(slices.Clone(r.removal.Deletions), func(d *plan.Deletion) bool { return d.Decision != plan.Keep })
	reads := make([]*kube.Read, len(kept))
	for i, d := range kept {
		reads[i] = &kube.Read{Ref: d.Ref, Detail: kube.Metadata}
	}
	r.client.ReadAll(ctx, reads)
	for i, d := range kept {
		if read := reads[i]; read.Err == nil && (read.Object == nil || kube.Terminating(read.Object)) {
			r.done[d] = &plan.Deletion{Found: d.Found, Entry: d.Entry, Decision: plan.Delete, Reason: "it went while the delete hooks ran"}
		}
	}
}

func isNamespace(d *plan.Deletion) bool { return d.GroupKind() == object.Namespace }

func (r *remover) hasNamespaces() bool { return slices.ContainsFunc(r.removal.Doomed(), isNamespace) }

// finish deletes the Namespaces. That waits for the run's other removals, whose controllers may be in them.
func (r *remover) finish(ctx context.Context) error {
	ctx, cancel := r.deadline(ctx, false)
	defer cancel()
	r.graph = nil
	if err := r.deleteAll(ctx, r.removal.Doomed()); err != nil {
		return err
	}
	return r.shrinkRecord(ctx)
}

func (r *remover) removeFromCloud(ctx context.Context) error {
	cloud, err := r.openCloud(ctx)
	if err != nil {
		return err
	}
	// A CNI must be gone before its successor starts.
	wait := !r.NoWait || r.plan.OldCNI != nil
	return cloud.Remove(ctx, r.removal.Record.Managed.Name, managed.Options{Wait: wait, Progress: r.progress})
}

// instances returns the custom resources of the CRDs that go.
func (r *remover) instances() []*plan.Deletion {
	var all []*plan.Deletion
	for _, d := range r.removal.Doomed() {
		if r.stuckUser(d) == "" {
			all = append(all, d.Instances...)
		}
	}
	return all
}

func (r *remover) stuckUser(d *plan.Deletion) string {
	for _, record := range r.stuck {
		if slices.ContainsFunc(slices.Collect(maps.Keys(record.Objects)), d.Contains) {
			return record.Addon
		}
	}
	return ""
}

func (r *remover) deleteAll(ctx context.Context, deletions []*plan.Deletion) error {
	deletions = slices.DeleteFunc(deletions, func(d *plan.Deletion) bool { return r.done[d] != nil })
	if len(deletions) == 0 {
		return nil
	}
	if err := r.look(ctx); err != nil {
		return err
	}
	pods := &snapshot.Snapshot{Source: r.client}
	return kube.Try(deletions, func(d *plan.Deletion) error {
		result, err := r.deleteOne(ctx, d, pods)
		if err != nil {
			return fmt.Errorf("deleting %s: %w", d.ID, err)
		}
		r.doneMu.Lock()
		defer r.doneMu.Unlock()
		r.done[d] = r.outcome(d, result)
		return nil
	})
}

// look scans the cluster before the first deletion, since hooks have run, and again after each wait.
func (r *remover) look(ctx context.Context) (err error) {
	if r.graph != nil && !r.waited.Swap(false) {
		return nil
	}
	var targets []snapshot.Found
	for _, d := range r.removal.Doomed() {
		if r.done[d] == nil {
			targets = append(targets, d.Found)
		}
	}
	r.graph, err = r.scan(ctx, targets...)
	return err
}

func (r *remover) deleteOne(ctx context.Context, d *plan.Deletion, pods kube.Lister) (verdict, error) {
	if user := r.stuckUser(d); user != "" {
		return verdict{keptBecause: user + " uses it"}, nil
	}
	if cascade.Configures(d.ID) && !r.plan.Uninstalls && r.removal != r.plan.OldCNI {
		pod, err := cascade.UsingPod(ctx, pods, d.ID, r.allGoing())
		if pod != "" {
			return verdict{keptBecause: r.removal.UsedByPod(d.ID, pod)}, nil
		}
		// The plan has warned a user who may not list pods.
		if err != nil && !apierrors.IsForbidden(err) {
			return verdict{}, err
		}
	}
	// A custom resource is waited for in any case, since its finalizers need the controller that goes next.
	// So is all that a post-delete hook takes to be gone.
	inBackground := r.NoWait && object.Builtin(d.Group) && !r.hooks.hasPostDelete()
	return r.delete(ctx, r.graph, target{Found: d.Found, root: d.Entry.Owner, inBackground: inBackground})
}

// outcome returns a planned deletion as it turned out.
func (r *remover) outcome(planned *plan.Deletion, result verdict) *plan.Deletion {
	d := *planned
	if result.keptBecause != "" {
		d.Decision = plan.Keep
		if result.keptBecause == plan.NoLongerOurs {
			d.Decision = plan.Forget
		}
		d.Reason = result.keptBecause
		d.Data = nil
		return &d
	}
	d.Data = slices.DeleteFunc(slices.Clone(d.Data), func(data *plan.Deletion) bool { return data.Decision != plan.Delete })
	for _, found := range result.spared {
		d.Data = append(d.Data, &plan.Deletion{Found: found, Decision: plan.Keep, Reason: r.removal.ReasonToKeep(found)})
	}
	return &d
}

// outcomes returns the deletions as they have turned out, without those that are still to be carried out.
func (r *remover) outcomes() []*plan.Deletion {
	var outcomes []*plan.Deletion
	for _, d := range r.removal.Deletions {
		if r.done[d] != nil {
			outcomes = append(outcomes, r.done[d])
		} else if d.Decision != plan.Delete {
			outcomes = append(outcomes, d)
		}
	}
	return r.hooks.amendOutcomes(outcomes)
}

func (r *remover) shrinkRecord(ctx context.Context) error {
	id := r.removal.Record.Addon
	current := r.store.Record(id)
	if current == nil {
		return nil
	}
	r.noteHookLosses(ctx)
	next := current.Clone()
	var unreadable []string
	for _, d := range r.outcomes() {
		switch {
		case d.Decision == plan.Postpone:
			unreadable = append(unreadable, d.String())
		case d.Decision == plan.Keep:
			entry := d.Entry
			entry.UID = d.Live.GetUID()
			entry.Kept = true
			next.Objects[d.ID] = entry
		case d.NeverCreated() && r.AfterTakeover:
			// The run that was about to create it may only be held up, and its request may yet arrive.
		case d.Decision != plan.HandOver || r.removal.Entire || r.store.Record(d.Successor).Lists(d.ID):
			delete(next.Objects, d.ID)
		}
	}
	r.updateOrphans(next)
	switch {
	case r.removal.Entire && len(unreadable) == 0:
		if err := r.store.Retire(ctx, next); err != nil {
			return err
		}
		return r.noteRemovedCNI(ctx)
	case r.removal.Entire:
		if next.State != inventory.Removed && next.State != inventory.Removing {
			next.State = inventory.Failed
		}
		if err := r.store.Save(ctx, next); err != nil {
			return err
		}
		return fmt.Errorf("these cannot be read, so they stay in the inventory; run it again when their API answers:%s", report.List(unreadable))
	case maps.Equal(next.Objects, current.Objects):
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
func (r *remover) reported() []*plan.Deletion { return plan.Reported(r.outcomes()) }

func (r *remover) effect() plan.Effect {
	effect := plan.Effect{Removal: r.removal, Outcome: report.Removed, Err: r.err, Deletions: r.reported(), Hooks: r.hooks.ran}
	if r.skipped {
		effect.Outcome = report.Skipped
	} else if r.err != nil {
		effect.Outcome = report.Failed
	}
	return effect
}
