package facts

import (
	"context"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// askedKubelets keeps a large cluster as quick as a small one.
const askedKubelets = 3

// kubelet is what one kubelet writes into its pods' resolv.conf.
type kubelet struct {
	ClusterDNS    []string
	ClusterDomain string
	source        string
}

// kubelets prefers those that run, since a flag or a patch on the node overrides kubeadm's file.
func (e *evidence) kubelets() []kubelet {
	if len(e.running) > 0 {
		return e.running
	}
	return e.configured
}

func (r *reader) readKubeletConfig(ctx context.Context, name string) error {
	config := kubelet{source: name}
	if err := r.readConfig(ctx, "kubelet-config", "kubelet", &config); err != nil {
		return err
	}
	r.configured = []kubelet{config}
	return nil
}

// readKubelets fails only if none answers.
func (r *reader) readKubelets(ctx context.Context, _ string) error {
	all, err := r.listNodes(ctx)
	alive := slices.DeleteFunc(slices.Clone(all), func(node *unstructured.Unstructured) bool { return !hasKubelet(node) })
	type answer struct {
		KubeletConfig kubelet
		err           error
	}
	answers := kube.Map(alive[:min(len(alive), askedKubelets)], func(node *unstructured.Unstructured) answer {
		a := answer{KubeletConfig: kubelet{source: "the kubelet of node " + node.GetName()}}
		data, err := r.kubelet.KubeletConfig(ctx, node.GetName())
		if err == nil {
			err = json.Unmarshal(data, &a)
		}
		a.err = err
		return a
	})
	for _, a := range answers {
		if a.err != nil {
			err = a.err
		} else {
			r.running = append(r.running, a.KubeletConfig)
		}
	}
	if len(r.running) > 0 {
		return nil
	}
	return err
}

// hasKubelet includes a node that is NotReady, as each is until it has a CNI.
func hasKubelet(node *unstructured.Unstructured) bool {
	isLost := slices.ContainsFunc(object.Items[map[string]any](node.Object, "status", "conditions"), func(c map[string]any) bool {
		return c["type"] == "Ready" && c["status"] == "Unknown"
	})
	return !isLost && object.Get[int64](node.Object, "status", "daemonEndpoints", "kubeletEndpoint", "Port") != 0
}
