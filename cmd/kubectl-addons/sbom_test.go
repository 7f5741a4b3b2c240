package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/package-url/packageurl-go"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
)

// readSBOM checks a document against CycloneDX's schema, its package URLs and its graph, and returns the components by reference.
func readSBOM(t *testing.T, text string) (components map[string]cdx.Component, graph map[string][]string) {
	t.Helper()
	folder := filepath.Join(testenv.Module(t, "github.com/CycloneDX/cyclonedx-go@v0.12.0"), "schema")
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	for name, file := range map[string]string{"bom-1.6.schema.json": "bom-1.6.schema.json", "spdx.schema.json": "spdx.schema.json", "jsf-0.82.schema.json": "jsf-0.82.schemax.json"} {
		data, err := os.ReadFile(filepath.Join(folder, file))
		must(t, err)
		schema, err := jsonschema.UnmarshalJSON(strings.NewReader(string(data)))
		must(t, err)
		must(t, compiler.AddResource("http://cyclonedx.org/schema/"+name, schema))
	}
	schema, err := compiler.Compile("http://cyclonedx.org/schema/bom-1.6.schema.json")
	must(t, err)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	must(t, err)
	must(t, schema.Validate(document))

	var bom cdx.BOM
	must(t, json.Unmarshal([]byte(text), &bom))
	components, graph = map[string]cdx.Component{}, map[string][]string{}
	for _, c := range *bom.Components {
		if _, taken := components[c.BOMRef]; taken {
			t.Errorf("two components are %s", c.BOMRef)
		}
		components[c.BOMRef] = c
		if parsed, err := packageurl.FromString(c.PackageURL); c.PackageURL != "" && (err != nil || parsed.ToString() != c.PackageURL) {
			t.Errorf("%s is no canonical package URL: %v", c.PackageURL, err)
		}
	}
	for _, d := range *bom.Dependencies {
		if d.Dependencies != nil {
			graph[d.Ref] = *d.Dependencies
		}
		for _, ref := range graph[d.Ref] {
			if _, found := components[ref]; !found {
				t.Errorf("%s depends on %s, which is no component", d.Ref, ref)
			}
		}
	}
	return components, graph
}

func jsonOf[T any](t *testing.T, value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	must(t, encoder.Encode(value))
	return text.String()
}

func podTemplate(name, image, annotations string) string {
	return "{apiVersion: v1, kind: PodTemplate, metadata: {name: " + name + ", annotations: {" + annotations + "}}, template: {spec: {containers: [{name: c, image: '" + image + "'}]}}}\n"
}

const sbomSet = `apiVersion: kubectl-addons/v1
kind: AddonSet
name: platform
catalog: catalog.yaml
addons:
- {name: base}
- {name: fork, recipe: base, source: {manifests: ["https://user:hunter2@example.test/fork.yaml?token=hunter3&code=hunter4"]}, imageRules: {ignore: ["quay.io/team/loose:*"]}}
- {name: app, needs: [base], namespace: app, version: 1.0.0, source: {helm: {repo: "https://example.test/charts", chart: app}}}
- {name: own, namespace: own, enabled: false, source: {helm: {chart: own}}}
- {name: cloud, source: {gke: {name: HttpLoadBalancing}}}
environments:
- {name: dev, addons: [{name: app, version: 2.0.0}, {name: own, enabled: true}]}
- {name: prod}
`

func TestABillOfMaterials(t *testing.T) {
	t.Parallel()
	s := upstream.New(t)
	pinned := map[string]string{}
	for _, image := range []string{"quay.io/team/base:v1", "quay.io/team/app:1.0.0", "quay.io/team/app:2.0.0", "quay.io/team/cleanup:v1", "quay.io/team/migrate:v1", "docker.io/library/busybox:1"} {
		pinned[image] = s.Image(image, "linux/amd64", "linux/arm64")
	}
	apache, err := os.ReadFile(filepath.Join(testenv.Root(t), "LICENSE"))
	must(t, err)
	remote := s.Tag("team/remote", "v3", map[string]string{
		"kustomization.yaml": "resources: [a.yaml]", "a.yaml": podTemplate("remote", "busybox:1", ""), "LICENSE": "Ask us first.", "NOTICE": "Thanks.",
	})
	base := s.Tag("team/base", "v1", map[string]string{
		"kustomization.yaml": "resources: [a.yaml, 'https://github.com/team/remote?ref=v3']", "a.yaml": podTemplate("base", "quay.io/team/base:v1", ""), "LICENSE": string(apache),
	})
	s.Chart("https://example.test/charts", map[string]string{"Chart.yaml": "{apiVersion: v2, name: common, version: 0.3.1}", "templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: common}}"})
	for _, version := range []string{"1.0.0", "2.0.0"} {
		s.Chart("https://example.test/charts", map[string]string{
			"Chart.yaml":            "{apiVersion: v2, name: app, version: " + version + ", annotations: {artifacthub.io/license: MPL-2.0}, dependencies: [{name: common, version: ^0.3.0, repository: 'https://example.test/charts'}]}",
			"templates/app.yaml":    podTemplate("app", "quay.io/team/app:"+version, ""),
			"templates/delete.yaml": podTemplate("cleanup", "quay.io/team/cleanup:v1", "helm.sh/hook: pre-delete"),
			"templates/later.yaml":  "{{ if .Release.IsUpgrade }}" + podTemplate("migrate", "quay.io/team/migrate:v1", "") + "{{ end }}",
			"templates/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {password: "{{ randAlpha 20 }}"}}`,
		})
	}
	s.PutFile("https://example.test/fork.yaml", []byte(podTemplate("fork", "quay.io/team/loose:v1", "")))
	u := vendorUser(t, s, "")
	u.write(map[string]string{
		"addons.yaml":          sbomSet,
		"catalog.yaml":         "{apiVersion: kubectl-addons/v1, kind: AddonCatalog, recipes: [{name: base, namespace: base, license: MIT, source: {kustomize: 'https://github.com/team/base?ref=v1'}}]}",
		"own/Chart.yaml":       "{apiVersion: v2, name: own, version: 0.1.0, annotations: {licenses: MIT OR Apache-2.0}}",
		"own/templates/a.yaml": podTemplate("own", "busybox:1", ""),
	})
	wantText(t, u.run(2, "sbom").stderr, "not vendored yet")
	u.run(0, "vendor", "--licenses")
	u.run(0, "bundle", "create", "prod.tar", "-e", "prod")
	s.Close()

	all := u.run(0, "sbom")
	wantText(t, all.stderr, "addon/fork: the image quay.io/team/loose:v1 is not pinned")
	components, graph := readSBOM(t, all.stdout)
	if strings.Contains(all.stdout, "hunter") || strings.Contains(all.stdout, u.dir) {
		t.Errorf("it has a credential or a path:\n%s", all.stdout)
	}
	for image, digest := range pinned {
		repository, tag, _ := strings.Cut(image, ":")
		want := "pkg:oci/" + filepath.Base(repository) + "@" + digest + "?repository_url=" + strings.ReplaceAll(repository, "/", "%2F") + "&tag=" + tag
		wantText(t, jsonOf(t, components["image:"+image+"@"+digest]), want, `"type":"container"`, "linux/arm64")
	}
	wantText(t, all.stdout, "pkg:github/team/base@"+base, "pkg:github/team/remote@"+remote, "pkg:generic/common@0.3.1?checksum=sha256:", "pkg:generic/fork.yaml?checksum=", `"name": "own/Chart.yaml"`)
	for ref, licenses := range map[string]string{"addon:addon/base": "2-LICENSE Apache-2.0 MIT", "addon:addon/fork": "", "addon:addon/app@prod": "MPL-2.0", "addon:addon/own": "MIT OR Apache-2.0", "addon:addon/cloud": ""} {
		var got []string
		component, found := components[ref]
		for _, l := range *orEmpty(component.Licenses) {
			got = append(got, l.Expression+orEmpty(l.License).ID+orEmpty(l.License).Name)
		}
		if !found || strings.Join(got, " ") != licenses {
			t.Errorf("%s: found is %v, and it has the licences %q, want %q", ref, found, got, licenses)
		}
	}
	wantText(t, strings.Join(graph["addon:addon/app@prod"], " "), "addon:addon/base", "app:1.0.0@", "cleanup", "migrate", "charts/common@0.3.1")
	if got := strings.Join(graph["addon:addon/app@dev"], " "); strings.Contains(got, "1.0.0") || len(graph["set:platform"]) != 6 {
		t.Errorf("the graph is %v", graph)
	}

	t.Run("one environment, also from its bundle", func(t *testing.T) {
		for _, args := range [][]string{{"sbom", "-e", "prod"}, {"sbom", "--bundle", "prod.tar"}} {
			text := u.run(0, args...).stdout
			_, graph := readSBOM(t, text)
			wantText(t, text, pinned["quay.io/team/app:1.0.0"], base, "MPL-2.0")
			if strings.Contains(text, pinned["quay.io/team/app:2.0.0"]) || len(graph["set:platform"]) != 4 {
				t.Errorf("%v has more than prod:\n%s", args, text)
			}
		}
	})

	t.Run("the same bytes from a checkout with CRLF, and from the commit", func(t *testing.T) {
		other := newUser(t)
		gitIn(t, u.dir, "init", "-q")
		commitAll(t, u.dir)
		gitIn(t, other.dir, "-c", "core.autocrlf=true", "clone", "-q", u.dir, ".")
		wantText(t, other.read("addons.lock"), "\r\n")
		for _, got := range []outcome{other.run(0, "sbom"), u.run(0, "sbom", "--revision", "HEAD")} {
			if got != all {
				t.Errorf("it differs:\n%s%s", got.stderr, got.stdout)
			}
		}
	})

	t.Run("syft keeps the images", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "all.cdx.json")
		must(t, os.WriteFile(file, []byte(all.stdout), 0o600))
		syft := exec.CommandContext(t.Context(), testenv.Tool(t, "syft"), "convert", file, "-o", "syft-json")
		syft.Env = append(slices.Clone(u.env), "SYFT_CHECK_FOR_APP_UPDATE=false")
		out, err := syft.Output()
		must(t, err)
		var read struct{ Artifacts []struct{ PURL string } }
		must(t, json.Unmarshal(out, &read))
		for _, digest := range pinned {
			wantText(t, jsonOf(t, read), "@"+digest)
		}
	})

	t.Run("show --images", func(t *testing.T) {
		var want []string
		for image, digest := range pinned {
			want = append(want, strings.TrimPrefix(image, "docker.io/library/")+"@"+digest+"\n")
		}
		slices.Sort(want)
		if got := u.run(0, "show", "--images").stdout; got != strings.Join(want, "") {
			t.Errorf("got:\n%swant:\n%s", got, want)
		}
		if got := u.run(0, "show", "--images", "-e", "prod", "-o", "json").stdout; strings.Count(got, `"digest"`) != len(want)-1 {
			t.Errorf("prod has:\n%s", got)
		}
		wantText(t, u.run(2, "show").stderr, "pass --images")
	})

	t.Run("an altered workspace", func(t *testing.T) {
		const file = "manifests/addon/base/podtemplate_base_base.yaml"
		digest := pinned["quay.io/team/base:v1"]
		for _, edit := range []struct{ file, from, to, want string }{
			{file, "team/base", "team/other", "differs from addons.lock"},
			{"addons.yaml", "version: 1.0.0", "version: 1.1.0", "changed in addons.yaml since it was vendored"},
			{"addons.lock", digest, pinned["quay.io/team/app:1.0.0"], "which none of its files has"},
			{"addons.lock", "team/base:v1", "team/base:v2", "which none of its files has"},
		} {
			before := u.read(edit.file)
			u.write(map[string]string{edit.file: strings.Replace(before, edit.from, edit.to, 1)})
			for _, args := range [][]string{{"sbom"}, {"show", "--images"}} {
				got := u.run(2, args...)
				wantText(t, got.stderr, edit.want)
				if got.stdout != "" {
					t.Errorf("%v printed %s", args, got.stdout)
				}
			}
			u.write(map[string]string{edit.file: before})
		}
		// An image that a merge dropped from the lock still runs.
		entry := "  - digest: " + digest + "\n    name: quay.io/team/base:v1\n    platforms:\n    - linux/amd64\n    - linux/arm64\n"
		wantText(t, u.read("addons.lock"), entry)
		u.write(map[string]string{"addons.lock": strings.Replace(u.read("addons.lock"), entry, "", 1), "own/templates/a.yaml": podTemplate("own", "busybox:2", "")})
		got := u.run(0, "sbom")
		wantText(t, got.stdout, digest)
		wantText(t, got.stderr, "own/templates/a.yaml changed since addon/own was vendored")
	})
}

func TestTheBillOfMaterialsOfTheEmbeddedAndOfAnEmptySet(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	text := u.run(0, "sbom").stdout
	readSBOM(t, text)
	wantText(t, text, "pkg:oci/coredns@sha256:")
	u.write(map[string]string{"addons.yaml": "{apiVersion: kubectl-addons/v1, kind: AddonSet, addons: []}"})
	if components, _ := readSBOM(t, u.run(0, "sbom").stdout); len(components) > 0 {
		t.Error(components)
	}
}

// orEmpty returns an empty value in place of nil.
func orEmpty[T any](p *T) *T {
	if p == nil {
		return new(T)
	}
	return p
}

func gitIn(t *testing.T, dir string, args ...string) string {
	t.Helper()
	git := exec.CommandContext(t.Context(), testenv.Tool(t, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.test"}, args...)...)
	git.Dir, git.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
	out, err := git.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func commitAll(t *testing.T, dir string) string {
	t.Helper()
	gitIn(t, dir, "add", "--all")
	gitIn(t, dir, "commit", "-qm", "change")
	return gitIn(t, dir, "rev-parse", "HEAD")
}
