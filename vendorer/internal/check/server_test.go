package check

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/vendorer/internal/apis"
)

// judge holds one object up to both this package and a real API server.
type judge struct {
	client  dynamic.Interface
	version string
	valid   []*unstructured.Unstructured
	crd     *unstructured.Unstructured
}

func TestAgreesWithServer(t *testing.T) {
	config := testenv.New(t).Config
	config.WarningHandler = rest.NoWarnings{}
	server := discovery.NewDiscoveryClientForConfigOrDie(config)
	info, err := server.ServerVersion()
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile("testdata/valid.yaml")
	if err != nil {
		t.Fatal(err)
	}
	j := &judge{client: dynamic.NewForConfigOrDie(config), version: info.GitVersion, valid: testenv.Objects(t, string(data))}
	Normalize(j.valid, "", ScopesOf(j.valid...))

	t.Run("scopes", func(t *testing.T) { checkScopes(t, server) })
	j.crd = j.find(t, "CustomResourceDefinition").DeepCopy()
	if err := j.apply(t.Context(), j.crd); err != nil {
		t.Fatal(err)
	}
	err = wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		return j.apply(ctx, j.find(t, "Widget"), metav1.DryRunAll) == nil, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Run("valid", func(t *testing.T) {
		for _, u := range j.valid {
			if ours, theirs := j.verdicts(t, u); ours != nil || theirs != nil {
				t.Errorf("%s: we say %v, the server %v", object.IDOf(u), ours, theirs)
			}
		}
	})
	t.Run("faults", j.faults)
	t.Run("every refusal of a mutant is the server's too", j.mutants)
}

func checkScopes(t *testing.T, server discovery.DiscoveryInterface) {
	_, lists, err := server.ServerGroupsAndResources()
	if err != nil {
		t.Fatal(err)
	}
	for _, list := range lists {
		for _, r := range slices.DeleteFunc(list.APIResources, func(r metav1.APIResource) bool { return strings.Contains(r.Name, "/") }) {
			objects := testenv.Objects(t, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: x}}", list.GroupVersion, r.Kind))
			Normalize(objects, "here", nil)
			gvk := objects[0].GroupVersionKind()
			if got := objects[0].GetNamespace() != ""; got != r.Namespaced || apis.Unknown(gvk) != "" {
				t.Errorf("%s: namespaced is %v, and the server says %v; %s", gvk, got, r.Namespaced, apis.Unknown(gvk))
			}
		}
	}
}

func (j *judge) find(t *testing.T, kind string) *unstructured.Unstructured {
	i := slices.IndexFunc(j.valid, func(u *unstructured.Unstructured) bool { return u.GetKind() == kind })
	if i < 0 {
		t.Fatalf("no %s in valid.yaml", kind)
	}
	return j.valid[i]
}

func (j *judge) apply(ctx context.Context, u *unstructured.Unstructured, dryRun ...string) error {
	u = &unstructured.Unstructured{Object: object.WithoutNulls(u.Object)} // as install sends it
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(u.GetAPIVersion(), u.GetKind()))
	_, err := j.client.Resource(resource).Namespace(u.GetNamespace()).Apply(ctx, u.GetName(), u, metav1.ApplyOptions{FieldManager: "test", DryRun: dryRun})
	return err
}

func (j *judge) verdicts(t *testing.T, u *unstructured.Unstructured) (ours, theirs error) {
	return j.check(u), j.apply(t.Context(), u, metav1.DryRunAll)
}

func (j *judge) check(u *unstructured.Unstructured) error {
	objects := []*unstructured.Unstructured{u}
	if u.GetKind() == "Widget" {
		objects = append(objects, j.crd)
	}
	return Objects(objects, Options{KubernetesVersion: j.version})
}

func (j *judge) faults(t *testing.T) {
	const pod, container = "spec.template.spec.", "spec.template.spec.containers.0."
	const spec = "spec.versions.0.schema.openAPIV3Schema.properties.spec."
	for _, c := range []struct{ kind, path, value, want string }{
		{"Deployment", "apiVersion", "extensions/v1beta1", "removed in Kubernetes 1.16"},
		{"Deployment", "apiVersion", "v1", "it is in apps/v1"},
		{"Deployment", "kind", "Deploymnet", `did you mean "Deployment"`},
		{"PodDisruptionBudget", "apiVersion", "policy/v1beta1", "its successor is policy/v1"},
		{"CustomResourceDefinition", "apiVersion", "apiextensions.k8s.io/v1beta1", "removed in Kubernetes 1.22"},
		{"Deployment", "spec.replicas", `"2"`, "spec.replicas: must be a whole number, not text"},
		{"Deployment", "spec.replicas", "-1", "negative"},
		{"Deployment", "spec.replica", "2", `spec.replica: unknown field (did you mean "replicas"?)`},
		{"Deployment", "spec.strategy.type", "Recreate", "not allowed with type Recreate"},
		{"Deployment", "metadata.name", "Web_1", "metadata.name"},
		{"Deployment", "metadata.labels.version", "1.2", "must be text, not a number; quote it"},
		{"Deployment", "metadata.labels.chart", "web-1.0+build", "metadata.labels.chart"},
		{"Deployment", "metadata.labels", `{"a b": c}`, `metadata.labels: "a b"`},
		{"Deployment", "metadata.annotations.big", strings.Repeat("x", 256<<10), "limit is 262144"},
		{"Deployment", "spec.selector", "null", "spec.selector: required"},
		{"Deployment", "spec.template.metadata.labels.app", "other", "does not match"},
		{"Deployment", pod + "containers", "[]", "containers: required"},
		{"Deployment", pod + "restartPolicy", "Never", "not one of: Always"},
		{"Deployment", pod + "initContainers.0.name", "web", "another container"},
		{"Deployment", container + "image", `""`, "image: required"},
		{"Deployment", container + "env.0.value", "true", "env[0].value: must be text"},
		{"Deployment", container + "env.1.name", "A", "two items have name A"},
		{"Deployment", container + "env.1.value", "x", "both value and valueFrom"},
		{"Deployment", container + "ports.0.protocol", "TCP", "two items have containerPort 53"},
		{"Deployment", container + "ports.0.containerPort", "70000", "between 1 and 65535"},
		{"Deployment", container + "ports.0.name", "a-name-that-is-too-long", "15 characters"},
		{"Deployment", container + "resources.limits.memory", "12MB", "must be a quantity"},
		{"Deployment", container + "resources.limits.cpu", "100m", "above the limit"},
		{"Deployment", container + "volumeMounts.0.name", "gone", `no volume "gone"`},
		{"Deployment", container + "readinessProbe", "{periodSeconds: 1}", "exactly one of"},
		{"Deployment", container + "securityContext.privileged", "true", "contradicts"},
		{"CronJob", "metadata.name", strings.Repeat("a", 53), "52 characters"},
		{"CronJob", "spec.jobTemplate.spec.template.spec.restartPolicy", "null", "restartPolicy: required"},
		{"Service", "metadata.name", "web.v1", "metadata.name"},
		{"Service", "spec.ports", "[]", "spec.ports: required"},
		{"Service", "spec.ports.1.name", "null", "ports[1].name: required"},
		{"Service", "spec.ports.1.targetPort", `"53"`, "at least one letter"},
		{"ConfigMap", "data.port", "80", "data.port: must be text"},
		{"ConfigMap", "data", "{a/b: c}", `"a/b"`},
		{"ConfigMap", "data.big", strings.Repeat("x", 1<<20), "limit is 1048576"},
		{"Secret", "data.password", "hunter2!", "data.password: not base64"},
		{"Secret", "stringData", "{}", "tls.key: required"},
		{"PodDisruptionBudget", "spec.maxUnavailable", "1", "both"},
		{"ClusterRole", "rules.0.apiGroups", "null", "apiGroups: required"},
		{"ClusterRoleBinding", "subjects.0.namespace", "null", "namespace: required"},
		{"ClusterRoleBinding", "roleRef.kind", "Role", "not one of: ClusterRole"},
		{"ValidatingWebhookConfiguration", "webhooks.0.sideEffects", "Unknown", "not one of"},
		{"ValidatingWebhookConfiguration", "webhooks.0.name", "web", "three parts"},
		{"APIService", "spec.version", "v2", `must be "v2.web.example.com"`},
		{"CustomResourceDefinition", "metadata.name", "widget.example.com", `must be "widgets.example.com"`},
		{"CustomResourceDefinition", "spec.versions.0.storage", "false", "storage: true"},
		{"CustomResourceDefinition", spec + "properties.size", "{description: untyped}", "size.type: required"},
		{"CustomResourceDefinition", spec + "description", strings.Repeat("x", 3<<20), "a request may have"},
		{"CustomResourceDefinition", spec + "properties.parts.items.required", "true", "items.required: must be a list"},
		{"Widget", "apiVersion", "example.com/v2", "does not serve"},
		{"Widget", "spec.sise", "1", `did you mean "size"`},
		{"Widget", "spec.parts.0.id", "1", "spec.parts[0].id: must be text"},
	} {
		u := j.find(t, c.kind).DeepCopy()
		value := testenv.Objects(t, "{apiVersion: v1, kind: X, metadata: {name: x}, value: "+c.value+"}")[0].Object["value"]
		set(u.Object, strings.Split(c.path, "."), value)
		ours, theirs := j.verdicts(t, u)
		if theirs == nil {
			t.Errorf("%s %s: the server accepts it", c.kind, c.path)
		}
		if text := fmt.Sprint(ours); !strings.Contains(text, c.want) || !strings.Contains(text, object.IDOf(u).String()) || strings.Contains(text, "hunter2") {
			t.Errorf("%s %s: got %.400s, want the object's name and %q", c.kind, c.path, text, c.want)
		}
	}
}

// mutants replaces each value of each valid object, in turn, with each of a few wrong ones.
func (j *judge) mutants(t *testing.T) {
	refused := 0
	for _, valid := range j.valid {
		for _, path := range paths(valid.Object, nil) {
			if slices.Contains([]string{"apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"}, strings.Join(path, ".")) {
				continue // a client cannot even send these
			}
			for _, value := range []any{absent{}, nil, "", "Not valid!", int64(0), 1.5, true, []any{}, map[string]any{"extra": "x"}} {
				u := valid.DeepCopy()
				set(u.Object, path, value)
				if ours := j.check(u); ours != nil {
					refused++
					if j.apply(t.Context(), u, metav1.DryRunAll) == nil {
						t.Errorf("with %s = %#v, the server accepts what we refuse: %v", strings.Join(path, "."), value, ours)
					}
				}
			}
		}
	}
	if t.Logf("refused %d mutants", refused); refused < 1000 {
		t.Error("too few to mean anything")
	}
}

// absent, as a value, removes the field.
type absent struct{}

func set(v any, path []string, value any) {
	last := len(path) == 1
	switch v := v.(type) {
	case map[string]any:
		if !last {
			set(v[path[0]], path[1:], value)
		} else if value != (absent{}) {
			v[path[0]] = value
		} else {
			delete(v, path[0])
		}
	case []any:
		if i := int(path[0][0] - '0'); !last {
			set(v[i], path[1:], value)
		} else if value != (absent{}) {
			v[i] = value
		}
	}
}

func paths(v any, prefix []string) [][]string {
	children := map[string]any{}
	switch v := v.(type) {
	case map[string]any:
		children = v
	case []any:
		for i, child := range v {
			children[fmt.Sprint(i)] = child
		}
	}
	var out [][]string
	for _, key := range slices.Sorted(maps.Keys(children)) {
		path := append(slices.Clone(prefix), key)
		out = append(append(out, path), paths(children[key], path)...)
	}
	return out
}
