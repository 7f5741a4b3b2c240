package object

import (
	"bytes"
	"math"
	"math/rand"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"example.com/kubectl-addons/internal/yamlfile"
)

// Pieces of text that some YAML reader takes for something else.
var pieces = []string{
	"", " ", "  ", "\t", "\n", "\n\n", "\r", "\r\n", "a", "y", "No", "on", "true", "null", "~", "0", "1", "08", "0644", "0o17", "0x1F", "0b1", "1_000",
	"1e3", "1.20", ".5", ".inf", ".NaN", "12:30:45", "2001-01-01", "2001-01-01T00:00:00Z", "<<", "=", "-", "+", "_", "---", "...", "#", ":", ": ", "? ",
	"&a", "*a", "!", "|", ">", "%", "@", "`", "'", `"`, `\`, "{", "]", ",", "${A:=b}", "é", "😀", "\x00", "\x1b", "\u0085", "\u00a0", "\u2028", "\ufeff",
	strings.Repeat("long words ", 12),
}

func randomText(r *rand.Rand) string {
	var s string
	for range 1 + r.Intn(4) {
		s += pieces[r.Intn(len(pieces))]
	}
	return s
}

func randomValue(r *rand.Rand, depth int) any {
	switch kind := r.Intn(8); {
	case kind == 0:
		return []any{nil, true, false, int64(0), int64(math.MaxInt64), int64(math.MinInt64), r.Int63(), 0.1, -1.5e-9, 1e300, r.Float64()}[r.Intn(11)]
	case kind == 1 && depth < 4:
		list := []any{}
		for range r.Intn(4) {
			list = append(list, randomValue(r, depth+1))
		}
		return list
	case kind <= 3 && depth < 4:
		m := map[string]any{}
		for range r.Intn(4) {
			m[randomText(r)] = randomValue(r, depth+1)
		}
		return m
	}
	return randomText(r)
}

func TestEncodeKeepsEveryValueAndType(t *testing.T) {
	r := rand.New(rand.NewSource(1))
	for range 5_000 {
		want := map[string]any{"apiVersion": "v1", "kind": "Thing", "metadata": map[string]any{"name": "a"}, "spec": randomValue(r, 0)}
		data, err := Encode(&unstructured.Unstructured{Object: want})
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range [][]byte{data, bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))} {
			got, err := Parse("thing.yaml", text, yamlfile.RefuseDuplicates)
			if err != nil {
				t.Fatalf("%v\n%q\nfrom %#v", err, text, want["spec"])
			}
			if diff := cmp.Diff(want, got[0].Object); diff != "" {
				t.Fatalf("%s\n%q", diff, text)
			}
		}
		var kubectl map[string]any
		if err := kubeyaml.Unmarshal(data, &kubectl); err != nil || !cmp.Equal(want, kubectl) {
			t.Fatalf("kubectl reads it differently: %v\n%s\n%q", err, cmp.Diff(want, kubectl), data)
		}
	}
}

func TestEncodeSortsKeysByBytes(t *testing.T) {
	got, err := Encode(&unstructured.Unstructured{Object: map[string]any{"a2": int64(1), "a10": int64(2), "B": int64(3)}})
	if want := "B: 3\na10: 2\na2: 1\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestParse(t *testing.T) {
	const a = "{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: ns}}"
	for in, want := range map[string]string{
		"---\n# nothing\n---\n{}\n---\n" + a:                                   "Pod ns/a",
		"{apiVersion: v1, kind: List, items: [" + a + ", " + a + "]}":          "Pod ns/a,Pod ns/a",
		"{apiVersion: v1, kind: PodList, items: [" + a + "]}":                  "Pod ns/a",
		"{apiVersion: v1, kind: List, items: null}":                            "",
		"{apiVersion: x/v1, kind: AllowList, metadata: {name: b}}":             "AllowList b",
		"{apiVersion: x/v1, kind: AllowList, metadata: {name: b}, items: [c]}": "AllowList b",
		a + "\n---\nkind: Pod":                                                 "in.yaml:3: not a Kubernetes object: it needs apiVersion and kind",
		"just text":                                                            "in.yaml:1: not a Kubernetes object: it needs apiVersion and kind",
		"{apiVersion: v1, kind: List, items: {a: b}}":                          "in.yaml:1: the items of this List must be a list",
		"{apiVersion: v1, kind: Pod, metadata: {name: 1}}":                     "in.yaml:1: this Pod needs a metadata.name that is text (only a hook may have generateName in its place)",
	} {
		objects, err := Parse("in.yaml", []byte(in), yamlfile.RefuseDuplicates)
		var got []string
		for _, u := range objects {
			got = append(got, IDOf(u).String())
		}
		if err != nil {
			got = []string{err.Error()}
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%s\ngot %q, want %q", in, got, want)
		}
	}
}

func TestPodSpec(t *testing.T) {
	for spec, found := range map[string]bool{
		"{containers: [c]}":                                            true,
		"{template: {spec: {containers: [c]}}}":                        true,
		"{jobTemplate: {spec: {template: {spec: {containers: [c]}}}}}": true,
		"{template: text}":                                             false,
	} {
		var m map[string]any
		if err := yamlfile.Decode("in", []byte("spec: "+spec), &m); err != nil {
			t.Fatal(err)
		}
		if got := Items[string](PodSpec(m), "containers"); (len(got) == 1) != found {
			t.Errorf("%s: got containers %v", spec, got)
		}
	}
}
