package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/cascade"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

var (
	errHoldsData  = errors.New("was created and stays, since it may hold data")
	errMarkedKeep = errors.New("was created and stays, since it is marked keep")
	errHookRan    = errors.New("ran as a hook, and what it did stays")
)

// restore undoes the run, last addon first, and returns what it could not undo.
func (r *run) restore(ctx context.Context, tasks []*task) (notRestored []string) {
	stale := r.restoreConfigs(ctx, tasks)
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
	notRestored = append(notRestored, r.restoreLabels(ctx, tasks, stale)...)
	for _, record := range r.plan.Renamed {
		if err := r.store.Save(ctx, r.plan.Found.Find(record.Addon)); err != nil {
			notRestored = append(notRestored, err.Error())
		}
	}
	if r.plan.ChangesCluster() {
		if err := r.store.SaveCluster(ctx, r.plan.Found.Cluster); err != nil {
			notRestored = append(notRestored, err.Error())
		}
	}
	if r.plan.ChangesEnvironment() {
		if err := r.store.SaveEnvironments(ctx, r.plan.Found.Environments); err != nil {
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
	record := t.plan.Found.Find(t.addon.ID()).Clone()
	if t.addon.CreateNamespace {
		namespace := kube.NamespaceID(t.addon.Namespace)
		notRestored = append(notRestored, fmt.Sprintf("%s %v", namespace, errHoldsData))
		record.Objects[namespace] = inventory.Entry{Kept: true}
	}
	stuck := false
	handovers := slices.DeleteFunc(t.sentPlaces(), func(w *write) bool { return w.handover == nil })
	for _, stage := range slices.Backward(apply.Staged(t.sentPlaces())) {
		errs := kube.Map(stage, func(w *write) error { return t.restoreObject(ctx, w) })
		for i, w := range stage {
			err := errs[i]
			if err == nil {
				t.noteRestored(w, record)
				continue
			}
			notRestored = append(notRestored, fmt.Sprintf("%s %v", w.ID, err))
			kept := errors.Is(err, errHoldsData) || errors.Is(err, errMarkedKeep)
			stuck = stuck || !kept && !errors.Is(err, errHookRan)
			// It stays in the inventory, with no hash, so that a later run takes care of it.
			if !errors.Is(err, errHookRan) || record.Lists(w.ID) {
				record.Objects[w.ID] = inventory.Entry{Secret: w.Secret, Transient: w.Transient(), Kept: kept}
			}
		}
		notRestored = append(notRestored, t.restoreDisplaced(ctx, stage)...)
	}
	for i, err := range kube.Map(handovers, func(w *write) error { return t.restoreTrust(ctx, w) }) {
		if w := handovers[i]; err != nil {
			notRestored = append(notRestored, fmt.Sprintf("%s %v", w.ID, err))
			record.Objects[w.ID] = inventory.Entry{Secret: w.Secret}
			stuck = true
		}
	}
	t.deleter.updateOrphans(record)
	for id, entry := range record.Objects {
		if entry.Orphaned() && !t.plan.Found.Find(t.addon.ID()).Lists(id) && !t.addon.Old.Lists(entry.Owner) {
			notRestored = append(notRestored, fmt.Sprintf("%s was made for %s and stays, since it may hold data", id, entry.Owner))
		}
	}
	if err := t.restoreRecord(ctx, record, stuck); err != nil {
		notRestored = append(notRestored, err.Error())
	}
	return notRestored
}

// sentPlaces returns one write for each identity that the run has written to.
func (t *task) sentPlaces() []*write {
	var writes []*write
	seen := map[*place]bool{}
	for _, w := range t.all() {
		if w.sent && !seen[w.place] {
			seen[w.place] = true
			writes = append(writes, w.place.recorded())
		}
	}
	return writes
}

func (t *task) noteRestored(w *write, record *inventory.Record) {
	for _, twin := range t.all() {
		if twin.place == w.place {
			twin.sent = false
			twin.applied = nil
		}
	}
	if entry, listed := record.Objects[w.ID]; listed && w.live != nil {
		entry.UID = w.live.GetUID()
		record.Objects[w.ID] = entry
	}
}

// restoreDisplaced creates again what was deleted to make room for the objects of a stage.
func (t *task) restoreDisplaced(ctx context.Context, stage []*write) (notRestored []string) {
	for _, w := range stage {
		for _, d := range w.Displaces {
			if _, err := apply.Restore(ctx, t.client, d.Ref, d.Live); err != nil {
				notRestored = append(notRestored, fmt.Sprintf("%s cannot be put back: %v", d.ID, err))
			}
		}
	}
	return notRestored
}

// restoreRecord writes the record back. A new addon has one only if something of it could not be taken back.
func (t *task) restoreRecord(ctx context.Context, record *inventory.Record, stuck bool) error {
	if t.addon.Old == nil {
		record.Addon = t.addon.ID()
		record.Set = cmp.Or(record.Set, t.plan.Set)
		record.Workspace = t.addon.Next.Workspace
	}
	if stuck {
		record.State = inventory.Failed
	} else if t.addon.Old == nil {
		return t.store.Retire(ctx, record)
	}
	return t.store.Save(ctx, record)
}

func (t *task) restoreObject(ctx context.Context, w *write) error {
	if w.handover != nil {
		return t.restoreTrustingBoth(ctx, w)
	}
	current, err := t.client.Get(ctx, w.ref, kube.Whole)
	if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	if w.unread {
		return errors.New("could not be read before the run, and stays as it is now")
	}
	if len(cascade.ScaledAway(current, w.live)) > 0 {
		return errors.New("stays as it is now, since to scale it down again would delete claims")
	}
	// Only what this run created may be deleted: a new object, or the stand-in for one that it deleted.
	created := current != nil && apply.Touched(current) && (w.live == nil || w.live.GetUID() != current.GetUID())
	if created {
		if err := t.deleteCreated(ctx, w, current); err != nil {
			return err
		}
	}
	switch {
	case w.passes() && w.done != nil && object.PodSpec(w.Fields()) != nil:
		return errHookRan
	case w.passes() || w.live == nil:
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
	return t.deleter.awaitAdoption(ctx, w.ID)
}

// passes reports a hook that leaves nothing to put back.
func (w *write) passes() bool { return w.Action == plan.RunHook && (!w.Lasts() || !w.Whole) }

func (t *task) deleteCreated(ctx context.Context, w *write, current *unstructured.Unstructured) error {
	if object.HoldsData(w.GroupKind()) {
		return errHoldsData
	}
	found := snapshot.Found{ID: w.ID, Ref: w.ref, Live: current}
	var result verdict
	var err error
	if w.live != nil && !w.passes() {
		err = t.deleter.replace(ctx, found, w.live)
	} else {
		result, err = t.deleter.deleteNow(ctx, target{Found: found})
	}
	if err != nil {
		return fmt.Errorf("cannot be deleted: %w", err)
	}
	if result.keptBecause != "" {
		return errMarkedKeep
	}
	return nil
}
