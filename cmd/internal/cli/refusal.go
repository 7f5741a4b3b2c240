package cli

import (
	"errors"

	"example.com/kubectl-addons/plugin"
)

// consentError says that a question was declined, or could not be asked.
type consentError string

func (e consentError) Error() string { return string(e) }

// refusalsOf returns the reasons why a run stopped before its first write, or none for another error.
func refusalsOf(err error) []plugin.Refusal {
	if refused, ok := errors.AsType[*plugin.RefusedError](err); ok {
		return refused.Refusals
	}
	if withheld, ok := errors.AsType[consentError](err); ok {
		return []plugin.Refusal{{Code: "ConsentNeeded", Message: withheld.Error()}}
	}
	return nil
}

// printRefusals gives a script the refusals in err as data. People get them from the error's text.
func (a *app) printRefusals(out format, err error) error {
	refusals := refusalsOf(err)
	if len(refusals) == 0 {
		return nil
	}
	return out.print(a.Out, map[string][]plugin.Refusal{"refusals": refusals}, func() error { return nil })
}
