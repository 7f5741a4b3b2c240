package review

import (
	"path"
	"slices"
	"testing"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/vendorer/internal/check"
)

// The expected findings are model-labelled, from a listing of each release's rules, security settings
// and schema fields that was made without this package.
func TestRealReleases(t *testing.T) {
	for _, c := range []struct {
		repo, from, to, kind, path string
		// want is all findings, unless more names a rule that has others.
		want []string
		more string
	}{
		{repo: "flannel-io/flannel", from: "v0.26.7", to: "v0.28.9", kind: "yaml", path: "Documentation/kube-flannel.yml"},
		{repo: "k3s-io/cluster-api-k3s", from: "v0.2.1", to: "v0.3.1", kind: "kustomize", path: "controlplane/config/default"},
		{repo: "kubereboot/charts", from: "kured-5.6.2", to: "kured-6.1.0", kind: "helm", path: "charts/kured"},
		{repo: "kubernetes-sigs/metrics-server", from: "v0.7.2", to: "v0.9.0", kind: "kustomize", path: "manifests/overlays/release"},
		{repo: "kubernetes-sigs/metrics-server", from: "v0.7.2", to: "v0.9.0", kind: "kustomize", path: "manifests/overlays/release-ha", want: []string{
			"high removed-api PodDisruptionBudget kube-system/metrics-server: policy/v1beta1",
		}},
		{repo: "rancher/local-path-provisioner", from: "v0.0.31", to: "v0.0.37", kind: "kustomize", path: "deploy"},
		{repo: "networkop/meshnet-cni", from: "v0.3.0", to: "v0.4.0", kind: "kustomize", path: "manifests/base"},
		{repo: "srl-labs/srl-controller", from: "v0.3.1", to: "v0.4.3", kind: "kustomize", path: "config/default", want: []string{
			"high permissions ClusterRole srlinux-controller-manager-role: ServiceAccount srlinux-controller/srlinux-controller-controller-manager gains create, delete, get, list, patch, update, watch on secrets cluster-wide",
		}},
		{repo: "srl-labs/srl-controller", from: "v0.4.3", to: "v0.7.1", kind: "kustomize", path: "config/default", want: []string{
			"high crd-version-removed CustomResourceDefinition srlinuxes.kne.srlinux.dev: version v1alpha1 is no longer served (now: v1)",
		}},
		{repo: "ksctl/kcm", from: "v0.0.1", to: "v0.2.0", kind: "kustomize", path: "config/default", more: "permissions", want: []string{
			"high permissions ClusterRole kcm-manager-role: ServiceAccount kcm-system/kcm-controller-manager gains * (wildcard) on *.* (wildcard) cluster-wide",
		}},
		{repo: "metallb/metallb", from: "v0.14.9", to: "v0.16.1", kind: "kustomize", path: "config/native", more: "permissions", want: []string{
			"high permissions ClusterRole metallb-system:speaker: ServiceAccount metallb-system/speaker gains * (wildcard) on configurationstates.metallb.io, configurationstates.metallb.io/status cluster-wide",
			"high permissions Role metallb-system/pod-lister: ServiceAccount metallb-system/controller gains * (wildcard) on servicebgpstatuses.metallb.io",
			"medium permissions Role metallb-system/controller: ServiceAccount metallb-system/controller gains update on ipaddresspools.metallb.io/status in namespace metallb-system",
			"medium crd-field-required CustomResourceDefinition ipaddresspools.metallb.io: v1beta1 now requires: status.assignedIPv4, status.assignedIPv6, status.availableIPv4, status.availableIPv6",
		}},
		{repo: "cilium/charts/009b5e958217", from: "cilium-1.19.6", to: "cilium-1.20.0", kind: "helm", more: "permissions", want: []string{
			"medium permissions ClusterRole cilium: ServiceAccount kube-system/cilium gains list, watch on ciliumdatapathplugins.cilium.io cluster-wide",
			"medium permissions ClusterRole cilium-operator: ServiceAccount kube-system/cilium-operator gains get, list, watch on ciliumdatapathplugins.cilium.io, serviceaccounts cluster-wide",
		}},
		{repo: "kubernetes-sigs/gateway-api", from: "v1.2.1", to: "v1.6.1", kind: "kustomize", path: "config/crd", more: "crd-field-narrowed", want: []string{
			"high webhook ValidatingAdmissionPolicy safe-upgrades.gateway.networking.k8s.io: new admission policy intercepts CREATE, UPDATE on *.apiextensions.k8s.io",
			"medium crd-field-required CustomResourceDefinition grpcroutes.gateway.networking.k8s.io: v1 now requires: status.parents[].conditions, spec",
			"medium crd-field-required CustomResourceDefinition httproutes.gateway.networking.k8s.io: v1 now requires: status.parents[].conditions",
			"medium crd-field-required CustomResourceDefinition httproutes.gateway.networking.k8s.io: v1beta1 now requires: status.parents[].conditions",
			"medium crd-field-required CustomResourceDefinition referencegrants.gateway.networking.k8s.io: v1beta1 now requires: spec",
		}},
		{repo: "projectcalico/calico", from: "v3.31.7", to: "v3.32.1", kind: "yaml", path: "manifests/crds.yaml", more: "crd-field-narrowed", want: []string{
			"high crd-removed CustomResourceDefinition adminnetworkpolicies.policy.networking.k8s.io",
			"high crd-removed CustomResourceDefinition baselineadminnetworkpolicies.policy.networking.k8s.io",
			"high crd-field-removed CustomResourceDefinition felixconfigurations.crd.projectcalico.org: v1 no longer has: spec.bpfKubeProxyEndpointSlicesEnabled, spec.iptablesLockFilePath, spec.iptablesLockTimeout",
			"high crd-field-removed CustomResourceDefinition ippools.crd.projectcalico.org: v1 no longer has: spec.ipip, spec.nat-outgoing",
			"medium crd-field-required CustomResourceDefinition tiers.crd.projectcalico.org: v1 now requires: metadata, spec",
		}},
	} {
		t.Run(path.Join(c.repo, c.to, c.path), func(t *testing.T) {
			t.Parallel()
			release := func(ref string) Snapshot {
				objects := testenv.RenderUpstream(t, c.kind, path.Join(c.repo, ref, c.path))
				check.Normalize(objects, "kube-system", check.ScopesOf(objects...))
				return Snapshot{Objects: objects}
			}
			before, after := release(c.from), release(c.to)
			result := Compare(before, after, "1.34")
			if len(result.Changes) == 0 {
				t.Error("no changes")
			}
			others := wantFindings(t, result, c.want)
			for _, f := range slices.DeleteFunc(others, func(f Finding) bool { return f.Rule == c.more }) {
				t.Errorf("unexpected: %s", line(f))
			}
			if same := Compare(before, before, "1.15"); len(same.Changes)+len(same.Findings) > 0 {
				t.Errorf("a release differs from itself: %v", same)
			}
		})
	}
}
