package check

import (
	"fmt"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
)

// Overlap refuses an object that two addons ship, since each install would undo the other's.
// Primary CNIs never meet in a cluster, and identical Namespaces cannot disagree.
func Overlap(addons []lock.Addon) error {
	type shipment struct {
		addon *lock.Addon
		hash  string
	}
	shipped := map[object.ID][]shipment{}
	var faults []string
	for i := range addons {
		addon := &addons[i]
		for _, f := range addon.Files {
			if f.Kind == "" {
				continue
			}
			id := object.IDOfFile(f)
			for _, other := range shipped[id] {
				alternatives := addon.Type == manifests.TypeCNI && other.addon.Type == manifests.TypeCNI
				if !alternatives && (id.GroupKind() != object.Namespace || other.hash != f.Hash) {
					faults = append(faults, fmt.Sprintf("%s is in both %s and %s", id, other.addon.ID(), addon.ID()))
				}
			}
			shipped[id] = append(shipped[id], shipment{addon, f.Hash})
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return fmt.Errorf("two addons ship the same object; drop it from one, with a patch that says `$patch: delete`:%s", list(faults))
}
