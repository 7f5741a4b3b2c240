package status

import (
	"context"
	"fmt"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/order"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// Presence returns, by the addon's ID, what the cluster has in place of each addon, or "" where it lacks it in any form.
// Any CNI counts for a CNI, and any cluster DNS for one that ships the kube-dns Service.
func Presence(ctx context.Context, cluster *snapshot.Snapshot, set string, addons []*addon.Addon) (map[string]string, error) {
	observation := cluster.Observe(ctx, addons, order.IndexAPIs(addons))
	signs := map[string]string{}
	for _, a := range addons {
		sign, err := signOf(ctx, cluster, set, a, observation.Objects[a.ID()])
		if err != nil {
			return nil, err
		}
		signs[a.ID()] = sign
	}
	return signs, nil
}

func signOf(ctx context.Context, cluster *snapshot.Snapshot, set string, a *addon.Addon, observed []snapshot.Observed) (string, error) {
	if record := cluster.Inventory.Addons[a.ID()]; record != nil {
		if unfinished := record.State != inventory.Installed && record.Set == set; unfinished {
			return "", nil
		}
		return "it is installed", nil
	}
	for _, o := range observed {
		owner := o.Foreign(cluster.Inventory, set)
		if owner != "" && len(o.Hooks) == 0 && !object.HoldsData(o.GroupKind()) {
			return fmt.Sprintf("the cluster has %s, from %s", o.ID, owner), nil
		}
	}
	if a.Type == manifests.TypeCNI {
		if sign, err := signOfCNI(ctx, cluster, a.Name); sign != "" || err != nil {
			return sign, err
		}
	}
	if a.Ships(object.ID{Kind: object.Service.Kind, Namespace: "kube-system", Name: "kube-dns"}) {
		return signOfDNS(ctx, cluster)
	}
	return "", nil
}

func signOfCNI(ctx context.Context, cluster *snapshot.Snapshot, name string) (string, error) {
	if recorded := cluster.Inventory.CNI(); recorded.Name != "" && recorded.Name != name && !recorded.Removed {
		return "the cluster's recorded CNI is " + recorded.Name, nil
	}
	found, err := cluster.CNIs(ctx)
	if len(found) == 0 {
		return "", err
	}
	return "the cluster has " + found[0].Description, nil
}

// signOfDNS goes by port 53, since distributions name the Service as they like.
func signOfDNS(ctx context.Context, cluster *snapshot.Snapshot) (string, error) {
	services, err := cluster.List(ctx, kube.Services.In(""), kube.Query{})
	for _, service := range services {
		if service.GetNamespace() != "kube-system" && service.GetNamespace() != "openshift-dns" {
			continue
		}
		for _, port := range object.Items[map[string]any](service.Object, "spec", "ports") {
			if port["port"] == int64(53) {
				return "the cluster has DNS at " + object.IDOf(service).String(), nil
			}
		}
	}
	return "", err
}
