package sources

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/testkit/testenv"
)

const (
	localBase  = "source: {kustomize: .}"
	deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: app
          image: nginx:1.0
          env: [{name: A, value: "1"}, {name: B, value: text}]
          envFrom: [{configMapRef: {name: settings}}]
`
	crd = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.test}
spec:
  versions:
    - name: v1
      schema:
        openAPIV3Schema: {type: object, maximum: 1000000, properties: {y: {default: "010"}}}
`
)

func TestEverySpellingOfARemoteBase(t *testing.T) {
	b := newBench(t)
	b.Must(b.Git("o/r", "tag", "v1+b", b.Branch("o/r", "main", base("one"))))
	t.Setenv("PATH", "")
	for _, url := range []string{
		"https://github.com/o/r//base?ref=v1+b", "https://github.com/o/r/base?ref=main", "https://github.com/o/r.git/base?version=main",
		"https://github.com/o/r.git//base/?ref=refs/heads/main&timeout=90s&submodules=false", "https://github.com/o/r/base",
		"github.com/o/r/base?ref=main", "GitHub.com:o/r//base", "git::https://github.com/o/r//base?ref=HEAD", "HTTPS://github.com/o/r//base",
		"git@github.com:o/r.git//base?ref=main", "git@github.com/o/r/base", "ssh://git@github.com/o/r//base", "ssh://git@github.com:o/r.git/base",
	} {
		t.Run(url, func(t *testing.T) {
			b := *b
			b.t = t
			b.local(files{"kustomization.yaml": "namePrefix: x-\nresources: [" + strconv.Quote(url) + "]"})
			equal(t, names(b.build(localBase)), "x-one")
		})
	}
}

func TestEveryRemoteFieldIsFetchedByUsAndLocked(t *testing.T) {
	b := newBench(t)
	annotate := func(key string) string {
		return "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {" + key + ": set}}}"
	}
	downloads := files{
		"web.yaml": deployment, "patch.yaml": annotate("patch"), "merge.yaml": annotate("merge"), "plugin-patch.yaml": annotate("plugin"), "hidden.yaml": annotate("hidden"),
		"ops.json": `[{"op": "replace", "path": "/spec/replicas", "value": 3}]`, "app.conf": "a", "keyed.txt": "b", "vars.env": "C=c\n",
		"config.yaml": "nameReference: []", "crds.json": "{}",
		"replacement.yaml": "{source: {kind: Deployment}, targets: [{select: {kind: Deployment}, fieldPaths: [metadata.labels.copy], options: {create: true}}]}",
		"plugin.yaml":      `{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, Path: "https://example.test/plugin-patch.yaml"}`,
	}
	want := []string{"git https://github.com/o/deep v1", "git https://github.com/o/r v1"}
	for name, content := range downloads {
		b.PutFile("https://example.test/"+name, []byte(content))
		want = append(want, "http https://example.test/"+name)
	}
	b.Tag("o/deep", "v1", files{
		"base/kustomization.yaml":      `resources: ["https://example.test/web.yaml"]`,
		"component/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, commonAnnotations: {component: set}}",
		// A plugin whose URL appears only once its own kustomization is built.
		"plugins/kustomization.yaml": `{resources: [p.yaml], patches: [{target: {name: q}, patch: '[{"op": "add", "path": "/path", "value": "https://example.test/hidden.yaml"}]'}]}`,
		"plugins/p.yaml":             `{apiVersion: builtin, kind: PatchTransformer, metadata: {name: q, annotations: {config.kubernetes.io/local-config: "true"}}}`,
	})
	b.Tag("o/r", "v1", files{"base/kustomization.yaml": strings.ReplaceAll(`
bases: ["github.com/o/deep/base?ref=v1"]
components: ["https://github.com/o/deep//component?ref=v1"]
configurations: ["@/config.yaml"]
crds: ["@/crds.json"]
patches: [{path: "@/patch.yaml"}]
patchesStrategicMerge: ["@/merge.yaml"]
patchesJson6902: [{path: "@/ops.json", target: {kind: Deployment, name: web}}]
replacements: [{path: "@/replacement.yaml"}]
transformers: ["@/plugin.yaml", "github.com/o/deep/plugins?ref=v1"]
configMapGenerator: [{name: settings, files: ["@/app.conf", "key=@/keyed.txt"], envs: ["@/vars.env"], options: {disableNameSuffixHash: true}}]
`, "@", "https://example.test")})
	t.Setenv("PATH", "")

	r := b.build(atV1)
	equal(t, asSet(sources(r)), asSet(want))
	equal(t, named(t, r, "settings")["data"], any(map[string]any{"app.conf": "a", "key": "b", "C": "c"}))
	web := named(t, r, "web")
	equal(t, web["metadata"], any(map[string]any{"name": "web", "labels": map[string]any{"copy": "web"},
		"annotations": map[string]any{"component": "set", "patch": "set", "merge": "set", "plugin": "set", "hidden": "set"}}))
	equal(t, object.Get[int64](web, "spec", "replicas"), 3)

	b.Tag("o/deep", "v1", base("moved"))
	equal(t, b.again(atV1, r, Reuse), r)
	equal(t, b.probe(atV1, r, Update).Changed[0].Old.URL, "https://github.com/o/deep")
}

func asSet(list []string) map[string]bool {
	set := map[string]bool{}
	for _, item := range list {
		set[item] = true
	}
	return set
}

func TestKustomizationsThatAreRefused(t *testing.T) {
	b := newBench(t)
	aliases := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 10; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	others := files{
		"outside.yaml": configMap("outside"), "app/a.yaml": configMap("a"), "app/aliases.yaml": configMap("a") + aliases, "app/broken.yaml": "a: 1\nb: [",
		"app/exec.yaml":          "{apiVersion: example.test/v1, kind: Gen, metadata: {name: g, annotations: {config.kubernetes.io/function: 'exec: {path: ./gen}'}}}",
		"app/schema.json":        "{not a schema",
		"loop/kustomization.yml": "resources: [../app]",
	}
	for kustomization, want := range map[string]string{
		"generators: [exec.yaml]": "exec or container plugin",
		"transformers: ['{apiVersion: a/v1, kind: Fn, metadata: {name: f, annotations: {config.kubernetes.io/function: \"container: {image: fn}\"}}}']": "exec or container plugin",
		"resources: [../../secret.yaml]":                                               "leaves the workspace",
		"resources: [/etc/hostname]":                                                   "leaves the workspace",
		"secretGenerator: [{name: s, files: [k=/etc/hostname]}]":                       "leaves the workspace",
		"{helmGlobals: {chartHome: /tmp}, helmCharts: [name: c]}":                      "leaves the workspace",
		"resources: ['file:///tmp/repo']":                                              "leaves the workspace",
		"resources: [../outside.yaml]":                                                 "not in or below the kustomization's folder",
		"resources: [../loop]":                                                         "cycle: app -> loop -> app",
		"resources: [missing.yaml]":                                                    "app/kustomization.yaml: app/missing.yaml: file does not exist",
		"resources: [broken.yaml]":                                                     "app/broken.yaml is not valid YAML: line 2",
		"resources: [a.yaml, a.yaml]":                                                  "already registered id",
		"resources: [aliases.yaml]":                                                    "aliases expand",
		"{resources: [a.yaml], patches: [path: aliases.yaml]}":                         "aliases expand",
		"{resources: [a.yaml], openapi: {path: schema.json}, patches: [path: a.yaml]}": "kustomize cannot build app",
		"resource: [a.yaml]":                                                           `unknown field "resource"`,
		"resources: []":                                                                "holds no objects",
	} {
		others["app/kustomization.yaml"] = kustomization
		b.local(others)
		b.refuses("source: {kustomize: app}", want)
	}
	equal(t, b.Requests(), nil)
}

func TestRemoteDepthIsLimited(t *testing.T) {
	b := newBench(t)
	tree := under("11", base("bottom"))
	for i := range 11 {
		tree[fmt.Sprintf("%d/base/kustomization.yaml", i)] = fmt.Sprintf("resources: ['github.com/o/r/%d/base?ref=v1']", i+1)
	}
	b.Tag("o/r", "v1", tree)
	equal(t, names(b.build(`source: {kustomize: "github.com/o/r/1/base?ref=v1"}`)), "bottom")
	b.refuses(`source: {kustomize: "github.com/o/r/0/base?ref=v1"}`, "limit of 10")
}

// Each case takes one of our rewrites or short cuts, none of which may show in the result.
func TestRewritingChangesNothing(t *testing.T) {
	common := files{
		"web.yaml": deployment, "crd.yaml": crd, "a b@c.yaml": configMap("odd", "on: yes", "octal: '010'", "big: '1000000'"), "two.yaml": configMap("x") + "---\n" + configMap("y2"),
		"local.yaml":              "{apiVersion: v1, kind: ConfigMap, metadata: {name: local, annotations: {config.kubernetes.io/local-config: 'true'}}}",
		"number.yaml":             "{apiVersion: v1, kind: ConfigMap, metadata: {name: number, annotations: {port: 80}}}",
		"empty.yaml":              "\uFEFF# nothing\r\n---\r\n{apiVersion: v1, kind: ConfigMap, metadata: {name: bare, annotations: {}}}\r\n---\r\n",
		"list.yaml":               "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: item}}]}",
		"delete.yaml":             configMap("x") + "$patch: delete\n---\n" + configMap("y2") + "$patch: delete\n",
		"env.yaml":                "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: app, env: [{name: A, value: 2}, {name: B, value: 'true'}]}]}}}}",
		"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": deployment,
		"one/kustomization.yaml": "{namespace: one, resources: [../base]}", "two/kustomization.yaml": "{namespace: two, resources: [../base]}",
		"anchors.yaml":            "apiVersion: a/v1\nkind: A # kind\nmetadata:\n  name: a\n  labels: &l {a: b}\nspec:\n  copy: *l\n  merged:\n    <<: *l\n    c: d\n  text: |\n    one\n\n      two\n",
		"none/kustomization.yaml": "resources: []",
	}
	for name, kustomization := range map[string]string{
		"only resources":  "resources: [web.yaml, crd.yaml, a b@c.yaml, empty.yaml, list.yaml, none]",
		"transformed":     "{namePrefix: p-, resources: [web.yaml, crd.yaml, a b@c.yaml, empty.yaml, list.yaml, none]}",
		"anchors":         "{namespace: n1, resources: [anchors.yaml]}",
		"local config":    "resources: [web.yaml, local.yaml]",
		"annotation type": "resources: [number.yaml]",
		"one base twice":  "{resources: [one, two], buildMetadata: [originAnnotations]}",
		"old fields": `{bases: [base], resources: [two.yaml], commonLabels: {a: b}, labels: [pairs: {c: d}], namePrefix: p-, patchesStrategicMerge: [delete.yaml, env.yaml],
			patchesJson6902: [{target: {kind: Deployment, name: web}, patch: '[{"op": "copy", "from": "/metadata/labels", "path": "/spec/copy"}]'}]}`,
		"generated": "{resources: [web.yaml], configMapGenerator: [{name: settings, files: [crd.yaml, k=base/web.yaml]}]}",
		"schema copied": `{resources: [crd.yaml], patches: [{target: {kind: CustomResourceDefinition},
			patch: '[{"op": "copy", "from": "/spec/versions/0", "path": "/spec/versions/-"}]'}]}`,
		"schema patched": `{resources: [crd.yaml], patches: [{target: {kind: CustomResourceDefinition},
			patch: '[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/type"}]'}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			b, dir := newBench(t), t.TempDir()
			testenv.WriteFiles(t, dir, under(".", common, files{"kustomization.yaml": kustomization}))
			b.workspace = os.DirFS(dir)
			sameAsKustomize(t, b.build(localBase), dir)
		})
	}
}

func TestOneBuildsOpenAPIDoesNotReachTheNext(t *testing.T) {
	b := newBench(t)
	thing := func(item string) string {
		return "{apiVersion: a.test/v1, kind: Thing, metadata: {name: t}, list: [name: " + item + "]}"
	}
	common := files{"thing.yaml": thing("one"), "patch.yaml": thing("two"), "kustomization.yaml": "resources: [thing.yaml]\npatches: [path: patch.yaml]\n"}
	b.local(under(".", under("plain", common), under("own", common, files{
		"kustomization.yaml": common["kustomization.yaml"] + "openapi: {path: schema.json}",
		"schema.json": `{"definitions": {"Thing": {"x-kubernetes-group-version-kind": [{"group": "a.test", "version": "v1", "kind": "Thing"}], "properties": {"list":
			{"type": "array", "items": {"type": "object"}, "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}`,
	})))
	var lengths []int
	for _, folder := range []string{"plain", "own", "plain"} {
		lengths = append(lengths, len(object.Get[[]any](named(t, b.build("source: {kustomize: "+folder+"}"), "t"), "list")))
	}
	equal(t, lengths, []int{1, 2, 1})
}

func TestTheWorkspaceIsNotItsOwnInput(t *testing.T) {
	b := newBench(t)
	b.local(files{"addons.yaml": "kind: AddonSet", "a.yaml": configMap("a"), "manifests/addon/demo/a.yaml": configMap("vendored")})
	equal(t, names(b.build("source: {manifests: [.]}")), "a")
	b.local(chartOf("app", "1.0.0", files{"addons.yaml": "kind: AddonSet"}))
	b.refuses(localChart, "move it to a subfolder")
}

func sameAsKustomize(t *testing.T, r *Result, dir string) {
	t.Helper()
	got, want := map[object.ID]map[string]any{}, map[object.ID]map[string]any{}
	for _, u := range r.Objects {
		got[object.IDOf(u)] = u.Object
	}
	for _, u := range readIndependently(t, ownOutput(t, "kustomize", dir, "")) {
		want[object.IDOf(u)] = u.Object
	}
	equal(t, got, want)
}

func TestHelmChartsOfAKustomization(t *testing.T) {
	b := newBench(t)
	chart := chartOf("app", "1.0.0", files{
		"values.yaml": "{a: chart, b: chart, c: chart, d: chart}", "crds/crd.yaml": crd,
		"templates/object.yaml": configMap("{{ .Release.Name }}-{{ .Release.Namespace }}", `v: "{{ .Values.a }} {{ .Values.b }} {{ .Values.c }} {{ .Values.d }}"`) +
			"---\n{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: '{{ .Release.Namespace }}'}}",
	})
	chart["templates/object.yaml"] = strings.Replace(chart["templates/object.yaml"], "metadata:\n", "metadata:\n  namespace: {{ .Release.Namespace }}\n", 1)
	b.local(under(".", under("base/charts/app", chart), files{
		"base/kustomization.yaml": "helmCharts: [{name: app, releaseName: r, valuesFile: v.yaml, valuesInline: {c: inline, d: inline}, additionalValuesFiles: [w.yaml]}]",
		"base/v.yaml":             "{b: file, c: file}", "base/w.yaml": "d: last",
		"one/kustomization.yaml": "{namespace: one, resources: [../base]}", "two/kustomization.yaml": "{namespace: two, resources: [../base]}",
		"kustomization.yaml":        "resources: [one, two]",
		"plugin/kustomization.yaml": "generators: ['{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: g}, name: app, chartHome: ../base/charts, includeCRDs: true}']",
	}))
	t.Setenv("PATH", "")
	r := b.build(localBase)
	equal(t, names(r), "r-one r-two s s")
	equal(t, named(t, r, "r-one"), map[string]any{"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": map[string]any{"name": "r-one", "namespace": "one"}, "data": map[string]any{"v": "chart file inline last"}})
	wantNote(t, r, "includeCRDs")
	equal(t, names(b.build("source: {kustomize: plugin}")), "release-name-default s things.example.test")
}

func TestLocalSourcesStayInTheWorkspace(t *testing.T) {
	b, outer := newBench(t), t.TempDir()
	dir := filepath.Join(outer, "workspace")
	testenv.WriteFiles(t, outer, files{"secret.yaml": configMap("secret"), "workspace/real/a.yaml": configMap("a")})
	for link, target := range map[string]string{"up.yaml": "../secret.yaml", "absolute.yaml": filepath.Join(outer, "secret.yaml"), "out": "..", "in": "real"} {
		b.Must("", os.Symlink(target, filepath.Join(dir, link)))
	}
	b.workspace = os.DirFS(dir) // which, unlike os.Root, would follow them
	for _, path := range []string{"../secret.yaml", filepath.Join(outer, "secret.yaml"), "up.yaml", "absolute.yaml", "out/secret.yaml", `C:\secret.yaml`} {
		for _, entry := range []string{
			"source: {manifests: [%q]}", "source: {kustomize: %q}", "source: {helm: {chart: %q}}",
			"source: {helm: {chart: real, valuesFiles: [%q]}}", "{source: {manifests: [real]}, patches: [path: %q]}",
		} {
			b.refuses(fmt.Sprintf(entry, path), "leaves the workspace")
		}
	}
	equal(t, names(b.build("source: {manifests: [./in/]}")), "a")
}

func TestLocalChanges(t *testing.T) {
	b := newBench(t)
	clean := under(".", under("chart", chartOf("app", "1.0.0", files{".helmignore": "*.bak\n"})), files{
		"plain/a.yaml": configMap("a"), "patch.yaml": configMap("a", "k: v"), "values.yaml": "a: 1\n",
		"k/kustomization.yaml": "configMapGenerator:\n- {name: g, files: [text]}\n", "k/text": "one\ntwo\n",
	})
	entries := []string{"{source: {manifests: [plain]}, patches: [path: patch.yaml]}", "source: {helm: {chart: chart, valuesFiles: [values.yaml]}}", "source: {kustomize: k}"}
	b.local(clean)
	var results []*Result
	for _, entry := range entries {
		results = append(results, b.build(entry))
	}
	changes := func(edits files) (all []string) {
		b.local(under(".", clean, edits))
		for _, r := range results {
			changed, err := b.builder().LocalChanges(lockOf(r))
			b.Must("", err)
			all = append(all, changed...)
		}
		return all
	}
	equal(t, changes(files{"plain/README.md": "", "chart/x.bak": "", "k/unused": ""}), nil)
	equal(t, changes(files{"patch.yaml": "", "values.yaml": "", "k/text": ""}), []string{"patch.yaml", "values.yaml", "k/text"})
	equal(t, changes(files{"plain/new.yaml": "", "chart/templates/new.yaml": ""}), []string{"plain/*", "chart/**"})

	windows := files{}
	for name, content := range clean {
		windows[name] = strings.ReplaceAll(content, "\n", "\r\n")
	}
	equal(t, changes(windows), nil)
	for i, entry := range entries {
		equal(t, b.build(entry), results[i])
	}
}
