package manifests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func mustNarrow(t *testing.T, w *Workspace, name string) *Workspace {
	t.Helper()
	narrowed, err := w.ForEnvironment(name)
	if err != nil {
		t.Fatal(err)
	}
	return narrowed
}

func TestAnEnvironmentIsLaidOverTheSet(t *testing.T) {
	w := mustOpen(t, setFS(`cni: flannel
addons:
- name: flannel
- name: cilium
- {name: kured, enabled: false}
- name: web
  version: 1.0.0
  source: {helm: {repo: "https://charts.example.com", chart: web, valuesFiles: [all.yaml], values: {a: 1, b: 1}}}
  patches: [{path: all.yaml}]
  variables: {TOKEN: {secret: true}, REGION: eu}
environments:
- name: dev
- name: prod
  cni: cilium
  kubernetesVersion: "1.33"
  addons:
  - {name: kured, enabled: true}
  - name: web
    version: 0.9.0
    source: {helm: {valuesFiles: [prod.yaml], values: {b: 2}}, manifests: [issuer.yaml]}
    patches: [{path: prod.yaml}]
    variables: {TOKEN: null, REGION: us}
`))
	describe := func(name string) string {
		set := mustNarrow(t, w, name).Set
		web := set.Addons[len(set.Addons)-1]
		var layers []string
		for _, layer := range web.Source.Helm.Layers() {
			layers = append(layers, fmt.Sprint(layer.ValuesFiles, layer.Values))
		}
		return fmt.Sprintln(set.CNI, set.KubernetesVersion, len(set.Addons), web.Version, layers, web.Source.Manifests,
			len(web.Patches), *web.Variables["REGION"].Default, web.Variables["TOKEN"].Secret)
	}
	want := []string{
		"flannel 1.34 3 1.0.0 [[all.yaml] map[a:1 b:1]] [] 1 eu true\n",
		"cilium 1.33 4 0.9.0 [[all.yaml] map[a:1 b:1] [prod.yaml] map[b:2]] [issuer.yaml] 2 us true\n",
	}
	if diff := cmp.Diff(want, []string{describe("dev"), describe("prod")}); diff != "" {
		t.Error(diff)
	}
	if _, err := mustNarrow(t, w, "dev").Set.Find("kured"); err == nil || !strings.Contains(err.Error(), "not enabled in dev") {
		t.Errorf("a disabled addon gave %v", err)
	}
	if _, err := w.Locked(w.Set.Addons[0]); err == nil || !strings.Contains(err.Error(), "choose one with -e") {
		t.Errorf("a set with no environment chosen gave %v", err)
	}
}

func TestOpenRefusesEnvironments(t *testing.T) {
	const start = "addons:\n- name: kured\n- {name: web, needs: [kured], source: {kustomize: web}}\nenvironments:\n"
	for body, want := range map[string]string{
		"- name: dev\n- name: dev":                                        `addons.yaml:8: environment "dev": it is listed twice`,
		"- name: Dev":                                                     `addons.yaml:7: environment "Dev"`,
		"- {name: dev, kubernetesVersion: new}":                           `kubernetesVersion "new" must look like`,
		"- {name: dev, cni: calico}":                                      `addons.yaml:7: environment "dev": cni: "calico" is no CNI of this set`,
		"- {name: a, contexts: [x]}\n- {name: b, contexts: [x]}":          `the context "x" also belongs to a`,
		"- name: dev\n  addons:\n  - name: kured\n  - name: velero":       "addons.yaml:10: addon \"velero\" in dev: no addon",
		"- {name: dev, addons: [{name: web}, {name: web}]}":               "join the two entries",
		"- {name: dev, addons: [{name: web, recipe: kured}]}":             "cannot choose another `recipe`",
		"- {name: dev, addons: [{name: kured, enabled: false}]}":          `addons.yaml:5: addon "web" in dev: needs: `,
		"- name: dev\n  addons:\n  - {name: web, namespace: Not_A_Label}": `addons.yaml:9: addon "web" in dev: namespace`,
		strings.Repeat("- name: dev\n", 101):                              "the limit is 100",
	} {
		if _, err := Open(setFS(start + body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s\ngot  %v\nwant %s", body, err, want)
		}
	}
}
