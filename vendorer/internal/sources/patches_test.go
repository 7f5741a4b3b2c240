package sources

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"os"
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/testkit/testenv"
)

func TestPatchesAndImagesMeanWhatTheyMeanToKustomize(t *testing.T) {
	all := deployment + "---\n" + crd + "---\n" + configMap("a1", "k: v") + "---\n" + configMap("a2") +
		"---\n{apiVersion: a/v1, kind: Thing, metadata: {name: t, namespace: n1, labels: {pick: me}}, spec: {list: [1], pod: {initContainers: [image: 'corp.test:5000/x:1']}}}"
	merge := func(patch string) string { return fmt.Sprintf("patches: [patch: %q]", patch) }
	targeted := func(target, patch string) string {
		return fmt.Sprintf("patches: [{target: {%s}, patch: %q}]", target, patch)
	}
	const web = "apiVersion: apps/v1, kind: Deployment, metadata: {name: web}"
	digest := fmt.Sprintf("sha256:%064d", 0)
	for _, change := range []string{
		merge("{" + web + ", spec: {replicas: null, template: {spec: {hostNetwork: true, containers: [{name: app, env: [{name: C, value: '3'}]}, {name: side, image: s}]}}}}"),
		merge("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n template:\n  spec:\n   containers:\n   - name: app\n     env:\n     - name: A\n       value: 2\n     - name: B\n       value: 'true'\n     - name: C\n       value: off"),
		merge("{" + web + ", spec: {template: {spec: {containers: [{name: app, env: [{name: A, $patch: delete}]}]}}}}"),
		merge(configMap("a1") + "$patch: delete"),
		merge(configMap("a1", "x: z") + "---\n" + configMap("a2", "x: z")),
		merge("{apiVersion: a/v1, kind: Thing, metadata: {name: t, namespace: n1}, spec: {list: [2]}}"),
		targeted("kind: ConfigMap, name: 'a.'", "{kind: Any, metadata: {name: any, labels: {l: v}}}"),
		targeted("labelSelector: 'pick in (me)', namespace: n1", `[{"op": "add", "path": "/spec/list/-", "value": 1000000}]`),
		targeted("group: apps", "- {op: add, path: /metadata/annotations/a~1b, value: '1'}\n- {op: replace, path: /metadata/name, value: renamed}"),
		targeted("name: a", `[{"op": "remove", "path": "/data"}]`),
		"patches: [{target: {name: a1}, options: {allowNameChange: true}, patch: '{kind: ConfigMap, metadata: {name: b1}}'}]",
		"images: [{name: nginx, newName: corp.test/web}, {name: 'corp.test:5000/x', newTag: '2.10'}]",
		"images: [{name: nginx, digest: '" + digest + "'}, {name: 'corp.test:5000/x', newTag: v2, digest: '" + digest + "'}, {name: ngin, newTag: never}]",
	} {
		t.Run(change, func(t *testing.T) {
			b, dir := newBench(t), t.TempDir()
			testenv.WriteFiles(t, dir, files{"all.yaml": all, "kustomization.yaml": "resources: [all.yaml]\n" + change})
			b.workspace = os.DirFS(dir)
			sameAsKustomize(t, b.build("source: {manifests: [all.yaml]}\n"+change), dir)
		})
	}
}

func TestPatchesThatGoWrong(t *testing.T) {
	b := newBench(t)
	b.local(files{"a.yaml": configMap("a")})
	with := func(change string) string { return "namespace: tools\nsource: {manifests: [a.yaml]}\n" + change }
	for patch, want := range map[string]string{
		`{patch: "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}"}`:     "patches[0]: the addon has no ConfigMap b",
		`{patch: "[{op: remove, path: /data}]"}`:                                "needs a target",
		`{patch: "[{op: remove, path: /nothing}]", target: {kind: ConfigMap}}`:  "patches[0], on ConfigMap a",
		`{patch: "[{op: remove, path: /metadata}]", target: {kind: ConfigMap}}`: "leaves no apiVersion, kind or name",
		`{patch: "a: b", target: {name: "("}}`:                                  "target",
		`{patch: "a: b", options: {allowRename: true}}`:                         "unknown option",
		`{patch: "a: ["}`:             "patches[0] is not valid YAML",
		`{path: gone.yaml}`:           "gone.yaml: file does not exist",
		`{target: {kind: ConfigMap}}`: "either `path` or `patch`",
	} {
		b.refuses(with("patches: ["+patch+"]"), want)
	}
	wantNote(t, b.build(with(`patches: [{patch: "a: b", target: {kind: Secret}}]`)), "matches no object")
	if unused := b.build(with(`images: [{name: nginx, newTag: "1"}]`)).UnusedImages; len(unused) != 1 || unused[0] != "nginx" {
		t.Errorf("unused images: %q", unused)
	}
	inNamespace := b.build(with(`patches: [{patch: "data: {k: v}", target: {namespace: tools}}]`))
	equal(t, object.Get[string](named(t, inNamespace, "a"), "data", "k"), "v")
}

func TestValuesKeepTheirTypeAndMeaning(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	pieces := []string{"yes", "No", "on", "y", "~", "null", "true", "0", "010", "0x1F", "0o17", "1e3", "1_000", ".5", "12:30", "2001-01-01", "<<", "=",
		"-", ": ", " #", "\n", "\t", " ", "'", `"`, `\`, "é", "*a", "&a", "!", "|", "{", "[", "%", "---", "$(A)", "${B}", ""}
	spec := map[string]any{"numbers": []any{int64(0), int64(-1), int64(1000000), int64(1<<63 - 1), 0.5, 1e-7, true, false, []any{}, map[string]any{}}}
	for i := range 400 {
		text := pieces[i%len(pieces)]
		for range i / len(pieces) % 4 {
			text += pieces[random.Intn(len(pieces))]
		}
		spec[fmt.Sprint("k", i)] = text
	}
	data, _ := json.Marshal(map[string]any{"apiVersion": "a/v1", "kind": "Thing", "metadata": map[string]any{"name": "t"}, "spec": spec})
	b := newBench(t)
	b.local(under(".", under("chart", chartOf("app", "1.0.0", files{"templates/t.yaml": `{{ .Files.Get "t.json" }}`, "t.json": string(data)})), files{
		"t.json":                        string(data),
		"kustomization.yaml":            "{resources: [t.json], commonAnnotations: {a: b}}",
		"with-chart/kustomization.yaml": "{helmGlobals: {chartHome: ..}, helmCharts: [name: chart]}",
		"with-crd/kustomization.yaml":   "{resources: [both.yaml], commonAnnotations: {a: b}}", "with-crd/both.yaml": crd + "---\n" + string(data),
	}))
	for _, source := range []string{"manifests: [t.json]", "kustomize: .", "kustomize: with-chart", "kustomize: with-crd", "helm: {chart: chart}"} {
		for _, patch := range []string{"", `{target: {name: t}, patch: "metadata: {labels: {a: b}}"}`, `{target: {name: t}, patch: "[{op: add, path: /x, value: 1}]"}`} {
			t.Run(source+strings.TrimPrefix(patch, "{target: {name: t},"), func(t *testing.T) {
				equal(t, named(t, b.build("{source: {"+source+"}, patches: ["+patch+"]}"), "t")["spec"], any(spec))
			})
		}
	}
}
