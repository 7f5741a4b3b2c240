package vendorer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/advice"
	"example.com/kubectl-addons/internal/capability"
	"example.com/kubectl-addons/vendorer/internal/sources"
)

// inspectAPIs compares, offline, the answers in the lock with what the other addons' vendored files bring.
func (r *run) inspectAPIs() {
	for _, j := range r.jobs {
		m := j.member
		changes := m.answers().Since(m.record, m.asked)
		// An addon that has yet to be vendored may well bring what seems to be gone.
		if len(changes) > 0 && slices.ContainsFunc(r.members, func(other *member) bool { return other != m && other.outdated() }) {
			changes = slices.DeleteFunc(changes, func(c capability.Change) bool {
				left := slices.ContainsFunc(c.Was.From, func(id string) bool { return r.index(id) < 0 })
				return !left && (c.Was.Found || c.Was.Hash != "")
			})
		}
		j.driftAPIs(changes)
	}
}

func (j *job) driftAPIs(changes []capability.Change) {
	for _, c := range changes {
		j.drift(Drift{Kind: APIsChanged, Subject: c.Was.Name, From: strings.Join(c.Was.From, ","), To: strings.Join(c.From, ",")}, "%s", c)
	}
}

// warnOfStaleAskers names the addons that the run is not for, and whose answers have changed.
func (r *run) warnOfStaleAskers() {
	if !slices.ContainsFunc(r.jobs, func(j *job) bool { return j.stale || j.member.renderings > 0 }) {
		return
	}
	for _, m := range r.members {
		if m.job != nil {
			continue
		}
		command := advice.Vendor(r.workspace.Environment) + " "
		if m.questioned {
			command += "--update " // its entry does not show that it is stale
		}
		for _, c := range m.answers().Since(m.record, m.asked) {
			r.jobs[0].warn("%s is out of date, since %s: run `%s`", m.addon.ID(), c, command+m.addon.ID())
		}
	}
}

// warnOfFailedSiblings lets a run go on although an addon that it does not write cannot be built.
func (r *run) warnOfFailedSiblings() {
	for _, m := range r.members {
		switch id := m.addon.ID(); {
		case m.unreadable != nil:
			cmp.Or(m.job, r.jobs[0]).warn("%s could not be built, so it is not known whether its chart asks for an API that is new to the set; "+
				"`%s --update %[1]s` finds out: %[3]s", id, advice.Vendor(r.workspace.Environment), firstLine(m.unreadable))
		case m.err != nil && m.job == nil:
			r.jobs[0].warn("%s could not be built, so only the APIs of its vendored files were taken into account: %s", id, firstLine(m.err))
		}
	}
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// missingAPIs lists each API once, however many charts asked for it.
func (c *call) missingAPIs() []MissingAPI {
	askers := map[string][]string{}
	for _, j := range c.jobs() {
		for _, api := range j.member.asked {
			inVain := j.member.renderings > 0 && api != sources.AllAPIs && !slices.Contains(j.member.shown, api)
			if inVain && !slices.Contains(askers[api], j.addon.ID()) {
				askers[api] = append(askers[api], j.addon.ID())
			}
		}
	}
	var missing []MissingAPI
	for _, api := range slices.Sorted(maps.Keys(askers)) {
		missing = append(missing, MissingAPI{API: api, Addons: askers[api]})
	}
	return missing
}
