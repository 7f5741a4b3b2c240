package vendorer

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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

// finishWithOthers finishes an addon that had to wait, since only another addon's CRD can say
// whether its custom resources take a namespace.
func (j *job) finishWithOthers(ctx context.Context) error {
	if j.rendered == nil {
		return nil
	}
	groups, scopes := foreignGroups(j.rendered.Objects, j.scopes), check.Scopes{}
	for _, a := range j.workspace.Set.Addons {
		if other := j.job(a.ID()); other != nil && other.scopes != nil {
			maps.Copy(scopes, other.scopes)
		} else if entry := j.workspace.Lock.Find(a.ID()); entry != nil {
			maps.Copy(scopes, j.vendoredScopes(entry, groups))
		}
	}
	maps.Copy(scopes, j.scopes)
	return j.finish(ctx, scopes)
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
