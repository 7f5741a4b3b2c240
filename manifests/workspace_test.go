package manifests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-addons/lock"
)

const (
	setHeader     = "apiVersion: kubectl-addons/v1\nkind: AddonSet\n"
	catalogHeader = "apiVersion: kubectl-addons/v1\nkind: AddonCatalog\nrecipes:\n"
)

func setFS(body string) fstest.MapFS { return fstest.MapFS{SetFile: {Data: []byte(setHeader + body)}} }

func mustOpen(t *testing.T, files fstest.MapFS) *Workspace {
	t.Helper()
	w, err := Open(files)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// addLock records the set's inputs and recipes, as vendoring does.
func addLock(t *testing.T, files fstest.MapFS) {
	t.Helper()
	w := mustOpen(t, files)
	var l lock.Lock
	for _, a := range w.Set.Addons {
		l.Addons = append(l.Addons, w.Set.LockEntry(a))
	}
	data, err := l.Encode()
	if err != nil {
		t.Fatal(err)
	}
	files[lock.FileName] = &fstest.MapFile{Data: data}
}

func TestOpenRefuses(t *testing.T) {
	for body, want := range map[string]string{
		"addons:\n- name: kured\n- name: cillium":                           `addons.yaml:5: addon "cillium": it has no source, and no addon "cillium" (did you mean "cilium"?)`,
		"addons:\n- name: kured\n-\n":                                       "addons.yaml:5: addon \"\": it needs a name",
		"addons: [{name: kured}, {name: kured}]":                            "addon/kured is listed twice",
		"addons: [{name: k3s}]":                                             "bootstrap/k3s or control-plane/k3s",
		"addons: [{name: k3s, type: bootstrap}]":                            `needs: no addon "cert-manager"`,
		"addons: [{name: A, source: {oci: x}}]":                             `name "A" must be`,
		"addons: [{name: a, type: .., source: {oci: x}}]":                   `type ".." must be`,
		"addons: [{name: a, source: {oci: x, kustomize: y}}]":               "both kustomize and oci",
		"addons: [{name: a, source: {oci: 'x:${version}'}}]":                "needs a version",
		"addons: [{name: a, version: v1, source: {kustomize: 'x?ref=v2'}}]": "both a version and a literal ?ref=",
		"addons: [{name: metallb, source: {helm: {values: {a: b}}}}]":       "is not a Helm chart",
		"addons: [{name: kured, variables: {a-b: c}}]":                      `variable "a-b"`,
		"cni: meshnet\naddons: [{name: meshnet}, {name: calico}]":           "choose one of: calico, none",
		"order: random":          "weight or listed",
		"kubernetesVersion: new": `look like "1.34"`,
		"output: ../out":         "inside the workspace",
		"output: /out":           "inside the workspace",
		"output: .":              "inside the workspace",
		"output: .git/hooks":     "inside the workspace",
		"output: .GIT":           "inside the workspace",
	} {
		if _, err := Open(setFS(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", body, err, want)
		}
	}
}

func TestAnEntryIsLaidOverItsRecipe(t *testing.T) {
	files := setFS(`catalog: mine.yaml
cni: cni/b
addons:
- {name: b, recipe: a, version: "2", needs: [], images: [{name: x, newTag: "2"}], patches: [{path: q}], variables: {W: w},
   source: {helm: {values: {m: {k: 2}}}, eks: {}}}
`)
	files["mine.yaml"] = &fstest.MapFile{Data: []byte(catalogHeader + `
- {name: a, type: cni, version: "1", namespace: ns, needs: [z], images: [{name: x, newTag: "1"}, {name: w}], patches: [{path: p}], variables: {V: v},
   source: {helm: {chart: c, values: {m: {j: 1, k: 1}}}}}
`)}
	want := Addon{
		Name: "b", Type: "cni", Recipe: "a", Version: "2", Namespace: "ns", Needs: []string{},
		Images: []Image{{Name: "w"}, {Name: "x", NewTag: "2"}}, Patches: []Patch{{Path: "p"}, {Path: "q"}},
		Variables: map[string]Variable{"V": {Default: new("v")}, "W": {Default: new("w")}},
		Source:    Source{Helm: &HelmSource{Chart: "c", Values: map[string]any{"m": map[string]any{"j": 1.0, "k": 2.0}}}, EKS: &EKSSource{}},
	}
	set := mustOpen(t, files).Set
	set.Addons[0].recipe = nil
	if diff := cmp.Diff(want, set.Addons[0], cmp.AllowUnexported(Addon{}, HelmSource{})); diff != "" || set.CNI != "b" {
		t.Errorf("cni %q\n%s", set.CNI, diff)
	}
}

func TestOnlyWhatShapesFilesNeedsVendoringAgain(t *testing.T) {
	files := setFS("addons: [{name: flannel}]")
	addLock(t, files)
	for body, same := range map[string]bool{
		"name: other\norder: listed\naddons: [{name: flannel, type: cni, weight: 5, needs: [], variables: {POD_CIDR: other}}]": true,
		"addons: [{name: flannel, version: v0.1.0}]":         false,
		"addons: [{name: flannel, namespace: other}]":        false,
		"addons: [{name: flannel, patches: []}]":             false,
		"addons: [{name: flannel, images: [{name: a}]}]":     false,
		"addons: [{name: flannel, variables: {NEW: a}}]":     false,
		"output: other\naddons: [{name: flannel}]":           false,
		"kubernetesVersion: 1.30\naddons: [{name: flannel}]": false,
	} {
		files[SetFile].Data = []byte(setHeader + body)
		w := mustOpen(t, files)
		if _, err := w.Locked(w.Set.Addons[0]); (err == nil) != same {
			t.Errorf("%s\ngot %v", body, err)
		}
	}
}

func TestAnEditOfTheOwnCatalogCountsAtOnce(t *testing.T) {
	files := setFS("catalog: mine.yaml\naddons: [{name: kured}]")
	files["mine.yaml"] = &fstest.MapFile{Data: []byte(catalogHeader + "- {name: kured, source: {kustomize: one}}")}
	addLock(t, files)
	files["mine.yaml"].Data = []byte(catalogHeader + "- {name: kured, source: {kustomize: two}}")
	w := mustOpen(t, files)
	if _, err := w.Locked(w.Set.Addons[0]); err == nil {
		t.Error("the lock still matches")
	}
	files["mine.yaml"].Data = []byte(catalogHeader + "- {name: a, source: {oci: a}}\n- {name: a, source: {oci: b}}")
	if _, err := Open(files); err == nil || !strings.Contains(err.Error(), "mine.yaml:5: addon/a is listed twice") {
		t.Errorf("got %v", err)
	}
	delete(files, "mine.yaml")
	if got := mustOpen(t, files).Set.Addons[0].Source.Kustomize; got != "one" {
		t.Errorf("without the file, got source %q; want the locked one", got)
	}
}

func TestALinkCannotLeaveTheWorkspace(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "set.yaml")
	if err := os.WriteFile(outside, []byte(setHeader), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(outside, filepath.Join(dir, SetFile)); err != nil {
		t.Fatal(err)
	}
	if _, err := OpenDir(dir); err == nil {
		t.Error("opened a file outside the workspace")
	}
}
