package report

import (
	"fmt"
	"slices"

	"example.com/kubectl-addons/internal/object"
)

// Refusal is one reason not to write.
type Refusal struct {
	Code Code
	// Addon and Object are empty where the reason concerns no single one.
	Addon   string
	Object  object.ID
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Refuse returns a refusal whose message is formatted. addon may be "".
func Refuse(code Code, addon, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Addon: addon, Message: fmt.Sprintf(format, args...)}
}

// RefuseObject returns a refusal that concerns one object.
func RefuseObject(code Code, addon string, id object.ID, format string, args ...any) *Refusal {
	refusal := Refuse(code, addon, format, args...)
	refusal.Object = id
	return refusal
}

// Findings are what a check returns. Checking goes on after a refusal, so that all are reported together.
type Findings struct {
	Refusals []*Refusal
	Warnings []string
	// Consents are statements that the user must agree to.
	Consents []string
	// Secrets are texts that must stay out of all output.
	Secrets []string
}

// Refuse adds a refusal that concerns no single object. addon may be "".
func (f *Findings) Refuse(code Code, addon, format string, args ...any) {
	f.AddRefusal(Refuse(code, addon, format, args...))
}

// AddRefusal adds r, unless it is nil or its message is there already.
func (f *Findings) AddRefusal(r *Refusal) {
	if r == nil || slices.ContainsFunc(f.Refusals, func(old *Refusal) bool { return old.Message == r.Message }) {
		return
	}
	f.Refusals = append(f.Refusals, r)
}

// Warn adds a warning.
func (f *Findings) Warn(format string, args ...any) {
	f.Warnings = appendNew(f.Warnings, fmt.Sprintf(format, args...))
}

// Ask adds a statement that needs consent.
func (f *Findings) Ask(format string, args ...any) {
	f.Consents = appendNew(f.Consents, fmt.Sprintf(format, args...))
}

// Add adds what another check found.
func (f *Findings) Add(other Findings) {
	for _, r := range other.Refusals {
		f.AddRefusal(r)
	}
	f.Warnings = appendNew(f.Warnings, other.Warnings...)
	f.Consents = appendNew(f.Consents, other.Consents...)
	f.Secrets = append(f.Secrets, other.Secrets...)
}

func appendNew(list []string, texts ...string) []string {
	for _, text := range texts {
		if !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}
