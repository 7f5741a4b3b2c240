package history

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/report"
)

// stepTimeout keeps a history that does not answer from holding up a run, or its end after Ctrl-C.
const stepTimeout = 10 * time.Second

// Recorder puts one run on record. Whatever goes wrong with that is a warning: the addons matter more.
type Recorder struct {
	client   *kube.Client
	lease    *inventory.Lease
	reporter *report.Reporter
	run      Run

	lookUps                          sync.WaitGroup
	userErr, impersonatorErr, logErr error
	// log is nil if the history must not be written.
	log *log
}

// Prepare starts the look-ups, which go on while the caller takes the Lease. It writes nothing.
func Prepare(ctx context.Context, c *kube.Client, config *rest.Config, lease *inventory.Lease, reporter *report.Reporter, run Run) *Recorder {
	r := &Recorder{client: c.Unqueued(), lease: lease, reporter: reporter, run: run}
	lookUp := func(f func(context.Context)) {
		r.lookUps.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, stepTimeout)
			defer cancel()
			f(ctx)
		})
	}
	lookUp(func(ctx context.Context) { r.run.User, r.userErr = userOf(ctx, c.Unqueued()) })
	lookUp(func(ctx context.Context) { r.run.ImpersonatedBy, r.impersonatorErr = impersonatorOf(ctx, config) })
	lookUp(func(ctx context.Context) { r.log, r.logErr = read(ctx, r.client, lease.Namespace) })
	return r
}

// Wait returns when the look-ups have ended.
func (r *Recorder) Wait() { r.lookUps.Wait() }

// Begin lists the run as unfinished, which is what stays if it is killed. Call it right after taking the Lease.
func (r *Recorder) Begin(ctx context.Context, source Source) {
	r.Wait()
	if err := cmp.Or(r.userErr, r.impersonatorErr); err != nil {
		r.reporter.Warn("the history will not say who made this run, since the cluster did not answer a SelfSubjectReview: %v", err)
	}
	r.run.ID = strings.ToLower(rand.Text()[:12])
	r.run.Time = now()
	r.run.Source = source
	r.run.Outcome = Unfinished
	err := r.logErr
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		err = r.save(ctx, withOutcomes(r.run, func(a Addon) string { return cmp.Or(a.Outcome, string(report.Planned)) }))
	}
	if err != nil {
		r.log = nil
		r.reporter.Warn("this run will not be in the history: %v", err)
	}
}

// End says how the run ended, also after Ctrl-C, and leaves an Event. addons holds the outcome of each that was begun.
func (r *Recorder) End(ctx context.Context, outcome string, addons map[string]string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
	defer cancel()
	// A run that succeeded held the Lease for all its changes, and the entry's precondition protects any later run's.
	if outcome != Succeeded {
		if err := r.lease.Check(ctx); err != nil {
			r.reporter.Warn("the history will not say how this run ended: %v", err)
			return
		}
	}
	run := withOutcomes(r.run, func(a Addon) string {
		// An addon that had nothing to do, and only lost its turn, is as it was.
		if got := addons[a.Addon]; got != "" && got != string(report.Skipped) {
			return got
		}
		return cmp.Or(a.Outcome, string(report.Skipped))
	})
	run.Outcome, run.Ended = outcome, now()

	var uid types.UID
	var saving sync.WaitGroup
	if r.log != nil {
		uid = r.log.stored.GetUID()
		saving.Go(func() {
			if err := r.save(ctx, run); err != nil {
				r.reporter.Warn("the history will not say how this run ended: %v", err)
			}
		})
	}
	if err := sendEvent(ctx, r.client.Unqueued(), r.lease.Namespace, uid, run); err != nil {
		r.reporter.Warn("this run leaves no Event: %v", err)
	}
	saving.Wait()
}

// save writes only over the history as it was read. A conflict means that the history was read
// before another run ended, that the answer to an earlier attempt was lost, or that the Lease is lost.
func (r *Recorder) save(ctx context.Context, run Run) error {
	for attempt := 1; ; attempt++ {
		r.log.put(run)
		err := r.log.write(ctx, r.client, r.lease.Namespace)
		if !apierrors.IsConflict(err) || attempt == kube.ConflictAttempts {
			return err
		}
		r.log, err = read(ctx, r.client, r.lease.Namespace)
		if err != nil {
			return err
		}
		if err := r.lease.Check(ctx); err != nil {
			return err
		}
	}
}

// withOutcomes gives each addon its outcome, and keeps only the name of one that stays as it is.
func withOutcomes(run Run, outcomeOf func(Addon) string) Run {
	planned := run.Addons
	run.Addons = nil
	for _, a := range planned {
		a.Outcome = outcomeOf(a)
		if a.Outcome == string(report.Unchanged) && a.From == a.To {
			run.Unchanged = append(run.Unchanged, a.Addon)
		} else {
			run.Addons = append(run.Addons, a)
		}
	}
	return run
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }
