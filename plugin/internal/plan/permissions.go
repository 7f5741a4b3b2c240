package plan

import (
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/report"
)

type permission struct {
	verb       string
	collection kube.Ref
}

// permissions holds the names of the objects that each is needed for.
type permissions map[permission][]string

func (p permissions) need(ref kube.Ref, verbs ...string) {
	if ref.Resource == (kube.Resource{}) {
		return // its API is not there yet
	}
	for _, verb := range verbs {
		key := permission{verb, ref.In(ref.Namespace)}
		p[key] = append(p[key], ref.Name)
	}
}

func neededPermissions(p *Plan, atomic bool) permissions {
	needed := permissions{}
	records := kube.ConfigMaps.In(inventory.Namespace)
	needed.need(inventory.LeaseRef, "create", "update", "delete")
	needed.need(records, "create", "patch")
	removals := slices.Clone(p.Removals())
	if len(removals) > 0 {
		needed.need(records, "delete")
	}
	for _, a := range p.Addons {
		if a.CreateNamespace {
			needed.need(kube.Namespaces.Ref("", a.Namespace), "create")
		}
		for _, change := range a.All() {
			needed.need(change.Ref, verbsFor(change, atomic)...)
		}
		removals = append(removals, a.Dropped)
	}
	for _, r := range removals {
		for _, d := range slices.Concat(r.Doomed(), r.Instances()) {
			needed.need(d.Ref, "delete")
		}
	}
	return needed
}

func verbsFor(change *Change, atomic bool) []string {
	if change.Want == nil {
		return nil
	}
	verbs := []string{"patch"}
	switch change.Action {
	case Create:
		verbs = append(verbs, "create")
	case Recreate, RunHook:
		verbs = append(verbs, "create", "delete")
	}
	if atomic {
		verbs = append(verbs, "update", "delete")
	}
	return verbs
}

// checkPermissions asks the server whether the user may make every planned write. An administrator costs one request.
func checkPermissions(ctx context.Context, server Server, needed permissions) (f report.Findings) {
	isAdmin, err := server.Allowed(ctx, "*", kube.Everything)
	if err != nil {
		f.Refuse(report.Unverified, "", "checking your permissions: %v", err)
	}
	if isAdmin || err != nil {
		return f
	}
	asked := slices.Collect(maps.Keys(needed))
	answers := kube.Map(asked, func(p permission) bool { return permitted(ctx, server, p, needed[p]) })
	denied := map[string][]string{}
	for i, p := range asked {
		if !answers[i] {
			resource := p.collection.Describe()
			denied[resource] = append(denied[resource], p.verb)
		}
	}
	for resource, verbs := range denied {
		slices.Sort(verbs)
		f.Refuse(report.Forbidden, "", "you may not %s %s: ask for that permission, or use another --user or --as", strings.Join(verbs, ", "), resource)
	}
	return f
}

func permitted(ctx context.Context, server Server, p permission, names []string) bool {
	allowed := func(name string) bool {
		ref := p.collection
		ref.Name = name
		ok, _ := server.Allowed(ctx, p.verb, ref)
		return ok
	}
	// A role may be limited to certain names.
	return allowed("") || !slices.ContainsFunc(names, func(name string) bool { return !allowed(name) })
}
