package cni

import (
	"fmt"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/order"
)

// Leftovers says what no API call can clean up when one CNI replaces another.
const Leftovers = `These stay behind on every node: its configuration in /etc/cni/net.d,
its programs in /opt/cni/bin, its interfaces, routes and firewall rules.
Running pods keep their old addresses. Remove the old configuration
and restart each node, one at a time.`

// Conflicts flags the chained plugins that the primary CNI would disable.
func Conflicts(primary *addon.Addon, all []*addon.Addon) []string {
	var out []string
	for _, o := range primary.Objects {
		if o.GroupKind() != object.ConfigMap || !o.Mentions("cni-exclusive") || object.Get[string](o.Fields(), "data", "cni-exclusive") != "true" {
			continue
		}
		for _, a := range all {
			if order.Chained(a) {
				out = append(out, fmt.Sprintf(`%s has cni-exclusive: "true" in %s, and will move aside the configuration that %s writes on each node: set the chart value cni.exclusive to false`,
					primary.ID(), o.ID, a.ID()))
			}
		}
	}
	return out
}
