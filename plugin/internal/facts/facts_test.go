package facts

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"

	"example.com/kubectl-addons/plugin/internal/kube/kubetest"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// configz holds each node's kubeletconfig.
type configz map[string]string

func (c configz) KubeletConfig(_ context.Context, node string) ([]byte, error) {
	if c[node] == "" {
		return nil, errors.New("connection refused")
	}
	return []byte(`{"kubeletconfig": ` + c[node] + `}`), nil
}

func read(t *testing.T, name string, kubelets configz, docs ...string) Fact {
	objects := kubetest.Parse(t, docs...)
	return Read(t.Context(), &snapshot.Snapshot{APIs: objects.APIs(), Source: objects}, kubelets, []string{name})[name]
}

func config(name, key, text string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: kube-system}, data: {%s: %q}}", name, key, text)
}

func networking(fields string) string {
	return config("kubeadm-config", "ClusterConfiguration", "networking: {"+fields+"}")
}

func node(name, ranges string) string {
	return "{apiVersion: v1, kind: Node, metadata: {name: " + name + "}, spec: {podCIDRs: [" + ranges + "]}, status: {daemonEndpoints: {kubeletEndpoint: {Port: 10250}}}}"
}

func serviceCIDR(name, ranges string) string {
	return "{apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: " + name + "}, spec: {cidrs: [" + ranges + "]}}"
}

func service(namespace, name, address string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s, namespace: %s}, spec: {clusterIPs: [%q]}}", name, namespace, address)
}

func TestWhatAClusterTells(t *testing.T) {
	services := serviceCIDR("kubernetes", "10.43.0.0/16")
	dual := networking(`podSubnet: "fd00:1::/56,10.42.0.0/16", serviceSubnet: "fd00:2::/112,10.43.0.0/16"`)
	manager := `{apiVersion: v1, kind: Pod, metadata: {name: m, namespace: kube-system}, spec: {containers: [{command: [m, --cluster-cidr=10.40.0.0/14]}]}}`
	kubeletFile := func(text string) string { return config("kubelet-config", "kubelet", text) }
	for name, c := range map[string]struct {
		fact     string
		docs     []string
		kubelets configz
		// want is the value, with ~ before a customary one, or ? for doubt.
		want string
		// good and bad are values, with spaces between.
		good, bad string
	}{
		"kubeadm":              {"podCIDR", []string{networking("podSubnet: 10.42.0.0/16"), node("a", "10.42.1.0/24"), services}, nil, "10.42.0.0/16", "", "10.244.0.0/16 10.42.0.0/17 10.42.0.0/15 10.42.0.0 fd00::/56"},
		"a widened range":      {"podCIDR", []string{networking("podSubnet: 10.42.0.0/16"), manager}, nil, "10.40.0.0/14", "10.0.0.0/8", "10.42.0.0/16"},
		"kube-proxy":           {"podCIDR", []string{config("kube-proxy", "config.conf", "clusterCIDR: 10.42.0.0/16")}, nil, "10.42.0.0/16", "", "10.244.0.0/16"},
		"a stale range":        {"podCIDR", []string{networking("podSubnet: 10.42.0.0/16"), node("a", "10.50.0.0/24")}, nil, "?", "10.50.0.0/16", "10.42.0.0/16"},
		"only nodes":           {"podCIDR", []string{node("a", "10.42.0.0/24"), node("b", "10.42.1.0/24")}, nil, "", "10.42.0.0/16", "10.42.0.0/24"},
		"only Services":        {"podCIDR", []string{services}, nil, "", "10.0.0.0/8", "10.43.0.0/16 10.43.8.0/24"},
		"dual stack":           {"podCIDR", []string{dual, node("a", `"fd00:1::/64", 10.42.0.0/24`)}, nil, "10.42.0.0/16", "", "fd00:1::/56"},
		"dual stack, IPv6":     {"podCIDRv6", []string{dual}, nil, "fd00:1::/56", "", "10.42.0.0/16"},
		"no IPv4":              {"podCIDR", []string{node("a", `"fd00:1::/64"`)}, nil, "?", "", "10.244.0.0/16"},
		"the default range":    {"serviceCIDR", []string{serviceCIDR("extra", "10.9.0.0/16"), services, networking("serviceSubnet: 10.96.0.0/12")}, nil, "10.43.0.0/16", "", "10.96.0.0/12"},
		"kubeadm's Services":   {"serviceCIDRv6", []string{dual}, nil, "fd00:2::/112", "", "fd00:3::/112"},
		"the API's address":    {"serviceCIDR", []string{service("default", "kubernetes", "10.43.0.1")}, nil, "", "10.43.0.0/16", "10.96.0.0/12"},
		"a running kubelet":    {"dnsAddress", []string{services, node("a", ""), node("b", ""), kubeletFile("clusterDNS: [10.43.0.10]")}, configz{"b": `{"clusterDNS": ["10.43.0.3"]}`}, "10.43.0.3", "", "10.43.0.10 dns"},
		"kubeadm's kubelets":   {"dnsAddress", []string{services, kubeletFile("clusterDNS: [10.43.0.3, 10.43.0.4]"), service("kube-system", "kube-dns", "10.43.0.10")}, nil, "10.43.0.3", "10.43.0.4", "10.43.0.10"},
		"kubelets that differ": {"dnsAddress", []string{services, node("a", ""), node("b", "")}, configz{"a": `{"clusterDNS": ["10.43.0.3"]}`, "b": `{"clusterDNS": ["10.43.0.4"]}`}, "?", "10.43.0.3 10.43.0.4", "10.43.0.10"},
		"a node's cache":       {"dnsAddress", []string{services, kubeletFile("clusterDNS: [169.254.20.10]"), service("kube-system", "kube-dns", "10.43.0.3")}, nil, "10.43.0.3", "", "169.254.20.10"},
		"a cache alone":        {"dnsAddress", []string{services, kubeletFile("clusterDNS: [169.254.20.10]")}, nil, "~10.43.0.10", "10.43.0.3", "10.96.0.10"},
		"a kubelet astray":     {"dnsAddress", []string{services, kubeletFile("clusterDNS: [10.96.0.10]")}, nil, "?", "", "10.96.0.10"},
		"an old server":        {"dnsAddress", []string{service("default", "kubernetes", "fd00:2::1")}, nil, "~fd00:2::a", "", "127.0.0.1"},
		"a tiny range":         {"dnsAddress", []string{serviceCIDR("kubernetes", "10.43.0.0/29")}, nil, "", "10.43.0.2", "10.43.0.10"},
		"the kubelet's domain": {"clusterDomain", []string{kubeletFile("clusterDomain: Corp.Test."), networking("dnsDomain: cluster.local")}, nil, "corp.test", "corp.test.", "cluster.local"},
		"kubeadm's domain":     {"clusterDomain", []string{networking("dnsDomain: corp.test")}, nil, "corp.test", "", "cluster.local"},
		"no domain":            {"clusterDomain", []string{networking(`dnsDomain: "a {"`)}, nil, "", "cluster.local", "a{"},
	} {
		t.Run(name, func(t *testing.T) {
			fact := read(t, c.fact, c.kubelets, c.docs...)
			got := fact.Value
			if fact.Customary {
				got = "~" + got
			}
			if fact.Doubt != "" {
				got += "?"
			}
			if got != c.want {
				t.Errorf("got %q, want %q: %+v", got, c.want, fact)
			}
			for _, value := range strings.Fields(c.good + " " + fact.Value) {
				if reason := fact.Contradiction(value); reason != "" {
					t.Errorf("%s is refused: %s", value, reason)
				}
			}
			for _, value := range append(strings.Fields(c.bad), "") {
				if fact.Contradiction(value) == "" {
					t.Errorf("%q is accepted", value)
				}
			}
		})
	}
}

func TestASourceThatFailsIsNamed(t *testing.T) {
	fact := read(t, "clusterDomain", nil, node("a", ""), config("kubelet-config", "kubelet", "["), networking("dnsDomain: corp.test"))
	want := "the kubelets' configuration (connection refused); the ConfigMap kube-system/kubelet-config (its kubelet is malformed)"
	if got := strings.Join(fact.Unread, "; "); got != want || fact.Value != "corp.test" {
		t.Errorf("got %+v", fact)
	}
}

func TestNoPodRangeLeavesOutANode(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(bits int) netip.Prefix {
		return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(random.IntN(4)), byte(random.IntN(256)), 0}), bits).Masked()
	}
	accepted := 0
	for range 2000 {
		e := &evidence{kubeadmPods: []span{{some(14 + random.IntN(4)), "kubeadm"}}, nodeRanges: []span{{some(24), "a"}, {some(24), "b"}}}
		fact := ipv4.podRange(e)
		for _, value := range []string{fact.Value, some(13 + random.IntN(6)).String()} {
			if fact.Contradiction(value) != "" {
				continue
			}
			accepted++
			for _, n := range e.nodeRanges {
				if !netip.MustParsePrefix(value).Contains(n.Addr()) {
					t.Fatalf("%s is accepted for %+v", value, e)
				}
			}
		}
	}
	if accepted < 100 {
		t.Errorf("only %d values were accepted", accepted)
	}
}
