package execute

import (
	"context"
	"sync"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/report"
)

// rollout is the addons of a plan on their way in.
type rollout struct {
	*run
	tasks map[string]*task
	// writes finds the CRD of a custom resource, whichever addon has it.
	writes map[*addon.Object]*write
	// awaitsAllCRDs makes a run that does not wait for readiness wait for the CRDs that nothing uses, too.
	awaitsAllCRDs bool
	// hasManyCRDs says that the run brings more than ManyCRDs new ones, as on a new cluster.
	hasManyCRDs bool
	lead        *serviceLead
}

// rollOut runs every addon as soon as those before it have passed.
func (r *run) rollOut(ctx context.Context) []*task {
	all := &rollout{run: r, tasks: map[string]*task{}, writes: map[*addon.Object]*write{}}
	var tasks []*task
	for _, a := range r.plan.Addons {
		t := newTask(all, a)
		tasks = append(tasks, t)
		all.tasks[a.ID()] = t
		for _, w := range t.all() {
			all.writes[w.Object] = w
		}
	}
	newCRDs := all.countNewCRDs()
	all.hasManyCRDs = newCRDs > ManyCRDs
	if r.NoWait && r.plan.Writes() {
		all.awaitsAllCRDs = !all.hasManyCRDs
		if all.hasManyCRDs {
			r.reporter.Warn("of %d new CRDs, --wait=false waits only for those that the set uses; "+
				"before using others, run `kubectl wait --for=condition=Established crd --all`", newCRDs)
		}
	}

	all.lead = startServiceLead(ctx, countLeadingServices(tasks))
	defer all.lead.end()

	var running sync.WaitGroup
	for _, t := range tasks {
		running.Go(func() {
			t.outcome, t.err = t.takeTurn(ctx)
			r.reporter.Emit(report.Event{Addon: t.addon.ID(), Outcome: t.outcome})
			t.pass(t.err == nil)
		})
	}
	running.Wait()
	return tasks
}

// ManyCRDs is more than any one addon is likely to have. The server establishes CRDs one at a time,
// and for dozens that takes longer than all the rest of a run.
const ManyCRDs = 32

func (r *rollout) countNewCRDs() int {
	apis := r.client.APIs()
	count := 0
	for o := range r.writes {
		if o.GroupKind() == object.CRD && !apis.ServesCRD(o.Name) {
			count++
		}
	}
	return count
}
