// Package execute carries out a plan: it writes, waits, deletes and restores, and says what came of each addon.
package execute

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/managed"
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
	// AfterTakeover says that the Lease was taken from a run that may still have requests on their way.
	AfterTakeover bool
	// Timeout is for each addon. Zero is the default.
	Timeout time.Duration
	// AwaitOpening returns once writes no longer wait for the history. No addon's time runs until then.
	AwaitOpening func()
}

// Result is what came of a plan.
type Result struct {
	// Effects are in the order of the plan.
	Effects []plan.Effect
	// RolledBack says that an atomic run was undone, except for what is in NotRestored.
	RolledBack  bool
	NotRestored []string
	Retirements []Retirement
}

// run is what all parts of one execution share.
type run struct {
	Options
	plan     *plan.Plan
	client   *kube.Client
	cloud    snapshot.Cloud
	store    *inventory.Store
	reporter *report.Reporter

	// doomed is what the plan deletes, and losses the data among it and beneath it.
	doomed, losses map[object.ID]bool
	hasControllers func() bool
}

// Run carries out p, which must have no refusal. If p writes, the caller holds the Lease.
// An addon's failure is in the Result; an error means that no addon was begun.
func Run(ctx context.Context, p *plan.Plan, c *kube.Client, cloud snapshot.Cloud, reporter *report.Reporter, o Options) (*Result, error) {
	r := &run{Options: o, plan: p, client: c, cloud: cloud, store: inventory.NewStore(c, p.Found), reporter: reporter}
	r.losses = p.Losses()
	r.doomed = map[object.ID]bool{}
	for _, removal := range p.AllRemovals() {
		for _, d := range removal.Doomed() {
			r.doomed[d.ID] = true
		}
	}
	r.hasControllers = sync.OnceValue(func() bool { return findControllers(ctx, c) })
	result := &Result{}
	// This goes first, so that a run that is cut off leaves nothing of an environment that the cluster does not remember.
	if p.ChangesEnvironment() {
		if err := r.store.SaveEnvironments(ctx, p.Environments); err != nil {
			return nil, err
		}
	}
	if p.OldCNI != nil {
		result.Effects = r.cleanUp(ctx, nil, []*plan.Removal{p.OldCNI})
		if result.Effects[0].Err != nil {
			return result, nil
		}
	}
	if p.ChangesCluster() {
		if err := r.store.SaveCluster(ctx, p.Cluster); err != nil {
			return nil, err
		}
	}
	for _, record := range p.Renamed {
		if err := r.store.Save(ctx, record); err != nil {
			return nil, err
		}
	}
	tasks := r.rollOut(ctx)
	failed := slices.ContainsFunc(tasks, func(t *task) bool { return t.err != nil })
	var departed []plan.Effect
	if failed && o.Atomic && ctx.Err() == nil {
		result.NotRestored = r.restore(ctx, tasks)
		result.NotRestored = append(result.NotRestored, restoreDeleteHooks(ctx, tasks)...)
		result.RolledBack = true
	} else {
		departed = r.cleanUp(ctx, tasks, p.Departed)
	}
	for _, t := range tasks {
		result.Effects = append(result.Effects, t.effect())
	}
	result.Effects = append(result.Effects, departed...)
	result.Retirements = r.retireHelmReleases(ctx, result.Effects)
	return result, nil
}

// openCloud is for a change, which the Lease covers as it does a write to the cluster.
func (r *run) openCloud(ctx context.Context) (managed.Client, error) {
	if err := r.client.MayWrite(ctx); err != nil {
		return nil, err
	}
	return r.cloud.Open()
}

const (
	defaultTimeout      = 5 * time.Minute
	defaultCloudTimeout = 30 * time.Minute
)

// deadline bounds the work on one addon.
func (r *run) deadline(ctx context.Context, inCloud bool) (context.Context, context.CancelFunc) {
	r.AwaitOpening()
	timeout := cmp.Or(r.Timeout, defaultTimeout)
	if inCloud {
		timeout = cmp.Or(r.Timeout, defaultCloudTimeout)
	}
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
}
