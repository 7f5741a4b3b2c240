package inventory

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"
)

// guard asks the server, before each write, who holds the Lease. A clock cannot tell: it stands still in a paused machine.
type guard struct {
	lease *Lease
	// run ends when the Lease is lost, and lose ends it.
	run  context.Context
	lose context.CancelCauseFunc
	// asking lets the writes that go out together share one request.
	asking singleflight.Group
}

func (g *guard) check(ctx context.Context) error {
	for {
		answers := g.asking.DoChan("", func() (any, error) {
			asked := time.Now()
			return asked, g.ask()
		})
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case answer := <-answers:
			// An answer that waited for a stopped process says nothing about the present, even to a write that has only just asked.
			if answer.Err != nil || !isLongAgo(answer.Val.(time.Time)) {
				return answer.Err
			}
		}
	}
}

// OpenWith starts work, and has the client's writes wait for its end. The first asks who holds the Lease meanwhile.
// Call it while no write is under way.
func (l *Lease) OpenWith(work func()) { l.opening.Go(work) }

// AwaitOpening returns when the work of OpenWith has ended.
func (l *Lease) AwaitOpening() { l.opening.Wait() }

func (g *guard) ask() error {
	asked := time.Now()
	held, err := g.lease.isHeld(g.run)
	roundTrip := time.Since(asked)
	g.lease.AwaitOpening()
	// An answer that has waited for longer than it took is out of date.
	if err == nil && held && time.Since(asked) > 2*roundTrip {
		held, err = g.lease.isHeld(g.run)
	}
	if err == nil && !held {
		g.lose(errLeaseLost(g.lease.Namespace))
	}
	if g.run.Err() != nil {
		return context.Cause(g.run)
	}
	return err
}

// isLongAgo asks both clocks, since the monotonic one misses a machine's sleep.
func isLongAgo(t time.Time) bool {
	return max(time.Since(t), time.Since(t.Round(0))) > leaseDuration/2
}
