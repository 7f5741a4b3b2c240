package vendorer

import (
	"cmp"
	"context"

	"example.com/kubectl-addons/internal/capability"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/vendorer/internal/check"
)

// occupy waits until another build may start, and returns the function that ends it.
func (c *call) occupy() func() {
	c.building <- struct{}{}
	return func() { <-c.building }
}

// build renders the addon, and finishes it unless it has to wait for the others: for their answers to its
// chart's questions, or for the CRDs that say whether its custom resources take a namespace.
func (j *job) build(ctx context.Context) error {
	defer j.occupy()()
	m := j.member
	m.render(ctx, m.lockedAPIs())
	if m.err != nil || m.asks() || len(m.shown) > 0 || len(m.pending.foreignGroups) > 0 {
		return nil
	}
	return j.complete(ctx, m.scopes, nil)
}

func (j *job) failure(ctx context.Context) error {
	if j.previews() && j.err == nil && j.member.err != nil {
		return j.previewFailedRendering(ctx)
	}
	return cmp.Or(j.err, j.member.err)
}

// finishWithOthers finishes an addon that had to wait.
func (j *job) finishWithOthers(ctx context.Context) error {
	if j.member.pending == nil {
		j.finishCopy()
		return nil
	}
	defer j.occupy()()
	return j.complete(ctx, j.scopesWithOthers(), j.member.answers())
}

// complete makes the entry and the files of the last rendering.
func (j *job) complete(ctx context.Context, scopes check.Scopes, answers capability.Answers) error {
	p, err := j.sharedProduct(ctx, scopes, answers)
	j.member.pending = nil
	if j.previews() && isRejection(err) {
		j.wouldBreak(err)
		return nil
	}
	if err != nil {
		return err
	}
	j.resetEntry()
	j.entry.APIs = answers.Record(j.member.asked, p.providers)
	j.take(p)
	if j.previews() {
		j.endPreview()
		return nil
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
	j.entry = j.blankEntry()
	j.entry.Managed = managed
}

// blankEntry keeps the addon's folder. Where its files belong is known only once every environment has them.
func (j *job) blankEntry() lock.Addon {
	entry := j.workspace.Set.LockEntry(j.addon)
	if j.old != nil && j.addon.Source.Vendored() != "" {
		entry.Subfolder = j.old.Subfolder
	}
	return entry
}
