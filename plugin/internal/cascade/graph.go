// Package cascade finds what a deletion would take with it: through owner references, a StatefulSet's
// retention policy, or as the contents of a Namespace or CRD.
package cascade

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// Graph is who depends on whom at one moment. It is never changed.
type Graph struct {
	// Unread names the resources that could not be listed. Claims are never among them.
	Unread []string
	// Doubt is set if some data depends on an object of such a resource, which may in turn depend on a target.
	Doubt error

	dependents map[types.UID][]snapshot.Found
	// contents are by the ID of their Namespace, and of their CRD.
	contents map[object.ID][]snapshot.Found
}

type listing struct {
	kind       schema.GroupKind
	collection kube.Ref
	items      []*unstructured.Unstructured
	err        error
}

// Scan lists, as metadata, all that could depend on the targets. The API has no way to ask for an object's dependents.
func Scan(ctx context.Context, lister kube.Lister, apis kube.APIs, targets []snapshot.Found) (*Graph, error) {
	g := &Graph{dependents: map[types.UID][]snapshot.Found{}, contents: map[object.ID][]snapshot.Found{}}
	listings := kube.Map(listingsFor(apis, targets), func(l listing) listing {
		query := kube.Query{Detail: kube.Metadata}
		if l.kind == object.StatefulSet {
			query.Detail = kube.Whole
		}
		l.items, l.err = lister.List(kube.Quietly(ctx), l.collection, query)
		return l
	})
	var statefulSets []snapshot.Found
	unread := map[schema.GroupKind]error{}
	for _, l := range listings {
		switch {
		case l.err == nil || apierrors.IsNotFound(l.err):
		case l.kind == object.Claim || ctx.Err() != nil:
			return nil, fmt.Errorf("listing %s, to see what a deletion takes with it: %w", l.collection.Describe(), l.err)
		default:
			g.Unread = append(g.Unread, l.collection.GroupResource().String())
			unread[l.kind] = l.err
		}
		for _, u := range l.items {
			if l.kind == object.Claim && isEphemeral(ctx, lister, u) {
				continue
			}
			id := object.ID{Group: l.kind.Group, Kind: l.kind.Kind, Namespace: u.GetNamespace(), Name: u.GetName()}
			found := snapshot.Found{ID: id, Ref: l.collection.Ref(id.Namespace, id.Name), Live: u}
			g.add(found)
			if l.kind == object.StatefulSet {
				statefulSets = append(statefulSets, found)
			}
		}
	}
	for _, set := range statefulSets {
		g.addUnmarkedClaims(set)
	}
	g.Doubt = g.findDoubt(unread, apis.Down)
	slices.Sort(g.Unread)
	g.Unread = slices.Compact(g.Unread)
	return g, nil
}

// listingsFor keeps to the targets' namespaces, unless one is cluster-wide: only such an owner has dependents elsewhere.
func listingsFor(apis kube.APIs, targets []snapshot.Found) []listing {
	namespaces := map[string]bool{}
	for _, t := range targets {
		namespaces[t.Ref.Namespace] = true
	}
	if namespaces[""] {
		namespaces = map[string]bool{"": true}
	}
	var listings []listing
	for kind, collected := range apis.Collected {
		resource, _ := apis.Preferred(kind)
		if !collected || kind.Kind == "Event" && object.Builtin(kind.Group) {
			continue
		}
		for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
			if resource.Namespaced || namespace == "" {
				listings = append(listings, listing{kind: kind, collection: resource.In(namespace)})
			}
		}
	}
	return listings
}

func (g *Graph) add(found snapshot.Found) {
	for _, owner := range found.Live.GetOwnerReferences() {
		g.dependents[owner.UID] = append(g.dependents[owner.UID], found)
	}
	if found.Namespace != "" {
		namespace := kube.NamespaceID(found.Namespace)
		g.contents[namespace] = append(g.contents[namespace], found)
	}
	if !object.Builtin(found.Group) {
		crd := object.ID{Group: object.CRD.Group, Kind: object.CRD.Kind, Name: found.Ref.GroupResource().String()}
		g.contents[crd] = append(g.contents[crd], found)
	}
}

func (g *Graph) findDoubt(unread map[schema.GroupKind]error, down map[string]bool) error {
	if len(unread)+len(down) == 0 {
		return nil
	}
	for _, dependents := range g.dependents {
		for _, found := range dependents {
			for _, owner := range found.Live.GetOwnerReferences() {
				kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
				cause := unread[kind]
				if down[kind.Group] {
					cause = snapshot.ErrAPIDown
				}
				if cause == nil {
					continue
				}
				for _, data := range append(g.Data(found), found) {
					if IsData(data) {
						return fmt.Errorf("a deletion may take %s with it. That depends on %s %s, whose kind cannot be listed: %w", data.ID, owner.Kind, owner.Name, cause)
					}
				}
			}
		}
	}
	return nil
}

// addUnmarkedClaims adds the claims that a StatefulSet's controller is about to give it as their owner.
func (g *Graph) addUnmarkedClaims(set snapshot.Found) {
	if retention(set.Live, "whenDeleted") != "Delete" {
		return
	}
	for _, found := range g.contents[kube.NamespaceID(set.Namespace)] {
		if _, isIts := ordinalOf(set.Live, found.Name); isIts && found.GroupKind() == object.Claim && len(found.Live.GetOwnerReferences()) == 0 {
			g.dependents[set.Live.GetUID()] = append(g.dependents[set.Live.GetUID()], found)
		}
	}
}

// Dependents returns what names owner as one of its owners.
func (g *Graph) Dependents(owner snapshot.Found) []snapshot.Found {
	return slices.Clone(g.dependents[owner.Live.GetUID()])
}

// Takes returns, in order of name, all that could go if target did. That includes what has another owner too.
func (g *Graph) Takes(target snapshot.Found) []snapshot.Found {
	seen := map[object.ID]bool{target.ID: true}
	taken := []snapshot.Found{target}
	for i := 0; i < len(taken); i++ {
		for _, found := range slices.Concat(g.dependents[taken[i].Live.GetUID()], g.contents[taken[i].ID]) {
			if !seen[found.ID] {
				seen[found.ID] = true
				taken = append(taken, found)
			}
		}
	}
	return slices.SortedFunc(slices.Values(taken[1:]), func(a, b snapshot.Found) int { return strings.Compare(a.String(), b.String()) })
}

// Data is Takes, but only what IsData and is not on its way out already.
func (g *Graph) Data(target snapshot.Found) []snapshot.Found {
	return slices.DeleteFunc(g.Takes(target), func(found snapshot.Found) bool { return !IsData(found) || kube.Terminating(found.Live) })
}
