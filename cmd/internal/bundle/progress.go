package bundle

import (
	"sync"
)

// Progress is told how many bytes of the total are in place. Calls never overlap.
type Progress func(done, total int64)

type meter struct {
	report Progress
	total  int64

	mu   sync.Mutex
	done int64
}

// gauge is one blob's share of a meter. A retry may move it back.
type gauge struct {
	meter *meter
	at    int64
}

func (g *gauge) set(at int64) { g.move(func(int64) int64 { return at }) }

func (g *gauge) move(to func(at int64) int64) {
	m := g.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	at := to(g.at)
	m.done += at - g.at
	g.at = at
	if m.report != nil {
		m.report(m.done, m.total)
	}
}

func (g *gauge) Write(p []byte) (int, error) {
	g.move(func(at int64) int64 { return at + int64(len(p)) })
	return len(p), nil
}
