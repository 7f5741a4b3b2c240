package facts

import (
	"context"
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

const systemNamespace = "kube-system"

// evidence is what the sources say. Each source fills in fields of its own.
type evidence struct {
	managerPods, kubeadmPods, proxyPods []span
	nodeRanges                          []span
	// serviceCIDRs starts with the default one.
	serviceCIDRs, kubeadmServices []span
	kubeadmDomain                 string
	// running are the kubelets that answered, and configured is what kubeadm gives to new ones.
	running, configured    []kubelet
	dnsService, apiService []netip.Addr
}

// span is an address range, with where it was found.
type span struct {
	netip.Prefix
	source string
}

type source struct {
	name string
	read func(r *reader, ctx context.Context, name string) error
}

var (
	controllerManager = &source{"kube-controller-manager's --cluster-cidr", (*reader).readControllerManager}
	kubeadm           = &source{"the ConfigMap kube-system/kubeadm-config", (*reader).readKubeadm}
	kubeProxy         = &source{"the ConfigMap kube-system/kube-proxy", (*reader).readKubeProxy}
	kubeletConfig     = &source{"the ConfigMap kube-system/kubelet-config", (*reader).readKubeletConfig}
	kubelets          = &source{"the kubelets' configuration", (*reader).readKubelets}
	nodes             = &source{"the nodes", (*reader).readNodes}
	serviceCIDRs      = &source{"the ServiceCIDRs", (*reader).readServiceCIDRs}
	dnsService        = &source{"the Service kube-system/kube-dns", (*reader).readDNSService}
	apiService        = &source{"the Service default/kubernetes", (*reader).readAPIService}
)

type reader struct {
	evidence
	cluster *snapshot.Snapshot
	kubelet Kubelets
}

// readAll reads each source once, and returns how each went.
func (r *reader) readAll(ctx context.Context, sources []*source) map[*source]error {
	var distinct []*source
	for _, s := range sources {
		if !slices.Contains(distinct, s) {
			distinct = append(distinct, s)
		}
	}
	failures := map[*source]error{}
	for i, err := range kube.Map(distinct, func(s *source) error { return s.read(r, ctx, s.name) }) {
		failures[distinct[i]] = err
	}
	return failures
}

// get returns no fields for an object that does not exist.
func (r *reader) get(ctx context.Context, ref kube.Ref) (map[string]any, error) {
	read := &kube.Read{Ref: ref}
	r.cluster.Source.ReadAll(ctx, []*kube.Read{read})
	if read.Object == nil {
		return nil, read.Err
	}
	return read.Object.Object, nil
}

// readConfig decodes a file that a ConfigMap of the control plane holds.
func (r *reader) readConfig(ctx context.Context, configMap, key string, into any) error {
	fields, err := r.get(ctx, kube.ConfigMaps.Ref(systemNamespace, configMap))
	if err != nil {
		return err
	}
	if yaml.Unmarshal([]byte(object.Get[string](fields, "data", key)), into) != nil {
		return errors.New("its " + key + " is malformed")
	}
	return nil
}

func (r *reader) readKubeadm(ctx context.Context, name string) error {
	var config struct {
		Networking struct{ PodSubnet, ServiceSubnet, DNSDomain string }
	}
	err := r.readConfig(ctx, "kubeadm-config", "ClusterConfiguration", &config)
	r.kubeadmPods = spans(name, config.Networking.PodSubnet)
	r.kubeadmServices = spans(name, config.Networking.ServiceSubnet)
	r.kubeadmDomain = config.Networking.DNSDomain
	return err
}

func (r *reader) readKubeProxy(ctx context.Context, name string) error {
	var config struct{ ClusterCIDR string }
	err := r.readConfig(ctx, "kube-proxy", "config.conf", &config)
	r.proxyPods = spans(name, config.ClusterCIDR)
	return err
}

// clusterCIDRFlag also finds a value in the next word, and the flag inside a shell's command.
var clusterCIDRFlag = regexp.MustCompile(`--cluster-cidr[= ]["']?([0-9a-fA-F.:/,]+)`)

func (r *reader) readControllerManager(ctx context.Context, name string) error {
	pods, err := r.cluster.List(ctx, kube.Pods.In(systemNamespace), kube.Query{Labels: "component=kube-controller-manager"})
	for _, pod := range pods {
		for _, container := range object.Items[map[string]any](pod.Object, "spec", "containers") {
			words := slices.Concat(object.Items[string](container, "command"), object.Items[string](container, "args"))
			if all := clusterCIDRFlag.FindAllStringSubmatch(strings.Join(words, " "), -1); all != nil {
				r.managerPods = append(r.managerPods, spans(name, all[len(all)-1][1])...) // the last one counts
			}
		}
	}
	return err
}

func (r *reader) listNodes(ctx context.Context) ([]*unstructured.Unstructured, error) {
	return r.cluster.List(ctx, kube.Nodes.In(""), kube.Query{})
}

func (r *reader) readNodes(ctx context.Context, _ string) error {
	all, err := r.listNodes(ctx)
	for _, node := range all {
		r.nodeRanges = append(r.nodeRanges, spans("node "+node.GetName(), object.Items[string](node.Object, "spec", "podCIDRs")...)...)
	}
	return err
}

func (r *reader) readServiceCIDRs(ctx context.Context, _ string) error {
	resource, served := r.cluster.APIs.Preferred(schema.GroupKind{Group: "networking.k8s.io", Kind: "ServiceCIDR"})
	if !served {
		return nil
	}
	all, err := r.cluster.List(ctx, resource.In(""), kube.Query{})
	for _, u := range all {
		found := spans("the ServiceCIDR "+u.GetName(), object.Items[string](u.Object, "spec", "cidrs")...)
		if u.GetName() == "kubernetes" {
			r.serviceCIDRs = append(found, r.serviceCIDRs...)
		} else {
			r.serviceCIDRs = append(r.serviceCIDRs, found...)
		}
	}
	return err
}

func (r *reader) readDNSService(ctx context.Context, _ string) error {
	service, err := r.get(ctx, kube.Services.Ref(systemNamespace, "kube-dns"))
	r.dnsService = addresses(object.Items[string](service, "spec", "clusterIPs"))
	return err
}

func (r *reader) readAPIService(ctx context.Context, _ string) error {
	service, err := r.get(ctx, kube.Services.Ref("default", "kubernetes"))
	r.apiService = addresses(object.Items[string](service, "spec", "clusterIPs"))
	return err
}

// spans parses ranges, which a dual-stack cluster joins with a comma.
func spans(source string, texts ...string) []span {
	var found []span
	for text := range strings.SplitSeq(strings.Join(texts, ","), ",") {
		if prefix, err := netip.ParsePrefix(strings.TrimSpace(text)); err == nil {
			found = append(found, span{prefix.Masked(), source})
		}
	}
	return found
}

func addresses(texts []string) []netip.Addr {
	var found []netip.Addr
	for _, text := range texts {
		if address, err := netip.ParseAddr(text); err == nil {
			found = append(found, address)
		}
	}
	return found
}

func brief(err error) string {
	switch {
	case apierrors.IsForbidden(err):
		return "forbidden"
	case errors.Is(err, context.DeadlineExceeded):
		return "no answer"
	}
	return err.Error()
}
