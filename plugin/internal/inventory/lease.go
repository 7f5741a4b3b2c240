package inventory

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/user"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/report"
)

const (
	leaseDuration = 15 * time.Second
	renewEvery    = 2 * time.Second
)

// LeaseRef is the Lease that a run holds while it writes.
func LeaseRef(namespace string) kube.Ref { return kube.Leases.Ref(namespace, prefix) }

func errLeaseLost(namespace string) error {
	return fmt.Errorf("lost the Lease %s/%s, so another run may have started: stopped; run it again", namespace, prefix)
}

// Lease is the right to write. Get one from Vacancy.
type Lease struct {
	Namespace string

	client *kube.Client
	holder string
	// stored is the Lease as last seen: a dead holder's, ours, or nil.
	stored *unstructured.Unstructured
	// TakenOver says that the last holder did not let go. Requests of its may still be on their way.
	TakenOver bool
	// opening is the work that the first write waits for.
	opening sync.WaitGroup
}

func newLease(namespace string, spec coordinationv1.LeaseSpec) *unstructured.Unstructured {
	return kube.From(&coordinationv1.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
		ObjectMeta: metav1.ObjectMeta{Name: prefix, Namespace: namespace},
		Spec:       spec,
	})
}

func holderOf(u *unstructured.Unstructured) string {
	if u == nil {
		return ""
	}
	return object.Get[string](u.Object, "spec", "holderIdentity")
}

func heldError(u *unstructured.Unstructured) error {
	return report.Refuse(report.OtherRun, "", "another run holds the Lease %s/%s: %s, since %s; try again when it has ended",
		u.GetNamespace(), prefix, holderOf(u), object.Get[string](u.Object, "spec", "acquireTime"))
}

// Vacancy writes nothing. It fails if another run is alive, and outwaits one that has died.
func Vacancy(ctx context.Context, c *kube.Client, namespace string, waiting func(holder string)) (*Lease, error) {
	l := &Lease{Namespace: namespace, client: c}
	var err error
	l.stored, err = c.Get(ctx, LeaseRef(l.Namespace), kube.Whole)
	if err != nil || holderOf(l.stored) == "" {
		return l, err
	}
	held, err := kube.As[coordinationv1.Lease](l.stored)
	if err != nil {
		return nil, err
	}
	var left time.Duration
	if s := held.Spec; s.RenewTime != nil && s.LeaseDurationSeconds != nil {
		duration := time.Duration(*s.LeaseDurationSeconds) * time.Second
		left = min(duration, time.Until(s.RenewTime.Add(duration)))
		if left > leaseDuration {
			return nil, heldError(l.stored)
		}
	}
	waiting(holderOf(l.stored))
	defer func() { l.TakenOver = holderOf(l.stored) != "" }()
	// The holder's clock may differ from ours, so even an expired Lease is watched for a renewal.
	quiet, cancel := context.WithTimeout(ctx, max(left, 2*renewEvery))
	defer cancel()
	err = c.Until(quiet, LeaseRef(l.Namespace), "", func(u *unstructured.Unstructured) (bool, error) {
		if holderOf(u) != "" && u.GetResourceVersion() != held.ResourceVersion {
			return false, heldError(u)
		}
		l.stored = u
		return holderOf(u) == "", nil
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = nil
	}
	return l, err
}

// Hold takes the Lease and renews it until release, and makes sure that the inventory is still as it was checked.
// The returned context ends if the Lease is lost, and the client sends no write without first seeing that it is not.
func (l *Lease) Hold(ctx context.Context, checked *Inventory) (held context.Context, release func(), err error) {
	if checked.NeedsLabel() {
		if err := checked.createNamespace(ctx, l.client); err != nil {
			return nil, nil, err
		}
	}
	held, release, err = l.take(ctx)
	if IsWriteDenied(err) {
		return nil, nil, checked.RefuseWrite(err)
	}
	if err != nil {
		return nil, nil, err
	}
	err = l.checkAgain(held, checked)
	switch {
	case err == nil && checked.NeedsLabel():
		err = checked.settle(held, l.client)
	case err == nil && checked.IsElsewhere() && checked.IsEmpty():
		// An administrator has set the label.
		err = checked.leavePointer(held, l.client)
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return held, release, nil
}

// Check asks the server whether the Lease is still this run's. It is for a write that must go out after the run was stopped.
func (l *Lease) Check(ctx context.Context) error {
	held, err := l.isHeld(ctx)
	if err == nil && !held {
		return fmt.Errorf("lost the Lease %s/%s", l.Namespace, prefix)
	}
	return err
}

func (l *Lease) isHeld(ctx context.Context) (bool, error) {
	lease, err := l.client.Unqueued().Get(ctx, LeaseRef(l.Namespace), kube.Whole)
	if err != nil {
		return false, fmt.Errorf("reading the Lease %s/%s: %w", l.Namespace, prefix, err)
	}
	return holderOf(lease) == l.holder, nil
}

func (l *Lease) checkAgain(ctx context.Context, checked *Inventory) error {
	var now *Inventory
	var g errgroup.Group
	g.Go(func() (err error) {
		now, err = Load(ctx, l.client, checked.Location)
		return err
	})
	// Only a cluster with no inventory can have been given one elsewhere.
	located := checked.Location
	if checked.IsEmpty() {
		g.Go(func() (err error) {
			located, err = Locate(ctx, l.client, checked.asked)
			return err
		})
	}
	err := g.Wait()
	if _, isElsewhere := errors.AsType[*report.Refusal](err); err != nil && !isElsewhere {
		return err
	}
	if err != nil || !now.Same(checked) || located.labelled && located.Namespace != checked.Namespace {
		return errOvertaken()
	}
	return nil
}

func errOvertaken() error {
	return report.Refuse(report.OtherRun, "", "another run changed the cluster while this one was checking it; nothing was changed, so run it again")
}

func (l *Lease) take(ctx context.Context) (held context.Context, release func(), err error) {
	host, _ := os.Hostname()
	name := "unknown"
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	l.holder = fmt.Sprintf("%s@%s (pid %d, run %s)", name, host, os.Getpid(), rand.Text()[:6])
	acquired := metav1.NowMicro()
	// Neither step stops for Ctrl-C: a Lease that may or may not be ours would keep the next run waiting.
	steady := context.WithoutCancel(ctx)
	if err := l.write(steady, acquired); err != nil {
		return nil, nil, err
	}
	held, cancel := context.WithCancelCause(ctx)
	l.client.Guard((&guard{lease: l, run: held, lose: cancel}).check)
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		// Writing ends before any other run could judge the Lease expired.
		var failure atomic.Pointer[error]
		expiry := time.AfterFunc(leaseDuration-renewEvery, func() { cancel(l.expired(failure.Load())) })
		defer expiry.Stop()
		for {
			select {
			case <-stop:
				return
			case <-time.After(renewEvery):
			}
			sent := time.Now()
			switch err := l.write(steady, acquired); {
			case err == nil:
				failure.Store(nil)
				expiry.Reset(leaseDuration - renewEvery - time.Since(sent))
			case apierrors.IsUnauthorized(err):
				cancel(err)
				return
			case holderOf(l.stored) != l.holder:
				cancel(errLeaseLost(l.Namespace))
				return
			default:
				failure.Store(&err)
			}
		}
	}()
	return held, func() {
		close(stop)
		<-stopped
		cancel(nil)
		if holderOf(l.stored) == l.holder {
			ctx, cancel := context.WithTimeout(steady, 2*renewEvery)
			defer cancel()
			// If this fails, the Lease expires.
			_ = l.client.Unqueued().DeleteIf(ctx, LeaseRef(l.Namespace), metav1.Preconditions{ResourceVersion: new(l.stored.GetResourceVersion())})
		}
	}, nil
}

// expired adds why the last renewal failed, if one did.
func (l *Lease) expired(failure *error) error {
	if failure == nil {
		return errLeaseLost(l.Namespace)
	}
	return fmt.Errorf("%w (%w)", errLeaseLost(l.Namespace), *failure)
}

func (l *Lease) write(ctx context.Context, acquired metav1.MicroTime) error {
	ctx, cancel := context.WithTimeout(ctx, leaseDuration/2)
	defer cancel()
	want := newLease(l.Namespace, coordinationv1.LeaseSpec{
		HolderIdentity: &l.holder, LeaseDurationSeconds: new(int32(leaseDuration / time.Second)),
		AcquireTime: &acquired, RenewTime: new(metav1.NowMicro()),
	})
	c := l.client.Unqueued()
	send := c.Create
	if l.stored != nil {
		send = c.Replace
		// Without the UID, an update would create the Lease again after another run has taken and deleted it.
		want.SetUID(l.stored.GetUID())
		want.SetResourceVersion(l.stored.GetResourceVersion())
	}
	got, err := send(ctx, LeaseRef(l.Namespace), want, kube.Write{})
	if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) {
		// Either someone was faster, or our own write went through and its answer was lost.
		got, err = c.Get(ctx, LeaseRef(l.Namespace), kube.Whole)
		if err == nil && holderOf(got) != l.holder {
			l.stored = got
			if holderOf(got) == "" {
				return errLeaseLost(l.Namespace)
			}
			return heldError(got)
		}
	}
	if err != nil {
		return fmt.Errorf("writing the Lease %s/%s: %w", l.Namespace, prefix, err)
	}
	l.stored = got
	return nil
}
