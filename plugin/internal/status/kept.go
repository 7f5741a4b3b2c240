package status

import (
	"context"
	"slices"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// withKept adds what a run kept, and is still there.
func (in *inspector) withKept(ctx context.Context, s Addon) Addon {
	record := in.cluster.Inventory.Find(s.ID)
	if record == nil || record.Set != in.scope.Set.Name {
		return s
	}
	var ids []object.ID
	for id, entry := range record.Objects {
		if entry.Kept && !in.isInUse(id) && !in.isInUse(entry.Owner) {
			ids = append(ids, id)
		}
	}
	for id, lookup := range in.cluster.Look(ctx, ids, func(object.ID) kube.Detail { return kube.Metadata }) {
		if lookup.Err != nil || lookup.Live != nil && !kube.Terminating(lookup.Live) {
			s.Kept = append(s.Kept, id.String())
		}
	}
	slices.Sort(s.Kept)
	return s
}

// isInUse reports an object that an installed addon has, or has as its namespace.
func (in *inspector) isInUse(id object.ID) bool {
	inv := in.cluster.Inventory
	isNamespace := slices.ContainsFunc(in.scope.Active, func(a *addon.Addon) bool { return id == kube.NamespaceID(a.Namespace) && inv.Addons[a.ID()] != nil })
	return isNamespace || slices.ContainsFunc(inv.Claims(id), func(r *inventory.Record) bool { return !r.Objects[id].Kept })
}
