package vendorer

import (
	"context"

	"example.com/kubectl-addons/vendorer/internal/check"
	"example.com/kubectl-addons/vendorer/internal/sources"
)

func (j *job) build(ctx context.Context) (err error) {
	j.building <- struct{}{}
	defer func() { <-j.building }()
	j.announce(j.addon.ID())
	mode := sources.Reuse
	if j.Update {
		mode = sources.Update
	} else if j.Locked {
		mode = sources.Locked
	}
	j.rendered, err = j.builder.Build(ctx, j.addon, j.old, mode)
	if err != nil {
		return err
	}
	j.scopes = check.ScopesOf(j.rendered.Objects...)
	if len(foreignGroups(j.rendered.Objects, j.scopes)) > 0 {
		return nil // see finishWithOthers
	}
	return j.finish(ctx, j.scopes)
}
