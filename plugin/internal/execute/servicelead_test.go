package execute

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestCRDsWaitForHalfOfTheServicesOrTheLimit(t *testing.T) {
	for _, c := range []struct {
		services, done int32
		want           time.Duration
	}{
		{0, 0, 0}, {0, 1, 0}, {1, 0, MaxServiceLead}, {1, 1, 0}, {3, 1, MaxServiceLead}, {3, 2, 0}, {8, 3, MaxServiceLead}, {8, 4, 0}, {8, 9, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			lead := startServiceLead(t.Context(), c.services)
			for range c.done {
				lead.count()
			}
			lead.await()
			if got := time.Since(start); got != c.want {
				t.Errorf("with %d of %d Services in, CRDs waited for %s, want %s", c.done, c.services, got, c.want)
			}
		})
	}
}
