package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
)

func TestTheEmbeddedWorkspaceIsCurrent(t *testing.T) {
	servers := upstream.New(t)
	u := newUser(t, "KUBECTL_ADDONS_MIRROR="+strings.Join(servers.Mirrors(), ","))
	embedded := filepath.Join(testenv.Root(t), "manifests", "embedded")
	u.run(0, "vendor", "--check", "--dir", embedded)
	// Vendoring from nothing also notices a change in vendoring itself.
	if err := os.CopyFS(u.dir, os.DirFS(embedded)); err != nil {
		t.Fatal(err)
	}
	want := u.read("addons.lock")
	for _, name := range []string{"addons.lock", "manifests"} {
		if err := os.RemoveAll(filepath.Join(u.dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	u.run(0, "vendor")
	if diff := cmp.Diff(want, u.read("addons.lock")); diff != "" {
		t.Errorf("run `make manifests`:\n%s", diff)
	}
	if requests := servers.Requests(); len(requests) > 0 {
		t.Errorf("it needs a network: %v", requests)
	}
}

func TestTheStartersHavePublishedDigests(t *testing.T) {
	rows, err := upstream.ReadTable(testenv.Upstreams(t), "digests.tsv")
	if err != nil {
		t.Fatal(err)
	}
	var images []string
	for _, name := range []string{"flannel", "coredns", "metrics-server", "local-path-provisioner"} {
		images = append(images, strings.Fields(newUser(t).run(0, "show", name, "--images").stdout)...)
	}
	if len(images) != 6 {
		t.Errorf("got %v, want six images", images)
	}
	for _, image := range images {
		if !slices.ContainsFunc(rows, func(r upstream.Row) bool { return r["image:tag"]+"@"+r["digest"] == image }) {
			t.Errorf("%s is not in digests.tsv", image)
		}
	}
}

func TestTheStartersMatchTheirUpstreams(t *testing.T) {
	upstreams, servers := testenv.Upstreams(t), upstream.New(t)
	servers.InventImages()
	for _, tree := range [][2]string{{"flannel-io/flannel", "v0.28.9"}, {"kubernetes-sigs/metrics-server", "v0.9.0"}, {"rancher/local-path-provisioner", "v0.0.37"}} {
		if err := servers.PublishTree(upstreams, tree[0], tree[1]); err != nil {
			t.Fatal(err)
		}
	}
	names := []string{"flannel", "metrics-server", "local-path-provisioner"}
	u := newUser(t, "KUBECTL_ADDONS_MIRROR="+strings.Join(servers.Mirrors(), ","))
	u.run(0, append([]string{"init"}, names...)...)
	u.run(0, "vendor")
	for _, name := range names {
		if diff := cmp.Diff(embeddedFacts(u, name), embeddedFacts(newUser(t), name)); diff != "" {
			t.Errorf("%s (-upstream +starter):\n%s", name, diff)
		}
	}
}

// embeddedFacts lists an addon's objects, permissions, selectors and mounts.
func embeddedFacts(u *user, name string) []string {
	var list unstructured.UnstructuredList
	if err := json.Unmarshal([]byte(u.run(0, "show", name, "-o", "json").stdout), &list); err != nil || len(list.Items) == 0 {
		u.t.Fatalf("no objects: %v", err)
	}
	var facts []string
	for _, item := range list.Items {
		note := func(values ...any) { facts = append(facts, fmt.Sprintln(object.IDOf(&item), values)) }
		m, pod := item.Object, object.PodSpec(item.Object)
		note(m["roleRef"], m["subjects"], m["provisioner"], object.Get[any](m, "spec", "selector"), pod["hostNetwork"], pod["serviceAccountName"])
		for _, rule := range object.Items[map[string]any](m, "rules") {
			for _, resource := range object.Items[string](rule, "resources") {
				note(rule["apiGroups"], resource, slices.Sorted(slices.Values(object.Items[string](rule, "verbs"))))
			}
		}
		for _, volume := range object.Items[map[string]any](pod, "volumes") {
			note(volume)
		}
		for _, c := range slices.Concat(object.Items[map[string]any](pod, "initContainers"), object.Items[map[string]any](pod, "containers")) {
			note(c["name"], object.Get[bool](c, "securityContext", "privileged"), object.Items[string](c, "securityContext", "capabilities", "add"))
			for _, mount := range object.Items[map[string]any](c, "volumeMounts") {
				note(c["name"], mount)
			}
		}
	}
	slices.Sort(facts)
	return facts
}

func TestShowPrintsOnlyLockedBytes(t *testing.T) {
	u := newUser(t)
	wantText(t, setRows(u), "coredns addon v1.13.2 kustomize embedded\n")
	wantText(t, u.run(2, "show", "metallb").stderr, "kubectl addons init metallb\n  kubectl addons vendor")
	if err := os.CopyFS(u.dir, os.DirFS(filepath.Join(testenv.Root(t), "manifests", "embedded"))); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(u.dir, "manifests/addon/coredns/*kube-dns*"))
	if len(files) != 1 {
		t.Fatalf("got %v, want the Service's file", files)
	}
	service, _ := filepath.Rel(u.dir, files[0])
	wantText(t, u.run(0, "show", "coredns").stdout, u.read(service), "clusterIP: ${DNS_ADDRESS}")
	u.write(map[string]string{service: u.read(service) + "# edited\n"})
	if o := u.run(2, "show", "coredns"); o.stdout != "" || !strings.Contains(o.stderr, "differs from addons.lock") {
		t.Errorf("got %+v", o)
	}
}

func TestBareInstallDoesNotPassOverAValue(t *testing.T) {
	u := newUser(t, "KUBECONFIG="+testenv.New(t).Kubeconfig)
	install := []string{"install", "--yes", "--wait=false", "--set"}
	u.run(0, append(install, "POD_CIDR=10.50.0.0/16")...)
	u.run(0, append(install, "POD_CIDR=10.50.0.0/16")...)
	wantText(t, u.run(2, append(install, "POD_CIDR=10.60.0.0/16")...).stderr, "kubectl addons install cni/flannel")
	wantText(t, u.run(0, append(install, "POD_CIDR=10.60.0.0/16", "cni/flannel")...).stdout, "updated")
}
