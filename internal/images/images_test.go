package images

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-addons/manifests"
)

var digest = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("an image")))

func parse(t *testing.T, doc string) map[string]any {
	t.Helper()
	var obj map[string]any
	if err := yaml.Unmarshal([]byte(doc), &obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

// pin gives every image the same digest, and returns the look-alikes.
func pin(obj map[string]any, rules manifests.ImageRules) (alike []string) {
	Rewrite(obj, rules, func(u Use) string {
		if u.Doubt != "" {
			alike = append(alike, u.Text)
		}
		ref, _ := Parse(u.Text)
		ref.Digest = digest
		return ref.String()
	})
	return alike
}

// In these cases @@ marks where a digest belongs. The expectations are model-labelled.
var fieldCases = []struct {
	name, doc string
	alike     []string
	rules     manifests.ImageRules
}{
	{name: "containers at any depth", doc: `{spec: {a: {initContainers: [{image: "busybox@@"}], containers: [{image: "r.test:5000/a:1@@"}]}}}`},
	{name: "image volume", doc: `{spec: {volumes: [{image: {reference: "data@@"}}]}}`},
	{name: "custom resource", doc: `{spec: {image: "nginx:1.25@@", sidecarImage: "postgres:16@@", package: "r.test/p:v1@@", images: {web: "a/b:c@@"}}}`},
	{name: "env", doc: `{env: [{name: RELATED_IMAGE_DB, value: "redis:7@@"}, {name: HELPER, value: "r.test/h:v1@@"}, {name: DB, value: "redis:6379"}]}`},
	{name: "arguments", doc: `{args: ["--reloader=r.test/r:v1@@", "--helper-image", "busybox:1.36@@", "--images=a:v1@@,b:v2@@", "--listen", "web:80"]}`},
	{name: "shell", doc: `{args: ["run --image busybox:1@@ && echo r.test/x:v1"]}`, alike: []string{"r.test/x:v1"}},
	{name: "not images", doc: `{args: ["--taint=node.test/a:NoSchedule", "https://r.test/a:1", "--image-registry=r.test:5000", "system:masters", "10.0.0.1:53", "--pull-image=true", "apps/v1"]}`},
	{name: "placeholder", doc: `{containers: [{image: auto}]}`, alike: []string{"auto"}},
	{name: "policy", doc: `{pattern: {containers: [{image: "corp.test/*"}]}, image: "corp.test/*"}`, alike: []string{"corp.test/*", "corp.test/*"}},
	{name: "templates", doc: `{args: ["--a=$(REGISTRY)/a:v1.0", "--b=${B:=r.test/b:v1}"], image: "r.test/c:${TAG}"}`, alike: []string{"$(REGISTRY)/a:v1.0", "${B:=r.test/b:v1}", "r.test/c:${TAG}"}},
	{name: "unsure", doc: `{a: "org/tool:v1.2", metadata: {annotations: {note: "r.test/a:v1"}}, vm: {image: ubuntu}}`, alike: []string{"org/tool:v1.2", "r.test/a:v1", "ubuntu"}},
	{name: "pin rule", doc: `{a: "org/tool:v1.2@@"}`, rules: manifests.ImageRules{Pin: []string{"org/*"}}},
	{name: "ignore rule", doc: `{containers: [{image: "busybox:1"}, {image: "r.test/a:1@@"}]}`, alike: []string{"busybox:1"}, rules: manifests.ImageRules{Ignore: []string{"docker.io/*/busybox"}}},
	{name: "split without a rule", doc: `{images: [{name: b, path: r.test/b, tag: "1.0"}], spec: {image: r.test/a, version: v1}}`, alike: []string{"r.test/b:1.0", "r.test/a:v1"}},
	{name: "registry beside the name", doc: `{spec: {repository: r.test/org, image: a, version: v1}}`, alike: []string{"r.test/org/a:v1"}},
	{name: "label", doc: `{args: ["--select=team.test/owner:platform"]}`, alike: []string{"team.test/owner:platform"}},
	{name: "split", doc: `{kind: Policy, spec: {repository: r.test/org, image: a, version: "v1@@"}}`,
		rules: manifests.ImageRules{Split: []manifests.SplitImage{{Kind: "Policy", Registry: "repository", Repository: "image", Tag: "version"}}}},
	{name: "hosts that are no registries", doc: `{args: ["--select=app.kubernetes.io/version:v1", "--module=github.com/a/b:v1.2", "--pause=registry.k8s.io/pause:3.10@@"]}`,
		alike: []string{"app.kubernetes.io/version:v1", "github.com/a/b:v1.2"}},
	{name: "names that mention an image", doc: `{env: [{name: IMAGE_WEB, value: "nginx:1.25@@"}, {name: IMAGE_DB, value: "postgres:16"}, {name: IMAGE_REPO, value: r.test/a}]}`,
		alike: []string{"postgres:16", "r.test/a"}},
	{name: "URL", doc: `{args: ["--from=docker://r.test/a:v1"]}`, alike: []string{"docker://r.test/a:v1"}},
	{name: "secret", doc: `{apiVersion: v1, kind: Secret, stringData: {image: "r.test/a:1"}}`},
	{name: "schema", doc: `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, image: {default: "r.test/a:1", description: "r.test/b:1"}}`, alike: []string{"r.test/a:1"}},
}

func TestFields(t *testing.T) {
	for _, c := range fieldCases {
		t.Run(c.name, func(t *testing.T) {
			obj := parse(t, strings.ReplaceAll(c.doc, "@@", ""))
			if diff := cmp.Diff(c.alike, pin(obj, c.rules)); diff != "" {
				t.Errorf("look-alikes: %s", diff)
			}
			if diff := cmp.Diff(parse(t, strings.ReplaceAll(c.doc, "@@", "@"+digest)), obj); diff != "" {
				t.Error(diff)
			}
		})
	}
}

var textCases = map[string]string{
	"pod":       "# image: old:1\nspec:\n  containers:\n  - name: busybox   # é\n    image:   busybox@@ # busybox\n",
	"crlf":      "\uFEFFa: é\r\nimage: 'nginx:1@@'\r\n---\r\nimage: \"nginx:1@@\"\r\n",
	"json":      "{\n\t\"é\": \"nginx:1\", \"image\":\"nginx:1@@\",\n\t\"n\": 1.0}",
	"compact":   `{"a":{"image":"r.test\/a:1@@"},"args":["--x=r.test/a:1@@"]}`,
	"nested":    "a: |\n  note: nginx:1\n  image: nginx:1@@\nb: \"{\\\"image\\\": \\\"nginx:1@@\\\"}\"\n",
	"anchor":    "x: &busybox busybox@@\ncontainers: [{image: *busybox}, {image: *busybox}]\n",
	"template":  "{{ if .X }}\n  image: nginx:1@@\n{{ end }}\n",
	"toml":      "[plugins]\n  sandbox_image = \"r.test/pause:3.10@@\"\n# image = \"a:1\"\n",
	"script":    "IMAGE=busybox:1@@\necho using: $HOME\n",
	"one value": "r.test/a:1@@\n",
	"split":     `{"images": [{"name": "a", "path": "r.test/a", "tag": "1.0@@"}, {"tag": "1.0@@", "path": "r.test/b"}]}`,
}

var splitRule = manifests.ImageRules{Split: []manifests.SplitImage{{Repository: "path", Tag: "tag"}}}

func TestEmbeddedTextKeepsEveryOtherByte(t *testing.T) {
	for name, marked := range textCases {
		obj := map[string]any{"data": strings.ReplaceAll(marked, "@@", "")}
		pin(obj, splitRule)
		if got := strings.ReplaceAll(obj["data"].(string), "@"+digest, "@@"); got != marked {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, marked)
		}
	}
}

func TestRelocate(t *testing.T) {
	rules := manifests.ImageRules{Split: []manifests.SplitImage{{Registry: "host", Repository: "repo", Tag: "tag", Digest: "sum"}}}
	obj := parse(t, `
containers: [{image: "r.test/a:1", args: ["--b=r.test/b:1"]}]
split: {host: r.test, repo: org/c, tag: "1"}
data: '{"image": "r.test\/d:1", "e": {"host": "r.test", "repo": "e", "tag": "1", "sum": ""}}'`)
	pin(obj, rules)
	obj["image"] = "r.test/unpinned:1"
	var seen []string
	Relocate(obj, rules, func(ref string) string {
		ref = strings.TrimSuffix(ref, "@"+digest)
		seen = append(seen, ref)
		return "m.test/" + ref
	})
	want := parse(t, `
image: r.test/unpinned:1
containers: [{image: "m.test/r.test/a:1", args: ["--b=m.test/r.test/b:1"]}]
split: {host: m.test/r.test, repo: org/c, tag: "1", sum: ""}
data: '{"image": "m.test\/r.test\/d:1", "e": {"host": "m.test/r.test", "repo": "e", "tag": "1", "sum": ""}}'`)
	if diff := cmp.Diff(want, obj); diff != "" || len(seen) != 5 {
		t.Errorf("saw %v\n%s", seen, diff)
	}
}

// Pinning may only add digests, and a second pass must find nothing to add.
func FuzzRewrite(f *testing.F) {
	for _, marked := range textCases {
		f.Add(strings.ReplaceAll(marked, "@@", ""))
	}
	f.Fuzz(func(t *testing.T, s string) {
		if strings.Contains(s, "sha256:") || strings.Contains(s, "sha512:") {
			t.Skip()
		}
		obj := map[string]any{"data": s}
		pin(obj, splitRule)
		once := obj["data"].(string)
		unescape := strings.NewReplacer(`\/`, "/").Replace
		if got := strings.ReplaceAll(once, "@"+digest, ""); unescape(got) != unescape(s) {
			t.Fatalf("%q became %q", s, got)
		}
		pin(obj, splitRule)
		if obj["data"] != once {
			t.Fatalf("%q, pinned again, became %q", once, obj["data"])
		}
	})
}
