package vendorer

import (
	"cmp"
	"reflect"
	"slices"

	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
)

func (c *call) report() *Report {
	report := &Report{Addons: []AddonReport{}, MissingAPIs: c.missingAPIs()}
	if c.promotion != nil {
		report.NotPromoted = c.promotion.skipped
	}
	for _, j := range c.jobs() {
		a := summarize(j.report, j.entry)
		switch {
		case j.old == nil:
			a.Status = Added
		case len(a.Drift) > 0 || len(a.Changes) > 0:
			a.Status = Changed
		}
		report.add(c.withMove(a, j.workspace.Environment), j.workspace.Environment)
	}
	for _, m := range c.moves {
		if c.runOf(m.environment) == nil {
			report.add(c.withMove(summarize(AddonReport{}, m.entry), m.environment), m.environment)
		}
	}
	for _, name := range slices.Concat(c.environments(), c.formerEnvironments()) {
		for _, entry := range c.entriesOf(name) {
			if c.drops(name, entry.ID()) {
				a := summarize(AddonReport{}, entry)
				a.Status = Removed
				a.Drift = []Drift{{Kind: LeftSet, Message: c.whyDropped(name, entry.ID())}}
				report.add(a, name)
			}
		}
	}
	listed := c.whole.Listed()
	place := func(a AddonReport) int {
		if i := listedIndex(listed, a.Addon); i >= 0 {
			return i
		}
		return len(listed)
	}
	slices.SortStableFunc(report.Addons, func(a, b AddonReport) int { return place(a) - place(b) })
	return report
}

func (c *call) withMove(a AddonReport, environment string) AddonReport {
	for _, m := range c.moves {
		if m.environment == environment && m.entry.ID() == a.Addon {
			a.Folder = c.whole.Set.Folder(&m.entry)
		}
	}
	return a
}

func (c *call) whyDropped(environment, id string) string {
	switch {
	case !slices.Contains(c.environments(), environment):
		return "its environment is no longer in " + manifests.SetFile
	case listedIndex(c.whole.Listed(), id) >= 0:
		return "it is no longer enabled"
	}
	return "it is no longer in " + manifests.SetFile
}

// add states once what several environments share.
func (r *Report) add(a AddonReport, environment string) {
	if environment == "" {
		r.Addons = append(r.Addons, a)
		return
	}
	i := slices.IndexFunc(r.Addons, func(other AddonReport) bool {
		other.Environments = nil
		return other.Addon == a.Addon && reflect.DeepEqual(other, a)
	})
	if i < 0 {
		i = len(r.Addons)
		r.Addons = append(r.Addons, a)
	}
	r.Addons[i].Environments = append(r.Addons[i].Environments, environment)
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

func listedIndex(listed []manifests.Addon, id string) int {
	return slices.IndexFunc(listed, func(a manifests.Addon) bool { return a.ID() == id })
}
