// Package report holds what a run has to say: progress, warnings, refusals and questions.
package report

import (
	"fmt"
	"slices"
	"sync"

	"example.com/kubectl-addons/internal/redact"
)

// Outcome is what became of an addon. The plugin package documents the values.
type Outcome string

// The outcomes.
const (
	Planned   Outcome = "planned"
	Installed Outcome = "installed"
	Updated   Outcome = "updated"
	Unchanged Outcome = "unchanged"
	Removed   Outcome = "removed"
	Failed    Outcome = "failed"
	Skipped   Outcome = "skipped"
	Restored  Outcome = "restored"
)

// Event is one step of a run.
type Event struct {
	Addon   string
	Message string
	Outcome Outcome
	Warning bool
}

// Reporter passes events on from any goroutine, one at a time, and keeps secret values out of them.
type Reporter struct {
	redact.Redactor

	mu       sync.Mutex
	listener func(Event)
	warnings []string
}

// NewReporter returns a reporter that calls listener with each event.
func NewReporter(listener func(Event)) *Reporter { return &Reporter{listener: listener} }

// Emit passes on one event.
func (r *Reporter) Emit(e Event) {
	e.Message = r.Redact(e.Message)
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.Warning {
		if slices.Contains(r.warnings, e.Message) {
			return
		}
		r.warnings = append(r.warnings, e.Message)
	}
	r.listener(e)
}

// Warn emits a warning and keeps it for the result. A warning is given only once.
func (r *Reporter) Warn(format string, args ...any) {
	r.Emit(Event{Message: fmt.Sprintf(format, args...), Warning: true})
}

// Warnings returns the warnings so far.
func (r *Reporter) Warnings() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.warnings)
}

// Progress returns a function that reports what an addon is doing.
func (r *Reporter) Progress(addon string) func(message string) {
	return func(message string) { r.Emit(Event{Addon: addon, Message: message}) }
}
