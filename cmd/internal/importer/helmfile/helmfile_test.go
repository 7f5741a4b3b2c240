package helmfile

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-addons/cmd/internal/importer"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/testkit/testenv"
)

// inFolder makes a folder the current one. It has the files, and a chart that prints its values.
func inFolder(t *testing.T, files map[string]string) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(proxy.Close)
	home := t.TempDir()
	for name, value := range map[string]string{
		"HOME": home, "XDG_CACHE_HOME": home, "XDG_CONFIG_HOME": home, "XDG_DATA_HOME": home, "KUBECONFIG": filepath.Join(home, "kubeconfig"),
		"HTTP_PROXY": proxy.URL, "HTTPS_PROXY": proxy.URL,
	} {
		t.Setenv(name, value)
	}
	t.Chdir(t.TempDir())
	testenv.WriteFiles(t, ".", files)
	testenv.WriteFiles(t, "chart", map[string]string{
		"Chart.yaml":       "{apiVersion: v2, name: chart, version: 1.0.0}",
		"templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }} }, values: {{ toJson .Values | b64enc }} }",
	})
}

func read(t *testing.T, file string, o Options) importer.Input {
	t.Helper()
	in, err := Read(t.Context(), file, o)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("missing %q in:\n%s", part, got)
		}
	}
}

// secretsOf puts each secret's text in its place, and returns the places.
func secretsOf(r importer.Release) (paths []string) {
	object.Walk(r.Values, func(at object.Place, value any) bool {
		if secret, isSecret := value.(importer.Secret); isSecret {
			at.Exact.Set(r.Values, secret.Text)
			paths = append(paths, importer.Dotted(at.Exact))
		}
		return true
	})
	return paths
}

// wantAsHelmfile wants the installed releases, and their values, to be those of `helmfile template`.
func wantAsHelmfile(t *testing.T, program, file string, in importer.Input, environment string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, "-f", file, "-e", environment, "template", "--skip-deps")
	var stderr strings.Builder
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatal(err, stderr.String())
	}
	want, got := map[string]string{}, map[string]string{}
	for _, u := range testenv.Objects(t, string(out)) {
		values, _ := base64.StdEncoding.DecodeString(object.Get[string](u.Object, "values"))
		want[u.GetNamespace()+"/"+u.GetName()] = string(values)
	}
	for _, r := range in.Releases {
		if !r.Disabled && (r.Environment == environment || r.Environment == "") {
			secretsOf(r)
			values, _ := json.Marshal(r.Values)
			got[r.Namespace+"/"+r.Name] = string(values)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 {
		t.Errorf("%s differs from helmfile's %v:\n%s", environment, slices.Collect(maps.Keys(want)), diff)
	}
}

var plainFiles = map[string]string{
	"helmfile.yaml": `environments:
  dev: {kubeContext: kind-dev, values: [{extra: {enabled: true}}]}
  prod: {values: [prod.yaml]}
---
templates:
  base: &base {chart: ./chart, namespace: apps}
releases:
  - <<: *base
    name: app
    missingFileHandler: Debug
    values:
      - a.yaml
      - missing.yaml
      - b*.yaml
      - {inline: yes, date: 2020-01-01, list: [c], gone: null, alert: '{{ $labels.pod }}', map: {z: 010}}
    setString: [{name: s.a, value: 2}, {name: s.list, values: [1, 2]}]
    set:
      - {name: s.file, file: prod.yaml}
      - {name: s.file, value: loses}
      - {name: s.a, value: 1}
      - {name: s.mixed, values: [1, "a,b", true]}
      - {name: s.braces, value: "{a,b}"}
      - {name: s.version, value: 1.10}
      - {name: 's.dotted\.key', value: 'null'}
      - {name: 'list[1]', value: d}
      - {name: s.empty}
  - {<<: *base, name: extra, condition: extra.enabled, needs: [app]}
  - {<<: *base, name: old, installed: false, values: [deleted.yaml]}
`,
	"a.yaml":    "switch: yes\nday: 2020-01-01\nlist: [a, b]\ngone: {x: 1}\nmap: {x: 1}\n---\nsecond: 1.0\n",
	"b1.yaml":   "\ufeffmap: {y: '${HOME}'}\r\n",
	"prod.yaml": "extra: {enabled: false}\n",
}

func TestPlainHelmfileNeedsNoProgram(t *testing.T) {
	program, path := testenv.Tool(t, "helmfile"), os.Getenv("PATH")
	inFolder(t, plainFiles)
	t.Setenv("PATH", "")
	in := read(t, "helmfile.yaml", Options{})
	t.Setenv("PATH", path)
	for _, environment := range []string{"dev", "prod"} {
		wantAsHelmfile(t, program, "helmfile.yaml", in, environment)
	}
	if dev := in.Environments[0]; dev.Name != "dev" || !slices.Equal(dev.Contexts, []string{"kind-dev"}) || !slices.Equal(in.Releases[1].Needs, []string{"apps/app"}) {
		t.Errorf("%+v", in)
	}
}

func TestTemplatedHelmfile(t *testing.T) {
	program := testenv.Tool(t, "helmfile")
	files := maps.Clone(plainFiles)
	maps.Copy(files, map[string]string{
		"environments.yaml.gotmpl": "environments:\n  staging:\n    values: [{size: {{ 1 }}, word: 'ref+echo://s3cr3t-word'}]\n  prod:\n    values: [{size: 3, word: 'ref+echo://other'}]\n",
		"main.yaml.gotmpl": `bases: [environments.yaml.gotmpl]
---
helmfiles: [nested/helmfile.yaml]
templates:
  base: {chart: ./chart, namespace: '{{ .Environment.Name }}', valuesTemplate: [{own: '{{"{{"}} .Release.Name }}'}]}
releases:
  - name: app
    inherit: [{template: base}]
    missingFileHandler: Debug
    hooks: [{events: [prepare], command: sh, args: [-c, 'echo "$KUBECONFIG" > seen']}]
    values: [a.yaml, missing.yaml, app.yaml.gotmpl, refs.yaml, {inline: 'ref+echo://two', size: {{ .Values.size }} }]
    set: [{name: set, value: 'ref+echo://three'}]
  - {name: gone, chart: ./chart, installed: false, values: [missing.yaml.gotmpl]}
`,
		"app.yaml.gotmpl":      "text: yes\nfromEnvironment: {{ .Values.word }}\nfetched: {{ fetchSecretValue \"ref+echo://four\" | b64enc }}\n",
		"refs.yaml":            "inFile: ref+echo://one\nplain: on\n",
		"nested/helmfile.yaml": "environments: {prod: {}}\n---\nreleases: [{name: inner, namespace: nested, chart: ../chart, values: [../a.yaml]}]",
	})
	inFolder(t, files)
	in := read(t, "main.yaml.gotmpl", Options{ReadSecrets: true})
	if got, want := secretsOf(in.Releases[0]), []string{"fetched", "fromEnvironment", "inFile", "inline", "set"}; !slices.Equal(got, want) {
		t.Errorf("the secrets are %v, want %v", got, want)
	}
	if seen, _ := os.ReadFile("seen"); string(seen) != os.DevNull+"\n" {
		t.Errorf("a hook got the kubeconfig %q", seen)
	}
	for _, environment := range []string{"staging", "prod"} {
		wantAsHelmfile(t, program, "main.yaml.gotmpl", in, environment)
	}
}

func TestTemplatedValuesOfAPlainHelmfileAndOfAFolder(t *testing.T) {
	program := testenv.Tool(t, "helmfile")
	inFolder(t, map[string]string{
		"helmfile.d/a.yaml": "environments: {prod: {values: [{size: 2}]}}\n---\nreleases: [{name: a, namespace: apps, chart: ../chart, values: [../a.yaml.gotmpl]}]",
		"a.yaml.gotmpl":     "size: {{ .Values.size }}",
	})
	for _, file := range []string{"helmfile.d/a.yaml", "helmfile.d"} {
		wantAsHelmfile(t, program, file, read(t, file, Options{}), "prod")
	}
}

func TestChartsAndVersions(t *testing.T) {
	inFolder(t, map[string]string{"helmfile.lock": "dependencies: [{name: locked, version: 1.2.3}]", "plain/a.yaml": "", "helmfile.yaml": `namespace: all
repositories:
  - {name: web, url: https://example.test/charts, username: me, password: HIDE}
  - {name: registry, url: example.test/org, oci: true}
  - {name: bucket, url: s3://charts}
helmDefaults: {atomic: true, wait: true, kubeContext: one}
novel: 1
releases:
  - {name: exact, chart: web/a, version: 1.0.0, hooks: [{command: HIDE}], jsonPatches: [a.yaml], labels: {a: b}, createNamespace: false, unheardOf: x}
  - {name: range, chart: web/a, version: 1.20, hooks: [{command: b}]}
  - {name: locked, chart: web/locked, version: ~1.2}
  - {name: oci, chart: registry/a, version: 1.0.0}
  - {name: url, chart: "oci://example.test/a:1.0.0"}
  - {name: git, chart: "git::https://example.test/r.git@charts/a?ref=v1"}
  - {name: known, chart: mine/a, version: v1.0.0}
  - {name: local, chart: chart, version: 9.9.9}
  - {name: plugin, chart: bucket/a}
  - {name: unknown, chart: nowhere/a}
  - {name: folder, chart: ./plain}
`})
	in := read(t, "helmfile.yaml", Options{Repositories: map[string]string{"mine": "https://example.test/mine"}})
	var got []string
	for _, r := range in.Releases {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(r.Namespace, r.Name, r.Repo, r.Chart, r.LocalChart, r.Version)), " "))
	}
	want := []string{
		"all exact https://example.test/charts a 1.0.0", "all range https://example.test/charts a 1.20", "all locked https://example.test/charts locked 1.2.3",
		"all oci oci://example.test/org/a 1.0.0", "all url oci://example.test/a:1.0.0", "all git git::https://example.test/r.git//charts/a?ref=v1",
		"all known https://example.test/mine a v1.0.0", "all local chart",
	}
	if diff := cmp.Diff(want, got); diff != "" || len(in.Environments) > 0 || strings.Contains(fmt.Sprint(in), "HIDE") {
		t.Errorf("%s\n%+v", diff, in)
	}
	wantText(t, strings.Join(in.LeftOut, "\n"), "`hooks` of exact, range:", "`jsonPatches` of exact", "`labels` of exact", "`createNamespace: false` of exact", "`unheardOf` of exact",
		"`novel` of the helmfile", "`atomic` of helmDefaults", "the login of the repository web", "`kubeContext` one", "the running version of range:",
		"the release plugin", "the release unknown", "the release folder")
}

func TestContexts(t *testing.T) {
	for text, want := range map[string]string{
		"releases: [{name: a, chart: chart, kubeContext: x/East_1}, {name: a, chart: chart, kubeContext: west}]": "west[west] east-1[x/East_1] ",
		"{environments: {a: {kubeContext: one}, b: {kubeContext: one}}, releases: [{name: a, chart: chart}]}":    "a[] b[] ",
		"{environments: {default: {}, Pre_Prod: {}}, releases: [{name: a, chart: chart, kubeContext: own}]}":     "pre-prod[own] ",
	} {
		inFolder(t, map[string]string{"helmfile.yaml": text})
		got := ""
		for _, e := range read(t, "helmfile.yaml", Options{}).Environments {
			got += fmt.Sprintf("%s%v ", e.Name, e.Contexts)
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}

func TestSecretsThatCannotBeDecryptedKeepTheirPlaces(t *testing.T) {
	inFolder(t, map[string]string{
		"helmfile.yaml": "releases: [{name: a, chart: chart, values: [{db: {host: h}, vault: 'ref+echo://a'}], secrets: [sealed.yaml, open.yaml]}]",
		"sealed.yaml":   "db: {user: 'ENC[AES256_GCM,data:a,type:str]', port: 'ENC[AES256_GCM,data:a,type:int]'}\nsops: {mac: 'ENC[AES256_GCM,data:a,type:str]'}",
		"open.yaml":     "{any: text, size: 2}",
	})
	t.Setenv("PATH", "")
	in := read(t, "helmfile.yaml", Options{ReadSecrets: true})
	unknown := importer.Secret{Unknown: true}
	want := map[string]any{"db": map[string]any{"host": "h", "user": unknown}, "vault": unknown, "any": importer.Secret{Text: "text"}, "size": 2.0}
	if diff := cmp.Diff(want, in.Releases[0].Values); diff != "" {
		t.Error(diff)
	}
	wantText(t, strings.Join(in.LeftOut, "\n"), "the text in sealed.yaml of a", "db.port of a", "the secret size of a")
}

func TestSecretsThatHelmfileDecrypts(t *testing.T) {
	program := testenv.Tool(t, "helmfile")
	const sealed = "\nsops: {mac: 'ENC[AES256_GCM,data:a,type:str]'}\n"
	inFolder(t, map[string]string{
		"helmfile.yaml.gotmpl": `environments: {prod: {values: [{region: north}], secrets: [prod.yaml]}}
---
releases:
  - name: app
    namespace: apps
    chart: ./chart
    secrets: [app.yaml]
    values: [{region: {{ .Values.region }}, login: {{ .Values.db.user }}, line: 'a {{ .Values.db.word }} b'}]
    set: [{name: encoded, value: '{{ b64enc .Values.db.user }}'}]
`,
		"prod.yaml": "db: {user: 'ENC[a]', word: 'ENC[b]'}" + sealed, "prod.yaml.open": "db: {user: robot, word: x7-k2mq9z}",
		"app.yaml": "any: 'ENC[c]'" + sealed, "app.yaml.open": "any: text",
		// It stands in for helm-secrets.
		"plugins/secrets/plugin.yaml": "{name: secrets, version: 4.6.0, command: 'sh $HELM_PLUGIN_DIR/run'}",
		"plugins/secrets/run":         `cat "$2.open"`,
	})
	plugins, _ := filepath.Abs("plugins")
	t.Setenv("HELM_PLUGINS", plugins)
	in := read(t, "helmfile.yaml.gotmpl", Options{})
	if got, want := secretsOf(in.Releases[0]), []string{"any", "encoded", "line", "login"}; !slices.Equal(got, want) {
		t.Errorf("the secrets are %v, want %v", got, want)
	}
	wantAsHelmfile(t, program, "helmfile.yaml.gotmpl", in, "prod")
}

func TestBadInput(t *testing.T) {
	testenv.Tool(t, "helmfile")
	for _, c := range []struct {
		file, text, want string
		hasProgram       bool
	}{
		{file: "a.yaml", text: "releases:\n- {name: a, installed: HIDE}", want: "a.yaml:2: a helmfile cannot have this value here"},
		{file: "a.yaml", text: "releases:\n- name: a\n\tchart: b", want: "a.yaml is not valid YAML: line 2"},
		{file: "a.yaml", text: "releases:\n- name:\u00a0a", want: "no-break space"},
		{file: "a.yaml", text: "- a", want: "a.yaml:1: a helmfile is a mapping"},
		{file: "a.yaml", text: "", want: "no release"},
		{file: "a.yaml", text: "releases: [{chart: chart}]", want: "number 1 has no name"},
		{file: "a.yaml", text: "releases: [{name: a, chart: chart, values: [no.yaml]}]", want: "release a: the values file no.yaml does not exist"},
		{file: "a.yaml", text: "releases: [{name: a, chart: chart, values: [[HIDE]]}]", want: "values must be a mapping"},
		{file: "a.yaml", text: "releases: [{name: a, chart: chart, condition: x.enabled}]", want: "its condition x.enabled is not in"},
		{file: "a.yaml", text: "releases: [{name: a, chart: chart, set: [{name: 'a[x]', value: HIDE}]}]", want: "not a path"},
		{file: "a.yaml", text: "releases:\n- name: {{ .Values.name }}", want: "since it is a template: install helmfile"},
		{file: "a.yaml", text: "bases: [b.yaml]", want: "since it has `bases`: install helmfile"},
		{file: "a.yaml.gotmpl", text: "releases:\n- {name: a, installed: HIDE}", want: "cannot unmarshal", hasProgram: true},
		{file: "a.yaml.gotmpl", text: "password: HIDE\n{{ requiredEnv \"UNSET_HERE\" }}", want: "UNSET_HERE", hasProgram: true},
	} {
		t.Run(c.want, func(t *testing.T) {
			inFolder(t, map[string]string{c.file: c.text})
			if !c.hasProgram {
				t.Setenv("PATH", "")
			}
			if _, err := Read(t.Context(), c.file, Options{}); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "HIDE") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAFolderOfSeveralHelmfiles(t *testing.T) {
	program := testenv.Tool(t, "helmfile")
	inFolder(t, map[string]string{
		"a.yaml":            "size: 1",
		"b.yaml.gotmpl":     "stage: {{ .Environment.Name }}\n---\nstage: prod",
		"helmfile.d/a.yaml": "environments: {prod: {}}\n---\nreleases: [{name: a, namespace: apps, chart: ../chart, missingFileHandler: Warn, values: [../a.yaml]}]",
		"helmfile.d/b.yaml": "environments: {prod: {}}\n---\nreleases: [{name: b, namespace: apps, chart: ../chart, values: [../b.yaml.gotmpl]}]",
	})
	in := read(t, "helmfile.d", Options{})
	wantAsHelmfile(t, program, "helmfile.d", in, "prod")
	wantText(t, strings.Join(in.LeftOut, "\n"), "the order among the helmfiles", "import it with -e default", "what follows `---` of b.yaml.gotmpl")
}
