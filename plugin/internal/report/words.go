package report

import (
	"fmt"
	"slices"
	"strings"
)

// List puts the first few names on indented lines, so that a message about hundreds of objects stays readable.
func List(names []string) string {
	const limit = 8
	names = slices.Sorted(slices.Values(names))
	if len(names) > limit {
		more := fmt.Sprintf("and %d more", len(names)-limit)
		names = append(names[:limit], more)
	}
	return "\n  " + strings.Join(names, "\n  ")
}

// Count gives "1 object" or "2 objects".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
