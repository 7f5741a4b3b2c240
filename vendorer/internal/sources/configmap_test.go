package sources

import (
	"bytes"
	"compress/gzip"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"example.com/kubectl-addons/internal/testkit/testenv"
)

func TestProvidersFromConfigMaps(t *testing.T) {
	k3s := filepath.Join(testenv.Upstreams(t), "k3s-io", "cluster-api-k3s")
	components := func(version, provider string) []byte {
		return ownOutput(t, "kustomize", filepath.Join(k3s, version, provider, "config", "default"), "")
	}
	oldBootstrap, bootstrap, controlPlane := components("v0.2.1", "bootstrap"), components("v0.3.1", "bootstrap"), components("v0.3.1", "controlplane")
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write(controlPlane)
	zipper.Close()

	b := newBench(t)
	b.cluster = testenv.New(t).Config
	client := corev1client.NewForConfigOrDie(b.cluster).ConfigMaps("default")
	put := func(name string, labels files, edit func(*corev1.ConfigMap)) {
		item := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}
		edit(item)
		_ = client.Delete(t.Context(), name, metav1.DeleteOptions{})
		_, err := client.Create(t.Context(), item, metav1.CreateOptions{})
		b.Must("", err)
	}
	plain := func(data []byte) func(*corev1.ConfigMap) {
		return func(c *corev1.ConfigMap) { c.Data = files{"components": string(data), "metadata": "kind: Metadata"} }
	}
	compressed := func(data []byte) func(*corev1.ConfigMap) {
		return func(c *corev1.ConfigMap) {
			c.Annotations, c.BinaryData = files{compressedAnnotation: "true"}, map[string][]byte{"components": data}
		}
	}
	put("v0.2.1", files{"provider": "k3s", "type": "bootstrap"}, plain(oldBootstrap))
	put("control-plane", files{"provider": "k3s", "type": "controlplane", versionLabel: "v0.3.1"}, compressed(zipped.Bytes()))
	from := func(version, selector string) string {
		return "{version: '" + version + "', source: {configMap: {namespace: default, selector: {" + selector + "}}}}"
	}
	const isBootstrap = "matchLabels: {provider: k3s, type: bootstrap}"

	old := b.build(from("", isBootstrap))
	equal(t, old.Objects, readIndependently(t, oldBootstrap))
	equal(t, sources(old), []string{"configMap default?provider=k3s,type=bootstrap v0.2.1"})
	other := b.build(from("^0.3", "matchLabels: {provider: k3s}, matchExpressions: [{key: type, operator: NotIn, values: [bootstrap]}]"))
	equal(t, other.Objects, readIndependently(t, controlPlane))

	put("bootstrap", files{"provider": "k3s", "type": "bootstrap", versionLabel: "v0.3.1"}, plain(bootstrap))
	equal(t, b.probe(from("v0.2.1", isBootstrap), old, Update), Upstream{Version: "v0.2.1", Newer: "v0.3.1"})
	equal(t, b.again(from("", isBootstrap), old, Update).Objects, readIndependently(t, bootstrap))
	put("v0.2.1", files{"provider": "k3s", "type": "bootstrap"}, plain(bootstrap))
	equal(t, len(b.probe(from("v0.2.1", isBootstrap), old, Update).Changed), 1)

	put("empty", files{"fault": "empty"}, plain(nil))
	put("garbled", files{"fault": "garbled"}, compressed([]byte("not gzip at all")))
	b.refuses(from("empty", "matchLabels: {fault: empty}"), "default/empty has no data.components")
	b.refuses(from("garbled", "matchLabels: {fault: garbled}"), "default/garbled", "must be gzip")
	b.refuses(from("", "matchLabels: {provider: k3s}"), "bootstrap and control-plane", "both hold version v0.3.1")
	b.refuses(from("v9.0.0", isBootstrap), `no version "v9.0.0"; its newest is v0.3.1`)
	b.refuses(from("", "matchLabels: {provider: none}"), "no ConfigMap in namespace default matches provider=none")
	b.refuses(from("", "matchExpressions: [{key: a, operator: Near}]"), "source.configMap.selector")
	b.refuses(from("", ""), "needs matchLabels or matchExpressions")

	b.cluster = nil // with a warm cache, the cluster is not asked
	equal(t, b.again(from("", isBootstrap), old, Reuse), old)
}
