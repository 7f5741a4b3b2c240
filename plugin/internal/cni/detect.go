package cni

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// daemonSets maps the name of a CNI's DaemonSet to the CNI. A name may have more after a hyphen.
var daemonSets = map[string]string{
	"anetd": "GKE Dataplane V2", "antrea-agent": "Antrea", "aws-node": "the Amazon VPC CNI", "azure-cni": "Azure CNI", "azure-cns": "Azure CNI",
	"calico-node": "Calico", "calico-vpp-node": "Calico", "canal": "Canal", "cilium": "Cilium", "flannel": "flannel", "kindnet": "kindnet",
	"kube-flannel": "flannel", "kube-ovn-cni": "Kube-OVN", "kube-router": "kube-router", "netd": "GKE's network", "ovnkube-node": "OVN-Kubernetes",
	"rke2-canal": "Canal", "terway": "Terway", "weave-net": "Weave Net",
}

// lookalikes share a prefix with a CNI's DaemonSet, and are none.
var lookalikes = []string{"aws-node-termination-handler", "cilium-envoy", "cilium-node-init"}

// Found is a sign of a primary CNI.
type Found struct {
	// DaemonSet is zero when only the nodes tell.
	DaemonSet   object.ID
	Description string
}

// Detect looks for the DaemonSets of known CNIs and, failing that, for nodes that have a pod network from elsewhere.
func Detect(ctx context.Context, c kube.Lister) ([]Found, error) {
	var found []Found
	var nodes []*corev1.Node
	var g errgroup.Group
	g.Go(func() error {
		all, err := c.List(ctx, kube.DaemonSets.In(""), kube.Query{Detail: kube.Metadata})
		for _, ds := range all {
			if product := productOf(ds.GetName()); product != "" {
				id := object.ID{Group: object.DaemonSet.Group, Kind: object.DaemonSet.Kind, Namespace: ds.GetNamespace(), Name: ds.GetName()}
				found = append(found, Found{id, fmt.Sprintf("%s (%s)", product, id)})
			}
		}
		return err
	})
	g.Go(func() (err error) {
		nodes, err = kube.ListAs[corev1.Node](ctx, c, kube.Nodes.In(""), kube.Query{})
		return err
	})
	if err := g.Wait(); err != nil {
		return nil, fmt.Errorf("looking for a CNI on the cluster: %w", err)
	}
	if len(found) > 0 {
		return found, nil
	}
	for _, n := range nodes {
		// k3s runs flannel inside its own process.
		if n.Annotations["flannel.alpha.coreos.com/backend-type"] != "" && strings.Contains(n.Status.NodeInfo.KubeletVersion, "k3s") {
			return []Found{{Description: "k3s's built-in flannel (on node " + n.Name + ")"}}, nil
		}
		if slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			return []Found{{Description: "an unknown CNI (node " + n.Name + " is Ready, which takes one)"}}, nil
		}
	}
	return nil, nil
}

func productOf(daemonSet string) string {
	is := func(known string) bool { return daemonSet == known || strings.HasPrefix(daemonSet, known+"-") }
	if slices.ContainsFunc(lookalikes, is) {
		return ""
	}
	for known, product := range daemonSets {
		if is(known) {
			return product
		}
	}
	return ""
}
