package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/managed"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/report"
)

// task is the work on one addon.
type task struct {
	*rollout
	addon          *plan.Addon
	objects, hooks []*write
	progress       func(string)
	// deleter makes room for what is created again, and deletes hooks.
	deleter *deleter

	// passed is closed when dependants may start, or know from usable that they must not.
	passed   chan struct{}
	passOnce sync.Once
	usable   bool

	// sentDeleteHooks says that a request to change the stored delete hooks went out, and storedDeleteHooks that it succeeded.
	sentDeleteHooks, storedDeleteHooks bool

	outcome report.Outcome
	err     error
	// pruned is what came of the objects that the addon dropped.
	pruned []*plan.Deletion
}

func newTask(r *rollout, a *plan.Addon) *task {
	t := &task{rollout: r, addon: a, progress: r.reporter.Progress(a.ID()), passed: make(chan struct{})}
	t.deleter = newDeleter(r.run, &plan.Removal{Record: a.Next, Entire: true})
	places := map[object.ID]*place{}
	for _, change := range a.All() {
		if places[change.ID] == nil {
			places[change.ID] = &place{}
		}
		w := newWrite(change, places[change.ID])
		if len(t.objects) < len(a.Objects) {
			t.objects = append(t.objects, w)
		} else {
			t.hooks = append(t.hooks, w)
		}
	}
	if a.Dropped != nil {
		t.pruned = newRemover(r.run, a.Dropped).reported()
	}
	return t
}

func (t *task) all() []*write { return slices.Concat(t.objects, t.hooks) }

func (t *task) pass(usable bool) {
	t.passOnce.Do(func() {
		t.usable = usable
		close(t.passed)
	})
}

func (t *task) takeTurn(ctx context.Context) (report.Outcome, error) {
	for _, e := range t.addon.After {
		before := t.tasks[e.On.ID()]
		if before == nil {
			continue
		}
		<-before.passed
		if !before.usable && ctx.Err() == nil {
			return report.Skipped, fmt.Errorf("it comes after %s, which is not ready: %s", e.On.ID(), e.Reason)
		}
	}
	if ctx.Err() != nil {
		return report.Skipped, context.Cause(ctx)
	}
	if err := t.install(ctx); err != nil {
		return report.Failed, err
	}
	return t.addon.Outcome(), nil
}

// install puts the addon in. The record lists each object before it is written, so a run that is cut off leaves no orphan.
func (t *task) install(ctx context.Context) error {
	applies := t.addon.Applies() || t.addon.StoredHooks != nil
	// The first record asks who holds the Lease while deadline still waits for the history.
	recording, stop := context.WithCancelCause(ctx)
	var first errgroup.Group
	if applies {
		first.Go(func() error { return t.store.Save(recording, t.record(inventory.Installing)) })
	}
	work, cancel := t.deadline(ctx, t.addon.Managed)
	defer cancel()
	context.AfterFunc(work, func() { stop(context.Cause(work)) })
	if err := first.Wait(); err != nil {
		return err
	}
	err := t.converge(work)
	if err != nil && work.Err() != nil && errors.Is(err, work.Err()) {
		err = fmt.Errorf("%w: %w", context.Cause(work), err)
	}
	// The last record is written whatever is left of the addon's time, since it may queue long behind other addons' writes.
	switch {
	case err != nil && applies && ctx.Err() == nil:
		return errors.Join(err, t.store.Save(ctx, t.record(inventory.Failed)))
	case err == nil && (applies || t.addon.ChangesRecord()):
		return t.store.SaveLast(ctx, t.record(inventory.Installed))
	}
	return err
}

// adopted stands for the revision of what another tool installed, which makes the first run an upgrade.
const adopted = "adopted"

// record returns the record of what is done so far: the old objects and the new, with no hash for any that is pending.
func (t *task) record(state inventory.State) *inventory.Record {
	r := t.addon.Next.Clone()
	r.State = state
	if state != inventory.Installed {
		r.Revision = t.addon.LastRevision()
	}
	if t.addon.StoredHooks != nil && !t.storedDeleteHooks {
		r.DeleteHooks = t.addon.Old.Clone().DeleteHooks
	}
	if r.Revision == "" && t.addon.Adopts() {
		r.Revision = adopted
	}
	for _, w := range t.all() {
		if w.Want != nil && w == w.place.recorded() {
			r.Objects[w.ID] = w.entry()
		}
	}
	t.deleter.updateOrphans(r)
	if t.addon.CreateNamespace {
		r.Objects[kube.NamespaceID(t.addon.Namespace)] = inventory.Entry{}
	}
	return r
}

func (t *task) converge(ctx context.Context) error {
	if err := t.storeDeleteHooks(ctx); err != nil {
		return err
	}
	if err := t.awaitEarlierCRDs(ctx); err != nil {
		return err
	}
	bringUp := t.applyAndWait
	if t.addon.Managed {
		bringUp = t.applyInCloud
	}
	if err := bringUp(ctx); err != nil {
		return err
	}
	if err := t.endHandovers(ctx); err != nil {
		return err
	}
	t.pass(true) // dependants need the objects, not the record
	if t.awaitsAllCRDs {
		return t.awaitCRDs(ctx, t.objects)
	}
	return nil
}

func (t *task) applyAndWait(ctx context.Context) error {
	if t.addon.Applies() {
		t.progress("applying")
		if err := t.applyAll(ctx); err != nil {
			return err
		}
	}
	if !t.addon.HoldsBackPostHooks() {
		if err := t.runPostHooks(ctx); err != nil {
			return err
		}
		return t.awaitReady(ctx, nil)
	}
	if err := t.awaitReady(ctx, t.hooksOf("post")); err != nil {
		return err
	}
	return t.runPostHooks(ctx)
}

func (t *task) applyInCloud(ctx context.Context) error {
	change := t.addon.Cloud
	waits := !t.NoWait && t.addon.Waits()
	if change.Action == managed.Unchanged && (!waits || change.Live.Healthy) {
		return nil
	}
	cloud, err := t.openCloud(ctx)
	if err != nil {
		return err
	}
	t.progress("asking " + change.Provider)
	return cloud.Apply(ctx, change.Wanted, managed.Options{Wait: waits, Adopt: t.Adopt, Progress: t.progress})
}

func (t *task) effect() plan.Effect {
	effect := plan.Effect{Addon: t.addon, Outcome: t.outcome, Err: t.err, Deletions: t.pruned}
	if t.storedDeleteHooks && t.outcome != report.Restored {
		effect.StoredHooks = t.addon.StoredHooks
	}
	for _, w := range t.all() {
		if w.Action != plan.None && w.stored() {
			effect.Changes = append(effect.Changes, w.Change)
		}
	}
	return effect
}
