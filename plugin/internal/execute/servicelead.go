package execute

import (
	"context"
	"sync/atomic"
	"time"

	"example.com/kubectl-addons/internal/object"
)

// MaxServiceLead bounds the wait of CRDs for Services, which may themselves wait for a webhook that needs a CRD.
const MaxServiceLead = time.Second

// serviceLead holds back many new CRDs until half of the Services are in; the others are by the time that the CRDs arrive.
// The server hands out addresses one at a time, and among CRDs it takes ten times as long over each.
type serviceLead struct {
	missing atomic.Int32
	over    <-chan struct{}
	end     context.CancelFunc
}

func startServiceLead(ctx context.Context, services int32) *serviceLead {
	ctx, end := context.WithTimeout(ctx, MaxServiceLead)
	l := &serviceLead{over: ctx.Done(), end: end}
	l.missing.Store((services + 1) / 2)
	if services == 0 {
		end()
	}
	return l
}

// count notes a Service that is in, or will not be.
func (l *serviceLead) count() {
	if l.missing.Add(-1) == 0 {
		l.end()
	}
}

func (l *serviceLead) await() { <-l.over }

// countLeadingServices counts those that wait neither for a CRD nor for another addon.
func countLeadingServices(tasks []*task) int32 {
	var count int32
	for _, t := range tasks {
		if len(t.addon.After) > 0 || !t.mayStartBesideCRDs() {
			continue
		}
		for _, w := range t.objects {
			if w.GroupKind() == object.Service {
				count++
			}
		}
	}
	return count
}
