package execute

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/ready"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// write is what happens to one planned change.
type write struct {
	*plan.Change
	// ref, live and owner start as planned, and follow what the run learns.
	ref   kube.Ref
	live  *unstructured.Unstructured
	owner string
	// unread says that it is still not known what the object was before the run.
	unread bool

	// sent says that a request went out, and applied is the answer to it.
	sent    bool
	applied *unstructured.Unstructured
	// done is the record's entry once the object is as we want it.
	done *inventory.Entry

	established  sync.Once
	establishErr error
}

func newWrite(change *plan.Change) *write {
	return &write{Change: change, ref: change.Ref, live: change.Live, owner: change.Owner, unread: change.Unread}
}

// current returns the object as last seen, or nil.
func (w *write) current() *unstructured.Unstructured { return cmp.Or(w.applied, w.live) }

// stored reports whether the server took the object. A hook may have been deleted since.
func (w *write) stored() bool { return w.applied != nil || w.sent && len(w.Hooks) > 0 }

// entry returns what the record is to say of the object now.
func (w *write) entry() inventory.Entry {
	if w.done != nil {
		return *w.done
	}
	pending := inventory.Entry{Secret: w.Secret || w.Entry.Secret}
	if w.Action == plan.Update || w.Action == plan.None {
		pending.UID = w.Live.GetUID()
	} else {
		pending.Transient = w.Transient()
	}
	return pending
}

func (t *task) applyAll(ctx context.Context) error {
	if t.addon.CreateNamespace {
		if err := t.createNamespace(ctx); err != nil {
			return err
		}
	}
	stages := apply.Staged(t.objects)
	// Hooks may need new Namespaces and CRDs, and may have to run before old ones change.
	newDefinitions := slices.DeleteFunc(slices.Clone(stages[0]), func(w *write) bool { return w.Action != plan.Create })
	if err := t.applyStage(ctx, newDefinitions); err != nil {
		return err
	}
	if err := t.runHooks(ctx, "pre"); err != nil {
		return err
	}
	for _, stage := range stages {
		if err := t.applyStage(ctx, stage); err != nil {
			return err
		}
	}
	return nil
}

func (t *task) createNamespace(ctx context.Context) error {
	name := t.addon.Namespace
	_, err := t.client.Create(ctx, kube.Namespaces.Ref("", name), kube.NewNamespace(name), kube.Write{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating the Namespace %s: %w", name, err)
	}
	return nil
}

func (t *task) applyStage(ctx context.Context, stage []*write) error {
	return kube.Try(stage, func(w *write) error {
		if w.Want == nil || w.applied != nil {
			return nil
		}
		return t.apply(ctx, w, w.Action == plan.Recreate)
	})
}

// apply writes one object. With fresh, it first deletes the one that is there.
func (t *task) apply(ctx context.Context, w *write, fresh bool) error {
	if err := t.awaitAPI(ctx, w); err != nil {
		return err
	}
	change := apply.Change{Ref: w.ref, Want: w.Want, Live: w.current(), Adopt: w.owner != ""}
	w.sent = true
	w.done = nil
	if fresh && change.Live != nil {
		if err := t.makeRoom(ctx, w); err != nil {
			return fmt.Errorf("deleting %s to create it again: %w", w.ID, err)
		}
		change.Live = nil
	}
	answer := kube.Metadata
	if ready.Matters(w.GroupKind()) {
		answer = kube.Whole
	}
	applied, err := change.Do(ctx, t.client, answer, t.progress)
	if err != nil {
		return fmt.Errorf("applying %s: %w", w.ID, err)
	}
	w.applied = applied
	w.done = &inventory.Entry{UID: applied.GetUID(), Hash: w.Hash, Fields: apply.Fingerprint(applied), Secret: w.Secret, Transient: w.Transient()}
	return nil
}

func (t *task) makeRoom(ctx context.Context, w *write) error {
	if w.GroupKind() == object.CRD && !kube.Terminating(w.live) {
		// Minutes may have passed since they were counted.
		instances, err := snapshot.Instances(ctx, t.client, w.live)
		if err != nil {
			return err
		}
		if len(instances) > 0 {
			return fmt.Errorf("it has %s now", report.Count(len(instances), "object"))
		}
	}
	return apply.Delete(ctx, t.client, w.ref, w.current(), t.progress)
}
