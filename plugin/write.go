package plugin

import (
	"context"
	"errors"
	"sync"

	"example.com/kubectl-addons/plugin/internal/history"
)

// write is the frame of every run that changes a cluster: it gets consent, holds the Lease while work
// runs, and puts the run in the history. Work's Result may come with an error.
func (c *connection) write(ctx context.Context, o Options, run history.Run, consents []string, work func(context.Context) (*Result, error)) (*Result, error) {
	// The files are looked at before the question, since they may change while that waits for its answer.
	var source Source
	var looking sync.WaitGroup
	defer looking.Wait()
	if o.Source != nil {
		looking.Go(func() { source = o.Source() })
	}
	if err := confirm(consents, o.Confirm, c.reporter); err != nil {
		return nil, err
	}
	run.Workspace = c.origin
	recorder := history.Prepare(ctx, c.client, c.config, c.lease, c.reporter, run)
	defer recorder.Wait()
	held, release, err := c.lease.Hold(ctx, c.cluster.Inventory)
	if err != nil {
		return nil, err
	}
	defer release()
	looking.Wait()
	c.lease.OpenWith(func() { recorder.Begin(held, source) })

	result, err := work(held)
	c.lease.AwaitOpening()
	outcomes := map[string]string{}
	if result != nil {
		for _, a := range result.Addons {
			outcomes[a.Addon] = string(a.Outcome)
		}
	}
	recorder.End(ctx, runOutcome(ctx, err), outcomes)
	if result != nil {
		result.Warnings = c.reporter.Warnings()
	}
	return result, err
}

func runOutcome(ctx context.Context, err error) string {
	switch {
	case err == nil:
		return history.Succeeded
	case ctx.Err() != nil:
		return history.Interrupted
	case errors.Is(err, errRolledBack):
		return history.RolledBack
	}
	return history.Failed
}
