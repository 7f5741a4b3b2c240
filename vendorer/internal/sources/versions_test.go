package sources

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/testkit/upstream"
)

// pushArtifact pushes files as one archive, as Flux does, or as a layer each, as oras does.
func (b *bench) pushArtifact(ref string, tree files, archived bool) string {
	var layers []mutate.Addendum
	if archived {
		packed, _ := upstream.Archive(upstream.Files(tree), "")
		layers = append(layers, mutate.Addendum{Layer: static.NewLayer(packed, "application/vnd.cncf.flux.content.v1.tar+gzip")})
	} else {
		for name, content := range tree {
			layers = append(layers, mutate.Addendum{Layer: static.NewLayer([]byte(content), types.OCIUncompressedLayer), Annotations: files{"org.opencontainers.image.title": name}})
		}
	}
	artifact, err := mutate.Append(upstream.Artifact("application/vnd.cncf.flux.config.v1+json"), layers...)
	b.Must("", err)
	return b.Must(b.Push(ref, artifact))
}

func TestVersionsOverEveryKindOfList(t *testing.T) {
	type publish func(b *bench, version, manifest string)
	tag := func(prefix string) publish {
		return func(b *bench, version, manifest string) {
			b.Tag("o/r", prefix+version, files{"a.yaml": manifest})
			b.PutFile("https://github.com/o/r/releases/download/"+prefix+version+"/a.yaml", []byte(manifest))
			b.PutFile("https://raw.githubusercontent.com/o/r/"+prefix+version+"/a.yaml", []byte(manifest))
		}
	}
	chart := func(repo string) publish {
		return func(b *bench, version, _ string) { b.Chart(repo, chartOf("app", version, nil)) }
	}
	for source, release := range map[string]publish{
		`manifests: ["https://github.com/o/r//a.yaml?ref=${version}"]`:               tag(""),
		`manifests: ["https://github.com/o/r//a.yaml?ref=kured-${version}"]`:         tag("kured-"),
		`manifests: ["https://github.com/o/r/releases/download/v${version}/a.yaml"]`: tag("v"),
		`manifests: ["https://raw.githubusercontent.com/o/r/${version}/a.yaml"]`:     tag(""),
		`helm: {repo: "https://example.test/charts", chart: app}`:                    chart(charts),
		`helm: {chart: "oci://ghcr.io/o/app"}`:                                       chart("oci://ghcr.io/o"),
		`oci: "oci://ghcr.io/o/app:v${version}"`: func(b *bench, version, manifest string) {
			b.pushArtifact("ghcr.io/o/app:v"+version, files{"a.yaml": manifest}, true)
		},
	} {
		t.Run(source, func(t *testing.T) {
			b := newBench(t)
			add := func(versions ...string) {
				for _, version := range versions {
					release(b, version, configMap("app", `version: "`+version+`"`))
				}
			}
			at := func(version string) string { return fmt.Sprintf("{version: %q, source: {%s}}", version, source) }
			gives := func(version string, earlier *Result, mode Mode, want string) *Result {
				t.Helper()
				r := b.again(at(version), earlier, mode)
				built := object.Get[string](named(t, r, "app"), "data", "version")
				equal(t, []string{r.Version, built, b.probe(at(version), earlier, mode).Version}, []string{want, want, want})
				return r
			}
			b.Tag("o/r", "other-9.0.0", base("other"))
			add("1.1.0", "1.2.0", "1.2.9")
			ranged, exact := gives("~1.2", nil, Reuse, "1.2.9"), gives("1.2.0", nil, Reuse, "1.2.0")
			equal(t, b.probe(at("~1.2"), ranged, Update), Upstream{Version: "1.2.9"})

			add("1.2.10", "1.2.11-rc.1", "2.0.0", "3.0.0-beta.1")
			gives("~1.2", ranged, Reuse, "1.2.9")
			gives("~1.2", ranged, Update, "1.2.10")
			gives("~1.1", ranged, Reuse, "1.1.0")
			gives("1.2", nil, Reuse, "1.2.10")
			gives(">=3.0.0-0", nil, Reuse, "3.0.0-beta.1")
			gives("1.2.0", exact, Update, "1.2.0")
			gives("1.2.0", exact, Latest, "2.0.0")
			gives("3.0.0-beta.1", nil, Latest, "3.0.0-beta.1")
			equal(t, b.probe(at("~1.2"), ranged, Update), Upstream{Version: "1.2.10", Newer: "2.0.0"})
			equal(t, b.probe(at("1.2.0"), exact, Update), Upstream{Version: "1.2.0", Newer: "2.0.0"})
			b.refuses(at("^7"), `no version "^7"`)
		})
	}
}

func TestTagsBranchesAndLiteralRefs(t *testing.T) {
	b := newBench(t)
	for _, tag := range []string{"v1.0", "v1.0.0", "v1.0.1", "20260101", "kured-5.6.2", "kured-6.1.0"} {
		b.Tag("o/r", tag, base("one"))
	}
	commit := b.Branch("o/r", "main", base("one"))
	for version, want := range map[string]Upstream{
		"1.0.0": {Version: "v1.0.0", Newer: "v1.0.1"}, "v1.0": {Version: "v1.0", Newer: "v1.0.1"}, "*": {Version: "v1.0.1"},
		"main": {Version: "main"}, commit: {Version: commit}, "kured-5.6.2": {Version: "kured-5.6.2", Newer: "kured-6.1.0"},
	} {
		entry := `{version: "` + version + `", source: {kustomize: "https://github.com/o/r//base?ref=${version}"}}`
		equal(t, b.probe(entry, b.build(entry), Update), want)
	}
	const literal = `source: {kustomize: "https://github.com/o/r//base?ref=kured-5.6.2"}`
	equal(t, b.probe(literal, b.build(literal), Latest), Upstream{Version: "kured-5.6.2", Newer: "kured-6.1.0"})
}

func TestDownloads(t *testing.T) {
	b := newBench(t)
	const entry = `{version: v1.0.0, source: {manifests: ["https://github.com/o/r/releases/download/${version}/a.yaml"]}}`
	const url = "https://github.com/o/r/releases/download/v1.0.0/a.yaml"
	b.PutFile(url, []byte(configMap("one")))
	locked := b.build(entry)
	equal(t, len(b.Requests()), 1)

	// With a mirror for the files alone, advice is not worth a request past it.
	only := New(Options{CacheDir: b.cache, Mirrors: mirror.Rules{"http://" + b.Web + "/o/r/releases": "http://" + b.Web + "/github.com/o/r/releases"}})
	_, err := only.Probe(t.Context(), b.addon(strings.Replace(entry, "https://github.com", "http://"+b.Web, 1)), nil, Update)
	b.Must("", err)
	equal(t, b.Requests(), nil)

	b.PutFile(url, []byte(configMap("two")))
	updated := b.again(entry, locked, Update)
	equal(t, b.probe(entry, locked, Update).Changed, []SourceChange{{locked.Sources[0], updated.Sources[0]}})
	b.PutFile(url, nil)
	_, err = b.builder().Probe(t.Context(), b.addon(entry), lockOf(locked), Update)
	wantError(t, err, url, "404")

	b.PutFile("https://example.test/api/v4/files/a/raw", []byte(configMap("api")))
	equal(t, names(b.build(`source: {manifests: ["https://example.test/api/v4/files/a/raw?ref=main"]}`)), "api")
	b.PutFile("https://example.test/page.yaml", []byte("\n<!DOCTYPE html><title>a: b</title>"))
	b.refuses(`source: {manifests: ["https://example.test/page.yaml"]}`, "is a web page")
	b.refuses(`{version: "^1", source: {manifests: ["https://example.test/${version}/a.yaml"]}}`, "no list of versions")

	b.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Content-Length", fmt.Sprint(1<<30))
		return true
	})
	b.refuses(entry, "over the limit of 128 MiB")
}

func TestArtifacts(t *testing.T) {
	b := newBench(t)
	digest := b.pushArtifact("ghcr.io/o/flux:latest", under(".", base("built"), files{"base/unlisted.yaml": configMap("unlisted"), "plain/deep/a.yaml": configMap("deep")}), true)
	b.pushArtifact("ghcr.io/o/oras:1", files{"a.yaml": configMap("a"), "b.yaml": configMap("b"), "README.md": "text"}, false)
	b.pushArtifact("ghcr.io/o/oras:bad", files{"../a.yaml": configMap("a")}, false)
	for url, want := range map[string]string{"flux//base": "built", "flux:latest//plain": "deep", "flux@" + digest + "//base": "built", "oras:1": "a b", "oras:1//b.yaml": "b"} {
		equal(t, names(b.build(`source: {oci: "oci://ghcr.io/o/`+url+`"}`)), want)
	}
	b.refuses(`source: {oci: "oci://ghcr.io/o/oras:bad"}`, "leaves the archive")
	b.refuses(`source: {oci: "oci://ghcr.io/o/oras:1//../x"}`, "leaves its source")

	const entry = `source: {oci: "oci://ghcr.io/o/flux//base"}`
	locked := b.build(entry)
	moved := b.pushArtifact("ghcr.io/o/flux:latest", base("moved"), true)
	b.dropCache()
	equal(t, b.again(entry, locked, Reuse), locked)
	equal(t, b.probe(entry, locked, Update).Changed[0].New.Checksum, moved)
	if strings.Contains(fmt.Sprint(locked.Sources), b.Registry) {
		t.Errorf("the lock names the mirror: %v", locked.Sources)
	}
}
