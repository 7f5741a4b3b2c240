package sources

import "testing"

func TestManifestsBesideAChartAreLockedAndFollowItsVersion(t *testing.T) {
	b := newBench(t)
	const extra = "https://example.test/v1.0.0/extra.yaml"
	b.Chart("https://example.test/charts", chartOf("app", "1.0.0", nil))
	b.PutFile(extra, []byte(configMap("extra")))
	b.local(files{"ns.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: space}}"})
	const entry = `source: {helm: {repo: "https://example.test/charts", chart: app}, manifests: [ns.yaml, "https://example.test/v${version}/extra.yaml"]}`
	r := b.build(entry)
	equal(t, names(r), "app extra space")
	equal(t, sources(r), []string{"chart https://example.test/charts/app 1.0.0", "http " + extra, "local ns.yaml"})
	equal(t, len(b.probe(entry, r, Update).Changed), 0)

	b.PutFile(extra, []byte(configMap("changed")))
	equal(t, names(b.again(entry, r, Locked)), "app extra space")
	equal(t, len(b.probe(entry, r, Update).Changed), 1)
	b.local(files{"ns.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: other}}"})
	changed, err := b.builder().LocalChanges(lockOf(r))
	equal(t, err, nil)
	equal(t, changed, []string{"ns.yaml"})
}

func TestTheTagOfAManifestBesideAKustomizationIsNotTheAddonsVersion(t *testing.T) {
	b := newBench(t)
	b.local(base("own"))
	b.Tag("org/extra", "v1.0.0", files{"a.yaml": configMap("one")})
	b.Tag("org/extra", "v1.1.0", files{"a.yaml": configMap("two")})
	const source = `source: {kustomize: base, manifests: ["https://github.com/org/extra//a.yaml?ref=`
	r := b.build(source + `v1.0.0"]}`)
	equal(t, r.Version+"|"+names(r), "|one own")
	r = b.build("version: ^1\n" + source + `${version}"]}`)
	equal(t, r.Version+"|"+names(r), "v1.1.0|own two")
	b.refuses(source+`${version}"]}`, "the addon needs a version")
}

func TestAnObjectThatTheChartAndManifestsBothGive(t *testing.T) {
	b := newBench(t)
	b.local(under(".", under("chart", chartOf("app", "1.0.0", nil)), files{
		"same.yaml":  configMap("app", `version: "1.0.0"`),
		"other.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: space}}",
	}))
	equal(t, names(b.build("source: {helm: {chart: chart}, manifests: [same.yaml]}")), "app")
	equal(t, names(b.build("source: {helm: {chart: chart}, manifests: [other.yaml]}")), "app app")
	b.refuses("namespace: space\nsource: {helm: {chart: chart}, manifests: [other.yaml]}", "other.yaml and the chart both give ConfigMap", "`patches`")
}
