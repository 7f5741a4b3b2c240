package plan

import (
	"cmp"
	"context"
	"errors"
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
	records := kube.ConfigMaps.In(p.Found.Namespace)
	needed.need(inventory.LeaseRef(p.Found.Namespace), "create", "update", "delete")
	needed.need(records, "create", "patch")
	if len(p.Removals()) > 0 {
		needed.need(records, "delete")
	}
	for _, a := range p.Addons {
		if a.CreateNamespace {
			needed.need(kube.Namespaces.Ref("", a.Namespace), "create")
		}
		if stored := a.StoredHooks; stored != nil {
			if stored.After != nil || atomic {
				needed.need(p.Found.DeleteHooksRef(a.ID()), "create", "patch")
			}
			if stored.After == nil || atomic {
				needed.need(p.Found.DeleteHooksRef(a.ID()), "delete")
			}
		}
		for _, change := range a.All() {
			needed.need(change.Ref, verbsFor(change, atomic)...)
			// The plan has listed the claims only for the deletions that it is sure of.
			deletesHook := change.Action == RunHook && (change.Live != nil || !change.Lasts())
			if deletesHook || atomic && change.Action == Create {
				needed.need(kube.Claims.In(change.Ref.Namespace), "list")
			}
		}
	}
	needed.needToRetire(p.HelmReleases)
	for _, r := range p.AllRemovals() {
		for _, d := range slices.Concat(r.Doomed(), r.Instances()) {
			needed.need(d.Ref, "delete")
		}
		if r.Entire && r.Record.MayHaveDeleteHooks() {
			needed.need(p.Found.DeleteHooksRef(r.Record.Addon), "get", "delete")
		}
		for _, h := range r.Hooks {
			if !h.Borrows {
				needed.need(h.Ref, "create", "patch", "delete")
				needed.need(kube.Claims.In(h.Ref.Namespace), "list")
			}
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

// adminAnswer says whether the user may do anything, or why the server could not be asked.
type adminAnswer struct {
	isAdmin bool
	err     error
}

func askAdmin(ctx context.Context, server Server) adminAnswer {
	isAdmin, err := server.Allowed(ctx, "*", kube.Everything)
	return adminAnswer{isAdmin: isAdmin, err: err}
}

// checkPermissions asks the server whether the user may make every planned write. An administrator costs no further request.
func checkPermissions(ctx context.Context, server Server, a adminAnswer, needed permissions) (f report.Findings) {
	if a.err != nil {
		f.Refuse(report.Unverified, "", "checking your permissions: %v", a.err)
	}
	if a.isAdmin || a.err != nil {
		return f
	}
	asked := slices.Collect(maps.Keys(needed))
	answers := kube.Map(asked, func(p permission) error { return checkPermission(ctx, server, p, needed[p]) })
	denied := map[string][]string{}
	for i, p := range asked {
		if errors.Is(answers[i], errDenied) {
			resource := p.collection.Describe()
			denied[resource] = append(denied[resource], p.verb)
		} else if answers[i] != nil {
			f.Refuse(report.Unverified, "", "checking your permissions: %v", answers[i])
		}
	}
	for resource, verbs := range denied {
		slices.Sort(verbs)
		f.Refuse(report.Forbidden, "", "you may not %s %s: ask for that permission, or use another --user or --as", strings.Join(verbs, ", "), resource)
	}
	return f
}

var errDenied = errors.New("denied")

// checkPermission returns errDenied, or why the server could not be asked, or nil.
func checkPermission(ctx context.Context, server Server, p permission, names []string) error {
	allowed, err := server.Allowed(ctx, p.verb, p.collection)
	if allowed || err != nil {
		return err
	}
	// A role may be limited to certain names.
	for _, name := range names {
		ref := p.collection
		ref.Name = name
		if allowed, err := server.Allowed(ctx, p.verb, ref); !allowed {
			return cmp.Or(err, errDenied)
		}
	}
	return nil
}
