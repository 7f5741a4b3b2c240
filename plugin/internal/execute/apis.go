package execute

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/order"
	"example.com/kubectl-addons/plugin/internal/ready"
)

// awaitAPI waits until the server serves the object's kind.
func (t *task) awaitAPI(ctx context.Context, w *write) error {
	if crd := t.writes[w.CRD]; crd != nil {
		return t.awaitCRD(ctx, crd)
	}
	// Discovery cannot be watched.
	for pause := 100 * time.Millisecond; w.ref.Name == ""; pause = min(2*pause, 2*time.Second) {
		if resource, served := t.client.APIs().Find(w.GroupVersionKind()); served {
			w.ref = resource.Ref(w.Namespace, w.Name)
			return t.checkLatecomer(ctx, w)
		}
		t.progress("waiting for the API group " + w.Group)
		if !kube.Sleep(ctx, pause) {
			return fmt.Errorf("%s: %s %s is not served: %w", w.ID, w.GroupVersionKind().GroupVersion(), w.Kind, context.Cause(ctx))
		}
		_ = t.client.Discover(ctx) // tried again until the deadline
	}
	return nil
}

// checkLatecomer checks the owner of an object that could not be read before its API came up.
func (t *task) checkLatecomer(ctx context.Context, w *write) error {
	live, err := t.client.Get(ctx, w.ref, kube.Whole)
	if err != nil {
		return err
	}
	observed := w.Observed
	observed.Live = live
	w.live = live
	w.place.now = live
	w.unread = false
	w.owner = observed.Foreign(t.plan.Found, t.plan.Set)
	if w.owner != "" && !t.Adopt {
		return fmt.Errorf("%s exists and belongs to %s; pass --adopt to take it over", w.ID, w.owner)
	}
	return nil
}

// awaitCRD waits, once for all its users, until a CRD of this run is established.
func (r *rollout) awaitCRD(ctx context.Context, w *write) error {
	w.established.Do(func() {
		if w.applied == nil && r.client.APIs().ServesCRD(w.Name) {
			return
		}
		crd, err := r.client.Get(ctx, w.ref, kube.Whole)
		if crd != nil {
			_, err = ready.Wait(ctx, r.client, w.ref, crd, func(string) {})
		}
		w.establishErr = err
	})
	return w.establishErr
}

func (r *rollout) awaitCRDs(ctx context.Context, objects []*write) error {
	crds := slices.DeleteFunc(slices.Clone(objects), func(w *write) bool { return w.GroupKind() != object.CRD })
	return kube.Try(crds, func(w *write) error { return r.awaitCRD(ctx, w) })
}

// awaitEarlierCRDs is what is left of waiting for needs and weights when nothing waits for readiness.
func (t *task) awaitEarlierCRDs(ctx context.Context) error {
	if !t.NoWait {
		return nil
	}
	for _, e := range t.addon.After {
		before := t.tasks[e.On.ID()]
		if before == nil || e.Cause != order.Needed && e.Cause != order.Sequence {
			continue
		}
		if err := t.awaitCRDs(ctx, before.objects); err != nil {
			return err
		}
	}
	return nil
}
