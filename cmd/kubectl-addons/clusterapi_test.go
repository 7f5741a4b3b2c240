package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
)

func clusterAPIMust(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// clusterAPIComponents builds a provider as its release does, and compresses it as cluster-api-operator does.
func clusterAPIComponents(t *testing.T, dir string) []byte {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	clusterAPIMust(t, err)
	data, err := resources.AsYaml()
	clusterAPIMust(t, err)
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err = w.Write(data)
	clusterAPIMust(t, err)
	clusterAPIMust(t, w.Close())
	return compressed.Bytes()
}

func TestClusterAPIProvidersOfEveryTypeShareASet(t *testing.T) {
	t.Parallel()
	upstreams := testenv.Upstreams(t)
	server := upstream.New(t)
	server.InventImages()
	clusterAPIMust(t, server.PublishTree(upstreams, "cert-manager/cert-manager", "v1.21.1"))
	clusterAPIMust(t, server.PublishTree(upstreams, "k3s-io/cluster-api-k3s", "v0.3.1"))
	cluster := testenv.New(t)
	client := kubernetes.NewForConfigOrDie(cluster.Config)

	// The newer ConfigMap is one that the selector must pass over.
	for version, channel := range map[string]string{"v0.3.1": "stable", "v9.0.0": "nightly"} {
		_, err := client.CoreV1().ConfigMaps("default").Create(t.Context(), &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{
				Name: version, Labels: map[string]string{"provider-components": "k3s-control-plane", "channel": channel},
				Annotations: map[string]string{"provider.cluster.x-k8s.io/compressed": "true"},
			},
			BinaryData: map[string][]byte{"components": clusterAPIComponents(t, filepath.Join(upstreams, "k3s-io/cluster-api-k3s/v0.3.1/controlplane/config/default"))},
		}, metav1.CreateOptions{})
		clusterAPIMust(t, err)
	}
	marker := func(name string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: kube-public}}", name)
	}
	server.PutFile("https://github.com/acme/core/releases/download/v1.0.0/components.yaml", []byte(marker("core")))
	server.Tag("acme/metal", "v2.0.0", map[string]string{"config/components.yaml": marker("infrastructure")})
	u := newUser(t, "KUBECONFIG="+cluster.Kubeconfig, "KUBECTL_ADDONS_MIRROR="+strings.Join(server.Mirrors(), ","))
	u.write(map[string]string{
		"ipam.yaml":                    marker("ipam"),
		"extension/kustomization.yaml": "resources: [marker.yaml]",
		"extension/marker.yaml":        marker("runtime-extension"),
		"chart/Chart.yaml":             "{apiVersion: v2, name: acme, version: 1.0.0}",
		"chart/templates/marker.yaml":  marker("addon"),
		"addons.yaml": `apiVersion: kubectl-addons/v1
kind: AddonSet
addons:
  - {name: k3s, type: bootstrap, version: v0.3.1}
  - name: k3s
    type: control-plane
    needs: [core/cluster-api]
    source:
      configMap:
        namespace: default
        selector:
          matchLabels: {provider-components: k3s-control-plane}
          matchExpressions: [{key: channel, operator: NotIn, values: [nightly]}]
  - name: cert-manager
    version: v1.21.1
    # No pod runs here, so its webhook would never answer for the providers' Certificates.
    patches:
      - target: {kind: .*WebhookConfiguration}
        patch: "[{op: replace, path: /webhooks/0/failurePolicy, value: Ignore}]"
  - {name: cluster-api, type: core, version: v1.0.0, source: {manifests: ["https://github.com/acme/core/releases/download/${version}/components.yaml"]}}
  - {name: acme, type: infrastructure, source: {manifests: ["https://github.com/acme/metal//config?ref=v2.0.0"]}}
  - {name: acme, type: ipam, source: {manifests: [ipam.yaml]}}
  - {name: acme, type: runtime-extension, source: {kustomize: extension}}
  - {name: acme, type: addon, source: {helm: {chart: chart}}}
`,
	})
	u.run(0, "vendor")
	wantText(t, u.read("addons.lock"), "manifests/bootstrap/k3s/", "manifests/control-plane/k3s/", "kind: configMap")
	if strings.Contains(u.read("addons.lock"), "v9.0.0") {
		t.Error("the selector's matchExpressions did not count")
	}
	for _, verb := range []string{"show", "vendor", "install", "diff", "status", "uninstall", "remove"} {
		wantText(t, u.run(2, verb, "k3s").stderr, "ambiguous", "bootstrap/k3s", "control-plane/k3s")
	}

	// The ConfigMaps were for vendoring alone.
	clusterAPIMust(t, client.CoreV1().ConfigMaps("default").DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	u.run(0, "vendor", "--check")
	wantText(t, u.run(0, "install", "--dry-run=client").stdout, "certificates.cert-manager.io")
	u.run(0, "install", "--wait=false")
	u.run(0, "diff")
	for _, name := range []string{"core", "infrastructure", "ipam", "runtime-extension", "addon"} {
		_, err := client.CoreV1().ConfigMaps("kube-public").Get(t.Context(), name, metav1.GetOptions{})
		clusterAPIMust(t, err)
	}
	controllers := func() (namespaces []string) {
		list, err := client.AppsV1().Deployments("").List(t.Context(), metav1.ListOptions{LabelSelector: "cluster.x-k8s.io/provider"})
		clusterAPIMust(t, err)
		for _, d := range list.Items {
			namespaces = append(namespaces, d.Namespace)
		}
		return namespaces
	}
	if got := fmt.Sprint(controllers()); got != "[capi-k3s-bootstrap-system capi-k3s-control-plane-system]" {
		t.Errorf("the controllers are in %s", got)
	}
	u.run(0, "uninstall", "bootstrap/k3s", "--yes", "--wait=false")
	if got := fmt.Sprint(controllers()); got != "[capi-k3s-control-plane-system]" {
		t.Errorf("after uninstalling bootstrap/k3s, the controllers are in %s", got)
	}
	u.run(0, "diff", "control-plane/k3s")
}
