package setfile

import (
	"fmt"
	"math/rand"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/manifests"
)

const header = "# ours\napiVersion: kubectl-addons/v1\nkind: AddonSet\n"

type edit func([]byte) ([]byte, error)

func add(e manifests.Addon) edit { return func(b []byte) ([]byte, error) { return Add(b, e) } }
func remove(i int) edit          { return func(b []byte) ([]byte, error) { return Remove(b, i) } }
func cni(name string) edit       { return func(b []byte) ([]byte, error) { return SetCNI(b, name) } }
func version(i int, v string) edit {
	return func(b []byte) ([]byte, error) { return SetVersion(b, i, v) }
}

func TestEditsChangeNothingElse(t *testing.T) {
	addB := add(manifests.Addon{Name: "b"})
	for name, c := range map[string]struct {
		edit     edit
		in, want string
	}{
		"add": {add(manifests.Addon{Name: "b", Type: "cni", Version: "1.20"}),
			"addons:\n  - name: a   # é\n    # weight: 1\n\n# below\ncni: a\n",
			"addons:\n  - name: a   # é\n    # weight: 1\n  - name: b\n    type: cni\n    version: \"1.20\"\n\n# below\ncni: a\n"},
		"add unindented":     {addB, "addons:\n- name: a\norder: listed\n", "addons:\n- name: a\n- name: b\norder: listed\n"},
		"add, no final EOL":  {addB, "addons:\n-   name: a", "addons:\n-   name: a\n-   name: b\n"},
		"add to empty":       {addB, "addons: []  # none\n", "addons:  # none\n  - name: b\n"},
		"add to null":        {addB, "addons:\n", "addons:\n  - name: b\n"},
		"add with no list":   {addB, "", "addons:\n  - name: b\n"},
		"add to flow":        {addB, "addons: [{name: a, needs: []}] # ]\n", "addons: [{name: a, needs: []}, {name: b}] # ]\n"},
		"add before the end": {addB, "addons:\n- name: a\n---\n", "addons:\n- name: a\n- name: b\n---\n"},
		"add a YAML word":    {add(manifests.Addon{Name: "no"}), "addons:\n", "addons:\n  - name: \"no\"\n"},
		"add after kept blank lines": {addB,
			"addons:\n- name: a\n  patches:\n  - patch: |+\n      x\n\n", "addons:\n- name: a\n  patches:\n  - patch: |+\n      x\n\n- name: b\n"},
		"remove": {remove(0),
			"addons:\n  # networking\n  - name: a # gone\n\n    weight: 1\n\n  # about b\n  - name: b\n",
			"addons:\n  # networking\n\n  # about b\n  - name: b\n"},
		"remove text that looks like a comment": {remove(0),
			"addons:\n-\n  name: a\n  patches:\n  - patch: |\n      - x\n      # y\n- name: b\n", "addons:\n- name: b\n"},
		"remove the only one":  {remove(0), "addons:\n- name: a\ncni: none\n", "addons:\ncni: none\n"},
		"remove from flow":     {remove(0), "addons: [{name: a, source: {eks: {}}}, {name: b}]\n", "addons: [{name: b}]\n"},
		"version":              {version(0, "v2.0.0"), "addons:\n- name: é\n  version: v1 # why\n", "addons:\n- name: é\n  version: v2.0.0 # why\n"},
		"version keeps quotes": {version(0, "v2"), "addons:\n- {name: é, version: '1'}\n", "addons:\n- {name: é, version: 'v2'}\n"},
		"version, a number":    {version(0, "1.20"), "addons:\n- version: 1.19\n  name: a\n", "addons:\n- version: \"1.20\"\n  name: a\n"},
		"version, blank":       {version(0, "v2"), "addons:\n- name: a\n  version:\n", "addons:\n- name: a\n  version: v2\n"},
		"version, new":         {version(0, "1.2.3"), "addons:\n- name: a # x\n  weight: 1\n", "addons:\n- name: a # x\n  version: 1.2.3\n  weight: 1\n"},
		"version, new in flow": {version(0, "v2"), "addons:\n- {name: a}\n", "addons:\n- {version: v2, name: a}\n"},
		"version, an alias": {version(1, "v2"),
			"addons:\n- {name: a, version: &v v1}\n- {name: b, version: *v}\n", "addons:\n- {name: a, version: &v v1}\n- {name: b, version: v2}\n"},
		"cni":                  {cni("a"), "addons: []\n", "cni: a\naddons: []\n"},
		"no cni":               {cni(""), "cni: a\naddons: []\n", "addons: []\n"},
		"no cni, but its note": {cni(""), "cni: a # why\naddons: []\n", "# why\naddons: []\n"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, dress := range []func(string) string{
				func(s string) string { return header + s },
				func(s string) string { return "\ufeff" + strings.ReplaceAll("---\n---\n"+header+s, "\n", "\r\n") },
			} {
				got, err := c.edit([]byte(dress(c.in)))
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(dress(c.want), string(got)); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

func TestEditsThatWouldChangeAnotherAddonAreRefused(t *testing.T) {
	in := []byte(header + "addons:\n- {name: a, version: &v v1}\n- {name: b, version: *v}\n")
	for _, e := range []edit{remove(0), version(0, "v2")} {
		if _, err := e(in); err == nil || !strings.Contains(err.Error(), "line 5") {
			t.Errorf("got %v, want an error that names line 5", err)
		}
	}
	if _, err := Remove(in, 2); err == nil {
		t.Error("removed an addon that is not there")
	}
}

func TestRandomEditsFollowAModel(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	versions := []string{"v1.2.3", "1.20", "~1.2", ">= 1, <2", "a: b # c", "true", "'\"]}"}
	for _, start := range []string{
		header + "addons:\n# below\norder: listed\n",
		header + "addons: [\n  {name: a}, # below\n]\n",
		`{"apiVersion": "kubectl-addons/v1", "kind": "AddonSet", "addons": []} # below`,
	} {
		data := []byte(start)
		model := entries(t, data)
		for step := range 100 {
			i, v := random.Intn(len(model)+1), versions[random.Intn(len(versions))]
			var e edit
			switch {
			case i == len(model):
				model = append(model, manifests.Addon{Name: fmt.Sprint("n", step), Version: v})
				e = add(model[i])
			case random.Intn(3) == 0:
				e, model = remove(i), slices.Delete(model, i, i+1)
			default:
				e, model[i].Version = version(i, v), v
			}
			next, err := e(data)
			if err != nil {
				t.Fatalf("%v\n%s", err, data)
			}
			data = next
			if !slices.EqualFunc(model, entries(t, data), func(a, b manifests.Addon) bool { return reflect.DeepEqual(a, b) }) || !strings.Contains(string(data), "# below") {
				t.Fatalf("want %v and the comment in:\n%s", model, data)
			}
		}
	}
}

func entries(t *testing.T, data []byte) []manifests.Addon {
	var set manifests.Set
	if err := yamlfile.Decode("set", data, &set); err != nil {
		t.Fatal(err)
	}
	var out []manifests.Addon
	for _, a := range set.Addons {
		out = append(out, manifests.Addon{Name: a.Name, Type: a.Type, Version: a.Version})
	}
	return out
}
