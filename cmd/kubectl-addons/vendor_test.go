package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer"
)

const vendorHeader = "apiVersion: kubectl-addons/v1\nkind: AddonSet\naddons:\n"

// vendorUser can reach nothing but s.
func vendorUser(t *testing.T, s *upstream.Fixture, addons string) *user {
	u := newUser(t, "KUBECTL_ADDONS_MIRROR="+strings.Join(s.Mirrors(), ","))
	u.write(map[string]string{"addons.yaml": vendorHeader + addons})
	return u
}

func vendorFiles(u *user) map[string]string {
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(u.dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files[name] = u.read(name)
		}
		return err
	})
	if err != nil {
		u.t.Fatal(err)
	}
	return files
}

func vendorWantFiles(u *user, want map[string]string) {
	u.t.Helper()
	if diff := cmp.Diff(want, vendorFiles(u)); diff != "" {
		u.t.Fatalf("the files differ: %.2000s", diff)
	}
}

func TestVendorFollowsARefThatMoves(t *testing.T) {
	t.Parallel()
	trees, s := testenv.Upstreams(t)+"/srl-labs/srl-controller/", upstream.New(t)
	s.InventImages()
	s.Must(s.Publish("srl-labs/srl-controller", upstream.Commit{Files: os.DirFS(trees + "v0.3.1"), Branch: "main"}))
	u := vendorUser(t, s, `- {name: srl, source: {kustomize: "https://github.com/srl-labs/srl-controller//config/default?ref=main"}}`)
	u.run(0, "vendor")
	u.run(0, "vendor", "--check", "--update")
	before := vendorFiles(u)

	s.Must(s.Publish("srl-labs/srl-controller", upstream.Commit{Files: os.DirFS(trees + "v0.4.3"), Branch: "main"}))
	u.run(0, "vendor", "--check")
	wantText(t, u.run(1, "vendor", "--check", "--update").stdout, "ghcr.io/srl-labs/srl-controller:0.3.1 is stale", "srl-controller:0.4.3")
	vendorWantFiles(u, before)
	u.run(0, "vendor", "--update")
	u.run(0, "vendor", "--check", "--update")

	const file = "manifests/addon/srl/deployment_srlinux-controller_srlinux-controller-controller-manager.yaml"
	wantText(t, u.read(file), "srl-controller:0.4.3@sha256:")
	u.write(map[string]string{file: strings.Replace(u.read(file), "replicas: 1", "replicas: 2", 1)})
	wantText(t, u.run(1, "vendor", "--check").stdout, "hand-edit: "+file, "`patches`")
	wantText(t, u.run(2, "vendor").stderr, file, "--force")
	wantText(t, u.run(0, "vendor", "--force").stdout, "spec.replicas: 2 -> 1")
	u.run(0, "vendor", "--check")
}

func TestVendorChecksTheEmbeddedCopies(t *testing.T) {
	t.Parallel()
	w, err := manifests.Embedded()
	if err != nil {
		t.Fatal(err)
	}
	flannel := w.Lock.Find("cni/flannel")
	if flannel.Sources[0].Kind != "local" {
		t.Skip("this binary embeds upstream's copy, not a starter")
	}
	s := upstream.New(t)
	s.InventImages()
	u := newUser(t, "KUBECTL_ADDONS_MIRROR="+strings.Join(s.Mirrors(), ","))
	u.run(0, "vendor", "--check")
	for _, tag := range []string{flannel.Version, "v99.0.0"} {
		s.Tag("flannel-io/flannel", tag, map[string]string{"README": tag})
	}
	wantText(t, u.run(1, "vendor", "--check", "--update", "flannel").stdout, "newer release: v99.0.0", "tag-moved: image tag "+flannel.Images[0].Name)
	vendorWantFiles(u, map[string]string{})
}

func vendorPod(image, more string) map[string]string {
	return map[string]string{"pod.yaml": fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: app}, spec: {containers: [{name: main, image: %q}], %s}}", image, more)}
}

const vendorApp = `- {name: app, version: %s, source: {manifests: ["https://github.com/org/app//pod.yaml?ref=${version}"]}}`

func TestVendorErrorsAreOneLineAndChangeNothing(t *testing.T) {
	t.Parallel()
	s, stopped := upstream.New(t), upstream.New(t)
	s.InventImages()
	s.Tag("org/app", "v1.0.0", vendorPod("example.test/app:v1", ""))
	good := fmt.Sprintf(vendorApp, "v1.0.0")
	u := vendorUser(t, s, good)
	u.run(0, "vendor")
	stopped.Close()
	for _, c := range []struct{ addons, args, want string }{
		{"- {name: app, release: v1}", "", `unknown field "release"`},
		{good, "ap", `no addon "ap"`},
		{good + "\n- {name: nonesuch}", "", `no addon "nonesuch"`},
		{fmt.Sprintf(vendorApp, "v9.9.9"), "", "v9.9.9"},
		{good, "--update --mirror example.test=" + stopped.Registry, "example.test/app:v1"},
		{good, "--update --locked", "--locked"},
		{good, "--fail-on grave", "low, medium, high, newer"},
		{good, "--mirror docker.io", "FROM=TO"},
	} {
		u.write(map[string]string{"addons.yaml": vendorHeader + c.addons})
		before := vendorFiles(u)
		o := u.run(2, strings.Fields("vendor "+c.args)...)
		_, message, _ := strings.Cut(o.stderr, "error: ")
		wantText(t, message, c.want)
		if strings.Count(message, "\n") != 1 || o.stdout != "" {
			t.Errorf("not one line on stderr alone:\n%s%s", o.stdout, o.stderr)
		}
		vendorWantFiles(u, before)
	}
	wantText(t, newUser(t).run(2, "vendor").stderr, "kubectl addons init")
	wantText(t, u.run(2, "vendor", "--dir", "absent").stderr, "kubectl addons init")
}

func TestVendorReports(t *testing.T) {
	t.Parallel()
	s := upstream.New(t)
	s.InventImages()
	s.Tag("org/app", "v1.0.0", vendorPod("example.test/app:v1", ""))
	u := vendorUser(t, s, fmt.Sprintf(vendorApp, "v1.0.0"))
	u.run(0, "vendor")
	s.Tag("org/app", "v2.0.0", vendorPod("example.test/app:v2", "volumes: [{name: v, hostPath: {path: \"/`@team`\\n# <b>\\e[2J\"}}]"))

	wantText(t, u.run(0, "vendor", "--check", "--update").stdout, "newer release: v2.0.0")
	u.run(0, "vendor", "--check", "--update", "--fail-on", "low")
	u.run(1, "vendor", "--check", "--update", "--fail-on", "high,newer")

	text := u.run(1, "vendor", "--check", "--latest").stdout
	markdown := u.run(1, "vendor", "--check", "--latest", "-o", "markdown").stdout
	if !strings.HasPrefix(text, "Risk review\n  high ") || !strings.HasPrefix(markdown, "## Risk review\n\n- **high** `addon/app` (host-path): `` ") {
		t.Errorf("the risk review does not come first:\n%s\n%s", text, markdown)
	}
	if both := text + markdown; strings.Contains(both, "\x1b") || strings.Contains(both, "\n# <b>") {
		t.Errorf("upstream's text got out:\n%s", both)
	}
	wantText(t, markdown, "**new-release**: `version v1.0.0 -> v2.0.0`", "```diff\n~ Pod default/app\n")

	var report vendorer.Report
	if err := json.Unmarshal([]byte(u.run(1, "vendor", "--latest", "--fail-on", "medium", "-o", "json").stdout), &report); err != nil {
		t.Fatal(err)
	}
	if a := report.Addons[0]; !report.Written || a.Status != vendorer.Changed || a.Findings[0].Rule != "host-path" {
		t.Errorf("got %+v", report)
	}
	wantText(t, u.run(0, "vendor", "--check", "-o", "yaml").stdout, "status: unchanged", "version: v2.0.0")
}

func TestVendorKeepsKustomizesAdviceToItself(t *testing.T) {
	u := newUser(t)
	u.write(map[string]string{
		"addons.yaml":             setHeader + "addons: [{name: app, source: {kustomize: base}}]",
		"base/kustomization.yaml": "{resources: [a.yaml], sortOptions: {order: fifo}, vars: [{name: UNUSED, objref: {apiVersion: v1, kind: ConfigMap, name: a}}]}",
		"base/a.yaml":             "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
	})
	if got := u.run(0, "vendor").stderr; got != "building addon/app\n" {
		t.Errorf("standard error: %s", got)
	}
}

func TestNoKubeconfigIsNotLocalhost(t *testing.T) {
	u := newUser(t)
	u.write(map[string]string{"addons.yaml": setHeader + "addons: [{name: app, source: {configMap: {namespace: a, selector: {matchLabels: {a: b}}}}}]"})
	wantText(t, u.run(2, "vendor").stderr, "no cluster is configured")
	wantText(t, u.run(2, "list", "--catalog", "--cloud", "eks").stderr, "no cluster is configured")
	wantText(t, u.run(0, "list", "--catalog").stdout, "cilium")
}
