package manifests

import (
	"fmt"
	"strings"
)

// NotFoundError says that no addon or recipe has the name that was asked for.
type NotFoundError struct {
	Name string

	hint, where string
	// disabled says that it is listed, and not enabled there.
	disabled bool
}

func (e *NotFoundError) Error() string {
	if e.disabled {
		return fmt.Sprintf("%s is not enabled in %s", e.Name, e.where)
	}
	return fmt.Sprintf("no addon %q%s in %s", e.Name, e.hint, e.where)
}

// AmbiguousError says that several addons have the name that was asked for.
type AmbiguousError struct {
	Name string
	// Matches are the addons, as TYPE/NAME.
	Matches []string
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%q is ambiguous: say %s", e.Name, strings.Join(e.Matches, " or "))
}
