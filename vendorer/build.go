package vendorer

import (
	"cmp"
	"context"

	"example.com/kubectl-addons/internal/capability"
	"example.com/kubectl-addons/vendorer/internal/check"
)

// occupy waits until another build may start, and returns the function that ends it.
func (r *run) occupy() func() {
	r.building <- struct{}{}
	return func() { <-r.building }
}

// build renders the addon, and finishes it unless it has to wait for the others: for their answers to its
// chart's questions, or for the CRDs that say whether its custom resources take a namespace.
func (j *job) build(ctx context.Context) error {
	defer j.occupy()()
	m := j.member
	m.render(ctx, m.lockedAPIs())
	if m.err != nil || m.asks() || len(m.shown) > 0 || len(foreignGroups(m.result.Objects, m.scopes)) > 0 {
		return nil
	}
	j.rendered = m.result
	return j.complete(ctx, m.scopes, nil)
}

func (j *job) failure(context.Context) error { return cmp.Or(j.err, j.member.err) }

// finishWithOthers finishes an addon that had to wait.
func (j *job) finishWithOthers(ctx context.Context) error {
	if j.member.result == nil {
		return nil
	}
	defer j.occupy()()
	j.rendered = j.member.result
	return j.complete(ctx, j.scopesWithOthers(), j.member.answers())
}

// complete makes the entry and the files of the last rendering.
func (j *job) complete(ctx context.Context, scopes check.Scopes, answers capability.Answers) error {
	m := j.member
	j.resetEntry()
	j.entry.APIs = answers.Record(m.asked, m.usedProviders(ctx, answers))
	m.result = nil
	if err := j.finish(ctx, scopes); err != nil {
		return err
	}
	record := j.entry.APIs
	if j.old != nil {
		j.explain(answers)
	}
	j.noteRendered(record)
	return nil
}

func (j *job) resetEntry() {
	managed := j.entry.Managed
	j.entry = j.workspace.Set.LockEntry(j.addon)
	j.entry.Managed = managed
}
