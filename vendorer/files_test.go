package vendorer

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/kubectl-addons/manifests"
)

func TestOnlyLockedFilesAreEverTouched(t *testing.T) {
	s := newSite(t)
	s.write("a.yaml", configMap("a", "1")+configMap("dropped", "1"))
	s.write("b.yaml", configMap("b", "1"))
	a := "{name: a, source: {manifests: [a.yaml]}}"
	s.set(a, "{name: b, type: extra, source: {manifests: [b.yaml]}}")
	s.vendor(Options{})
	s.write("manifests/addon/a/NOTES.md", "mine")
	s.write("manifests/addon/a/configmap_default_new.yaml", "mine")
	wantDrift(t, s.check(Options{}))

	s.set(a)
	s.write("a.yaml", configMap("a", "1")+configMap("new", "1"))
	s.refuses(Options{Force: true}, "configmap_default_new.yaml is in the way")
	s.write("a.yaml", configMap("a", "1"))
	s.vendor(Options{Names: []string{"a"}})
	equal(t, true, s.open().Lock.Find("extra/b") != nil)

	s.write("manifests/extra/b/configmap_default_b.yaml", "edited")
	s.refuses(Options{}, "configmap_default_b.yaml", "--force")
	wantDrift(t, s.vendor(Options{Force: true}), LeftSet)
	equal(t, strings.Fields(`. a.yaml addons.lock addons.yaml b.yaml manifests manifests/addon manifests/addon/a manifests/addon/a/NOTES.md
		manifests/addon/a/configmap_default_a.yaml manifests/addon/a/configmap_default_new.yaml manifests/addon/a/kustomization.yaml`),
		slices.Sorted(maps.Keys(s.snapshot())))
	equal(t, 1, len(s.open().Lock.Addons))
}

func TestOutputMoves(t *testing.T) {
	s := newSite(t)
	s.local(configMap("app", "1"), "")
	s.vendor(Options{})
	s.write(manifests.SetFile, s.snapshot()[manifests.SetFile]+"output: deploy/vendored\n")
	s.vendor(Options{})
	contains(t, s.snapshot()["deploy/vendored/addon/app/kustomization.yaml"], "- configmap_default_app.yaml\n")
	_, left := s.snapshot()["manifests"]
	equal(t, false, left)
}

func TestNoSymlinkLeadsOutOfTheWorkspace(t *testing.T) {
	s := newSite(t)
	outside := t.TempDir()
	s.local(configMap("app", "1"), "")
	must(t, os.Symlink(outside, s.path("manifests")))
	s.refuses(Options{Force: true}, "inside the workspace")
	entries, err := os.ReadDir(outside)
	must(t, err)
	equal(t, 0, len(entries))

	must(t, os.Remove(s.path("manifests")))
	s.vendor(Options{})
	must(t, os.Rename(s.path("manifests/addon/app"), outside+"/app"))
	must(t, os.Symlink(outside+"/app", s.path("manifests/addon/app")))
	s.write(manifests.SetFile, header+"addons: []\n")
	s.refuses(Options{Force: true}, "inside the workspace")
	_, err = os.Stat(outside + "/app/kustomization.yaml")
	must(t, err)
}

func TestCRLFCheckout(t *testing.T) {
	s := newSite(t)
	s.local(configMap("app", "two\r\nlines")+configMap("other", "1"), "")
	s.vendor(Options{})
	for name, content := range s.snapshot() {
		if content != "" {
			s.write(name, strings.ReplaceAll(content, "\n", "\r\n"))
		}
	}
	wantDrift(t, s.check(Options{}))
	equal(t, false, s.vendor(Options{Update: true}).Written)
	s.write("app.yaml", strings.Replace(s.snapshot()["app.yaml"], `"1"`, `"2"`, 1))
	equal(t, 1, len(s.vendor(Options{}).Addons[0].Changes))
}

func TestRunsExcludeEachOther(t *testing.T) {
	s := newSite(t)
	s.local(configMap("app", "1"), "")
	var second error
	s.vendor(Options{Progress: func(string) { _, second = Vendor(t.Context(), s.dir, s.options(Options{})) }})
	if second == nil {
		t.Fatal("a second run got in")
	}
	contains(t, second.Error(), "is running in")
	s.vendor(Options{})
}

func TestOneObjectInTwoAddons(t *testing.T) {
	s := newSite(t)
	s.local(configMap("app", "1"), "")
	s.vendor(Options{})
	s.write("twin.yaml", configMap("app", "2"))
	s.set("{name: app, source: {manifests: [app.yaml]}}", "{name: twin, source: {manifests: [twin.yaml]}}")
	s.refuses(Options{Names: []string{"twin"}}, "ConfigMap default/app", "addon/app", "addon/twin")
}

func TestScopeComesFromAnotherAddonsCRD(t *testing.T) {
	s := newSite(t)
	s.write("crd.yaml", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: pools.example.test},
  spec: {group: example.test, scope: Cluster, names: {kind: Pool, plural: pools},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	s.write("pool.yaml", "{apiVersion: example.test/v1, kind: Pool, metadata: {name: main}}")
	s.set("{name: pool, namespace: pools, source: {manifests: [pool.yaml]}}", "{name: crd, source: {manifests: [crd.yaml]}}")
	s.vendor(Options{})
	together := s.snapshot()
	must(t, os.Remove(s.path("manifests/addon/pool/pool_main.yaml")))
	s.vendor(Options{Names: []string{"pool"}})
	equal(t, together, s.snapshot())
}

func TestLicensesStayOnceAskedFor(t *testing.T) {
	const file = "manifests/addon/a/licenses/LICENSE"
	s := newSite(t)
	s.InventImages()
	s.release("a", "v1.0.0", "example.test/a:v1")
	s.set(following("a", "~1.0"))
	s.vendor(Options{})
	equal(t, "", s.snapshot()[file])
	s.vendor(Options{Licenses: true})
	s.release("a", "v1.0.1", "example.test/a:v2")
	s.vendor(Options{Update: true})
	equal(t, "The licence of a.\n", s.snapshot()[file])
}

func TestAnAddonWithNothingLeftIsRefused(t *testing.T) {
	s := newSite(t)
	s.local(configMap("app", "1"), `patches: [{patch: "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, $patch: delete}"}]`)
	s.refuses(Options{}, "no object is left")
}

func TestFilesDoNotNameThisProgramsVersion(t *testing.T) {
	s := newSite(t)
	s.write("base/kustomization.yaml", "{resources: [a.yaml], buildMetadata: [managedByLabel]}")
	s.write("base/a.yaml", configMap("a", "1"))
	s.set("{name: app, source: {kustomize: base}}")
	s.vendor(Options{})
	contains(t, s.snapshot()["manifests/addon/app/configmap_default_a.yaml"], "managed-by: kustomize\n")
}
