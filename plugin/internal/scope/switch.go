package scope

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/report"
)

// settingsFor returns what the cluster remembers for the set called owner, without the values that were given for
// another environment. What describes the cluster itself stays: its mirrors, and its addresses.
func settingsFor(set manifests.Set, inv *inventory.Inventory, owner string, given Given) (last inventory.Settings, f report.Findings) {
	last = inv.Cluster.Sets[owner]
	last.Environment = cmp.Or(last.Environment, inv.Environments[owner])
	if last.Environment == "" || given.Environment == "" || last.Environment == given.Environment {
		return last, f
	}
	last.Variables = maps.Clone(last.Variables)
	var forgotten []string
	for _, name := range slices.Sorted(maps.Keys(onlyVariables(last.Variables))) {
		if slices.ContainsFunc(set.Addons, func(a manifests.Addon) bool { return a.Variables[name].FromCluster != "" }) {
			continue
		}
		delete(last.Variables, name)
		if _, isGiven := given.Variables[name]; !isGiven {
			forgotten = append(forgotten, name)
		}
	}
	if len(forgotten) > 0 {
		f.Warn("given for %s, and so forgotten in %s: %s. To keep a value, give it again", last.Environment, given.Environment, strings.Join(forgotten, ", "))
	}
	return last, f
}
