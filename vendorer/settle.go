package vendorer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/capability"
	"example.com/kubectl-addons/vendorer/internal/sources"
)

// maxRenderings ends the search where charts keep changing each other's answers.
const maxRenderings = 20

// settle renders charts again until each has seen just those of the other addons' APIs that it asks for.
func (r *run) settle(ctx context.Context) error {
	// The addons that the run is not for are taken as a whole run would leave them.
	withOthers := slices.ContainsFunc(r.jobs, func(j *job) bool { return j.err == nil && (j.member.asks() || j.member.pending != nil) })
	members := slices.DeleteFunc(slices.Clone(r.members), func(m *member) bool {
		if m.job == nil {
			return !withOthers
		}
		return m.job.err != nil || m.job.isStarter() && !r.previews()
	})
	if withOthers {
		inParallel(members, func(m *member) {
			if m.job == nil && m.outdated() {
				defer r.occupy()()
				m.render(ctx, m.lockedAPIs())
			}
		})
	}
	r.sortByYielding(members)
	for ctx.Err() == nil {
		round := nextRound(members)
		if len(round) == 0 && !r.findUnrecordedAskers(ctx) {
			break
		}
		if slices.ContainsFunc(round, func(t turn) bool { return t.renderings >= maxRenderings }) {
			return neverSettles(members)
		}
		inParallel(round, func(t turn) {
			defer r.occupy()()
			t.render(ctx, t.answers.APIs())
		})
	}
	r.warnOfFailedSiblings()
	return nil
}

// sortByYielding puts first the addons that are installed last. Of two charts that each ship a CRD
// unless it is there, the first one here leaves it to the other.
func (r *run) sortByYielding(members []*member) {
	depths := map[string]int{}
	var depth func(id string) int
	depth = func(id string) int {
		if _, known := depths[id]; !known && r.index(id) >= 0 {
			depths[id] = 0
			for _, need := range r.members[r.index(id)].addon.Needs {
				depths[id] = max(depths[id], depth(need)+1)
			}
		}
		return depths[id]
	}
	slices.SortFunc(members, func(a, b *member) int {
		x, y := a.addon, b.addon
		return cmp.Or(cmp.Compare(y.Weight, x.Weight), cmp.Compare(depth(y.ID()), depth(x.ID())), cmp.Compare(y.ID(), x.ID()))
	})
}

// turn is a member that is to be rendered with these answers.
type turn struct {
	*member
	answers capability.Answers
}

// nextRound returns the members whose answers have changed. One whose answers come from another of the round
// sits it out, or two charts could give way to each other for ever.
func nextRound(members []*member) []turn {
	var round []turn
	for _, m := range members {
		answers := m.answers()
		if m.hasSeen(answers) {
			continue
		}
		providers := answers.Providers()
		if !slices.ContainsFunc(round, func(t turn) bool { return slices.Contains(providers, t.addon.ID()) }) {
			round = append(round, turn{m, answers})
		}
	}
	return round
}

func (m *member) hasSeen(answers capability.Answers) bool {
	if m.renderings == 0 {
		return len(answers.Since(m.record, m.asked)) == 0
	}
	return slices.Equal(m.shown, answers.APIs())
}

func neverSettles(members []*member) error {
	var lines []string
	for _, m := range members {
		if m.renderings > maxRenderings/2 {
			lines = append(lines, fmt.Sprintf("%s asks for %s", m.addon.ID(), strings.Join(capability.Open(m.asked), ", ")))
		}
	}
	slices.Sort(lines)
	return fmt.Errorf("these charts never agree, since the CRDs that each one ships change what another one finds:\n  %s\n"+
		"Give one of them a fixed answer with `source.helm.apiVersions`, or set the values that turn its CRDs on or off", strings.Join(lines, "\n  "))
}

// findUnrecordedAskers looks for charts that ask for an API that this run adds to the set, although their entries
// record no question, as those of earlier releases do not. It reports whether it found one.
func (r *run) findUnrecordedAskers(ctx context.Context) bool {
	silent := slices.DeleteFunc(slices.Clone(r.members), func(m *member) bool {
		return m.old == nil || m.renderings > 0 || len(m.record) > 0 || m.questioned || !m.mayHaveChart() || m.job != nil && m.job.isStarter()
	})
	if len(silent) == 0 {
		return false
	}
	gains := r.gains()
	if len(gains) == 0 {
		return false
	}
	inParallel(silent, func(m *member) {
		m.questioned = true
		asked := m.lockedQuestions(ctx)
		if slices.ContainsFunc(asked, func(api string) bool {
			return api == sources.AllAPIs || slices.ContainsFunc(gains, func(gained func(string) bool) bool { return gained(api) })
		}) {
			m.recall(capability.Answers{}.Record(asked, nil))
		}
	})
	return slices.ContainsFunc(silent, (*member).asks)
}

// gains returns a test for the new APIs of each addon that has some.
func (r *run) gains() []func(api string) bool {
	var gains []func(string) bool
	for _, j := range r.jobs {
		now := j.member.provider()
		isNew := j.old == nil || j.newRecipe
		if j.member.renderings == 0 && !isNew {
			continue
		}
		before := capability.Provider{Offer: capability.Vendored(r.workspace.FS, j.old)}
		if !isNew {
			before.Provides = now.Provides
		}
		gained := func(api string) bool { return now.Brings(api) && !before.Brings(api) }
		if isNew && len(now.Provides) > 0 || slices.ContainsFunc(now.Offer.List(), gained) {
			gains = append(gains, gained)
		}
	}
	return gains
}

// lockedQuestions returns what the locked version of the addon asks for.
func (m *member) lockedQuestions(ctx context.Context) []string {
	if record, ok := m.noted(); ok {
		return capability.Questions(record)
	}
	if !m.comesFromChart() || m.outdated() {
		return nil
	}
	defer m.run.occupy()()
	asked, err := m.run.builder.AskedAPIs(ctx, m.addon, m.old, sources.Locked)
	m.unreadable = err
	return asked
}
