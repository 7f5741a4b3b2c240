package main

import (
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/yamlfile"
)

func TestExport(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	wantText(t, u.run(2, "export", "flux").stderr, "needs a workspace")
	u.write(map[string]string{
		"addons.yaml": `apiVersion: kubectl-addons/v1
kind: AddonSet
name: platform
addons:
  - {name: app, weight: 1, namespace: web, variables: {HOST: null}, source: {manifests: [app.yaml]}}
  - {name: one, type: cni, source: {manifests: [cni.yaml]}}
  - {name: two, type: cni, source: {manifests: [cni.yaml]}}
`,
		"app.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {host: "${HOST}"}}`,
		"cni.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: cni, namespace: kube-system}}`,
	})
	u.run(0, "vendor")
	wantText(t, u.run(2, "export", "flux").stderr, "several CNIs")
	if refused := u.run(2, "export", "flux", "--cni-plugin", "two"); refused.stdout != "" || !strings.Contains(refused.stderr, "HOST") {
		t.Errorf("without a value: %+v", refused)
	}
	wantText(t, u.run(2, "export", "argocd", "--cni-plugin", "two").stderr, "--repo")
	wantText(t, u.run(2, "export", "argocd", "--repo", "https://me:secret@git.test/a").stderr, "holds credentials")

	for engine, want := range map[string]string{
		"flux":   "Namespace web, GitRepository flux-system/platform.addons, Kustomization flux-system/platform.cni.two, Kustomization flux-system/platform.addon.app",
		"argocd": "Application argocd/platform.cni.two, Application argocd/platform.addon.app",
	} {
		out := u.run(0, "export", engine, "--cni-plugin", "two", "--set", "HOST=web.test", "--repo", "https://git.test/a", "--path", "infra")
		objects, err := object.Parse(engine, []byte(out.stdout), yamlfile.RefuseDuplicates)
		var got []string
		for _, o := range objects {
			got = append(got, object.IDOf(o).String())
		}
		if err != nil || strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, %v", engine, got, err)
		}
		wantText(t, out.stdout, "infra/manifests/addon/app", "web.test", map[string]string{"flux": "dependsOn", "argocd": `sync-wave: "1"`}[engine])
		wantText(t, out.stderr, "do not carry over")
	}
}

func TestTextThatKustomizeCannotCarryIsNotExported(t *testing.T) {
	t.Parallel()
	const set = `apiVersion: kubectl-addons/v1
kind: AddonSet
addons:
  - {name: plain, source: {manifests: [plain.yaml]}}
  - name: app
    source: {manifests: [app.yaml]}
`
	const patches = `    patches: [{target: {name: app}, patch: '[{"op": "replace", "path": "/data/motd", "value": "ab"}]'}]`
	export := []string{"export", "flux", "--repo", "https://git.test/a", "--path", "."}
	for _, escape := range []string{`\x7f`, `\x85`, `\x9c`, `\uFFFE`} {
		u := newUser(t)
		u.write(map[string]string{
			"addons.yaml": set,
			"plain.yaml":  `{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {motd: "\e[1m é \uFEFF"}}`,
			"app.yaml":    `{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {motd: "a` + escape + `b"}}`,
		})
		u.run(0, "vendor")
		wantText(t, u.run(2, export...).stderr, `ConfigMap default/app has a control character at "/data/motd"`, "--exclude addon/app")
		u.run(0, append(export, "--exclude", "addon/app")...)
		u.write(map[string]string{"addons.yaml": set + patches})
		u.run(0, "vendor")
		u.run(0, export...)
	}
}

func TestAStaleExportIsFound(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const set = "apiVersion: kubectl-addons/v1\nkind: AddonSet\nname: platform\naddons:\n  - {name: app, namespace: web, variables: {HOST: a.test}, source: {manifests: [app.yaml]}}\n"
	u.write(map[string]string{"addons.yaml": set, "app.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {host: "${HOST}"}}`})
	u.run(0, "vendor")
	for _, engine := range []string{"flux", "argocd"} {
		exported := u.run(0, "export", engine, "--repo", "https://git.test/a").stdout
		u.write(map[string]string{engine + ".yaml": "\ufeff# As an editor may save it.\r\n---\r\n" + strings.ReplaceAll(exported, "\n", "\r\n")})
		u.run(0, "export", engine, "--repo", "https://git.test/a", "--check", engine+".yaml")
	}
	u.write(map[string]string{
		"addons.yaml": set + "  - {name: new, namespace: web, source: {manifests: [new.yaml]}}\n",
		"app.yaml":    `{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {host: "https://${HOST}"}}`,
		"new.yaml":    `{apiVersion: v1, kind: ConfigMap, metadata: {name: new}}`,
		"empty.yaml":  "",
	})
	u.run(0, "vendor")
	for _, engine := range []string{"flux", "argocd"} {
		wantText(t, u.run(1, "export", engine, "--repo", "https://git.test/a", "--check", engine+".yaml").stdout, "platform.addon.app has changed", "platform.addon.new is missing")
	}
	wantText(t, u.run(2, "hand-over", "flux.yaml").stderr, "flux.yaml: Kustomization flux-system/platform.addon.app", "export again")
	for _, file := range []string{"argocd.yaml", "empty.yaml"} {
		wantText(t, u.run(2, "hand-over", file).stderr, file+" holds no Flux Kustomization")
	}
}
