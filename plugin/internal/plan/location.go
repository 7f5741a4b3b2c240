package plan

import (
	"context"
	"sync"

	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/report"
)

// access is what can be learnt of the user's right to write before it is known what will be written.
type access struct {
	admin adminAnswer
	// closed is the refusal of a new inventory's namespace.
	closed *report.Refusal
}

func askAccess(ctx context.Context, server Server, inv *inventory.Inventory) (a access) {
	var trying sync.WaitGroup
	if inv.IsEmpty() {
		trying.Go(func() { a.closed = tryLocation(ctx, server, inv) })
	}
	a.admin = askAdmin(ctx, server)
	trying.Wait()
	return a
}

// checkAccess checks the permissions, and the namespace of a new inventory.
func (pl planner) checkAccess(ctx context.Context, p *Plan, a access) report.Findings {
	needed := neededPermissions(p, pl.Atomic)
	if p.Found.NeedsLabel() {
		ref := kube.Namespaces.Ref("", p.Found.Namespace)
		needed.need(ref, "get", "patch")
		read := &kube.Read{Ref: ref, Detail: kube.Metadata}
		pl.cluster.Source.ReadAll(ctx, []*kube.Read{read})
		if read.Object == nil {
			needed.need(ref, "create")
		}
	}
	f := checkPermissions(ctx, pl.server, a.admin, needed)
	f.AddRefusal(a.closed)
	if p.Found.NeedsLabel() {
		f.Warn("the cluster's inventory is to be in the namespace %s, for every set; later runs find it by that Namespace's label %s", p.Found.Namespace, inventory.NamespaceLabel)
	}
	return f
}

// tryLocation finds a namespace that is closed even to an administrator, which a permission check does not show.
func tryLocation(ctx context.Context, server Server, inv *inventory.Inventory) *report.Refusal {
	answers := kube.Map(inv.Samples(), func(s inventory.Sample) error {
		return server.PreviewAsNew(kube.Quietly(ctx), apply.Change{Ref: s.Ref, Want: s.Object})
	})
	for _, err := range answers {
		if inventory.IsWriteDenied(err) {
			return inv.RefuseWrite(err)
		}
	}
	return nil
}
