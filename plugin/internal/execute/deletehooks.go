package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/cascade"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/ready"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// hookRunner runs the delete hooks of one removal, one at a time. The record lists each before it is written.
type hookRunner struct {
	*deleter
	// ran are the hooks that the server has taken.
	ran []*plan.DeleteHook
	// made has the objects that this run created for hooks. Live is nil for one that it has deleted again.
	made map[object.ID]snapshot.Found
	// begun says that the pre-delete hooks have had their turn, and beginErr what came of it.
	begun    bool
	beginErr error
}

func newHookRunner(d *deleter) *hookRunner {
	for _, secret := range d.removal.HookSecrets {
		d.reporter.Hide(secret)
	}
	return &hookRunner{deleter: d, made: map[object.ID]snapshot.Found{}}
}

// begin runs the pre-delete hooks, and notes that they are past. Only its first call does anything.
func (r *hookRunner) begin(ctx context.Context) error {
	if r.begun || !r.removal.Entire || !r.removal.Record.MayHaveDeleteHooks() {
		return r.beginErr
	}
	r.begun = true
	r.beginErr = r.runEvent(ctx, plan.PreDelete)
	if r.beginErr == nil {
		r.beginErr = r.amendRecord(ctx, func(record *inventory.Record) { record.State = inventory.Removing })
	}
	return r.beginErr
}

// end runs the post-delete hooks, and deletes what is left of all the hooks, whatever their policy.
func (r *hookRunner) end(ctx context.Context) error {
	if !r.begun {
		return nil
	}
	if err := r.runEvent(ctx, plan.PostDelete); err != nil {
		return err
	}
	if err := r.amendRecord(ctx, func(record *inventory.Record) { record.DeleteHooks = "" }); err != nil {
		return err
	}
	if err := r.store.SaveDeleteHooks(ctx, r.removal.Record.Addon, nil); err != nil {
		return err
	}
	return r.deleteMade(ctx, r.ran)
}

func (r *hookRunner) amendRecord(ctx context.Context, amend func(*inventory.Record)) error {
	record := r.store.Record(r.removal.Record.Addon).Clone()
	amend(record)
	return r.store.Save(ctx, record)
}

func (r *hookRunner) runEvent(ctx context.Context, event string) error {
	var spent []*plan.DeleteHook
	for _, h := range plan.HooksAt(r.removal.Hooks, event) {
		err := r.runHook(ctx, h)
		policy := addon.HookSucceeded
		if err != nil {
			policy = addon.HookFailed
		}
		if object.DeletedWhen(h.Want.Object, policy) {
			spent = append(spent, h)
		}
		if err == nil {
			continue
		}
		// After a timeout the hook may still be at work, and need the others.
		if ctx.Err() == nil {
			_ = r.deleteMade(ctx, spent) // they are on record, so the next run deletes them
		} else if errors.Is(err, ctx.Err()) {
			err = fmt.Errorf("%w: %w", context.Cause(ctx), err)
		}
		return fmt.Errorf("%s hook: %w\nThe removal has stopped, and the addon stays on record. Mend the cause and run it again, or %s", event, err, plan.SkipHooksAdvice)
	}
	return r.deleteMade(ctx, spent)
}

func (r *hookRunner) runHook(ctx context.Context, h *plan.DeleteHook) error {
	live, err := r.client.Get(ctx, h.Ref, kube.Whole)
	if err != nil {
		return fmt.Errorf("reading %s: %w", h.ID, err)
	}
	if isUsedAsItIs(h, live) {
		return nil
	}
	if live != nil && !r.mayReplace(h, live) {
		return fmt.Errorf("%s has appeared since the checks, and belongs to %s", h.ID, apply.Owner(live))
	}
	r.progress("running the hook " + h.String())
	err = r.amendRecord(ctx, func(record *inventory.Record) {
		record.Objects[h.ID] = inventory.Entry{Secret: h.Secret || record.Objects[h.ID].Secret}
	})
	if err != nil {
		return err
	}
	change, err := r.makeWay(ctx, h, live)
	if err != nil {
		return fmt.Errorf("deleting the earlier %s: %w", h.ID, err)
	}
	applied, err := change.Do(ctx, r.client, kube.Whole, r.progress)
	if err != nil {
		return fmt.Errorf("applying %s: %w", h.ID, err)
	}
	r.ran = append(r.ran, h)
	if change.Live == nil {
		r.made[h.ID] = snapshot.Found{ID: h.ID, Ref: h.Ref, Live: applied}
	}
	if !object.RunsToEnd(h.GroupKind()) && h.GroupKind() != object.CRD {
		return nil
	}
	note, err := ready.Wait(ctx, r.client, h.Ref, applied, r.progress)
	if note != "" {
		r.reporter.Warn("%s: %s", r.removal.Record.Addon, note)
	}
	return explain(ctx, r.client, err)
}

// isUsedAsItIs reports a live object that is shared or is data, or an ordinary one that the removal had a reason to leave.
func isUsedAsItIs(h *plan.DeleteHook, live *unstructured.Unstructured) bool {
	if live == nil || object.RunsToEnd(h.GroupKind()) {
		return false
	}
	wasLeft := h.Event == plan.PostDelete && live.GetUID() == h.Replaces && object.Hook(live.Object) == ""
	return h.Borrows || wasLeft || cascade.IsData(snapshot.Found{ID: h.ID, Live: live})
}

func (r *hookRunner) mayReplace(h *plan.DeleteHook, live *unstructured.Unstructured) bool {
	made := r.made[h.ID].Live
	return !apply.Claimed(live) && (live.GetUID() == h.Replaces || made != nil && live.GetUID() == made.GetUID())
}

// makeWay deletes what has the hook's name. An ordinary object is written over instead, where the server allows that,
// since the addon's pods still use it. It stays ordinary, and goes in its turn.
func (r *hookRunner) makeWay(ctx context.Context, h *plan.DeleteHook, live *unstructured.Unstructured) (apply.Change, error) {
	create := apply.Change{Ref: h.Ref, Want: h.Want}
	if live == nil {
		return create, nil
	}
	if object.Hook(live.Object) == "" && !object.RunsToEnd(h.GroupKind()) {
		update := apply.Change{Ref: h.Ref, Want: h.Want.DeepCopy(), Live: live}
		unstructured.RemoveNestedField(update.Want.Object, "metadata", "annotations", object.HookAnnotation)
		_, err := update.Preview(ctx, r.client)
		if _, immutable := errors.AsType[*apply.ImmutableError](err); !immutable {
			return update, nil
		}
	}
	result, err := r.deleteNow(ctx, target{Found: snapshot.Found{ID: h.ID, Ref: h.Ref, Live: live}, finished: object.RunsToEnd(h.GroupKind())})
	if result.keptBecause != "" {
		err = errors.New(result.keptBecause)
	}
	return create, err
}

// deleteMade deletes what this run created for those hooks, the last first. It leaves data.
func (r *hookRunner) deleteMade(ctx context.Context, hooks []*plan.DeleteHook) error {
	var targets []snapshot.Found
	for _, h := range slices.Backward(hooks) {
		if found := r.made[h.ID]; found.Live != nil {
			targets = append(targets, found)
		}
	}
	if len(targets) == 0 {
		return nil
	}
	graph, err := r.scan(ctx, targets...)
	if err != nil {
		return err
	}
	for _, found := range targets {
		result, err := r.delete(ctx, graph, target{Found: found})
		if err != nil {
			return fmt.Errorf("deleting the hook %s: %w", found.ID, err)
		}
		if result.keptBecause == "" || result.keptBecause == plan.NoLongerOurs {
			r.made[found.ID] = snapshot.Found{ID: found.ID}
		}
	}
	return nil
}

// amendOutcomes lays what the hooks made over what came of the planned deletions: each is gone, or is kept as data.
func (r *hookRunner) amendOutcomes(outcomes []*plan.Deletion) []*plan.Deletion {
	for i, h := range r.ran {
		found, isMade := r.made[h.ID]
		if !isMade || slices.ContainsFunc(r.ran[:i], func(earlier *plan.DeleteHook) bool { return earlier.ID == h.ID }) {
			continue
		}
		outcomes = slices.DeleteFunc(outcomes, func(d *plan.Deletion) bool { return d.ID == h.ID && d.Decision != plan.Delete })
		if found.Live == nil {
			outcomes = append(outcomes, &plan.Deletion{Found: found, Decision: plan.Forget})
		} else if cascade.IsData(found) {
			outcomes = append(outcomes, &plan.Deletion{Found: found, Entry: inventory.Entry{Secret: h.Secret}, Decision: plan.Keep, Reason: r.removal.ReasonToKeep(found)})
		}
	}
	return outcomes
}

// outlastsHooks reports a deletion that waits for the post-delete hooks: a CRD, or what another hook left for
// them to run with, such as a ServiceAccount. Helm never deletes either.
func (r *hookRunner) outlastsHooks(d *plan.Deletion) bool {
	isSupport := object.Hook(d.Live.Object) != "" && apply.Stage(d.GroupKind()) < apply.Stage(object.Job)
	return r.hasPostDelete() && (d.GroupKind() == object.CRD || isSupport)
}

func (r *hookRunner) hasPostDelete() bool {
	return len(plan.HooksAt(r.removal.Hooks, plan.PostDelete)) > 0
}
