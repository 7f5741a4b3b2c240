package sources

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/internal/variables"
)

const (
	charts     = "https://example.test/charts"
	localChart = "source: {helm: {chart: .}}"
)

func hook(name, events string) string {
	return "{apiVersion: batch/v1, kind: Job, metadata: {name: " + name + ", annotations: {helm.sh/hook: '" + events + "', helm.sh/hook-weight: '5'}}}\n---\n"
}

// rendered returns what a template expression gives.
func (b *bench) rendered(expression string) (string, error) {
	b.local(chartOf("app", "1.0.0", files{"templates/probe.yaml": configMap("probe", "value: {{ "+expression+" | toString | quote }}")}))
	r, err := b.try(localChart, nil, Reuse)
	if err != nil {
		return "", err
	}
	return object.Get[string](named(b.t, r, "probe"), "data", "value"), nil
}

func TestHooksCRDsAndKeep(t *testing.T) {
	b := newBench(t)
	hooks := hook("before", "pre-install, pre-delete") + hook("after", "post-upgrade") + hook("cleanup", "pre-delete") + hook("undo", "post-rollback")
	b.local(chartOf("app", "1.0.0", files{
		"templates/hooks.yaml": hooks, "templates/tests/test.yaml": hook("'test-{{ randAlphaNum 5 }}'", "test"), "templates/NOTES.txt": "Installed at {{ now }}",
		"templates/kept.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}}",
		"crds/crd.yaml":       crd, "plain.yaml": hooks,
	}))
	r := b.build(localChart)
	equal(t, names(r), "after app before cleanup kept things.example.test")
	equal(t, r.Version, "1.0.0")
	equal(t, object.Get[string](named(t, r, "before"), "metadata", "annotations", "helm.sh/hook-weight"), "5")
	equal(t, object.Get[string](named(t, r, "kept"), "metadata", "annotations", "helm.sh/resource-policy"), "keep")
	wantNote(t, r, "left out the post-rollback hook in app/templates/hooks.yaml")
	equal(t, len(r.Notes), 1)

	plain := b.build("source: {manifests: [plain.yaml]}")
	equal(t, names(plain), "after before cleanup")
	wantNote(t, plain, "post-rollback hook Job undo")
}

func TestChanceAndTheClockAreHolesWhereTheyShow(t *testing.T) {
	b := newBench(t)
	for _, expression := range []string{
		`(genCA "ca" 1).Key`, `(genSignedCert "n" nil nil 1 (genCA "ca" 1)).Cert`, `(genSelfSignedCert "n" nil nil 1).Key`, `genPrivateKey "rsa"`,
		`randAlphaNum 1`, `randAlphaNum 8 | lower | sha256sum`, `randAlpha 3`, `randAscii 3`, `randNumeric 3`, `randBytes 3`, `randInt 0 2`, `uuidv4`, `shuffle "abc"`,
		`bcrypt "p"`, `htpasswd "u" "p"`, `encryptAES "k" "p"`, `now`, `now | date "2006"`, `now | unixEpoch`, `date "2006" "not a time"`, `ago 5`,
		`durationRound (toDate "2006" "2020")`, `tpl "{{ randAlpha 4 }}" .`,
	} {
		if got := b.Must(b.rendered(expression)); !strings.HasPrefix(got, "${"+variables.HolePrefix) {
			t.Errorf("%s gives %q", expression, got)
		}
	}
	for expression, want := range map[string]string{
		`"given" | default (randAlphaNum 9)`: "given", `randAlphaNum 9 | len`: "9", `date "2006-01-02 15:04" 86400`: "1970-01-02 00:00",
		`toDate "2006" "2020" | unixEpoch`:          "1577836800",
		`keys (dict "e" 1 "d" 2 "c" 3 "b" 4 "a" 5)`: "[a b c d e]", `values (dict "e" 1 "d" 2 "c" 3 "b" 4 "a" 5)`: "[5 4 3 2 1]",
	} {
		equal(t, b.Must(b.rendered(expression)), want)
	}
}

func TestLookupFindsNothingAndWarns(t *testing.T) {
	b := newBench(t)
	equal(t, b.Must(b.rendered(`lookup "v1" "Secret" "tools" "ca" | len`)), "0")
	wantNote(t, b.build(localChart), "lookup for Secret tools/ca")
}

func TestCapabilitiesFollowTheDeclaredVersion(t *testing.T) {
	b := newBench(t)
	for _, c := range []struct {
		kubernetes, api string
		want            bool
	}{
		{"1.34", "policy/v1", true}, {"1.34", "policy/v1/PodDisruptionBudget", true}, {"1.20", "policy/v1/PodDisruptionBudget", false},
		{"1.34", "policy/v1beta1", false}, {"1.24", "policy/v1beta1/PodSecurityPolicy", true}, {"1.24", "batch/v1beta1/CronJob", true},
		{"1.34", "v1", true}, {"1.34", "v1/Pod", true}, {"1.34", "apiregistration.k8s.io/v1", true}, {"1.34", "apiextensions.k8s.io/v1beta1", false},
		{"1.29", "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy", false}, {"1.30", "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy", true},
		{"1.34", "monitoring.coreos.com/v1", false},
	} {
		b.kubernetes = c.kubernetes
		if got := b.Must(b.rendered(`.Capabilities.APIVersions.Has "` + c.api + `"`)); got != fmt.Sprint(c.want) {
			t.Errorf("%s on %s: %s", c.api, c.kubernetes, got)
		}
	}
	extra := b.build("source: {helm: {chart: ., apiVersions: [monitoring.coreos.com/v1]}}")
	equal(t, object.Get[string](named(t, extra, "probe"), "data", "value"), "true")
	equal(t, b.Must(b.rendered(".Capabilities.KubeVersion.Version")), "v1.34.0")

	b.local(chartOf("app", "1.0.0", files{"Chart.yaml": "kubeVersion: '>=1.35.0-0'"}))
	b.refuses(localChart, "needs Kubernetes >=1.35.0-0, and kubernetesVersion is 1.34")
}

func TestValuesAndRelease(t *testing.T) {
	b := newBench(t)
	b.PutFile("https://example.test/2.0/values.yaml", []byte("{c: url, d: url}"))
	b.local(chartOf("app", "1.0.0", files{
		"values.yaml": "{a: chart, b: chart, gone: chart}", "mine.yaml": "\uFEFF# mine\r\n---\r\nb: file\r\nc: file\r\n",
		"templates/object.yaml": "{apiVersion: a/v1, kind: A, metadata: {name: '{{ .Release.Name }}.{{ .Release.Namespace }}'}, spec: {{ toJson .Values }}}\n" +
			"---{{- if true -}}\n" + configMap("glued") + "text: |\n  last{{ end }}",
	}))
	r := b.build(`{namespace: tools, version: "2.0", source: {helm: {chart: ., valuesFiles: [mine.yaml, "https://example.test/${version}/values.yaml"],
		values: {d: "v${version}", gone: null, big: 10000000, text: "1.10", flag: "true", shell: "${HOME}"}}}}`)
	equal(t, named(t, r, "demo.tools")["spec"], any(map[string]any{
		"a": "chart", "b": "file", "c": "url", "d": "v2.0", "big": int64(10000000), "text": "1.10", "flag": "true", "shell": "${HOME}"}))
	equal(t, named(t, r, "glued")["text"], any("last\n"))
	equal(t, names(b.build("source: {helm: {chart: ., releaseName: other}}")), "glued other.default")
}

func TestSchemaIsCheckedAndItsReferencesAreLocked(t *testing.T) {
	b := newBench(t)
	b.PutFile("https://example.test/port.json", []byte(`{"type": "integer"}`))
	b.local(chartOf("app", "1.0.0", files{"values.schema.json": `{"properties": {"port": {"$ref": "https://example.test/port.json"}}}`}))
	equal(t, asSet(sources(b.build("source: {helm: {chart: ., values: {port: 80}}}")))["http https://example.test/port.json"], true)
	b.refuses("source: {helm: {chart: ., values: {port: eighty}}}", "app/values.schema.json", "/port")

	own := t.TempDir() + "/schema.json"
	b.Must("", os.WriteFile(own, []byte("{}"), 0o600))
	b.local(chartOf("app", "1.0.0", files{"values.schema.json": `{"$ref": "file://` + own + `"}`}))
	b.refuses(localChart, "may refer only to itself or to an http(s) URL")
}

func TestChartsFromEveryPlace(t *testing.T) {
	b := newBench(t)
	chart := chartOf("app", "1.0.0+b1", files{"LICENSE": "terms"})
	b.Chart(charts, chart)
	b.Chart("oci://registry.test:5000/o", chart)
	b.Chart("oci://ghcr.io/o", chartOf("app", "1.2.0", nil))
	b.PutFile("https://example.test/pointers/index.yaml", []byte(`entries: {app: [{version: 1.2.0, urls: ["oci://ghcr.io/o/app:1.2.0"]},
		{version: 1.0.0+b1, urls: ["oci://registry.test:5000/o/app:1.0.0+b1"]}]}`))
	b.Tag("o/r", "app-1.0.0+b1", under("charts/app", chart))
	packed, _ := upstream.Archive(upstream.Files(chart), "app")
	b.local(files{"app.tgz": string(packed)})
	for entry, want := range map[string]string{
		`{version: 1.0.0+b1, source: {helm: {repo: "https://example.test/charts/", chart: app}}}`:           "1.0.0+b1",
		`{source: {helm: {repo: "https://example.test/charts", chart: app}}}`:                               "1.0.0+b1",
		`{version: 1.2.0, source: {helm: {repo: "https://example.test/pointers", chart: app}}}`:             "1.2.0",
		`{version: "~1.0", source: {helm: {repo: "https://example.test/pointers", chart: app}}}`:            "1.0.0+b1",
		`{version: 1.0.0+b1, source: {helm: {chart: "oci://registry.test:5000/o/app"}}}`:                    "1.0.0+b1",
		`{version: "^1", source: {helm: {repo: "oci://registry.test:5000/o", chart: app}}}`:                 "1.0.0+b1",
		`{source: {helm: {chart: "oci://ghcr.io/o/app:1.2.0"}}}`:                                            "1.2.0",
		`{version: "^1", source: {helm: {chart: "https://github.com/o/r//charts/app?ref=app-${version}"}}}`: "1.0.0+b1",
		`{source: {helm: {chart: "https://example.test/charts/app-1.0.0+b1.tgz"}}}`:                         "1.0.0+b1",
		`{source: {helm: {chart: app.tgz}}}`:                                                                "1.0.0+b1",
	} {
		r := b.build(entry)
		equal(t, []string{r.Version, object.Get[string](named(t, r, "app"), "data", "version")}, []string{want, want})
		equal(t, b.probe(entry, r, Update).Changed, nil)
		b.Requests()
		equal(t, b.again(entry, r, Locked), r)
		equal(t, b.Requests(), nil)
	}
	b.refuses(`source: {helm: {repo: "https://example.test/charts", chart: ap}}`, `no chart "ap" (did you mean "app"?)`)
	b.refuses(`{version: 9.0.0, source: {helm: {repo: "https://example.test/charts", chart: app}}}`, `no version "9.0.0"; its newest is 1.0.0+b1`)
	b.refuses(`{version: 1.0.0, source: {helm: {chart: "oci://ghcr.io/o/app:1.2.0"}}}`, "keep one")
	b.refuses(`source: {helm: {chart: kured}}`, "give its `repo`")
	b.refuses(`source: {oci: "oci://ghcr.io/o/app:1.2.0"}`, "is a Helm chart")
}

func TestChartThatChangedUnderItsVersion(t *testing.T) {
	b := newBench(t)
	const entry = `{version: 1.0.0, source: {helm: {repo: "https://example.test/charts", chart: app}}}`
	b.Chart(charts, chartOf("app", "1.0.0", nil))
	locked := b.build(entry)
	changed := chartOf("app", "1.0.0", files{"templates/more.yaml": configMap("more")})

	packed, _ := upstream.Archive(upstream.Files(changed), "app")
	b.PutFile(charts+"/app-1.0.0.tgz", packed)
	equal(t, len(b.probe(entry, locked, Update).Changed), 1)
	b.refuses(entry, "not the digest in the repository's index")

	b.Chart(charts, changed)
	equal(t, b.again(entry, locked, Reuse), locked)
	b.dropCache()
	_, err := b.try(entry, locked, Reuse)
	wantError(t, err, "changed under the same version", "--update")
	equal(t, names(b.again(entry, locked, Update)), "app more")
}

func TestDependencies(t *testing.T) {
	b := newBench(t)
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		b.Chart(charts, chartOf("ranged", version, nil))
		b.Chart(charts, chartOf("pinned", version, nil))
	}
	b.Chart("oci://ghcr.io/o", chartOf("pushed", "1.0.0", files{"crds/crd.yaml": crd}))
	b.Tag("o/r", "v1", under(".", under("sibling", chartOf("sibling", "0.1.0", nil)), under("app/charts/carried", chartOf("carried", "1.0.0", nil)),
		under("app", chartOf("app", "1.0.0", files{
			"Chart.yaml": `dependencies:
  - {name: ranged, version: ^1, repository: "https://example.test/charts"}
  - {name: ranged, version: 2.0.0, repository: "https://example.test/charts", alias: second}
  - {name: ranged, version: 2.0.0, repository: "https://example.test/charts", alias: third}
  - {name: pinned, version: ^1, repository: "https://example.test/charts"}
  - {name: pushed, version: 1.0.0, repository: "oci://ghcr.io/o", condition: pushed.enabled}
  - {name: sibling, version: 0.x, repository: "file://../sibling"}
  - {name: carried, version: 1.0.0, repository: "https://example.test/never"}`,
			"Chart.lock": `dependencies: [{name: pinned, version: 1.0.0, repository: "https://example.test/charts"}]`,
		}))))
	const entry = `source: {helm: {chart: "https://github.com/o/r//app?ref=v1", values: {}}}`
	versions := func(r *Result) (all string) {
		for _, name := range []string{"ranged", "second", "pinned"} {
			all += object.Get[string](named(t, r, name), "data", "version") + " "
		}
		return all
	}
	r := b.build(entry)
	equal(t, names(r), "app carried pinned pushed ranged second sibling things.example.test third")
	equal(t, versions(r), "1.1.0 2.0.0 1.0.0 ")
	equal(t, names(b.build(strings.Replace(entry, "{}", "{pushed: {enabled: false}}", 1))), "app carried pinned ranged second sibling third")

	equal(t, b.probe(entry, r, Update).Changed, nil)
	b.Chart(charts, chartOf("ranged", "1.2.0", nil))
	b.dropCache()
	equal(t, b.again(entry, r, Locked), r)
	equal(t, b.probe(entry, r, Update).Changed[0].Old.Ref, "^1")
	equal(t, versions(b.again(entry, r, Update)), "1.2.0 2.0.0 1.0.0 ")

	for repository, want := range map[string]string{"file://../../x": "leaves the workspace", "@stable": "is not a URL", "file://.": "limit of 10"} {
		b.local(chartOf("app", "1.0.0", files{"Chart.yaml": "dependencies: [{name: app, version: 1.0.0, repository: '" + repository + "'}]"}))
		b.refuses(localChart, want)
	}
}
