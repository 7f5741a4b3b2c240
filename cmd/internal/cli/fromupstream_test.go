package cli

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer"
)

func TestVendorTemporary(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv(mirrorVariable, "")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	base := func(dir, name string) map[string]string {
		return map[string]string{dir + "/kustomization.yaml": "resources: [a.yaml]", dir + "/a.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}"}
	}
	s, dir := upstream.New(t), t.TempDir()
	t.Chdir(dir)
	s.Branch("org/app", "main", base("base", "old"))
	const url = "https://github.com/org/app//base?ref="
	testenv.WriteFiles(t, dir, base("local", "needed"))
	testenv.WriteFiles(t, dir, map[string]string{manifests.SetFile: `{apiVersion: kubectl-addons/v1, kind: AddonSet, name: mine, addons: [
  {name: app, needs: [local], source: {kustomize: "` + url + `main"}}, {name: local, source: {kustomize: local}}]}`})
	_, err := vendorer.Vendor(t.Context(), dir, vendorer.Options{Names: []string{"app"}, Mirrors: s.Mirrors()})
	must(err)
	s.Branch("org/app", "main", base("base", "new"))
	s.Tag("org/app", "v1", base("base", "tagged"))
	own, err := manifests.OpenDir(dir)
	must(err)
	embedded, err := manifests.Embedded()
	must(err)
	catalog, err := embedded.Catalog()
	must(err)
	recipe, err := catalog.Find("metallb")
	must(err)
	s.Tag("metallb/metallb", recipe.Version, base("config/native", "metallb-system"))

	remote := kustomizationName("https://github.com/org/app//base")
	for _, c := range []struct {
		w               *manifests.Workspace
		name, url, want string
	}{
		{own, "app", "", "mine app:new local:needed"},
		{embedded, "metallb", "", "embedded metallb:metallb-system"},
		{embedded, "", url + "main", "kustomize " + remote + ":new"},
		{own, "", "https://github.com/org/app.git//base?ref=v1", "kustomize " + remote + ":tagged"},
		{own, "", "./local", "kustomize " + kustomizationName(dir+"/local") + ":needed"},
	} {
		streams, _, _, stderr := genericiooptions.NewTestIOStreams()
		a := &app{IOStreams: streams, kube: genericclioptions.NewConfigFlags(true)}
		tmp, cleanup, err := a.vendorTemporary(t.Context(), c.w, strings.Fields(c.name), c.url, s.Mirrors())
		must(err)
		got := tmp.Set.Name
		for _, addon := range tmp.Set.Addons {
			entry, err := tmp.Locked(addon)
			must(err)
			for _, f := range entry.Files {
				_, err := f.Read(tmp.FS)
				must(err)
				if f.Kind != "" {
					got += " " + addon.Name + ":" + f.Name
				}
			}
		}
		if got != c.want || !strings.Contains(stderr.String(), "not hermetic") {
			t.Errorf("got %q, want %q, with a warning in:\n%s", got, c.want, stderr)
		}
		cleanup()
		if _, err := os.Stat(tmp.Dir); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s is still there", tmp.Dir)
		}
	}
	if _, err := os.Stat("manifests/addon/app/namespace_old.yaml"); err != nil {
		t.Errorf("the user's workspace changed: %v", err)
	}
}
