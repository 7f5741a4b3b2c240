package main

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"example.com/kubectl-addons/cmd/internal/bundle"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/internal/yamlfile"
)

// kubeconfigOf writes a kubeconfig with these contexts, and returns the variable that names it.
func kubeconfigOf(t *testing.T, clusters map[string]*testenv.Cluster) string {
	config := api.NewConfig()
	for name, c := range clusters {
		config.Clusters[name] = &api.Cluster{Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}
		config.AuthInfos[name] = &api.AuthInfo{ClientCertificateData: c.Config.CertData, ClientKeyData: c.Config.KeyData}
		config.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name}
	}
	path := filepath.Join(t.TempDir(), "config")
	must(t, clientcmd.WriteToFile(*config, path))
	return "KUBECONFIG=" + path
}

// guardedFiles is a set whose environments differ in a file, an image, a variable and an addon.
var guardedFiles = map[string]string{
	"addons.yaml": `apiVersion: kubectl-addons/v1
kind: AddonSet
name: demo
addons:
  - {name: app, namespace: demo, source: {manifests: [app.yaml]}, variables: {REGION: null}}
  - {name: pod, namespace: demo, source: {manifests: [pod.yaml]}}
  - {name: debug, enabled: false, namespace: demo, source: {manifests: [debug.yaml]}, variables: {LEVEL: null}}
environments:
  - name: dev
    contexts: ["dev-*"]
    addons:
      - {name: app, variables: {REGION: only-dev-region}}
      - {name: pod, images: [{name: quay.io/team/app, newTag: only-dev-tag}]}
      - {name: debug, enabled: true}
  - name: prod
    contexts: ["arn:*prod"]
    addons:
      - {name: app, variables: {REGION: europe}}
`,
	"app.yaml":    installApp("one"),
	"pod.yaml":    "{apiVersion: v1, kind: PodTemplate, metadata: {name: app}, template: {spec: {containers: [{name: app, image: 'quay.io/team/app:v1'}]}}}",
	"debug.yaml":  "{apiVersion: v1, kind: ConfigMap, metadata: {name: only-dev-object}, data: {level: '${LEVEL}'}}",
	"values.yaml": "LEVEL: high\n",
}

func newGuardedUser(t *testing.T, env ...string) *user {
	source := upstream.New(t)
	source.InventImages()
	u := newUser(t, append(env, "KUBECTL_ADDONS_MIRROR="+strings.Join(source.Mirrors(), ","))...)
	u.write(guardedFiles)
	u.run(0, "vendor")
	return u
}

func TestEnvironmentsReachOnlyTheirClusters(t *testing.T) {
	t.Parallel()
	const arn = "arn:aws:eks:eu-1:1:cluster/prod"
	dev, prod := testenv.New(t), testenv.New(t)
	kubeconfig := kubeconfigOf(t, map[string]*testenv.Cluster{"dev-1": dev, arn: prod, "dev-mistaken": prod, "alias": prod})
	u := newGuardedUser(t, kubeconfig)
	wantTable := func(o outcome, want string) {
		t.Helper()
		_, table, _ := strings.Cut(o.stdout, "DETAIL\n")
		if got := regexp.MustCompile(`(?m)^\S+ +(\S+) +(\S+).*\n`).ReplaceAllString(table, "$1=$2 "); got != want+" " {
			t.Errorf("the table says %s, want %s\n%s", got, want, o.stdout)
		}
	}

	// A fleet, where one wrong cluster stops even the canary.
	wantTable(u.run(2, "install", "--contexts", "dev-1,arn*", "--canary", "dev-1", "-e", "dev", "--values", "values.yaml", "--yes"), "dev=skipped -=failed")
	wantTable(u.run(2, "install", "--contexts", "dev-1,alias", "--values", "values.yaml"), "dev=skipped -=failed")
	aliased := u.run(2, "install", "--contexts", "dev-*,arn*", "--values", "values.yaml")
	wantTable(aliased, "dev=skipped dev=failed prod=failed")
	wantText(t, aliased.stdout, "reach the same cluster")
	records, err := kubernetes.NewForConfigOrDie(dev.Config).CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{LabelSelector: "kubectl-addons/inventory"})
	if err != nil || len(records.Items) > 0 {
		t.Fatalf("a refused fleet wrote %v (%v)", records, err)
	}
	wantText(t, u.run(2, "install", "--contexts", "*", "--switch-environment", "dev").stderr, "about one cluster")
	wantText(t, u.run(2, "install", "--context", "dev-1", "--cluster", arn, "--user", arn).stderr, "choose one with -e")
	wantTable(u.run(0, "install", "--contexts", "dev-1,arn*", "--values", "values.yaml"), "dev=ok prod=ok")
	installWantData(t, dev, "region", "only-dev-region")
	installWantData(t, prod, "region", "europe")
	wantTable(u.run(2, "diff", "--contexts", "dev-*,alias"), "dev=ok -=failed prod=ok")
	wantText(t, u.run(0, "status", "--check", "--context", "alias").stdout, "Environment: prod")
	wantText(t, u.run(0, "install", "--context", "alias", "-o", "json").stdout, `"environment": "prod"`)
	wantText(t, u.run(2, "uninstall", "app", "--yes", "--context", "dev-mistaken", "-o", "json").stdout, "WrongEnvironment")
	wantText(t, u.run(2, "install", "debug", "--context", arn).stderr, "not enabled in prod")
	wantText(t, u.run(2, "status", "debug", "--context", arn).stderr, "not enabled in prod")

	// A bundle has the guard, with the contexts of the environments that it lacks.
	u.run(0, "bundle", "create", "prod.tar", "-e", "prod")
	inside, private := newUser(t, kubeconfig), upstream.New(t)
	inside.write(map[string]string{"prod.tar": u.read("prod.tar"), "values.yaml": u.read("values.yaml")})
	wantText(t, inside.run(2, "bundle", "push", "prod.tar", private.Registry, "-e", "dev").stderr, "holds only the environment prod")
	var pushed struct{ Install string }
	must(t, json.Unmarshal([]byte(inside.run(0, "bundle", "push", "prod.tar", private.Registry, "-o", "json").stdout), &pushed))
	wantText(t, inside.run(2, "install", "--bundle", "prod.tar", "--context", "dev-1").stderr, "environment is dev, and this run is for prod")
	wantText(t, inside.run(2, "install", "--bundle", "prod.tar", "--context", "dev-mistaken").stderr, "belongs to the environment dev")
	inside.run(2, "install", "--bundle", "prod.tar", "--context", "dev-1", "--switch-environment", "dev")
	inside.run(0, "diff", "--bundle", "prod.tar", "--context", arn, "--values", "values.yaml")
	wantText(t, inside.run(0, append(strings.Fields(pushed.Install)[2:], "--context", arn)...).stdout, "updated PodTemplate demo/app")

	// A revision, and an addon that the new environment lacks.
	for _, args := range [][]string{{"init", "-q"}, {"add", "."}, {"commit", "-qm", "one"}} {
		vendorRun(t, "git", append([]string{"-C", u.dir, "-c", "user.name=test", "-c", "user.email=test@example.test"}, args...)...)
	}
	must(t, os.RemoveAll(filepath.Join(u.dir, "manifests")))
	u.run(0, "diff", "--revision", "HEAD", "--context", "dev-1")
	toProd := []string{"--revision", "HEAD", "--context", "dev-1", "--switch-environment", "prod"}
	wantText(t, u.run(1, append([]string{"diff"}, toProd...)...).stdout, "+  region: europe")
	wantText(t, u.run(0, append([]string{"install"}, toProd...)...).stderr, "from dev to prod", "addon/debug is installed but not in the environment prod")
	wantText(t, u.run(0, append([]string{"install", "--prune"}, toProd...)...).stdout, "removed")
	installWantData(t, dev, "region", "europe")

	// A commit without environments leaves the cluster its own.
	without, _, _ := strings.Cut(guardedFiles["addons.yaml"], "environments:")
	u.write(map[string]string{"addons.yaml": strings.Replace(without, "REGION: null", "REGION: earlier", 1)})
	u.run(0, "vendor")
	for _, args := range [][]string{{"add", "."}, {"commit", "-qm", "two"}} {
		vendorRun(t, "git", append([]string{"-C", u.dir, "-c", "user.name=test", "-c", "user.email=test@example.test"}, args...)...)
	}
	back := []string{"install", "--revision", "HEAD", "--context", "alias"}
	wantText(t, u.run(2, back...).stderr, "pass -e prod with --revision")
	wantText(t, u.run(2, append(back, "-e", "dev")...).stderr, "environment is prod, and this run is for dev")
	u.run(0, append(back, "-e", "prod")...)
	installWantData(t, prod, "region", "earlier")
	wantText(t, u.run(2, "install", "--revision", "HEAD~1", "--context", "dev-mistaken").stderr, "environment is prod")
}

func TestABundleAndAnExportHoldOneEnvironment(t *testing.T) {
	t.Parallel()
	u := newGuardedUser(t)
	wantText(t, u.run(2, "bundle", "create", "b.tar").stderr, "choose one with -e")
	wantText(t, u.run(0, "bundle", "create", "b.tar", "-e", "prod").stdout, "environment prod, addons 2, images 1")
	b, err := bundle.Open(filepath.Join(u.dir, "b.tar"))
	must(t, err)
	defer b.Close()
	everything := u.read("b.tar")
	must(t, fs.WalkDir(b.Workspace().FS, ".", func(name string, _ fs.DirEntry, err error) error {
		data, _ := fs.ReadFile(b.Workspace().FS, name) // a folder has none
		everything += string(data)
		return err
	}))
	wantText(t, everything, "europe", `"apiVersion":"kubectl-addons/v1.1"`)
	if strings.Contains(everything, "only-dev") {
		t.Error("prod's bundle has something of dev's")
	}

	wantText(t, u.run(2, "export", "flux").stderr, "choose one with -e")
	wantText(t, u.run(2, "export", "flux", "-e", "prod", "--context", "dev-1").stderr, "belongs to the environment dev")
	for _, engine := range []string{"flux", "argocd"} {
		exported := map[object.ID]bool{}
		for environment, tag := range map[string]string{"dev": "only-dev-tag", "prod": "v1"} {
			out := u.run(0, "export", engine, "-e", environment, "--values", "values.yaml", "--repo", "https://git.test/a", "--path", ".").stdout
			objects, err := object.Parse(engine, []byte(out), yamlfile.RefuseDuplicates)
			must(t, err)
			for _, o := range objects {
				if exported[object.IDOf(o)] && o.GetKind() != "Namespace" {
					t.Errorf("both environments export %s", object.IDOf(o))
				}
				exported[object.IDOf(o)] = true
			}
			folder := regexp.MustCompile(`manifests/\S*addon/pod`).FindString(out)
			built, err := exec.CommandContext(t.Context(), testenv.Tool(t, "kustomize"), "build", filepath.Join(u.dir, folder)).Output()
			must(t, err)
			wantText(t, string(built), "app:"+tag+"@")
		}
	}
}

func TestJoiningAnEnvironmentAndMovingFoldersWritesNoObject(t *testing.T) {
	t.Parallel()
	cluster := testenv.New(t)
	restoreReleased(t, cluster)
	source := upstream.New(t)
	source.InventImages()
	u := &chartUser{name: "moving", cluster: cluster, client: kubernetes.NewForConfigOrDie(cluster.Config)}
	u.user = newUser(t, "KUBECONFIG="+cluster.Kubeconfig, "KUBECTL_ADDONS_MIRROR="+strings.Join(source.Mirrors(), ","))
	u.chart(`{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {password: {{ randAlphaNum 16 | quote }}, size: "{{ .Values.size }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: "post-install,post-upgrade"}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec: {containers: [{name: app, image: "quay.io/team/app:v1", envFrom: [{secretRef: {name: keys}}]}]}
`, "size: 1", "")
	u.run(0, "vendor")
	u.install()
	versions := func() map[string]string {
		found := map[string]string{}
		for line := range strings.Lines(u.mustTool("kubectl", "get", "secrets,configmaps,deployments,podtemplates,namespaces", "-A", "-l", "kubectl-addons/set",
			"--no-headers", "-o", "custom-columns=:metadata.uid,:metadata.resourceVersion")) {
			uid, version, _ := strings.Cut(line, " ")
			found[uid] = strings.TrimSpace(version)
		}
		return found
	}
	before := versions()

	old := releasedUser(t, "KUBECONFIG="+cluster.Kubeconfig)
	old.write(map[string]string{"addons.yaml": old.read("addons.yaml") + "environments: [{name: dev}, {name: prod}]\n"})
	old.run(0, "vendor")
	old.run(0, "install", "-e", "prod", "--set", "TOKEN=made-up")

	plain := u.read("addons.yaml")
	for _, step := range []struct{ dev, folder string }{
		{"", "manifests/addon/moving"},
		{"addons: [{name: moving, source: {helm: {values: {size: 2}}}}]", "manifests/@prod/addon/moving"},
		{"", "manifests/addon/moving"},
	} {
		u.write(map[string]string{"addons.yaml": plain + "environments: [{name: prod}, {name: dev, " + step.dev + "}]\n"})
		u.forgetVendored() // or an environment that has not changed would keep its folder
		u.run(0, "vendor")
		u.read(step.folder + "/kustomization.yaml")
		wantText(t, u.install("-e", "prod"), "unchanged")
		u.wantSettled()
	}
	if after := versions(); len(before) < 8 || !maps.Equal(before, after) {
		t.Errorf("objects were written:\n%v\n%v", before, after)
	}
	wantText(t, u.install("--switch-environment", "dev"), "generated in prod stay in use", "--rotate addon/moving")
	password := u.secret("keys")["password"]
	u.install("--rotate", "addon/moving", "--yes")
	if u.secret("keys")["password"] == password {
		t.Error("the advice made no new password")
	}
}
