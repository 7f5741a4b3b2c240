package vendorer

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/vendorer/internal/check"
)

// foreignGroups returns the groups of the custom resources whose CRDs are not among objects.
func foreignGroups(objects []*unstructured.Unstructured, own check.Scopes) []string {
	var groups []string
	for _, u := range objects {
		kind := u.GroupVersionKind().GroupKind()
		if _, known := own[kind]; !known && !object.Builtin(kind.Group) {
			groups = append(groups, kind.Group)
		}
	}
	return groups
}

// scopesWithOthers adds what the other addons' CRDs say about the addon's custom resources.
func (j *job) scopesWithOthers() check.Scopes {
	groups, scopes := j.member.pending.foreignGroups, check.Scopes{}
	for _, m := range j.members {
		if m.scopes != nil {
			maps.Copy(scopes, m.scopes)
		} else if m.old != nil {
			maps.Copy(scopes, j.vendoredScopes(m.old, groups))
		}
	}
	// Without the CRDs that it does not use, environments that differ in other addons can share the result.
	maps.DeleteFunc(scopes, func(kind schema.GroupKind, _ bool) bool { return !slices.Contains(groups, kind.Group) })
	maps.Copy(scopes, j.member.scopes)
	return scopes
}

// vendoredScopes parses only the CRDs of the wanted groups.
func (r *run) vendoredScopes(entry *lock.Addon, groups []string) check.Scopes {
	var crds []*unstructured.Unstructured
	for _, f := range entry.Files {
		if _, group, _ := strings.Cut(f.Name, "."); f.Kind == object.CRD.Kind && slices.Contains(groups, group) {
			crds = append(crds, r.onDisk(f)...)
		}
	}
	return check.ScopesOf(crds...)
}
