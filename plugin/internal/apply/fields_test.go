package apply

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/plugin/internal/kube/kubetest"
)

func TestLeave(t *testing.T) {
	const shipped, live = "spec: {a: 1, b: 1, list: [{name: p, v: 1}, {name: q, v: 1}]}", "spec: {a: 2, c: 2, list: [{name: q, v: 3}, {name: p, v: 2}]}"
	for path, want := range map[string]string{
		"/spec/a":             "spec: {a: 2, b: 1, list: [{name: p, v: 1}, {name: q, v: 1}]}",
		"/spec/b":             "spec: {a: 1, list: [{name: p, v: 1}, {name: q, v: 1}]}",
		"/spec/list/*/v":      "spec: {a: 1, b: 1, list: [{name: p, v: 2}, {name: q, v: 3}]}",
		"/spec/list/name=q/v": "spec: {a: 1, b: 1, list: [{name: p, v: 1}, {name: q, v: 3}]}",
		"/spec/list/0/v":      "spec: {a: 1, b: 1, list: [{name: p, v: 2}, {name: q, v: 1}]}",
		"/spec/*":             live,
		"/spec/absent/below":  shipped,
	} {
		got := kubetest.One(t, plain(deployment, shipped))
		Leave(got, kubetest.One(t, plain(deployment, live)), []string{path})
		if !Same(got, kubetest.One(t, plain(deployment, want))) {
			t.Errorf("%s: got %v", path, got.Object["spec"])
		}
	}
}

func randomValue(random *rand.Rand, depth int) any {
	switch random.IntN(2 + min(depth, 1)*3) {
	case 0:
		return int64(random.IntN(2))
	case 1:
		return []any{fmt.Sprint(random.IntN(2))}
	case 2:
		var items []any
		for _, name := range []string{"a/b", "c=d", "a/b"} {
			items = append(items, map[string]any{"name": name, "v": randomValue(random, depth-1)})
		}
		return items
	}
	m := map[string]any{}
	for _, key := range []string{"plain", "a.test/b", "~1", "k=v"} {
		if random.IntN(4) > 0 {
			m[key] = randomValue(random, depth-1)
		}
	}
	return m
}

func TestLeavingTheDifferencesLeavesNone(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 1))
		want := &unstructured.Unstructured{Object: map[string]any{"spec": randomValue(random, 3)}}
		live := &unstructured.Unstructured{Object: map[string]any{"spec": randomValue(random, 3)}}
		paths := Differences(want, live)
		Leave(want, live, paths)
		if !Same(want, live) {
			t.Fatalf("seed %d: after %v:\n%v\n%v", seed, paths, want, live)
		}
	}
}
