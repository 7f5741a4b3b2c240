package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/helmrelease"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// helmMatch is how a release's objects divide among the set's addons.
type helmMatch struct {
	HelmRelease
	// adopted says that the set took the release itself, and not merely something that the two share.
	adopted bool
	// exposed says that `helm uninstall` would delete more of the set's than a Namespace.
	exposed bool
	// awaited are addons outside the run that have yet to take objects of it.
	awaited []string
	// flux is the HelmRelease of Flux that made it, if one did.
	flux object.ID
	// hooks are as the release rendered them, by the change that runs the hook of that name.
	hooks map[*Change]*unstructured.Unstructured
	err   error
}

// helmMatcher compares releases with the set. All its identities are as the server has them.
type helmMatcher struct {
	planner
	clues helmClues
	// changes are the run's, and shippers has the addons of the whole set.
	changes  map[object.ID][]*Change
	shippers map[object.ID][]string
}

func (pl planner) newHelmMatcher(addons []*Addon, clues helmClues) helmMatcher {
	m := helmMatcher{planner: pl, clues: clues, changes: map[object.ID][]*Change{}, shippers: map[object.ID][]string{}}
	for _, a := range addons {
		for _, change := range a.All() {
			id := m.placed(change.ID, metav1.NamespaceDefault)
			m.changes[id] = append(m.changes[id], change)
		}
	}
	for _, a := range pl.scope.Active {
		for _, o := range slices.Concat(a.Objects, a.DeleteHooks) {
			id := m.placed(o.ID, metav1.NamespaceDefault)
			m.shippers[id] = append(m.shippers[id], a.ID())
		}
	}
	return m
}

// placed gives an object the namespace that it has on the server. Charts leave it out, or state one for a kind that has none.
func (m helmMatcher) placed(id object.ID, fallback string) object.ID {
	id.Namespace = cmp.Or(id.Namespace, fallback)
	if resource, served := m.cluster.APIs.Preferred(id.GroupKind()); served && !resource.Namespaced {
		id.Namespace = ""
	}
	return id
}

// helmContent is what a release's records say that it has.
type helmContent struct {
	// owner is the release as its objects' annotations name it.
	owner   string
	chart   helmrelease.Chart
	objects map[object.ID]*unstructured.Unstructured
	// hooks may have several of one name, for different events.
	hooks map[object.ID][]*unstructured.Unstructured
	// untracked are the hooks and the crds folder, which Helm makes and then leaves alone.
	untracked []object.ID
}

// read joins the revisions from the deployed one on, since a failed upgrade leaves objects of both.
func (m helmMatcher) read(ctx context.Context, h helmrelease.History) (helmContent, error) {
	content := helmContent{objects: map[object.ID]*unstructured.Unstructured{}, hooks: map[object.ID][]*unstructured.Unstructured{}}
	deployed, _ := h.Deployed()
	for _, record := range h.Records {
		if record.Revision < deployed.Revision {
			continue
		}
		release, err := helmrelease.Read(ctx, snapshot.HelmSource{Source: m.cluster.Source}, record)
		if err != nil {
			return content, err
		}
		objects, err := release.Objects()
		if err != nil {
			return content, err
		}
		hooks, err := release.HookObjects()
		if err != nil {
			return content, err
		}
		content.owner = release.Namespace + "/" + release.Name
		content.chart = release.Chart
		for _, u := range objects {
			content.objects[m.placed(object.IDOf(u), release.Namespace)] = u
		}
		for _, u := range hooks {
			id := m.placed(object.IDOf(u), release.Namespace)
			content.hooks[id] = append(content.hooks[id], u)
		}
		for _, u := range slices.Concat(hooks, release.CRDs()) {
			content.untracked = append(content.untracked, m.placed(object.IDOf(u), release.Namespace))
		}
	}
	return content, nil
}

func (m helmMatcher) match(ctx context.Context, h helmrelease.History) helmMatch {
	match := helmMatch{HelmRelease: HelmRelease{History: h}}
	content, err := m.read(ctx, h)
	if err != nil {
		// The damaged record of an unrelated release must not stop the run.
		if slices.Contains(m.clues.all(), h.String()) || m.hasAddonNamed(h.String()) {
			match.err = err
		}
		return match
	}
	match.Chart = content.chart
	var taken []object.ID
	// Helm deletes by name, so an object counts even if this run creates it, or another release has claimed it since.
	for id, u := range content.objects {
		for _, change := range m.changes[id] {
			if isBorrowed(change) {
				continue
			}
			taken = append(taken, id)
			match.Addons = append(match.Addons, change.Addon.ID())
			match.exposed = match.exposed || id.GroupKind() != object.Namespace
			match.flux = cmp.Or(match.flux, helmrelease.FluxOwner(u))
		}
	}
	if len(content.objects) == 0 {
		match.Addons = m.namesakesWithUntracked(content)
	}
	if len(match.Addons) == 0 {
		return match
	}
	match.Addons = slices.Compact(slices.Sorted(slices.Values(match.Addons)))
	match.hooks = m.pairHooks(content)
	elsewhere, err := m.addRest(ctx, &match, content)
	match.err = err
	match.adopted = m.isAdopted(match, content, append(taken, elsewhere...))
	return match
}

// isBorrowed reports a Namespace that the set uses, and leaves to its owner.
func isBorrowed(change *Change) bool {
	return change.GroupKind() == object.Namespace && change.Action == None && change.Live != nil && !apply.Touched(change.Live)
}

// namesakesWithUntracked finds the addons for a release that has nothing but hooks and a crds folder.
// Other releases may have the same ones, so the name has to agree too.
func (m helmMatcher) namesakesWithUntracked(content helmContent) (addons []string) {
	for _, id := range content.untracked {
		for _, change := range m.changes[id] {
			if change.Addon.HelmRelease() == content.owner {
				addons = append(addons, change.Addon.ID())
			}
		}
	}
	return addons
}

func (m helmMatcher) pairHooks(content helmContent) map[*Change]*unstructured.Unstructured {
	pairs := map[*Change]*unstructured.Unstructured{}
	for id, hooks := range content.hooks {
		for _, change := range m.changes[id] {
			for _, u := range hooks {
				if change.Action == RunHook && object.FirstEvent(object.Hook(u.Object)) == object.FirstEvent(object.Hook(change.Want.Object)) {
					recorded := addon.AsApplied(u)
					recorded.SetNamespace(change.Want.GetNamespace())
					pairs[change] = recorded
				}
			}
		}
	}
	return pairs
}

// mayOwn reports an object that exists, and that no other release has claimed since.
func (c helmContent) mayOwn(live *unstructured.Unstructured) bool {
	return live != nil && (apply.HelmRelease(live) == "" || apply.HelmRelease(live) == c.owner)
}

// addRest looks at the objects that the run does not have, and returns those that the set's other addons ship.
func (m helmMatcher) addRest(ctx context.Context, match *helmMatch, content helmContent) (elsewhere []object.ID, err error) {
	rest := map[object.ID]bool{}
	for id := range content.objects {
		if len(m.changes[id]) == 0 {
			rest[id] = true
		}
	}
	for _, id := range content.untracked {
		if len(m.shippers[id]) == 0 {
			rest[id] = true
		}
	}
	ids := slices.SortedFunc(maps.Keys(rest), func(a, b object.ID) int { return cmp.Compare(a.String(), b.String()) })
	lookups := m.cluster.Look(kube.Quietly(ctx), ids, func(object.ID) kube.Detail { return kube.Metadata })
	for _, id := range ids {
		lookup := lookups[id]
		if lookup.Err != nil {
			return nil, fmt.Errorf("reading %s: %w", id, lookup.Err)
		}
		if !content.mayOwn(lookup.Live) || kube.Terminating(lookup.Live) {
			continue
		}
		isOurs := apply.Touched(lookup.Live) && !apply.Claimed(lookup.Live)
		if len(m.shippers[id]) > 0 {
			elsewhere = append(elsewhere, id)
		} else if !isOurs {
			match.Leftovers = append(match.Leftovers, lookup.Found)
		}
		for _, shipper := range m.shippers[id] {
			record := m.cluster.Inventory.Addons[shipper]
			isInstalled := record != nil && record.State == inventory.Installed
			// A Namespace may be used without being taken.
			if !isInstalled || !isOurs && id.GroupKind() != object.Namespace {
				match.awaited = append(match.awaited, shipper)
			}
		}
	}
	match.awaited = slices.DeleteFunc(match.awaited, func(id string) bool { return slices.Contains(match.Addons, id) })
	match.awaited = slices.Compact(slices.Sorted(slices.Values(match.awaited)))
	return elsewhere, nil
}

// isAdopted tells a release that the set has taken from one with which it shares a Namespace, a CRD or the like.
func (m helmMatcher) isAdopted(match helmMatch, content helmContent, taken []object.ID) bool {
	tookUpTo, leftUpTo := noWeight, noWeight
	for _, id := range taken {
		tookUpTo = max(tookUpTo, weightOf(id))
	}
	for _, found := range match.Leftovers {
		if content.objects[found.ID] != nil {
			leftUpTo = max(leftUpTo, weightOf(found.ID))
		}
	}
	switch {
	case leftUpTo == noWeight:
		return true
	case m.hasAddonNamed(content.owner):
		return tookUpTo >= min(leftUpTo, ordinaryWeight)
	}
	isKnown := slices.Contains(m.clues.claiming, content.owner) || slices.Contains(m.clues.remembered, match.String())
	return isKnown && tookUpTo >= max(leftUpTo, ordinaryWeight)
}

func (m helmMatcher) hasAddonNamed(release string) bool {
	for _, a := range m.scope.Active {
		if a.HelmRelease() == release {
			return true
		}
	}
	return false
}

// weight says how much an object tells of whose release it is.
type weight int

const (
	noWeight weight = iota
	namespaceWeight
	crdWeight
	ordinaryWeight
	workloadWeight
)

func weightOf(id object.ID) weight {
	switch {
	case id.GroupKind() == object.Namespace:
		return namespaceWeight
	case id.GroupKind() == object.CRD:
		return crdWeight
	case rolls(id):
		return workloadWeight
	}
	return ordinaryWeight
}
