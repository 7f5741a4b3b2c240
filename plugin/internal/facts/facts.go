// Package facts learns a cluster's address ranges, DNS address and domain, which no API states outright.
package facts

import (
	"context"

	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// Fact is what a cluster tells of one of its settings.
type Fact struct {
	// Title names it in a sentence, as in "the cluster's IPv4 pod range".
	Title string
	// Value is "" where the cluster does not tell.
	Value  string
	Source string
	// Customary says that nothing states Value, and that it is what installers choose on such a cluster.
	Customary bool
	// Doubt says why no default will do either, or is "".
	Doubt string
	// Unread names the sources that exist, or may, and could not be read.
	Unread []string
	// Contradiction says what speaks against a value, or returns "". It often can where Value is "".
	Contradiction func(value string) string
}

// kinds holds the facts by their names in a variable's fromCluster.
var kinds = map[string]struct {
	title   string
	sources []*source
	derive  func(*evidence) Fact
}{
	"podCIDR":       {"IPv4 pod range", podSources, ipv4.podRange},
	"podCIDRv6":     {"IPv6 pod range", podSources, ipv6.podRange},
	"serviceCIDR":   {"IPv4 Service range", serviceSources, ipv4.serviceRange},
	"serviceCIDRv6": {"IPv6 Service range", serviceSources, ipv6.serviceRange},
	"dnsAddress":    {"DNS address", []*source{kubelets, kubeletConfig, dnsService, serviceCIDRs, kubeadm, apiService}, dnsAddress},
	"clusterDomain": {"domain", []*source{kubelets, kubeletConfig, kubeadm}, clusterDomain},
}

var (
	podSources     = []*source{controllerManager, kubeadm, kubeProxy, nodes, serviceCIDRs}
	serviceSources = []*source{serviceCIDRs, kubeadm, apiService}
)

// Kubelets is the way to ask a node for its configuration.
type Kubelets interface {
	KubeletConfig(ctx context.Context, node string) ([]byte, error)
}

// Read returns the named facts. It reads only their sources, side by side, and goes on without one that fails.
func Read(ctx context.Context, cluster *snapshot.Snapshot, k Kubelets, names []string) map[string]Fact {
	var needed []*source
	for _, name := range names {
		needed = append(needed, kinds[name].sources...)
	}
	r := &reader{cluster: cluster, kubelet: k}
	failures := r.readAll(ctx, needed)

	facts := map[string]Fact{}
	for _, name := range names {
		kind := kinds[name]
		fact := kind.derive(&r.evidence)
		fact.Title = "the cluster's " + kind.title
		for _, s := range kind.sources {
			if err := failures[s]; err != nil {
				fact.Unread = append(fact.Unread, s.name+" ("+brief(err)+")")
			}
		}
		facts[name] = fact
	}
	return facts
}
