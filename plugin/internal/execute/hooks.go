package execute

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/ready"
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
	if t.NoWait {
		return nil
	}
	for _, w := range slices.Backward(hooks) {
		if !w.DeletedWhen(addon.HookSucceeded) {
			continue
		}
		if err := apply.Delete(ctx, t.client, w.ref, w.applied, t.progress); err != nil {
			return fmt.Errorf("deleting the hook %s: %w", w.ID, err)
		}
		w.applied = nil
		w.live = nil
	}
	return nil
}

func (t *task) hooksOf(phase string) []*write {
	hooks := slices.DeleteFunc(slices.Clone(t.hooks), func(w *write) bool {
		return w.Action != plan.RunHook || !w.RunsAt(phase, t.addon.Event)
	})
	slices.SortFunc(hooks, func(a, b *write) int {
		return cmp.Or(
			cmp.Compare(a.HookWeight(), b.HookWeight()),
			cmp.Compare(apply.Stage(a.GroupKind()), apply.Stage(b.GroupKind())),
			cmp.Compare(a.Name, b.Name),
		)
	})
	return hooks
}

func (t *task) runHook(ctx context.Context, w *write) error {
	t.progress("running the hook " + w.String())
	fresh := w.RunsToEnd() || w.DeletedWhen(addon.BeforeHookCreation)
	if err := t.apply(ctx, w, fresh); err != nil {
		return err
	}
	if t.NoWait || !w.RunsToEnd() {
		return nil
	}
	_, err := ready.Wait(ctx, t.client, w.ref, w.applied, t.progress)
	if err == nil {
		return nil
	}
	err = explain(ctx, t.client, err)
	if w.DeletedWhen(addon.HookFailed) && ctx.Err() == nil {
		// If this fails too, the next run deletes it.
		_ = t.client.Delete(ctx, w.ref, w.applied.GetUID())
	}
	return err
}
