package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/ready"
)

// awaitReady waits for unchanged objects too: what depends on the addon needs it to work, not just to exist.
// heldBack are the hooks that run only afterwards.
func (t *task) awaitReady(ctx context.Context, heldBack []*write) error {
	if t.NoWait {
		return nil
	}
	if err := t.awaitCRDs(ctx, t.objects); err != nil {
		return err
	}
	awaited := slices.DeleteFunc(slices.Clone(t.objects), func(w *write) bool {
		return w.current() == nil || !ready.Matters(w.GroupKind()) || !t.addon.Awaits(w.Object)
	})
	progress := t.progress
	if len(heldBack) > 0 {
		progress = func(message string) {
			t.progress(message + "; the hook " + heldBack[0].String() + " is held back until then")
		}
	}
	waits, giveUp := context.WithCancel(ctx)
	defer giveUp()
	errs := kube.Map(awaited, func(w *write) error {
		err := t.awaitObject(waits, w, progress)
		switch {
		case err == nil || ctx.Err() != nil:
		case waits.Err() != nil:
			return nil // another object has failed, and is the one to report
		default:
			giveUp()
		}
		return err
	})
	err := explainAll(ctx, t.client, slices.DeleteFunc(errs, func(err error) bool { return err == nil }))
	if err != nil && len(heldBack) > 0 {
		return fmt.Errorf("%w\nThe post-%s hook %s has not run, since it waits until the addon is ready. "+
			"If the pods need it first, give the addon `wait: {beforePostHooks: false}`", err, t.addon.Event, heldBack[0].ID)
	}
	return err
}

func (t *task) awaitObject(ctx context.Context, w *write, progress func(string)) error {
	note, err := ready.Wait(ctx, t.client, w.ref, w.current(), progress)
	if note != "" {
		t.reporter.Warn("%s: %s", t.addon.ID(), note)
	}
	// A Job that fails and deletes itself must not count as done.
	if err != nil && w.GroupKind() == object.Job {
		w.done = nil
	}
	return err
}

// explainAll explains the first few errors, and counts the rest.
func explainAll(ctx context.Context, c *kube.Client, errs []error) error {
	const limit = 5
	slices.SortFunc(errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	var explained []error
	for _, err := range errs[:min(len(errs), limit)] {
		explained = append(explained, explain(ctx, c, err))
	}
	if len(errs) > limit {
		explained = append(explained, fmt.Errorf("and %d more are not ready", len(errs)-limit))
	}
	return errors.Join(explained...)
}

const explainTimeout = 10 * time.Second

// explain adds to a readiness error what the pods and events say.
func explain(ctx context.Context, c *kube.Client, err error) error {
	unready, ok := errors.AsType[*ready.Error](err)
	if !ok || errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), explainTimeout)
	defer cancel()
	if lines := ready.Explain(ctx, c, unready.Last); len(lines) > 0 {
		return fmt.Errorf("%w\n  %s", err, strings.Join(lines, "\n  "))
	}
	return err
}
