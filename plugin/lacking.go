package plugin

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/order"
)

// Lacking returns those of the named addons that the cluster has in no form, and for each of the others what it has.
// Any CNI counts for a CNI, and any cluster DNS for one that ships the kube-dns Service.
func Lacking(ctx context.Context, config *rest.Config, w *manifests.Workspace, names []string) (lacking, present []string, err error) {
	s := newSession(toReport, config, w, Options{})
	named, err := w.Set.Select(names)
	if err != nil {
		return nil, nil, err
	}
	if err := s.connect(ctx, s.loadFiles); err != nil {
		return nil, nil, err
	}
	for _, a := range s.addons {
		if slices.ContainsFunc(named, func(n manifests.Addon) bool { return n.ID() == a.ID() }) {
			s.active = append(s.active, a)
			s.tasks = append(s.tasks, s.newTask(order.Step{Addon: a}))
		}
	}
	s.apis = order.IndexAPIs(s.active)
	s.readLive(ctx)
	for _, t := range s.tasks {
		sign, err := s.signOf(ctx, t)
		if err != nil {
			return nil, nil, err
		}
		if sign == "" {
			lacking = append(lacking, t.ID())
		} else {
			present = append(present, t.ID()+": "+sign)
		}
	}
	return lacking, present, context.Cause(ctx)
}

func (s *session) signOf(ctx context.Context, t *task) (string, error) {
	if t.old != nil && t.old.State != inventory.Installed && t.old.Set == s.set().Name {
		return "", nil
	} else if t.old != nil {
		return "it is installed", nil
	}
	for _, it := range t.items {
		if owner := s.ownerOf(it); owner != "" && !object.HoldsData(it.GroupKind()) {
			return fmt.Sprintf("the cluster has %s, from %s", it.ID, owner), nil
		}
	}
	if t.Type == manifests.TypeCNI {
		if record := s.recordedCNI(); record.Name != "" && record.Name != t.Name && !record.Removed {
			return "the cluster's recorded CNI is " + record.Name, nil
		}
		if found, err := s.detectCNI(); err != nil {
			return "", err
		} else if len(found) > 0 {
			return "the cluster has " + found[0].Description, nil
		}
	}
	if !t.Ships(object.ID{Kind: object.Service.Kind, Namespace: "kube-system", Name: "kube-dns"}) {
		return "", nil
	}
	// Distributions name the Service as they like, but it serves port 53.
	services, err := s.client.List(ctx, kube.Services.In(""), kube.Query{})
	for _, svc := range services {
		system := svc.GetNamespace() == "kube-system" || svc.GetNamespace() == "openshift-dns"
		if system && slices.ContainsFunc(object.Items[map[string]any](svc.Object, "spec", "ports"), func(p map[string]any) bool { return p["port"] == int64(53) }) {
			return "the cluster has DNS at " + object.IDOf(svc).String(), nil
		}
	}
	return "", err
}
