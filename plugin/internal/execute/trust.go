package execute

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/ready"
)

// handover is a caBundle's way from one authority to another. While the pods roll, some have the old certificate
// and some the new, so both are trusted. Otherwise a webhook that intercepts its own pods could never be replaced.
type handover struct {
	// before is the whole object before the run.
	before  *unstructured.Unstructured
	servers []*write
	// ended says that the old authority is no longer to be trusted.
	ended bool
}

// trustsBoth reports a handover that is under way. The record has no hash for it, so the next run ends it if this one does not.
func (w *write) trustsBoth() bool { return w.handover != nil && !w.handover.ended }

// beginHandovers has the new authorities trusted before any pod can get a certificate of theirs.
func (t *task) beginHandovers(ctx context.Context) error {
	changing := slices.DeleteFunc(t.all(), func(w *write) bool {
		return w.Want == nil || w.live == nil || w.Action == plan.Recreate || len(apply.Callees(w.Want)) == 0
	})
	return kube.Try(changing, func(w *write) error {
		if err := t.beginHandover(ctx, w); err != nil {
			return fmt.Errorf("adding the new certificate authority to %s: %w", w.ID, err)
		}
		return nil
	})
}

func (t *task) beginHandover(ctx context.Context, w *write) (err error) {
	before := w.live
	if !w.Whole {
		if before, err = t.client.Get(ctx, w.ref, kube.Whole); before == nil {
			return err
		}
	}
	_, losesSome := apply.Trusting(w.Want, before)
	_, gainsSome := apply.Trusting(before, w.Want)
	if !losesSome && !gainsSome {
		return nil
	}
	servers := t.serversOf(apply.Callees(w.Want))
	running, err := t.anyServer(ctx, servers, func(u *unstructured.Unstructured) bool { return countPods(u).ready > 0 })
	if running == nil {
		return err // no pod answers with the old certificate
	}
	w.handover = &handover{before: before, servers: servers}
	if w != w.place.recorded() {
		return nil // its twin does the rest
	}
	w.sent = true
	now, err := apply.Trust(ctx, t.client, w.ref, w.Want, t.progress)
	if err == nil {
		w.place.now = now
	}
	return err
}

// anyServer returns a workload of which is holds now, or nil.
func (t *task) anyServer(ctx context.Context, servers []*write, is func(*unstructured.Unstructured) bool) (*write, error) {
	for _, w := range servers {
		now, err := t.client.Get(ctx, w.ref, kube.Whole)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", w.ID, err)
		}
		if is(now) {
			return w, nil
		}
	}
	return nil, nil
}

// drainTime lets Services stop sending calls to the pods that have just been deleted.
const drainTime = 2 * time.Second

// endHandovers takes the old authorities out, where no pod needs them any more.
func (t *task) endHandovers(ctx context.Context) error {
	var ending []*write
	for _, w := range t.all() {
		if !w.trustsBoth() || w.applied == nil || w != w.place.recorded() {
			continue
		}
		behind, err := t.anyServer(ctx, w.handover.servers, hasOldPods)
		switch {
		case err != nil:
			return err
		case behind != nil:
			t.reporter.Warn("%s: %s trusts the old certificate authority too, since %s still has old pods; once they are replaced, install again", t.addon.ID(), w.ID, behind.ID)
		case t.reloadsItself():
			t.reporter.Warn("%s: %s trusts the old certificate authority too, since the addon has `restartOnChange: false`; once its pods have the new certificate, install again", t.addon.ID(), w.ID)
		default:
			ending = append(ending, w)
		}
	}
	if len(ending) > 0 && !kube.Sleep(ctx, drainTime) {
		return ctx.Err()
	}
	return kube.Try(ending, func(w *write) error {
		w.handover.ended = true
		return t.apply(ctx, w)
	})
}

// reloadsItself reports that the run has changed a Secret, and cannot tell when the pods have read it.
func (t *task) reloadsItself() bool {
	optsOut := t.addon.RestartOnChange != nil && !*t.addon.RestartOnChange
	return optsOut && slices.ContainsFunc(t.all(), func(w *write) bool { return w.GroupKind() == object.Secret && w.Action != plan.None })
}

// restoreTrustingBoth is a rollback's first step of a handover. The pods may have the new certificate by now.
func (t *task) restoreTrustingBoth(ctx context.Context, w *write) error {
	both, _ := apply.Trusting(w.handover.before, w.Want)
	restored, err := apply.Restore(ctx, t.client, w.ref, both)
	if err != nil {
		return fmt.Errorf("cannot be put back: %w", err)
	}
	w.live = restored
	return nil
}

// restoreTrust is its last step, once the workloads are back.
func (t *task) restoreTrust(ctx context.Context, w *write) error {
	for _, server := range w.handover.servers {
		now, err := t.client.Get(ctx, server.ref, kube.Whole)
		if hasOldPods(now) && !t.NoWait {
			_, err = ready.Wait(ctx, t.client, server.ref, now, t.progress)
		}
		if err != nil {
			return fmt.Errorf("trusts the certificate authority of this run too, until the next install: %w", err)
		}
	}
	if behind, _ := t.anyServer(ctx, w.handover.servers, hasOldPods); behind != nil {
		return fmt.Errorf("trusts the certificate authority of this run too, until the next install, since %s may have pods that need it", behind.ID)
	}
	kube.Sleep(ctx, drainTime)
	if _, err := apply.Restore(ctx, t.client, w.ref, w.handover.before); err != nil {
		return fmt.Errorf("cannot be put back: %w", err)
	}
	return nil
}
