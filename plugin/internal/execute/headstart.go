package execute

import (
	"context"

	"golang.org/x/sync/errgroup"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/plan"
)

// mayStartBesideCRDs is for a run whose CRDs keep the server busy for long. New CRDs have had no dry run,
// so one may yet be refused. Nothing that exists may have changed by then, and a rollback must be able to delete the rest.
func (t *task) mayStartBesideCRDs() bool {
	if !t.hasManyCRDs || t.addon.Old != nil || len(t.hooksOf("pre")) > 0 {
		return false
	}
	for _, w := range t.objects {
		if w.Action != plan.Create || len(w.Displaces) > 0 || len(w.Readers) > 0 {
			return false
		}
		// New CRDs and Namespaces go first in any run.
		if !apply.IsDefinition(w.GroupKind()) && !w.IsStore && object.IsData(w.GroupKind(), w.Want.Object) {
			return false
		}
	}
	return true
}

// startBesideCRDs writes the CRDs, and meanwhile the stages that run nothing, in their order. No object of those needs a CRD.
func (t *task) startBesideCRDs(ctx context.Context) error {
	var crds, namespaces, services, others []*write
	for _, w := range t.objects {
		switch kind := w.GroupKind(); {
		case w.applied != nil:
		case kind == object.CRD:
			crds = append(crds, w)
		case kind == object.Namespace:
			namespaces = append(namespaces, w)
		case kind == object.Service:
			services = append(services, w)
		case apply.PrecedesWorkloads(kind):
			others = append(others, w)
		}
	}
	if err := t.applyStage(ctx, namespaces); err != nil {
		return err
	}
	// A failure lets the writes that are under way finish, so that the outcome of each is known.
	g, failed := errgroup.WithContext(context.WithoutCancel(ctx))
	applyUnlessFailed := func(w *write) error {
		switch w.GroupKind() {
		case object.CRD:
			t.lead.await()
		case object.Service:
			defer t.lead.count()
		}
		if failed.Err() != nil {
			return nil
		}
		return t.apply(ctx, w)
	}
	// The server hands out Services' addresses one at a time, so those wait for nothing, and nothing here waits for them.
	for _, stages := range [][][]*write{{crds}, {services}, apply.Staged(others)} {
		g.Go(func() error {
			for _, stage := range stages {
				if err := kube.Try(stage, applyUnlessFailed); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return g.Wait()
}
