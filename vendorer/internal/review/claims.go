package review

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/internal/object"
)

// dependent is what is deleted with another object: an object of the addon, or the claims that a StatefulSet makes.
type dependent struct {
	// id is empty for a StatefulSet's claims.
	id object.ID
	// data describes a claim or a volume, and is "" for anything else.
	data string
}

// dependentsOf maps each object to what it owns, a Namespace to its contents, and a CRD to its objects.
func dependentsOf(objects map[key]mapping) map[object.ID][]dependent {
	dependents := map[object.ID][]dependent{}
	enter := func(fields mapping, namespace string, d dependent) {
		for _, owner := range ownersOf(fields, namespace) {
			dependents[owner] = append(dependents[owner], d)
		}
	}
	definitions := map[schema.GroupKind]object.ID{}
	for k, fields := range objects {
		if k.GroupKind() == object.CRD {
			kind := schema.GroupKind{Group: object.Get[string](fields, "spec", "group"), Kind: object.Get[string](fields, "spec", "names", "kind")}
			definitions[kind] = k.ID
		}
	}
	for k, fields := range objects {
		d := dependent{id: k.ID}
		if isStorage(k.ID) {
			d.data = k.String()
		}
		enter(fields, k.Namespace, d)
		if crd, ok := definitions[k.GroupKind()]; ok {
			dependents[crd] = append(dependents[crd], d)
		}
		for _, template := range claimTemplates(k.ID, fields) {
			claims := dependent{data: claimsFrom(k.ID, template)}
			enter(template, k.Namespace, claims)
			if deletesClaims(fields, "whenDeleted") {
				dependents[k.ID] = append(dependents[k.ID], claims)
			}
		}
	}
	return dependents
}

// ownersOf counts an object's Namespace among its owners. A reference has no namespace, so it is given both with its object's and with none.
func ownersOf(fields mapping, namespace string) []object.ID {
	owners := []object.ID{{Kind: object.Namespace.Kind, Name: namespace}}
	for _, ref := range object.Items[mapping](fields, "metadata", "ownerReferences") {
		gvk := schema.FromAPIVersionAndKind(object.Get[string](ref, "apiVersion"), object.Get[string](ref, "kind"))
		name := object.Get[string](ref, "name")
		owners = append(owners,
			object.ID{Group: gvk.Group, Kind: gvk.Kind, Namespace: namespace, Name: name},
			object.ID{Group: gvk.Group, Kind: gvk.Kind, Name: name})
	}
	return owners
}

func isStorage(id object.ID) bool {
	return id.GroupKind() == object.Claim || id.GroupKind() == object.Volume
}

func claimTemplates(id object.ID, fields mapping) []mapping {
	if id.GroupKind() != object.StatefulSet {
		return nil
	}
	return object.Items[mapping](fields, "spec", "volumeClaimTemplates")
}

// claimsOf describes the claims that a StatefulSet makes, or returns "".
func claimsOf(id object.ID, fields mapping) string {
	var names []string
	for _, template := range claimTemplates(id, fields) {
		names = append(names, claimsFrom(id, template))
	}
	return strings.Join(names, ", ")
}

func claimsFrom(set object.ID, template mapping) string {
	return "the claims " + object.Get[string](template, "metadata", "name") + "-" + set.Name + "-*"
}

func deletesClaims(set mapping, when string) bool {
	return object.Get[string](set, "spec", "persistentVolumeClaimRetentionPolicy", when) == "Delete"
}

// ownerDeleted reviews the deletion of an object that may own claims, directly or through others.
func (r *reviewer) ownerDeleted(id object.ID, why string) {
	var data []string
	seen := map[object.ID]bool{id: true}
	for owners := []object.ID{id}; len(owners) > 0; owners = owners[1:] {
		for _, d := range r.dependents[owners[0]] {
			if d.data != "" {
				data = append(data, d.data)
			} else if !seen[d.id] {
				seen[d.id] = true
				owners = append(owners, d.id)
			}
		}
	}
	if len(data) > 0 {
		slices.Sort(data)
		r.find(High, "claim-owner", id, "it %s, and deleting it puts data at risk: it owns %s", why, abridge(slices.Compact(data)))
	}
}

// claimsLeft reviews a dropped object whose data stays in clusters. After a rename, the new pods start with empty volumes.
func (r *reviewer) claimsLeft(id object.ID, old mapping) {
	if isStorage(id) {
		r.find(Medium, "claim-left", id, "it is no longer shipped, and its data does not move to one of another name")
	} else if claims := claimsOf(id, old); claims != "" && !deletesClaims(old, "whenDeleted") {
		r.find(Medium, "claim-left", id, "it is no longer shipped: %s stay, and a StatefulSet of another name starts with empty ones", claims)
	}
}

// retention reviews a StatefulSet that starts to delete its claims, or is scaled down while it does.
func (r *reviewer) retention(id object.ID, old, now mapping) {
	claims := claimsOf(id, now)
	if claims == "" {
		return
	}
	for when, event := range map[string]string{"whenDeleted": "deleting it", "whenScaled": "scaling it down"} {
		if deletesClaims(now, when) && !deletesClaims(old, when) {
			r.find(High, "claim-retention", id, "%s is now Delete: %s deletes %s, and their data", when, event, claims)
		}
	}
	if from, to := replicas(old), replicas(now); to < from && deletesClaims(now, "whenScaled") {
		r.find(High, "claim-retention", id, "replicas go from %d to %d, and whenScaled is Delete: that deletes some of %s, and their data", from, to, claims)
	}
}

func replicas(set mapping) int64 {
	if n, ok := object.Get[any](set, "spec", "replicas").(int64); ok {
		return n
	}
	return 1
}
