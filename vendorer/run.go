package vendorer

import (
	"cmp"
	"slices"

	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer/internal/sources"
)

// run is a call's work on one environment, or on a set that has none.
type run struct {
	*call
	workspace *manifests.Workspace
	// kubernetesVersion is the environment's, or the one that is previewed.
	kubernetesVersion string
	builder           *sources.Builder
	jobs              []*job
	// members are all addons of the environment, whether the run is for them or not.
	members []*member
}

func (c *call) newRun(w *manifests.Workspace) *run {
	r := &run{call: c, workspace: w, kubernetesVersion: cmp.Or(c.KubernetesVersion, w.Set.KubernetesVersion)}
	r.builder = c.sources.For(r.kubernetesVersion)
	for _, a := range w.Set.Addons {
		if c.isFor(a.ID()) {
			r.jobs = append(r.jobs, &job{run: r, addon: a, old: w.Lock.Find(a.ID())})
		}
	}
	for _, a := range w.Set.Addons {
		r.members = append(r.members, r.newMember(a))
	}
	return r
}

// index returns an addon's place among the members, or -1.
func (r *run) index(id string) int {
	return slices.IndexFunc(r.workspace.Set.Addons, func(a manifests.Addon) bool { return a.ID() == id })
}

// entries returns the new lock's entries for the members.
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
