package inventory

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/user"
	"sync/atomic"
	"time"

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
var LeaseRef = kube.Leases.Ref(Namespace, prefix)

var errLeaseLost = errors.New("lost the Lease " + Namespace + "/" + prefix + ", so another run may have started: stopped; run it again")

// Lease is the right to write. Get one from Vacancy.
type Lease struct {
	client *kube.Client
	holder string
	// stored is the Lease as last seen: a dead holder's, ours, or nil.
	stored *unstructured.Unstructured
	// TakenOver says that the last holder did not let go. Requests of its may still be on their way.
	TakenOver bool
}

func holderOf(u *unstructured.Unstructured) string {
	if u == nil {
		return ""
	}
	return object.Get[string](u.Object, "spec", "holderIdentity")
}

func heldError(u *unstructured.Unstructured) error {
	return report.Refuse(report.OtherRun, "", "another run holds the Lease %s/%s: %s, since %s; try again when it has ended",
		Namespace, prefix, holderOf(u), object.Get[string](u.Object, "spec", "acquireTime"))
}

// Vacancy writes nothing. It fails if another run is alive, and outwaits one that has died.
func Vacancy(ctx context.Context, c *kube.Client, waiting func(holder string)) (*Lease, error) {
	l := &Lease{client: c}
	var err error
	l.stored, err = c.Get(ctx, LeaseRef, kube.Whole)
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
	err = c.Until(quiet, LeaseRef, "", func(u *unstructured.Unstructured) (bool, error) {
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
	held, release, err = l.take(ctx)
	if err != nil {
		return nil, nil, err
	}
	now, err := Load(held, l.client)
	if err == nil && !now.Same(checked) {
		err = report.Refuse(report.OtherRun, "", "another run changed the cluster while this one was checking it; nothing was changed, so run it again")
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return held, release, nil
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
	l.client.Guard((&guard{client: l.client.Unqueued(), holder: l.holder, run: held, lose: cancel}).check)
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		// Writing ends before any other run could judge the Lease expired.
		var failure atomic.Pointer[error]
		expiry := time.AfterFunc(leaseDuration-renewEvery, func() { cancel(expired(failure.Load())) })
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
				cancel(errLeaseLost)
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
			_ = l.client.Unqueued().DeleteIf(ctx, LeaseRef, metav1.Preconditions{ResourceVersion: new(l.stored.GetResourceVersion())})
		}
	}, nil
}

// expired adds why the last renewal failed, if one did.
func expired(failure *error) error {
	if failure == nil {
		return errLeaseLost
	}
	return fmt.Errorf("%w (%w)", errLeaseLost, *failure)
}

func (l *Lease) write(ctx context.Context, acquired metav1.MicroTime) error {
	ctx, cancel := context.WithTimeout(ctx, leaseDuration/2)
	defer cancel()
	want := kube.From(&coordinationv1.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
		ObjectMeta: metav1.ObjectMeta{Name: prefix, Namespace: Namespace},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &l.holder, LeaseDurationSeconds: new(int32(leaseDuration / time.Second)),
			AcquireTime: &acquired, RenewTime: new(metav1.NowMicro()),
		},
	})
	c := l.client.Unqueued()
	send := c.Create
	if l.stored != nil {
		send = c.Replace
		// Without the UID, an update would create the Lease again after another run has taken and deleted it.
		want.SetUID(l.stored.GetUID())
		want.SetResourceVersion(l.stored.GetResourceVersion())
	}
	got, err := send(ctx, LeaseRef, want, kube.Write{})
	if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) {
		// Either someone was faster, or our own write went through and its answer was lost.
		got, err = c.Get(ctx, LeaseRef, kube.Whole)
		if err == nil && holderOf(got) != l.holder {
			l.stored = got
			if holderOf(got) == "" {
				return errLeaseLost
			}
			return heldError(got)
		}
	}
	if err != nil {
		return fmt.Errorf("writing the Lease %s/%s: %w", Namespace, prefix, err)
	}
	l.stored = got
	return nil
}
