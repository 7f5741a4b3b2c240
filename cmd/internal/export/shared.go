package export

import (
	"fmt"
	"reflect"
	"slices"

	"example.com/kubectl-addons/internal/object"
)

// owners holds the first addon that ships each object. Two Kustomizations or Applications with one
// object would overwrite each other's tracking marks, and either could prune it from under the other.
type owners map[object.ID]owner

type owner struct {
	unit *unit
	// patch fills in the object's variables.
	patch fields
}

// claim reports whether u is to apply an object. If an earlier addon does, u drops its copy and waits for that addon.
func (o owners) claim(u *unit, id object.ID, patch fields) (bool, error) {
	first, shared := o[id]
	// A Namespace is never pruned, and is no reason to make addons wait for each other.
	if !shared || id.GroupKind() == object.Namespace {
		o[id] = owner{unit: u, patch: patch}
		return true, nil
	}
	if !reflect.DeepEqual(first.patch, patch) {
		return false, fmt.Errorf("%s and %s both ship %s, and fill in its variables differently: declare them alike in both", first.unit.ID(), u.ID(), id)
	}
	u.patches = append(u.patches, fields{"target": target(id), "patch": "$patch: delete\napiVersion: v1\nkind: Any\nmetadata:\n  name: any\n"})
	u.after = sortedUnits(append(slices.Clone(u.after), first.unit))
	u.notes = append(u.notes, fmt.Sprintf("%s: %s is applied by %s, which also ships it", u.ID(), id, first.unit.ID()))
	// When the first addon drops it, it must last until the next export hands it over.
	if !object.HoldsData(id.GroupKind()) && !slices.Contains(first.unit.kept, id) {
		first.unit.kept = append(first.unit.kept, id)
	}
	return false, nil
}
