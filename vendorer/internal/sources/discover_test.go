package sources

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"

	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/manifests"
)

// discover takes `URL`, `URL VERSION` or `URL VERSION CHART`, with - for no version, and returns `NAME VERSION KIND ADDRESS`.
func (b *bench) discover(query string) (string, []string, error) {
	words := append(strings.Fields(query), "", "")
	found, err := b.builder().Discover(b.t.Context(), words[0], words[2], manifests.Addon{Version: strings.TrimPrefix(words[1], "-")})
	entry, notes, source := found.Entry, found.Notes, found.Entry.Source
	address := source.Kustomize + source.OCI + strings.Join(source.Manifests, ",")
	if h := source.Helm; h != nil {
		address = strings.Join([]string{h.Repo, h.Chart, h.PackageVersion}, " ")
	}
	return strings.Join(strings.Fields(fmt.Sprintln(entry.Name, entry.Version, source.Vendored(), address)), " "), notes, err
}

func newPublisher(t *testing.T) *bench {
	b := newBench(t)
	for _, version := range []string{"1.9.0", "1.10.0", "2.0.0-rc.1"} {
		b.Chart("https://example.test/charts", chartOf("app", version, nil))
		b.Chart("oci://ghcr.io/org/charts", chartOf("app", version, nil))
		tree := under(".", base("one"), under("charts/web", chartOf("web", "0.0.0", nil)), files{"plain/a.yaml": configMap("a")})
		b.Tag("org/tool", "v"+version, tree)
		b.Tag("https://example.test/group/sub/tool", "tool-"+version, tree)
		b.PutFile("https://github.com/org/tool/releases/download/v"+version+"/install.yaml", []byte(configMap("a")))
		b.PutFile("https://github.com/org/tool/releases/download/v"+version+"/tool-"+version+".yaml", []byte(configMap("a")))
		b.PutFile("https://raw.githubusercontent.com/org/tool/v"+version+"/plain/a.yaml", []byte(configMap("a")))
	}
	b.Tag("org/tool", "web-0.3.0", under("charts/web", chartOf("web", "0.3.0", nil)))
	b.Branch("org/tool", "main", under(".", base("main"), files{"new/a.yaml": configMap("a")}))
	b.Branch("org/tool", "fix/it", base("fix"))
	b.Branch("org/untagged", "main", under(".", files{"a.yaml": configMap("a")}))
	b.Tag("org/root", "v1.0.0", files{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("a")})
	b.Tag("org/root", "v1.1.0", files{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("a")})
	b.PutFile("https://github.com/org/root/releases/download/v1.0.0/all.yaml", []byte(configMap("a")))
	b.Chart("https://example.test/charts", chartOf("early", "0.1.0-alpha", nil))
	b.Chart("https://example.test/charts", chartOf("common", "1.0.0", files{"Chart.yaml": "type: library\n"}))
	b.Chart("https://example.test/charts", chartOf("picky", "v1.0.0", files{"templates/a.yaml": `{{ required "name the cluster" .Values.cluster }}`}))
	b.PutFile("https://example.test/widget/1.2.3/install.yaml", []byte(configMap("a")))
	b.PutFile("https://example.test/page", []byte("<!DOCTYPE html><html></html>"))
	b.Tag("org/root", "v0.1.0", files{"part/kustomization.yaml": "kind: Component", "whole/kustomization.yaml": "kind: Kustomization"})
	b.Tag("https://example.test/team/project/_git/tool", "v1.0.0", base("one"))
	b.Tag("https://bitbucket.org/org/tool", "v1.0.0", base("one"))
	b.Tag("https://example.test/org/tool", "v1.0.0", base("one"))
	artifact, err := mutate.AppendLayers(upstream.Artifact("application/vnd.cncf.flux.config.v1+json"), static.NewLayer([]byte(configMap("a")), "application/yaml"))
	b.Must("", err)
	b.Must(b.Push("ghcr.io/org/gadget/manifests:latest", artifact))
	b.workspace = upstream.Files(under("own", base("own")))
	return b
}

func TestDiscoverWritesATidyEntry(t *testing.T) {
	b := newPublisher(t)
	const (
		tool     = "https://github.com/org/tool"
		sub      = "https://example.test/group/sub/tool"
		released = "kustomize " + tool + "//base?ref=${version}"
	)
	for query, want := range map[string]string{
		"https://example.test/charts/ - app":               "app 1.10.0 helm https://example.test/charts app",
		"https://me:pw@example.test/charts v1.9.0 app":     "app 1.9.0 helm https://example.test/charts app",
		"https://example.test/charts/index.yaml ~1.9 app":  "app ~1.9 helm https://example.test/charts app",
		"https://example.test/charts 0.1.0-alpha early":    "early 0.1.0-alpha helm https://example.test/charts early",
		"https://example.test/charts/app-1.9.0.tgz":        "app helm https://example.test/charts/app-1.9.0.tgz",
		"oci://ghcr.io/org/charts - app":                   "app 1.10.0 helm oci://ghcr.io/org/charts/app",
		"oci://ghcr.io/org/charts/app - app":               "app 1.10.0 helm oci://ghcr.io/org/charts/app",
		"oci://ghcr.io/org/charts/app":                     "app 1.10.0 helm oci://ghcr.io/org/charts/app",
		"oci://ghcr.io/org/charts/app:1.9.0":               "app 1.9.0 helm oci://ghcr.io/org/charts/app",
		tool + "//base":                                    "tool v1.10.0 " + released,
		"github.com/org/tool/base?ref=v1.9.0":              "tool v1.9.0 " + released,
		tool + "//base 1.9.0":                              "tool v1.9.0 " + released,
		tool + "//base ^1":                                 "tool ^1 " + released,
		tool + "//base?ref=${version}":                     "tool v1.10.0 " + released,
		tool + "/tree/main/base/":                          "tool v1.10.0 " + released,
		tool + "/blob/v1.9.0/base/kustomization.yaml#L1":   "tool v1.9.0 " + released,
		tool + "/tree/main/base main":                      "tool kustomize " + tool + "//base?ref=main",
		tool + "//base?ref=main":                           "tool kustomize " + tool + "//base?ref=main",
		tool + "/tree/fix/it/base":                         "tool kustomize " + tool + "//base?ref=fix/it",
		tool + "/tree/main/new":                            "tool manifests " + tool + "//new",
		tool + "/blob/main/plain/a.yaml?plain=1":           "tool v1.10.0 manifests " + tool + "//plain/a.yaml?ref=${version}",
		tool + "//charts/web":                              "web 0.3.0 helm " + tool + "//charts/web?ref=web-${version}",
		tool + "//charts/web?ref=v1.9.0":                   "web v1.9.0 helm " + tool + "//charts/web?ref=${version} ${version}",
		"git@github.com:org/tool.git//plain":               "tool v1.10.0 manifests git@github.com:org/tool.git//plain?ref=${version}",
		"https://github.com/org/root":                      "root v1.1.0 kustomize https://github.com/org/root?ref=${version}",
		"https://github.com/org/root/releases/tag/v1.0.0":  "root v1.0.0 kustomize https://github.com/org/root?ref=${version}",
		"https://github.com/org/untagged":                  "untagged manifests https://github.com/org/untagged//",
		sub + "/base":                                      "tool 1.10.0 kustomize " + sub + "//base?ref=tool-${version}",
		sub + "/-/tree/tool-1.9.0/base?ref_type=tags":      "tool 1.9.0 kustomize " + sub + "//base?ref=tool-${version}",
		tool + "/releases/latest/download/install.yaml":    "tool v1.10.0 manifests " + tool + "/releases/download/${version}/install.yaml",
		tool + "/releases/download/v1.9.0/install.yaml":    "tool v1.9.0 manifests " + tool + "/releases/download/${version}/install.yaml",
		tool + "/releases/download/v1.9.0/tool-1.9.0.yaml": "tool 1.9.0 manifests " + tool + "/releases/download/v${version}/tool-${version}.yaml",
		"https://example.test/widget/1.2.3/install.yaml":   "widget manifests https://example.test/widget/1.2.3/install.yaml",
		"own/base": "own kustomize own/base",
		"https://example.test/widget/1.2.3/install.yaml 1.2.3":           "widget 1.2.3 manifests https://example.test/widget/${version}/install.yaml",
		"https://github.com/org/root/releases/latest/download/all.yaml":  "root v1.0.0 manifests https://github.com/org/root/releases/download/${version}/all.yaml",
		"https://raw.githubusercontent.com/org/tool/v1.9.0/plain/a.yaml": "tool v1.9.0 manifests https://raw.githubusercontent.com/org/tool/${version}/plain/a.yaml",

		"oci://ghcr.io/org/gadget/manifests":                                      "gadget latest oci oci://ghcr.io/org/gadget/manifests",
		"https://bitbucket.org/org/tool/src/v1.0.0/base/":                         "tool v1.0.0 kustomize https://bitbucket.org/org/tool//base?ref=${version}",
		"https://example.test/org/tool/src/tag/v1.0.0/base":                       "tool v1.0.0 kustomize https://example.test/org/tool//base?ref=${version}",
		"https://example.test/team/project/_git/tool?path=/base&version=GTv1.0.0": "tool v1.0.0 kustomize https://example.test/team/project/_git/tool//base?ref=${version}",
	} {
		if got, notes, err := b.discover(query); got != want || err != nil || strings.Contains(fmt.Sprint(notes), "does not render") {
			t.Errorf("%s:\n got %s %v %v\nwant %s", query, got, notes, err, want)
		}
	}
	for query, want := range map[string]string{
		"https://example.test/charts - picky": "name the cluster",
		tool + "/tree/main/base":              "--version main",
		tool + "/tree/main/new":               "the newest release, v1.10.0, has no new",
		"https://github.com/org/untagged":     "follows the default branch",
	} {
		if _, notes, err := b.discover(query); err != nil || !strings.Contains(fmt.Sprint(notes), want) {
			t.Errorf("%s: got %v %v, want a note with %q", query, notes, err, want)
		}
	}
}

func TestDiscoverSaysWhatIsWrong(t *testing.T) {
	b := newPublisher(t)
	for query, want := range map[string]string{
		"https://example.test/charts - ap":                     `did you mean "app"`,
		"https://example.test/charts 3.0.0 app":                `has no version "3.0.0"`,
		"https://example.test/charts - early":                  "--version 0.1.0-alpha",
		"https://example.test/charts - common":                 "is a library",
		"https://example.test/charts":                          "add CHART --repo https://example.test/charts",
		"https://example.test/charts/index.yaml":               "add CHART --repo https://example.test/charts",
		"https://github.com/org/tool - tool":                   "a chart in git is added by its URL alone",
		"https://example.test/page":                            "is a web page",
		"https://example.test/a.yaml?token=hunter2":            "has a secret in its query",
		"https://me:hunter2@example.test/private/a.yaml":       "the login in the URL was not used",
		"https://example.test/widget/1.2.3/install.yaml 2.0.0": "does not have 2.0.0 in it",
		"https://github.com/org/tool":                          "'https://github.com/org/tool//base?ref=v1.10.0'",
		"https://github.com/org/tool//base?ref=v1.9.0 v1.10.0": "keep one",
		"https://github.com/org/tool//base 7.0.0":              `has no version "7.0.0"`,
		"https://github.com/org/tool/tree/v1.9.0/nothing":      "nothing",
		"https://github.com/org/root//bsae":                    "root//bsae?ref=v1.1.0",
		"https://github.com/org/root v0.1.0":                   "below it:\n  'https://github.com/org/root//whole?",
		"https://github.com/org/nothing/tree/main/base":        "404",
		"oci://ghcr.io/org/charts/app:1.9.0 1.10.0":            "keep one",
		"oci://ghcr.io/org/charts/nothing":                     "ghcr.io/org/charts/nothing",
	} {
		if got, _, err := b.discover(query); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %s %v, want an error with %q", query, got, err, want)
		}
	}
}
