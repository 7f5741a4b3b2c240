package variables

import (
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-addons/manifests"
)

// Force starts a given value that is to be used although it contradicts the cluster. It is part of the
// value, not a flag, so that a values file can say it for one context.
const Force = "force:"

// CutForce returns the given values without that prefix, and the names of those that had it.
// To a variable that takes nothing from the cluster, it is text like any other.
func CutForce(addons []manifests.Addon, given map[string]string) (values map[string]string, forced []string) {
	values = maps.Clone(given)
	for name, text := range given {
		value, isForced := strings.CutPrefix(text, Force)
		if isForced && slices.ContainsFunc(addons, func(a manifests.Addon) bool { return a.Variables[name].FromCluster != "" }) {
			values[name] = value
			forced = append(forced, name)
		}
	}
	return values, forced
}
