package main

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/testkit/upstream"
)

func tinyChart(name, version string) map[string]string {
	return map[string]string{
		"Chart.yaml":         "{apiVersion: v2, name: " + name + ", version: " + version + "}",
		"templates/all.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {version: {{ .Chart.Version }} }}",
	}
}

func TestWhatAddWritesVendorsAndMovesToTheLatest(t *testing.T) {
	server := upstream.New(t)
	release := func(version string) {
		server.Chart("https://example.test/charts", tinyChart("web", version))
		server.Chart("oci://ghcr.io/org", tinyChart("cache", version))
		server.Tag("org/tool", "v"+version, map[string]string{
			"config/kustomization.yaml": "resources: [a.yaml]", "config/a.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: tool}}",
		})
		server.PutFile("https://github.com/org/tool/releases/download/v"+version+"/install.yaml", []byte("{apiVersion: v1, kind: Namespace, metadata: {name: file}}"))
	}
	release("1.0.0")
	u := newUser(t, "KUBECTL_ADDONS_MIRROR="+strings.Join(server.Mirrors(), ","))
	u.write(map[string]string{"addons.yaml": setHeader + "addons: []  # ours\n", "own/a.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: own}}"})
	wantText(t, u.run(0, "add", "web", "--repo", "https://example.test/charts", "--namespace", "web").stdout, "added web 1.0.0")
	wantText(t, u.run(0, "add", "oci://ghcr.io/org/cache", "https://github.com/org/tool/config", "./own").stderr, "cache will be rendered for the namespace default")
	const file = "https://github.com/org/tool/releases/latest/download/install.yaml"
	wantText(t, u.run(2, "add", file).stderr, "already has an addon called tool", "--name")
	u.run(0, "add", file, "--name", "file")
	const want = setHeader + `addons:  # ours
  - name: web
    version: 1.0.0
    namespace: web
    source:
      helm:
        repo: https://example.test/charts
        chart: web
  - name: cache
    version: 1.0.0
    source:
      helm:
        chart: oci://ghcr.io/org/cache
  - name: tool
    version: v1.0.0
    source:
      kustomize: https://github.com/org/tool//config?ref=${version}
  - name: own
    source:
      manifests: [own]
  - name: file
    version: v1.0.0
    source:
      manifests:
        - https://github.com/org/tool/releases/download/${version}/install.yaml
`
	u.run(0, "vendor")

	release("1.1.0")
	wantText(t, u.run(0, "add", "web", "--repo", "https://example.test/charts").stdout, "web is in the set already")
	wantText(t, u.run(2, "add", "oci://ghcr.io/org/cache:1.1.0").stderr, "another version")
	wantText(t, u.run(2, "add", "kured", "wbe").stderr, "add NAME --repo URL", "add REPO/CHART", "add URL")
	wantText(t, u.run(2, "add", "ghcr.io/org/cache:1.0.0").stderr, "a URL starts with https:// or oci://")
	wantText(t, u.run(2, "add", "./own", "--name", "Own").stderr, "lower-case")
	wantText(t, u.run(2, "add", "..").stderr, "is not below the workspace")
	if got := u.read("addons.yaml"); got != want {
		t.Errorf("got:\n%s", got)
	}
	u.run(0, "vendor", "--latest")
	if got := u.read("addons.yaml"); got != strings.ReplaceAll(want, "1.0.0", "1.1.0") {
		t.Errorf("got:\n%s", got)
	}
}

func TestAddTakesARepositoryAndItsLoginFromHelm(t *testing.T) {
	u := newChartUser(t, nil)
	server := upstream.New(t)
	server.Chart("https://example.test/charts", tinyChart("web", "1.0.0"))
	server.Chart("https://example.test/charts", tinyChart("k3s", "1.0.0"))
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		if password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return password != "hunter2"
	})
	repo := server.Web + "/example.test/charts"
	for _, login := range [][]string{{"http://" + repo, "--username=me", "--password=hunter2"}, {"http://me:hunter2@" + repo}} {
		u.env = append(u.env, "HELM_REPOSITORY_CONFIG="+filepath.Join(t.TempDir(), "repos.yaml"))
		u.write(map[string]string{"addons.yaml": setHeader})
		u.mustTool("helm", append([]string{"repo", "add", "bootstrap"}, login...)...)
		wantText(t, u.run(2, "add", "botstrap/web"), `no repository "botstrap" (did you mean "bootstrap"?)`)
		u.run(0, "add", "bootstrap/web")
		u.run(0, "vendor")
		wantText(t, u.run(0, "add", "bootstrap/k3s"), "added core/cluster-api")
		wantText(t, u.run(0, "add", "k3s", "--repo", "bootstrap", "--name", "chart"), "added chart 1.0.0")
		wantText(t, u.read("addons.yaml"), "repo: http://"+repo+"\n")
		if strings.Contains(u.read("addons.yaml")+u.read("addons.lock")+u.printed.String(), "hunter2") {
			t.Error("the password was written")
		}
	}
}

func TestAddAndRemoveInOneEnvironment(t *testing.T) {
	u := newUser(t)
	const before = setHeader + `addons:
  - name: flannel
  - name: kured
  - {name: metallb, enabled: false, weight: 3}
environments:
  - name: dev  # first
    addons:
      - {name: kured, version: 1.0.0}
  - {name: staging}
  - name: prod
`
	wantUnchanged := func() {
		t.Helper()
		if got := u.read("addons.yaml"); got != before {
			t.Errorf("got:\n%s", got)
		}
	}
	u.write(map[string]string{"addons.yaml": before, "own/a.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: own}}"})
	wantText(t, u.run(2, "add", "kured", "-e", "prd").stderr, `did you mean "prod"`)
	wantText(t, u.run(0, "add", "metallb").stdout, "not in dev or staging or prod", "add addon/metallb -e dev")
	wantText(t, u.run(0, "remove", "metallb", "-e", "dev").stdout, "is not in dev")
	wantUnchanged()

	wantText(t, u.run(0, "add", "cluster-api", "./own", "metallb", "-e", "prod").stdout, "cert-manager v1.21.1 to prod, which core/cluster-api needs", "enabled addon/metallb in prod")
	wantText(t, u.read("addons.yaml"), "  - name: own\n    enabled: false\n", "  - name: prod\n    addons:\n      - name: cert-manager\n        enabled: true\n")
	wantText(t, u.run(0, "add", "cluster-api", "-e", "staging").stdout, "enabled controller/cert-manager in staging, which core/cluster-api needs")
	wantText(t, u.run(2, "remove", "cert-manager", "-e", "prod").stderr, "core/cluster-api needs controller/cert-manager in prod")
	wantText(t, u.run(2, "remove", "cert-manager").stderr, "core/cluster-api needs controller/cert-manager in staging")
	u.run(0, "remove", "cert-manager", "cluster-api", "-e", "staging")
	wantText(t, u.run(0, "remove", "cert-manager", "cluster-api", "own", "metallb", "-e", "prod").stdout, "own from prod, and from the set", "metallb from prod; no environment has it now")
	wantUnchanged()

	u.run(0, "remove", "kured", "-e", "prod")
	wantText(t, u.read("addons.yaml"), "      - name: kured\n        enabled: false\n")
	u.run(0, "add", "kured", "-e", "prod")
	wantUnchanged()
	u.run(0, "remove", "kured", "-e", "dev")
	wantText(t, u.read("addons.yaml"), "{enabled: false, name: kured, version: 1.0.0}")

	wantText(t, u.run(0, "add", "calico", "-e", "prod").stdout, "as an alternative: `cni` says flannel")
	wantText(t, u.read("addons.yaml"), "  - name: prod\n    cni: flannel\n")
	wantText(t, u.run(0, "remove", "flannel", "kured").stderr, "flannel was the chosen CNI")
	if got := u.read("addons.yaml"); strings.Contains(got, "flannel") || strings.Contains(got, "kured") {
		t.Errorf("got:\n%s", got)
	}
}
