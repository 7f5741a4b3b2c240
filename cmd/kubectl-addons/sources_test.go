package main

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-addons/internal/testkit/upstream"
)

const sourcesSet = `apiVersion: kubectl-addons/v1
kind: AddonSet
addons:
  - name: chart
    namespace: tools
    version: "~1.0"
    source:
      helm: {repo: "https://example.test/charts", chart: app}
  - name: base
    source:
      kustomize: github.com/o/outer/base?ref=main
`

func sourcesChart(version string) map[string]string {
	return map[string]string{
		"Chart.yaml": "apiVersion: v2\nname: app\nversion: " + version,
		"templates/all.yaml": `{apiVersion: v1, kind: ServiceAccount, metadata: {name: blank}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: stated, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: cleanup, annotations: {helm.sh/hook: pre-delete}}}`,
	}
}

func sourcesUser(t *testing.T) (*user, *upstream.Fixture) {
	up := upstream.New(t)
	up.Chart("https://example.test/charts", sourcesChart("1.0.0"))
	up.Tag("o/inner", "v1", map[string]string{"kustomization.yaml": "configMapGenerator: [{name: inner, literals: [a=b]}]"})
	up.Branch("o/outer", "main", map[string]string{"base/kustomization.yaml": "{bases: ['git@github.com:o/inner?ref=v1'], commonLabels: {a: b}}"})
	u := newUser(t, "KUBECTL_ADDONS_MIRROR="+strings.Join(up.Mirrors(), ","), "KUBECONFIG=kubeconfig")
	u.write(map[string]string{"addons.yaml": sourcesSet, "kubeconfig": "{current-context: c, contexts: [{name: c, context: {namespace: mine}}]}"})
	return u, up
}

func sourcesSnapshot(u *user) map[string]string {
	files := map[string]string{}
	if err := fs.WalkDir(os.DirFS(u.dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files[name] = u.read(name)
		}
		return err
	}); err != nil {
		u.t.Fatal(err)
	}
	return files
}

func TestSourcesVendorWithNoProgramsAndRebuildWithNoNetwork(t *testing.T) {
	u, up := sourcesUser(t)
	first := u.run(0, "vendor")
	if strings.Contains(first.stderr, "deprecated") {
		t.Errorf("kustomize's advice got through:\n%s", first.stderr)
	}
	wantText(t, u.read("addons.lock"), "git@github.com:o/inner", "https://github.com/o/outer", "https://example.test/charts/app")
	shown := u.run(0, "show", "chart").stdout
	wantText(t, shown, "name: blank\n  namespace: tools\n", "name: stated\n  namespace: kube-system\n")
	if strings.Contains(shown, "cleanup") {
		t.Errorf("piped to kubectl, this would run a delete hook:\n%s", shown)
	}
	wantText(t, u.read("manifests/addon/chart/configmap_tools_cleanup.yaml"), "helm.sh/hook: pre-delete")
	wantText(t, u.read("manifests/addon/chart/kustomization.yaml"), "\n# - configmap_tools_cleanup.yaml\n")

	before := sourcesSnapshot(u)
	up.Close()
	if err := os.RemoveAll(u.dir + "/manifests"); err != nil {
		t.Fatal(err)
	}
	u.run(0, "vendor", "--locked")
	if diff := cmp.Diff(before, sourcesSnapshot(u)); diff != "" {
		t.Error(diff)
	}
}

func TestSourcesUpdateThatFailsHalfwayChangesNothing(t *testing.T) {
	u, up := sourcesUser(t)
	u.run(0, "vendor")
	before := sourcesSnapshot(u)
	up.Chart("https://example.test/charts", sourcesChart("1.0.1"))
	up.Branch("o/outer", "main", map[string]string{"base/kustomization.yaml": "configMapGenerator: [{name: other}]"})
	up.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		broken := strings.HasSuffix(r.URL.Path, ".tgz")
		if broken {
			w.Header().Set("Content-Length", "9999")
			fmt.Fprint(w, "\x1f\x8b")
		}
		return broken
	})
	wantText(t, u.run(2, "vendor", "--update").stderr, "app-1.0.1.tgz", "broke off")
	if diff := cmp.Diff(before, sourcesSnapshot(u)); diff != "" {
		t.Error(diff)
	}
	up.Intercept(nil)
	wantText(t, u.run(0, "vendor", "--update").stdout, "1.0.1")
}
