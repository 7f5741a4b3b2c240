package main

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/plugin"
)

const installSet = `apiVersion: kubectl-addons/v1
kind: AddonSet
name: demo
addons:
  - {name: app, namespace: demo, source: {manifests: [app.yaml]}, variables: {REGION: null}}
`

func installApp(version string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {version: " + version + ", region: '${REGION}'}}\n"
}

func installWantData(t *testing.T, c *testenv.Cluster, key, want string) {
	t.Helper()
	cm, err := corev1.NewForConfigOrDie(c.Config).ConfigMaps("demo").Get(t.Context(), "app", metav1.GetOptions{})
	if err != nil || cm.Data[key] != want {
		t.Errorf("%s is %q, want %q (%v)", key, cm.Data[key], want, err)
	}
}

func TestTheReferenceSetInstallsWithItsUpstreamsStopped(t *testing.T) {
	t.Parallel()
	s := upstream.New(t)
	set := s.Must(s.ServeReferenceSet(testenv.Upstreams(t)))
	u := newUser(t, "KUBECTL_ADDONS_MIRROR="+strings.Join(s.Mirrors(), ","), "KUBECONFIG="+testenv.New(t).Kubeconfig)
	u.write(map[string]string{"addons.yaml": set})
	u.run(0, "vendor")
	s.Close()

	wantText(t, u.run(1, "diff").stdout, "create, not validated", "+kind: CustomResourceDefinition")
	for _, want := range [][2]int{{200, 0}, {0, 200}} {
		var r plugin.Result
		if err := json.Unmarshal([]byte(u.run(0, "install", "--wait=false", "-o", "json").stdout), &r); err != nil {
			t.Fatal(err)
		}
		var got [2]int
		for _, a := range r.Addons {
			got[0], got[1] = got[0]+len(a.Objects), got[1]+a.Unchanged
		}
		if got != want || r.Addons[0].Addon != "cni/calico" {
			t.Errorf("%s came first; changed and unchanged objects are %v, want %v", r.Addons[0].Addon, got, want)
		}
	}
	u.run(0, "diff")
	wantText(t, u.run(1, "status", "--check").stdout, "not ready")
}

func TestAnAddonsLifeAtTheCommandLine(t *testing.T) {
	t.Parallel()
	c := testenv.New(t)
	u := newUser(t, "KUBECONFIG="+c.Kubeconfig)
	git := func(args ...string) {
		vendorRun(t, "git", append([]string{"-C", u.dir, "-c", "user.name=test", "-c", "user.email=test@example.test"}, args...)...)
	}
	u.write(map[string]string{"infra/addons.yaml": installSet, "infra/app.yaml": installApp("one"), "values.yaml": "\ufeffREGION: 010\r\n"})
	u.run(0, "vendor", "--dir", "infra")
	git("init")
	git("add", ".")
	git("commit", "-m", "one")
	u.dir = filepath.Join(u.dir, "infra")

	wantText(t, u.run(2, "install").stderr, "--set REGION=VALUE", "Nothing was changed")
	wantText(t, u.run(2, "install", "-o", "json").stdout, `"refusals": [`, `"code": "MissingVariable"`, `"addon": "addon/app"`)
	wantText(t, u.run(2, "install", "-o", "yaml", "--contexts", "*").stdout, "outcome: failed", "code: MissingVariable")
	first := u.run(0, "install", "--values", "../values.yaml")
	wantText(t, first.stderr, "Workspace: "+u.dir, "Context:", "addon/app: installed")
	wantText(t, first.stdout, "addon/app", "2 created")
	installWantData(t, c, "region", "010")
	u.run(0, "status", "--check")

	u.write(map[string]string{"app.yaml": installApp("two")})
	u.run(0, "vendor")
	wantText(t, u.run(1, "status", "--check").stdout, "outdated")
	wantText(t, u.run(1, "diff").stdout, "-  version: one\n+  version: two\n")
	u.env = append(u.env, "KUBECTL_EXTERNAL_DIFF="+testenv.Tool(t, "diff")+" -r", "REGION=south")
	wantText(t, u.run(1, "diff").stdout, "<   version: one", ">   version: two")
	wantText(t, u.run(0, "install", "--from-env").stdout, "updated ConfigMap demo/app")
	installWantData(t, c, "region", "south")

	wantText(t, u.run(2, "install", "--revision", "nope").stderr, `no commit "nope"`)
	u.run(0, "install", "--revision", "HEAD")
	installWantData(t, c, "version", "one")

	t.Run("the advice on drift works", func(t *testing.T) {
		u := newUser(t, "KUBECONFIG="+c.Kubeconfig)
		set := "apiVersion: kubectl-addons/v1\nkind: AddonSet\nname: tuned\naddons:\n  - name: tuned\n    namespace: tuned\n    source: {manifests: [app.yaml]}\n"
		u.write(map[string]string{"addons.yaml": set, "app.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: 'no', annotations: {a.test/b: ours}}}"})
		u.run(0, "vendor")
		u.run(0, "install")
		_, err := corev1.NewForConfigOrDie(c.Config).ConfigMaps("tuned").Patch(t.Context(), "no", types.MergePatchType,
			[]byte(`{"metadata": {"annotations": {"a.test/b": "theirs"}}}`), metav1.PatchOptions{FieldManager: "tuner"})
		must(t, err)
		_, advice, _ := strings.Cut(u.run(1, "status", "--check").stdout, "add to the addon:\n")
		u.write(map[string]string{"addons.yaml": set + advice})
		u.run(0, "status", "--check")
		u.run(0, "diff")

		// Another folder with the same set's name is another workspace.
		other := newUser(t, "KUBECONFIG="+c.Kubeconfig)
		other.write(map[string]string{"addons.yaml": "apiVersion: kubectl-addons/v1\nkind: AddonSet\nname: tuned\naddons: []\n"})
		wantText(t, other.run(2, "install", "--prune").stderr, "another workspace: "+u.dir, "--yes")
		other.run(0, "install", "--prune", "--yes")
		wantText(t, other.run(0, "status", "--check").stdout, "uninstalled", "Kept, until `uninstall addon/tuned --purge`", "Namespace tuned")
		other.run(0, "uninstall", "addon/tuned", "--purge", "--yes")
	})

	files, _ := filepath.Glob(filepath.Join(u.dir, "manifests/addon/app/*onfig*"))
	if len(files) != 1 || os.WriteFile(files[0], []byte(installApp("edited")), 0o644) != nil {
		t.Fatal(files)
	}
	wantText(t, u.run(2, "install").stderr, "differs from addons.lock")
	installWantData(t, c, "version", "one")

	wantText(t, u.run(2, "uninstall", "app").stderr, "--yes")
	wantText(t, u.run(2, "uninstall", "app", "-o", "json").stdout, `"code": "ConsentNeeded"`)
	wantText(t, u.run(0, "uninstall", "app", "--yes").stdout, "1 deleted", "kept Namespace demo")
	wantText(t, u.run(0, "status").stdout, "not installed")

	t.Run("from upstream", func(t *testing.T) {
		s := upstream.New(t)
		publish := func(version string) {
			s.Branch("acme/app", "main", map[string]string{"kustomization.yaml": "namespace: demo\nresources: [app.yaml]", "app.yaml": installApp(version)})
		}
		publish("old")
		u := vendorUser(t, s, `  - {name: head, source: {kustomize: "https://github.com/acme/app?ref=main"}}`)
		u.env = append(u.env, "KUBECONFIG="+c.Kubeconfig)
		u.run(0, "vendor")
		before := vendorFiles(u)
		publish("head")
		wantText(t, u.run(0, "install", "--from-upstream").stderr, "not hermetic")
		installWantData(t, c, "version", "head")
		vendorWantFiles(u, before)
		publish("lone")
		u.run(0, "install", "--kustomize", "https://github.com/acme/app?ref=main", "--adopt")
		installWantData(t, c, "version", "lone")
	})

	t.Run("embedded", func(t *testing.T) {
		u := newUser(t, "KUBECONFIG="+c.Kubeconfig)
		wantText(t, u.run(2, "install", "metallb").stderr, "kubectl addons init --cni-plugin none metallb", "kubectl addons vendor")
		if out := u.run(0, "install", "coredns", "--wait=false").stdout; strings.Contains(out, "flannel") {
			t.Errorf("naming one addon brought the CNI:\n%s", out)
		}
		wantText(t, u.run(2, "install").stderr, "Leaving out addon/coredns", "  cni/flannel v", "--yes")
		wantText(t, u.run(0, "install", "--yes", "--wait=false").stdout, "cni/flannel", "addon/metrics-server", "addon/local-path-provisioner")
		wantText(t, u.run(0, "install").stdout, "Nothing to do")
	})

	t.Run("killed", func(t *testing.T) {
		u := newUser(t, "KUBECONFIG="+c.Kubeconfig)
		// With no controllers, this waits for ever.
		signal := func(sig os.Signal) *exec.Cmd {
			cmd := u.command("install", "coredns", "--set", "DNS_ADDRESS=10.96.0.10", "--mirror", "registry.k8s.io=mirror.test/"+sig.String())
			stderr, err := cmd.StderrPipe()
			if err != nil || cmd.Start() != nil {
				t.Fatal(err)
			}
			for lines := bufio.NewScanner(stderr); lines.Scan(); {
				if strings.Contains(lines.Text(), "Deployment kube-system/coredns: ") {
					_ = cmd.Process.Signal(sig)
				}
			}
			_ = cmd.Wait()
			return cmd
		}
		if code := signal(os.Interrupt).ProcessState.ExitCode(); code != 2 {
			t.Errorf("Ctrl-C gave exit %d", code)
		}
		if out := u.run(0, "install", "coredns", "--wait=false").stderr; strings.Contains(out, "Lease") {
			t.Errorf("Ctrl-C left the Lease:\n%s", out)
		}
		signal(syscall.SIGKILL)
		wantText(t, u.run(0, "install", "coredns", "--wait=false").stderr, "the Lease is held by")
		u.run(0, "diff", "coredns")
	})
}

func TestInstallErrorsThatNeedNoCluster(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(map[string]string{"addons.yaml": installSet, "app.yaml": installApp("one")})
	wantText(t, u.run(2, "install", "--dry-run").stderr, "not vendored yet")
	u.run(0, "vendor")
	wantText(t, u.run(0, "install", "--dry-run").stdout, "1. addon/app", "nothing was changed")
	wantText(t, u.run(2, "install", "ap", "--dry-run").stderr, `did you mean "app"`)
	wantText(t, u.run(2, "install", "--dry-run=maybe").stderr, "client, server or none")
	wantText(t, u.run(2, "install").stderr, "no cluster is configured")
	if out := u.run(2, "install", "--dry-run", "--set", "hunter2").stderr; strings.Contains(out, "hunter2") {
		t.Error(out)
	}
	stopped := upstream.New(t)
	stopped.Close()
	if out := u.run(2, "install", "--server", "http://"+stopped.Web).stderr; strings.Count(out, "error:") != 1 || !strings.Contains(out, "cannot reach the cluster") {
		t.Error(out)
	}
}
