package check

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
)

// wantError expects no error for "", and otherwise one that holds want.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestEveryUpstreamPassesUnlessItsAPIWasRemoved(t *testing.T) {
	rows, err := upstream.ReadTable(testenv.Upstreams(t), "index.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows {
		if row["objects"] == "-" {
			continue
		}
		tree := path.Join(row["repo"], row["ref"], row["path"])
		t.Run(tree, func(t *testing.T) {
			t.Parallel()
			objects := testenv.RenderUpstream(t, row["kind"], tree)
			Normalize(objects, "", ScopesOf(objects...))
			want := ""
			if strings.Contains(row["remark"], "removed API") {
				want = "was removed in Kubernetes"
			}
			wantError(t, Objects(objects, Options{KubernetesVersion: "1.34"}), want)
		})
	}
}

func BenchmarkLargeCRDs(b *testing.B) {
	objects := testenv.RenderUpstream(b, "yaml", "prometheus-operator/prometheus-operator/v0.84.1/bundle.yaml")
	for b.Loop() {
		if err := Objects(objects, Options{KubernetesVersion: "1.34"}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestObjects(t *testing.T) {
	const budget = "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}"
	const future = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, novelty: 1}\n---\n{apiVersion: apps/v3, kind: Novelty, metadata: {name: a}}"
	for name, c := range map[string]struct{ yaml, version, variable, want string }{
		"API not yet removed":  {yaml: budget, version: "1.24"},
		"API just removed":     {yaml: budget, version: "v1.25.3", want: "removed in Kubernetes 1.25"},
		"newer than our types": {yaml: future, version: "1.99"},
		"as old as our types":  {yaml: future, version: "1.34", want: "novelty: unknown field"},
		"unknown custom kind":  {yaml: "{apiVersion: example.com/v1, kind: Thing, metadata: {name: 'A:b'}, spec: 1}"},
		"shipped twice": {
			yaml: "{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: a}}\n---\n{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}}",
			want: "HorizontalPodAutoscaler default/a: the addon ships it twice",
		},
		"control characters":      {yaml: `{apiVersion: v1, kind: ConfigMap, metadata: {name: "a\e[2J"}}`, want: `a\x1b[2J`},
		"declared variable":       {yaml: "{apiVersion: v1, kind: Secret, metadata: {name: a, labels: {a: '${V:=x}'}}, data: {a: '${V}'}}", variable: "V"},
		"undeclared variable":     {yaml: "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: '${V}', b: '${W}'}}", variable: "V", want: "data.b: not base64"},
		"variable that is gone":   {yaml: "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: JHtWfQ==}}", variable: "V", want: "V is declared, but"},
		"variable in a name":      {yaml: "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: '${V}'}}", variable: "V", want: "is in its name, namespace"},
		"variable for a number":   {yaml: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {replicas: '${V}'}}", variable: "V", want: "spec.replicas: must be a whole number, not text. A variable can only be text"},
		"variable for a quantity": {yaml: "{apiVersion: v1, kind: ResourceQuota, metadata: {name: a}, spec: {hard: {cpu: '${V}'}}}", variable: "V"},
		"variable in a key":       {yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {'${V}': x}}", variable: "V", want: "is in the key"},
	} {
		t.Run(name, func(t *testing.T) {
			objects := testenv.Objects(t, c.yaml)
			Normalize(objects, "", nil)
			variables := map[string]manifests.Variable{c.variable: {}}
			delete(variables, "")
			if c.version == "" {
				c.version = "1.34"
			}
			wantError(t, Objects(objects, Options{KubernetesVersion: c.version, Variables: variables}), c.want)
		})
	}
}

func TestNormalize(t *testing.T) {
	const crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {group: example.com, scope: Cluster, names: {kind: Global}}}"
	got := testenv.Objects(t, `
{apiVersion: v1, kind: ConfigMap, metadata: {name: blank, namespace: "", uid: x, creationTimestamp: null}, data: {a: "010", b: "no", c: null}}
---
{apiVersion: v1, kind: Service, metadata: {name: named, namespace: kube-system}, spec: {}, status: {loadBalancer: {}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: stray, namespace: x}, rules: []}
---
{apiVersion: example.com/v1, kind: Global, metadata: {name: stray, namespace: x}, status: {data: 1}}
---
{apiVersion: example.com/v1, kind: Unknown, metadata: {name: blank}}`)
	want := testenv.Objects(t, `
{apiVersion: v1, kind: ConfigMap, metadata: {name: blank, namespace: mine}, data: {a: "010", b: "no", c: null}}
---
{apiVersion: v1, kind: Service, metadata: {name: named, namespace: kube-system}, spec: {}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: stray}, rules: []}
---
{apiVersion: example.com/v1, kind: Global, metadata: {name: stray}, status: {data: 1}}
---
{apiVersion: example.com/v1, kind: Unknown, metadata: {name: blank, namespace: mine}}`)
	Normalize(got, "mine", ScopesOf(testenv.Objects(t, crd)...))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOverlap(t *testing.T) {
	ships := func(id, kind, hash string) lock.Addon {
		typ, name, _ := strings.Cut(id, "/")
		return lock.Addon{Type: typ, Name: name, Files: []lock.File{{Hash: "kustomization"}, {APIVersion: "v1", Kind: kind, Name: "x", Hash: hash}}}
	}
	for want, addons := range map[string][]lock.Addon{
		"Node x is in both addon/a and addon/b":      {ships("addon/a", "Node", "1"), ships("addon/b", "Node", "2")},
		"Namespace x is in both addon/a and addon/b": {ships("addon/a", "Namespace", "1"), ships("addon/b", "Namespace", "2")},
		"Node x is in both cni/b and addon/c":        {ships("cni/a", "Node", "1"), ships("cni/b", "Node", "2"), ships("addon/c", "Node", "1")},
		"":                                           {ships("cni/a", "Node", "1"), ships("cni/b", "Node", "2"), ships("addon/c", "Secret", "1"), ships("addon/d", "Secret", "1")},
	} {
		wantError(t, Overlap(addons), want)
	}
}
