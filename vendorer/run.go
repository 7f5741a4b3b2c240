package vendorer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer/internal/check"
	"example.com/kubectl-addons/vendorer/internal/image"
	"example.com/kubectl-addons/vendorer/internal/sources"
)

const (
	// Probes only wait for the network; builds also hold an addon's objects in memory.
	maxProbes = 64
	maxBuilds = 16

	optionalTimeout = 10 * time.Second
)

// run is one call of Vendor or Check.
type run struct {
	Options
	workspace *manifests.Workspace
	writes    bool
	// setText is addons.yaml, kept for a run that may rewrite it.
	setText  []byte
	builder  *sources.Builder
	registry *image.Resolver
	// optionalRegistry gives up soon, for questions that a run can do without.
	optionalRegistry *image.Resolver
	jobs             []*job
	// members are all addons of the set, whether the run is for them or not.
	members []*member
	// left holds the lock's entries for addons that are no longer in the set.
	left []lock.Addon

	building   chan struct{}
	progressMu sync.Mutex
}

func newRun(w *manifests.Workspace, opts Options, writes bool) (*run, error) {
	opts.Update = opts.Update || opts.Latest
	if opts.Update && opts.Locked {
		return nil, errors.New("--locked resolves nothing, so it cannot go with --update or --latest")
	}
	if opts.Inputs == nil {
		opts.Inputs = w.FS
	}
	mirrors, err := mirror.Parse(opts.Mirrors)
	if err != nil {
		return nil, err
	}
	selected, err := w.Set.Select(opts.Names)
	if err != nil {
		return nil, err
	}
	r := &run{Options: opts, workspace: w, writes: writes, building: make(chan struct{}, maxBuilds)}
	if opts.Latest {
		r.setText, err = fs.ReadFile(w.FS, manifests.SetFile)
		if err != nil {
			return nil, err
		}
	}
	r.builder = sources.New(sources.Options{
		Workspace: opts.Inputs, Mirrors: mirrors, CacheDir: opts.CacheDir, Timeout: opts.Timeout,
		KubernetesVersion: w.Set.KubernetesVersion, RESTConfig: opts.RESTConfig,
	})
	r.registry = image.NewResolver(r.builder.Client(), opts.Timeout)
	r.optionalRegistry = image.NewResolver(r.builder.Client(), cmp.Or(opts.Timeout, optionalTimeout))
	for _, a := range selected {
		r.jobs = append(r.jobs, &job{run: r, addon: a, old: w.Lock.Find(a.ID())})
	}
	for _, a := range w.Set.Addons {
		r.members = append(r.members, r.newMember(a))
	}
	r.left = slices.DeleteFunc(slices.Clone(w.Lock.Addons), func(entry lock.Addon) bool { return r.index(entry.ID()) >= 0 })
	return r, nil
}

// index returns an addon's place in the set, or -1.
func (r *run) index(id string) int {
	return slices.IndexFunc(r.workspace.Set.Addons, func(a manifests.Addon) bool { return a.ID() == id })
}

// execute works out every selected addon's new entry and files, in memory.
func (r *run) execute(ctx context.Context) error {
	// What can be refused offline is refused before the first request.
	if err := r.each(ctx, (*job).inspect); err != nil {
		return err
	}
	if !r.writes && !r.Update {
		r.inspectAPIs()
		return nil
	}
	inParallel(r.jobs, func(j *job) { j.err = j.advance(ctx) })
	unsettled := r.settle(ctx)
	if err := cmp.Or(r.each(ctx, (*job).failure), unsettled); err != nil {
		return err
	}
	if err := r.each(ctx, (*job).finishWithOthers); err != nil {
		return err
	}
	r.warnOfStaleAskers()
	return check.Overlap(r.entries())
}

func inParallel[T any](list []T, step func(T)) {
	var group errgroup.Group
	group.SetLimit(maxProbes)
	for _, item := range list {
		group.Go(func() error {
			step(item)
			return nil
		})
	}
	_ = group.Wait() // no step fails
}

// each runs a step for all addons at once, and reports every failure, in the set's order.
func (r *run) each(ctx context.Context, step func(*job, context.Context) error) error {
	errs := make([]error, len(r.jobs))
	inParallel(r.jobs, func(j *job) {
		if err := step(j, ctx); err != nil {
			errs[slices.Index(r.jobs, j)] = fmt.Errorf("%s: %w", j.addon.ID(), err)
		}
	})
	if ctx.Err() != nil {
		return fmt.Errorf("stopped, and nothing was changed: %w", context.Cause(ctx))
	}
	return errors.Join(errs...)
}

// entries returns the new lock's entries for the addons of the set.
func (r *run) entries() []lock.Addon {
	var entries []lock.Addon
	for _, a := range r.workspace.Set.Addons {
		if j := r.job(a.ID()); j != nil {
			entries = append(entries, j.entry)
		} else if old := r.workspace.Lock.Find(a.ID()); old != nil {
			entries = append(entries, *old)
		}
	}
	return entries
}

func (r *run) job(id string) *job {
	if i := slices.IndexFunc(r.jobs, func(j *job) bool { return j.addon.ID() == id }); i >= 0 {
		return r.jobs[i]
	}
	return nil
}

func (r *run) announce(addon string) {
	if r.Progress != nil {
		r.progressMu.Lock()
		defer r.progressMu.Unlock()
		r.Progress(addon)
	}
}

func (r *run) report() *Report {
	report := &Report{Addons: []AddonReport{}, MissingAPIs: r.missingAPIs()}
	for _, j := range r.jobs {
		a := summarize(j.report, j.entry)
		switch {
		case j.old == nil:
			a.Status = Added
		case len(a.Drift) > 0 || len(a.Changes) > 0:
			a.Status = Changed
		}
		report.Addons = append(report.Addons, a)
	}
	if len(r.Names) == 0 {
		for _, entry := range r.left {
			a := summarize(AddonReport{}, entry)
			a.Status = Removed
			a.Drift = []Drift{{Kind: LeftSet, Message: "it is no longer in " + manifests.SetFile}}
			report.Addons = append(report.Addons, a)
		}
	}
	return report
}

func summarize(a AddonReport, entry lock.Addon) AddonReport {
	a.Addon = entry.ID()
	a.Status = Unchanged
	a.Version = cmp.Or(entry.Version, entry.Managed["eks"])
	a.Images = len(entry.Images)
	for _, f := range entry.Files {
		if f.Kind != "" {
			a.Objects++
		}
	}
	return a
}
