package main

import (
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/testkit/testenv"
)

// buildAsEngine runs kustomize over an addon's folder, with the patches that were exported for it.
func buildAsEngine(u *user, spec map[string]any) []string {
	patches := spec["patches"]
	if source := object.Get[map[string]any](spec, "source"); source != nil {
		spec, patches = source, object.Get[[]any](source, "kustomize", "patches")
	}
	overlay, err := yaml.Marshal(map[string]any{"resources": []string{path.Join("..", spec["path"].(string))}, "patches": patches})
	if err != nil {
		u.t.Fatal(err)
	}
	u.write(map[string]string{"engine/kustomization.yaml": string(overlay)})
	out, err := exec.CommandContext(u.t.Context(), testenv.Tool(u.t, "kubectl"), "kustomize", filepath.Join(u.dir, "engine")).CombinedOutput()
	if err != nil {
		u.t.Fatalf("%v\n%s", err, out)
	}
	var built []string
	for _, o := range testenv.Objects(u.t, string(out)) {
		text := o.GetName() + "=" + object.Get[string](o.Object, "data", "key")
		if len(o.GetAnnotations()) > 0 {
			text += " kept"
		}
		built = append(built, text)
	}
	return built
}

func TestAnExportHasEachObjectOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const set = `apiVersion: kubectl-addons/v1
kind: AddonSet
name: s
addons:
  - {name: a, variables: {V: one}, source: {manifests: [shared.yaml]}}
  - {name: b, variables: {V: one}, source: {manifests: [shared.yaml, b.yaml]}}
`
	u.write(map[string]string{
		"addons.yaml": set,
		"shared.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: {key: "${V}"}}`,
		"b.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: twin}, data: {key: "ordinary ${V}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: twin, annotations: {helm.sh/hook: pre-install}}, data: {key: "hook ${V}"}}`,
	})
	u.run(0, "vendor")
	for engine, order := range map[string]string{"flux": "dependsOn:\n  - name: s.addon.a", "argocd": `sync-wave: "1"`} {
		for _, c := range []struct {
			flags []string
			want  map[string][]string
		}{
			{nil, map[string][]string{"s.addon.a": {"shared=one kept"}, "s.addon.b": {"twin=ordinary one"}}},
			{[]string{"--exclude", "a"}, map[string][]string{"s.addon.b": {"shared=one", "twin=ordinary one"}}},
		} {
			out := u.run(0, append([]string{"export", engine, "--repo", "https://git.test/a", "--path", "."}, c.flags...)...)
			got := map[string][]string{}
			for _, o := range testenv.Objects(t, out.stdout) {
				if o.GetKind() != "GitRepository" {
					got[o.GetName()] = buildAsEngine(u, object.Get[map[string]any](o.Object, "spec"))
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("%s %v: %s", engine, c.flags, diff)
			}
			wantText(t, out.stderr, "the pre-install hook ConfigMap default/twin is left out")
			if c.flags == nil {
				wantText(t, out.stdout, order)
				wantText(t, out.stderr, "ConfigMap default/shared is applied by addon/a")
			}
		}
	}
	u.write(map[string]string{"addons.yaml": strings.Replace(set, "V: one", "V: other", 1)})
	wantText(t, u.run(2, "export", "flux").stderr, "fill in its variables differently")
}
