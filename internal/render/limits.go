package render

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"runtime/metrics"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
)

const (
	defaultTimeout = 5 * time.Minute
	// checkInterval spaces the looks at the heap, which cost far more than a step.
	checkInterval = time.Millisecond
)

// limits bound one rendering of a chart.
type limits struct {
	steps int
	// items is for one list.
	items int
	// bytes is for one text, and for the output of all templates.
	bytes int
	// memory is how far the heap may grow. It catches what no single value shows, such as a large text that is printed in a loop.
	memory uint64
}

var defaultLimits = limits{steps: 10_000_000, items: 1_000_000, bytes: 128 << 20, memory: 1 << 30}

// execute runs the templates of c. It returns as soon as ctx ends or a limit is passed, and the templates stop at their next step.
func (l limits) execute(ctx context.Context, c *chart.Chart, values common.Values, functions template.FuncMap) (map[string]string, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	m := &meter{limits: l, ctx: ctx, stop: stop, maxHeap: heapSize() + l.memory}
	functions = maps.Clone(functions)
	functions[stepFunction] = m.step
	functions[tplFunction] = func(text string) string { return withSteps(m.template, text) }
	l.addSizeChecks(functions)

	var files map[string]string
	var err error
	done := make(chan struct{})
	go func() {
		files, err = engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(ctx, c, values)
		close(done)
	}()
	select {
	case <-ctx.Done():
		return nil, stoppedError{context.Cause(ctx)}
	case <-done:
	}
	size := 0
	for _, text := range files {
		size += len(text)
	}
	if size > l.bytes {
		return nil, stoppedError{fmt.Errorf("its templates print more than the limit of %d MiB", l.bytes>>20)}
	}
	return files, err
}

// stoppedError is the reason for ending a rendering that the engine itself found no fault with.
type stoppedError struct{ error }

func (e stoppedError) Unwrap() error { return e.error }

// meter follows one rendering, on that rendering's goroutine.
type meter struct {
	limits
	ctx     context.Context
	stop    context.CancelCauseFunc
	maxHeap uint64

	taken     int
	lastCheck time.Time
	// template is the file of the latest step.
	template string
}

func (m *meter) step(file string) string {
	m.template = file
	m.taken++
	if m.taken > m.steps {
		m.stop(fmt.Errorf("%s: rendering takes more than the limit of %d steps (turns of a loop, assignments and includes); look for a value that sets a count", file, m.steps))
	}
	if time.Since(m.lastCheck) > checkInterval {
		if m.outOfMemory() {
			m.stop(fmt.Errorf("%s: rendering needs more than the limit of %d MiB of memory; look for a value that grows in a loop, or that includes itself", file, m.memory>>20))
		}
		m.lastCheck = time.Now()
	}
	if m.ctx.Err() != nil {
		// An error would be copied into a longer one by every include and tpl that it passes, and there may be thousands.
		runtime.Goexit()
	}
	return ""
}

func (m *meter) outOfMemory() bool {
	if heapSize() <= m.maxHeap {
		return false
	}
	runtime.GC() // garbage does not count
	return heapSize() > m.maxHeap
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
