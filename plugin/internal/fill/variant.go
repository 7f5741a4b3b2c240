package fill

import (
	"context"
	"slices"

	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/order"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// AsInstalled gives each addon the variant that the cluster has, or that its next run gives it: that for an upgrade,
// once a completed install is followed by other content.
func AsInstalled(addons []*addon.Addon, cluster *snapshot.Snapshot, settings addon.Settings) {
	for _, a := range addons {
		record := cluster.Inventory.Addons[a.ID()]
		if a.HasVariants() && record != nil && record.Revision != "" && (record.Upgraded || record.Revision != a.Revision(settings)) {
			a.UseUpgrade()
		}
	}
}

// AsRotated gives the variant for an upgrade to each installed addon among those named, since a rotation runs as one.
func AsRotated(addons []*addon.Addon, cluster *snapshot.Snapshot, set manifests.Set, names []string) {
	for _, name := range names {
		named, _ := set.Find(name) // the plan refuses a wrong name
		record := cluster.Inventory.Addons[named.ID()]
		for _, a := range addons {
			if a.ID() == named.ID() && a.HasVariants() && record != nil && record.Revision != "" {
				a.UseUpgrade()
			}
		}
	}
}

// AsAdopted gives the variant for an upgrade to each addon that another tool has installed.
func AsAdopted(ctx context.Context, addons []*addon.Addon, cluster *snapshot.Snapshot, set string) {
	addons = slices.DeleteFunc(slices.Clone(addons), func(a *addon.Addon) bool { return !a.HasVariants() || a.Upgraded })
	if len(addons) == 0 {
		return
	}
	observation := cluster.Observe(ctx, addons, order.IndexAPIs(addons))
	for _, a := range addons {
		isOthers := func(o snapshot.Observed) bool {
			return len(o.Hooks) == 0 && o.Foreign(cluster.Inventory, set) != "" && o.ProvesInstall()
		}
		// Moving an addon from another set changes none of its objects.
		if record := cluster.Inventory.Addons[a.ID()]; (record == nil || record.Revision == "") && slices.ContainsFunc(observation.Objects[a.ID()], isOthers) {
			a.UseUpgrade()
		}
	}
}
