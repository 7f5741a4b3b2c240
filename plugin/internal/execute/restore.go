package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/report"
)

var (
	errHoldsData = errors.New("was created and stays, since it may hold data")
	errHookRan   = errors.New("ran as a hook, and what it did stays")
)

// restore undoes the run, last addon first, and returns what it could not undo.
func (r *run) restore(ctx context.Context, tasks []*task) (notRestored []string) {
	for _, t := range slices.Backward(tasks) {
		id := t.addon.ID()
		if !r.store.Written(id) {
			continue
		}
		t.progress("restoring")
		for _, line := range t.restoreAddon(ctx) {
			notRestored = append(notRestored, id+": "+line)
		}
		if t.outcome != report.Failed && t.outcome != report.Unchanged {
			t.outcome = report.Restored
		}
		r.reporter.Emit(report.Event{Addon: id, Outcome: report.Restored})
	}
	if r.plan.ChangesCluster() {
		if err := r.store.SaveCluster(ctx, r.plan.Found.Cluster); err != nil {
			notRestored = append(notRestored, err.Error())
		}
	}
	slices.Sort(notRestored)
	return notRestored
}

func (t *task) restoreAddon(ctx context.Context) (notRestored []string) {
	ctx, cancel := t.deadline(ctx, false)
	defer cancel()
	if t.addon.Managed && t.addon.Applies() {
		return []string{"the cloud runs it, and it stays as it is now"}
	}
	if t.addon.CreateNamespace {
		notRestored = append(notRestored, fmt.Sprintf("%s %v", kube.NamespaceID(t.addon.Namespace), errHoldsData))
	}
	record := t.addon.Old.Clone()
	stuck := false
	sent := slices.DeleteFunc(t.all(), func(w *write) bool { return !w.sent })
	for _, stage := range slices.Backward(apply.Staged(sent)) {
		errs := kube.Map(stage, func(w *write) error { return t.restoreObject(ctx, w) })
		for i, w := range stage {
			if err := errs[i]; err != nil {
				notRestored = append(notRestored, fmt.Sprintf("%s %v", w.ID, err))
				stuck = stuck || !errors.Is(err, errHoldsData) && !errors.Is(err, errHookRan)
				// It stays in the inventory, with no hash, so that a later run takes care of it.
				record.Objects[w.ID] = inventory.Entry{Secret: w.Secret, Transient: w.Transient()}
				continue
			}
			w.sent = false
			w.applied = nil
			if entry, listed := record.Objects[w.ID]; listed && w.live != nil {
				entry.UID = w.live.GetUID()
				record.Objects[w.ID] = entry
			}
		}
	}
	if err := t.restoreRecord(ctx, record, stuck); err != nil {
		notRestored = append(notRestored, err.Error())
	}
	return notRestored
}

// restoreRecord writes the record back. A new addon has one only if something of it could not be taken back.
func (t *task) restoreRecord(ctx context.Context, record *inventory.Record, stuck bool) error {
	if t.addon.Old == nil {
		if !stuck {
			return t.store.Forget(ctx, t.addon.ID())
		}
		record.Addon = t.addon.ID()
		record.Set = t.plan.Set
		record.State = inventory.Failed
	}
	return t.store.Save(ctx, record)
}

func (t *task) restoreObject(ctx context.Context, w *write) error {
	current, err := t.client.Get(ctx, w.ref, kube.Metadata)
	if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	if w.unread {
		return errors.New("could not be read before the run, and stays as it is now")
	}
	// Only what this run created may be deleted: a new object, or the stand-in for one that it deleted.
	created := current != nil && apply.Touched(current) && (w.live == nil || w.live.GetUID() != current.GetUID())
	if created && object.HoldsData(w.GroupKind()) {
		return errHoldsData
	}
	if created {
		if err := apply.Delete(ctx, t.client, w.ref, current, t.progress); err != nil {
			return fmt.Errorf("cannot be deleted: %w", err)
		}
	}
	isHook := len(w.Hooks) > 0
	switch {
	case isHook && w.done != nil && object.PodSpec(w.Fields()) != nil:
		return errHookRan
	case isHook || w.live == nil:
		return nil
	case current != nil && current.GetResourceVersion() == w.live.GetResourceVersion():
		return nil // the write failed, and putting it back might fail alike
	case w.Action == plan.Recreate && w.GroupKind() == object.Job:
		return errors.New("was replaced, and creating the old one again would run it again")
	}
	restored, err := apply.Restore(ctx, t.client, w.ref, w.live)
	if err != nil {
		return fmt.Errorf("cannot be put back: %w", err)
	}
	w.live = restored
	return nil
}
