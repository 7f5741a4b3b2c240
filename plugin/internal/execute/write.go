package execute

import (
	"cmp"
	"context"
	"errors"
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
	place *place
	// ref, live and owner start as planned, and follow what the run learns. live is the object before the run.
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

	// restart is for a workload. readersDone is for a ConfigMap or Secret, and says that restartLateReaders has seen it.
	restart     restart
	readersDone bool
	// handover is set for an object whose caBundle changes while pods answer for it.
	handover *handover
}

// place is one identity in the cluster. A hook may share it with an ordinary object, or with a hook of another phase.
type place struct {
	// now is the object as last seen, or nil.
	now *unstructured.Unstructured
	// ordinary is the write that is no hook, or nil. last is the one that was sent last, or else the first to be.
	ordinary, last *write
}

// recorded returns the write that the record's entry tells of.
func (p *place) recorded() *write { return cmp.Or(p.ordinary, p.last) }

func newWrite(change *plan.Change, p *place) *write {
	w := &write{Change: change, place: p, ref: change.Ref, live: change.Live, owner: change.Owner, unread: change.Unread}
	p.now = cmp.Or(p.now, change.Live)
	if len(change.Hooks) == 0 {
		p.ordinary = w
	}
	if change.Want != nil {
		p.last = cmp.Or(p.last, w)
	}
	return w
}

// current returns the object as last seen, or nil.
func (w *write) current() *unstructured.Unstructured { return w.place.now }

func (w *write) found() snapshot.Found {
	return snapshot.Found{ID: w.ID, Ref: w.ref, Live: w.current()}
}

// stored reports whether the server took the object. A hook may have been deleted since.
func (w *write) stored() bool { return w.applied != nil || w.sent && len(w.Hooks) > 0 }

// entry returns what the record is to say of the object now.
func (w *write) entry() inventory.Entry {
	if w.done != nil && !w.trustsBoth() {
		return *w.done
	}
	pending := inventory.Entry{Secret: w.Secret || w.Entry.Secret}
	pending.RestartDue = w.Restart != nil && (w.Entry.RestartDue || w.Action == plan.Recreate && w.GroupKind() == object.StatefulSet)
	if w.Live != nil && (w.Action == plan.Update || w.Action == plan.None) {
		pending.UID = w.Live.GetUID()
	} else {
		pending.Transient = w.Transient()
	}
	return pending
}

func (t *task) applyAll(ctx context.Context) error {
	if err := t.createNamespace(ctx); err != nil {
		return err
	}
	// Generated values are stored before any object has them, so that a run that is cut off cannot leave two sets of them.
	if err := t.applyStage(ctx, slices.DeleteFunc(slices.Clone(t.objects), func(w *write) bool { return !w.IsStore })); err != nil {
		return err
	}
	if t.mayStartBesideCRDs() {
		if err := t.startBesideCRDs(ctx); err != nil {
			return err
		}
	}
	if err := t.beginHandovers(ctx); err != nil {
		return err
	}
	stages := apply.Staged(t.objects)
	// Hooks may need new Namespaces and CRDs, and may have to run before old ones change.
	newDefinitions := slices.DeleteFunc(slices.Clone(stages[0]), func(w *write) bool { return w.Action != plan.Create })
	if err := t.applyStage(ctx, newDefinitions); err != nil {
		return err
	}
	// They may also need what the hooks of an earlier run made.
	repairedHooks := slices.DeleteFunc(slices.Clone(t.objects), func(w *write) bool { return len(w.Hooks) == 0 })
	for _, stage := range apply.Staged(repairedHooks) {
		if err := t.applyStage(ctx, stage); err != nil {
			return err
		}
	}
	if err := t.runHooks(ctx, "pre"); err != nil {
		return err
	}
	for _, stage := range stages {
		t.awaitFirstPods(ctx, stage)
		if err := t.applyStage(ctx, stage); err != nil {
			return err
		}
	}
	return nil
}

func (t *task) createNamespace(ctx context.Context) error {
	if !t.addon.CreateNamespace {
		return nil
	}
	name := t.addon.Namespace
	_, err := t.client.Create(ctx, kube.Namespaces.Ref("", name), kube.NewNamespace(name), kube.Write{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating the Namespace %s: %w", name, err)
	}
	return nil
}

// applyStage writes objects side by side. The addon's last write is followed by the restarts that waited for it.
func (t *task) applyStage(ctx context.Context, stage []*write) error {
	err := kube.Try(stage, func(w *write) error {
		if w.Want == nil || w.applied != nil {
			return nil
		}
		// A failure to label must not leave the object deleted.
		if err := t.labelReaders(ctx, w); err != nil {
			return err
		}
		if err := t.makeRoom(ctx, w); err != nil {
			return err
		}
		return t.apply(ctx, w)
	})
	if err != nil {
		return err
	}
	return t.restartLateReaders(ctx)
}

// apply writes one object.
func (t *task) apply(ctx context.Context, w *write) error {
	if err := t.awaitAPI(ctx, w); err != nil {
		return err
	}
	if err := t.labelReaders(ctx, w); err != nil {
		return err
	}
	change := w.Write()
	change.Ref, change.Live, change.Adopt = w.ref, w.current(), w.owner != ""
	if w.trustsBoth() {
		change.Want, _ = apply.Trusting(w.Want, w.handover.before)
	}
	w.begin()
	if len(w.Twins) > 0 && change.Live != nil {
		// Twins may differ in a field that cannot be changed.
		_, err := change.Preview(ctx, t.client)
		if _, immutable := errors.AsType[*apply.ImmutableError](err); immutable {
			if err := t.deleter.replace(ctx, w.found(), w.Want); err != nil {
				return fmt.Errorf("deleting %s, to apply the other object of that name: %w", w.ID, err)
			}
			change.Live = nil
		}
	}
	answer := kube.Metadata
	if ready.Matters(w.GroupKind()) {
		answer = kube.Whole
	}
	applied, err := change.Do(ctx, t.client, answer, t.progress)
	if err != nil {
		return fmt.Errorf("applying %s: %w%s", w.ID, err, t.plan.ObstacleHint(w.ID, err))
	}
	w.applied = applied
	w.place.now = applied
	applied, err = t.restartIfDue(ctx, w)
	if err != nil {
		return err
	}
	w.place.now = applied
	w.done = &inventory.Entry{
		UID: applied.GetUID(), Hash: w.Hash, Fields: apply.Fingerprint(applied),
		Transient: w.Transient(), Ignored: w.Addon.IgnoredHash(w.Object),
	}
	w.done.Secret, w.done.Hidden = w.Addon.Secrecy(w.Object)
	return t.deleter.awaitAdoption(ctx, w.ID)
}

// begin notes that the object is about to change. After a hook, an ordinary object of its name must be written again.
func (w *write) begin() {
	w.sent = true
	w.done = nil
	w.place.last = w
	if ordinary := w.place.ordinary; ordinary != nil {
		ordinary.applied = nil
		ordinary.done = nil
	}
}

// makeRoom deletes what stands in the way of an object that is not run as a hook.
func (t *task) makeRoom(ctx context.Context, w *write) error {
	isPlanned := w.Action == plan.Recreate && !w.sent
	for _, d := range w.Displaces {
		w.sent = true
		if err := t.deleter.replace(ctx, d.Found, nil); err != nil {
			return fmt.Errorf("deleting %s to make room for %s: %w", d.ID, w.ID, err)
		}
	}
	afterHookJob := w.RunsToEnd() && w.place.last != w
	if w.current() == nil || !isPlanned && !afterHookJob {
		return nil
	}
	w.begin()
	if err := t.deleteForRecreation(ctx, w); err != nil {
		return fmt.Errorf("deleting %s to create it again: %w", w.ID, err)
	}
	w.place.now = nil
	return nil
}

func (t *task) deleteForRecreation(ctx context.Context, w *write) error {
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
	return t.deleter.replace(ctx, w.found(), w.Want)
}
