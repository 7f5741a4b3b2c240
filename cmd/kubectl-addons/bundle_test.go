package main

import (
	"encoding/json"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"example.com/kubectl-addons/internal/testkit/upstream"
)

func TestBundleFromVendorToInstall(t *testing.T) {
	source, private := upstream.New(t), upstream.New(t)
	digest := source.Image("quay.io/team/app:v1", "linux/amd64", "linux/arm64")
	outside := newUser(t, "KUBECTL_ADDONS_MIRROR="+strings.Join(source.Mirrors(), ","))
	outside.write(map[string]string{
		"addons.yaml": "{apiVersion: kubectl-addons/v1, kind: AddonSet, name: bundled, addons: [{name: bundled, namespace: bundled, source: {manifests: [app.yaml]}}]}",
		"app.yaml":    "{apiVersion: v1, kind: PodTemplate, metadata: {name: app}, template: {spec: {containers: [{name: app, image: 'quay.io/team/app:v1'}]}}}",
	})
	wantText(t, outside.run(2, "bundle", "create", "b.tar").stderr, "not vendored yet")
	outside.run(0, "vendor")
	wantText(t, outside.run(0, "bundle", "create", "b.tar").stderr, "100%")
	source.Close()

	cluster := sharedCluster(t)
	inside, content := newUser(t, "KUBECONFIG="+cluster.Kubeconfig), outside.read("b.tar")
	inside.write(map[string]string{"b.tar": content, "it's cut.tar": content[:len(content)-1], "it's whole.tar": content})
	wantText(t, inside.run(2, "bundle", "push", "it's cut.tar", private.Registry).stderr, "is damaged")
	wantText(t, inside.run(2, "install", "--bundle", "it's cut.tar").stderr, "is damaged")
	if requests := private.Requests(); len(requests) > 0 {
		t.Errorf("a damaged bundle reached the registry: %q", requests)
	}
	wantText(t, inside.run(0, "bundle", "push", "it's whole.tar", private.Registry+"/in").stdout, `install --bundle 'it'"'"'s whole.tar' --mirror`)

	var pushed struct{ Install string }
	if err := json.Unmarshal([]byte(inside.run(0, "bundle", "push", "b.tar", private.Registry+"/in", "-o", "json").stdout), &pushed); err != nil {
		t.Fatal(err)
	}
	inside.run(0, strings.Fields(pushed.Install)[2:]...)
	live, err := kubernetes.NewForConfigOrDie(cluster.Config).CoreV1().PodTemplates("bundled").Get(t.Context(), "app", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, live.Template.Spec.Containers[0].Image, private.Registry+"/in/quay.io/team/app:v1@"+digest)
}
