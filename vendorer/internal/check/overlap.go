package check

import (
	"fmt"
	"slices"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
)

// clash says why an object cannot share its identity with others of its addon, or returns "".
// Each is given by its hook annotation, which is "" for an ordinary object.
func clash(hook string, others []string) string {
	for _, other := range others {
		if hook == "" && other == "" {
			return "the addon ships it twice"
		}
		for _, event := range object.HookEvents(hook) {
			if slices.Contains(object.HookEvents(other), event) {
				return "the addon ships it twice as a " + event + " hook"
			}
		}
	}
	return ""
}

// Overlap refuses an object that two addons ship with different bytes, since each install would undo the other's.
// Primary CNIs never meet in a cluster.
func Overlap(addons []lock.Addon) error {
	type shipment struct {
		addon  *lock.Addon
		hashes []string
	}
	shipped := map[object.ID][]shipment{}
	var faults []string
	for i := range addons {
		addon := &addons[i]
		for id, hashes := range hashesByID(addon.Files) {
			for _, other := range shipped[id] {
				alternatives := addon.Type == manifests.TypeCNI && other.addon.Type == manifests.TypeCNI
				if !alternatives && !slices.Equal(other.hashes, hashes) {
					faults = append(faults, fmt.Sprintf("%s is in both %s and %s", id, other.addon.ID(), addon.ID()))
				}
			}
			shipped[id] = append(shipped[id], shipment{addon, hashes})
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return fmt.Errorf("two addons ship the same object, and their copies differ; update both together, make them equal with `patches`, "+
		"or drop it from one, with a patch that says `$patch: delete`:%s", list(faults))
}

// hashesByID has several hashes, sorted, for an object with twins.
func hashesByID(files []lock.File) map[object.ID][]string {
	hashes := map[object.ID][]string{}
	for _, f := range files {
		if f.Kind != "" {
			id := object.IDOfFile(f)
			hashes[id] = append(hashes[id], f.Hash)
			slices.Sort(hashes[id])
		}
	}
	return hashes
}
