package execute

import (
	"context"
	"fmt"
	"slices"

	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/ready"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// runHooks applies one phase's hooks, one at a time and by weight, as Helm does.
func (t *task) runHooks(ctx context.Context, phase string) error {
	hooks := t.hooksOf(phase)
	for _, w := range hooks {
		if err := t.runHook(ctx, w); err != nil {
			return fmt.Errorf("%s-%s hook: %w", phase, t.addon.Event, err)
		}
	}
	// Without waiting, nothing says that a hook has ended, or that its helpers are no longer used.
	if t.NoWait || slices.ContainsFunc(hooks, func(w *write) bool { return w.RunsToEnd() && !t.addon.Awaits(w.Object) }) {
		return nil
	}
	slices.Reverse(hooks)
	return t.deleteHooks(ctx, slices.DeleteFunc(hooks, func(w *write) bool { return !w.deletedWhen(addon.HookSucceeded) }))
}

// runPostHooks also puts back the ordinary objects whose names those hooks have.
func (t *task) runPostHooks(ctx context.Context) error {
	if err := t.runHooks(ctx, "post"); err != nil {
		return err
	}
	return t.applyStage(ctx, t.objects)
}

// deletedWhen adds to a hook's policy that it never deletes an ordinary object of its name, which Helm would.
func (w *write) deletedWhen(policy string) bool {
	ordinary := w.place.ordinary
	return w.DeletedWhen(policy) && (ordinary == nil || w.RunsToEnd() || ordinary.live == nil && !ordinary.sent)
}

// deleteHooks leaves one that has been marked keep since.
func (t *task) deleteHooks(ctx context.Context, hooks []*write) error {
	var targets []snapshot.Found
	for _, w := range hooks {
		targets = append(targets, w.found())
	}
	graph, err := t.deleter.scan(ctx, targets...)
	if err != nil {
		return err
	}
	for _, w := range hooks {
		result, err := t.deleter.delete(ctx, graph, target{Found: w.found(), finished: w.RunsToEnd() && w.applied == nil})
		if err != nil {
			return fmt.Errorf("deleting the hook %s: %w", w.ID, err)
		}
		if result.keptBecause == "" {
			w.applied = nil
			w.place.now = nil
		}
	}
	return nil
}

func (t *task) hooksOf(phase string) []*write {
	hooks := slices.DeleteFunc(slices.Clone(t.hooks), func(w *write) bool {
		return w.Action != plan.RunHook || !w.RunsAt(phase, t.addon.Event)
	})
	slices.SortFunc(hooks, func(a, b *write) int { return plan.CompareHooks(a.Want, b.Want) })
	return hooks
}

func (t *task) runHook(ctx context.Context, w *write) error {
	t.progress("running the hook " + w.String())
	if err := t.awaitAPI(ctx, w); err != nil {
		return err
	}
	w.applied = nil
	if w.current() != nil && (w.RunsToEnd() || w.deletedWhen(addon.BeforeHookCreation)) {
		w.begin()
		if err := t.deleteHooks(ctx, []*write{w}); err != nil {
			return err
		}
	}
	if err := t.apply(ctx, w); err != nil {
		return err
	}
	if t.NoWait || !w.RunsToEnd() || !t.addon.Awaits(w.Object) {
		return nil
	}
	_, err := ready.Wait(ctx, t.client, w.ref, w.applied, t.progress)
	if err == nil {
		return nil
	}
	err = explain(ctx, t.client, err)
	if w.deletedWhen(addon.HookFailed) && ctx.Err() == nil {
		// If this fails too, the next run deletes it.
		_ = t.deleteHooks(ctx, []*write{w})
	}
	return err
}
