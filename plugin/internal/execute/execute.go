// Package execute carries out a plan: it writes, waits, deletes and restores, and says what came of each addon.
package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// Options shape the way in which a plan is carried out.
type Options struct {
	// NoWait keeps the order of writes, but waits only for CRDs.
	NoWait bool
	// Atomic undoes the whole run if an addon fails.
	Atomic bool
	// Adopt takes over what could not be read, and so not be judged, before the run.
	Adopt bool
	// Timeout is for each addon. Zero is the default.
	Timeout time.Duration
}

// Result is what came of a plan.
type Result struct {
	// Effects are in the order of the plan.
	Effects []plan.Effect
	// RolledBack says that an atomic run was undone, except for what is in NotRestored.
	RolledBack  bool
	NotRestored []string
}

// run is what all parts of one execution share.
type run struct {
	Options
	plan     *plan.Plan
	client   *kube.Client
	cloud    snapshot.Cloud
	store    *inventory.Store
	reporter *report.Reporter
}

// Run carries out p, which must have no refusal. If p writes, the caller holds the Lease.
// An addon's failure is in the Result; an error means that no addon was begun.
func Run(ctx context.Context, p *plan.Plan, c *kube.Client, cloud snapshot.Cloud, reporter *report.Reporter, o Options) (*Result, error) {
	r := &run{Options: o, plan: p, client: c, cloud: cloud, store: inventory.NewStore(c, p.Found), reporter: reporter}
	result := &Result{}
	if p.OldCNI != nil {
		result.Effects = r.removeAddons(ctx, []*plan.Removal{p.OldCNI})
		if result.Effects[0].Err != nil {
			return result, nil
		}
	}
	if p.ChangesCluster() {
		if err := r.store.SaveCluster(ctx, p.Cluster); err != nil {
			return nil, err
		}
	}
	tasks := r.rollOut(ctx)
	failed := slices.ContainsFunc(tasks, func(t *task) bool { return t.err != nil })
	var departed []plan.Effect
	switch {
	case failed && o.Atomic && ctx.Err() == nil:
		result.NotRestored = r.restore(ctx, tasks)
		result.RolledBack = true
	case failed:
		r.prune(ctx, tasks)
		// What replaces a departed addon may be among those that failed.
		for _, removal := range p.Departed {
			departed = append(departed, newRemover(r, removal).effect(report.Skipped, errors.New("it is removed only after a run with no failure")))
		}
	default:
		r.prune(ctx, tasks)
		departed = r.removeAddons(ctx, p.Departed)
	}
	for _, t := range tasks {
		result.Effects = append(result.Effects, t.effect())
	}
	result.Effects = append(result.Effects, departed...)
	return result, nil
}

const (
	defaultTimeout      = 5 * time.Minute
	defaultCloudTimeout = 30 * time.Minute
)

// deadline bounds the work on one addon.
func (r *run) deadline(ctx context.Context, inCloud bool) (context.Context, context.CancelFunc) {
	timeout := cmp.Or(r.Timeout, defaultTimeout)
	if inCloud {
		timeout = cmp.Or(r.Timeout, defaultCloudTimeout)
	}
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
}
