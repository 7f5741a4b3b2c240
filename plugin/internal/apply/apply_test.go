package apply

import (
	"encoding/json"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/plugin/internal/kube/kubetest"
)

// managed returns an object of that kind whose one manager has those FieldsV1.
func managed(kind, manager, fields, content string) string {
	return fmt.Sprintf("{%s, metadata: {name: x, managedFields: [{%s, fieldsV1: {%s}}]}, %s}", kind, manager, fields, content)
}

func plain(kind, content string) string {
	return "{" + kind + ", metadata: {name: x}, " + content + "}"
}

const (
	deployment = "apiVersion: apps/v1, kind: Deployment"
	secret     = "apiVersion: v1, kind: Secret"
	configMap  = "apiVersion: v1, kind: ConfigMap"
	apiService = "apiVersion: apiregistration.k8s.io/v1, kind: APIService"
	role       = "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole"
)

func TestCede(t *testing.T) {
	const replicas, ca, key = `"f:spec": {"f:replicas": {}}`, `"f:spec": {"f:caBundle": {}}`, `"f:data": {"f:k": {}}`
	for name, c := range map[string]struct {
		kind, shipped, manager, fields, live string
		autoscaled                           bool
		want                                 string
	}{
		"replicas":               {deployment, "spec: {replicas: 2}", "manager: kubectl, subresource: scale", replicas, "spec: {replicas: 7}", false, "spec: {replicas: 2}"},
		"scaled by a program":    {deployment, "spec: {replicas: 2}", "manager: keda, subresource: scale", replicas, "spec: {replicas: 7}", false, "spec: {}"},
		"not yet scaled":         {deployment, "spec: {replicas: 2}", "manager: kubectl-addons", replicas, "spec: {replicas: 3}", true, "spec: {replicas: 3}"},
		"an injected CA":         {apiService, "spec: {caBundle: YQ==}", "manager: injector", ca, "spec: {caBundle: Yg==}", false, "spec: {}"},
		"a CA edited by hand":    {apiService, "spec: {caBundle: YQ==}", "manager: kubectl-edit", ca, "spec: {caBundle: Yg==}", false, "spec: {caBundle: YQ==}"},
		"a placeholder CA":       {apiService, "spec: {caBundle: Cg==}", "manager: kubectl-addons", "", "spec: {}", false, "spec: {}"},
		"a filled blank":         {secret, `data: {k: ""}`, "manager: rotator", key, "data: {k: YQ==}", false, "data: {}"},
		"filled by Helm":         {secret, `data: {k: ""}`, "manager: helm", key, "data: {k: YQ==}", false, "data: {k: YQ==}"},
		"a blank filled by hand": {configMap, `data: {k: ""}`, "manager: kubectl-edit", key, "data: {k: a}", false, `data: {k: ""}`},
		"aggregated rules":       {role, "aggregationRule: {}, rules: []", "manager: aggregator", "", "rules: []", false, "aggregationRule: {}"},
	} {
		t.Run(name, func(t *testing.T) {
			got := kubetest.One(t, plain(c.kind, c.shipped))
			Cede(got, kubetest.One(t, managed(c.kind, c.manager, c.fields, c.live)), c.autoscaled)
			if want := kubetest.One(t, plain(c.kind, c.want)); !Same(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestOwners(t *testing.T) {
	const release = "annotations: {meta.helm.sh/release-name: r, meta.helm.sh/release-namespace: ns}"
	const annotatesRelease = `fieldsV1: {"f:metadata": {"f:annotations": {"f:meta.helm.sh/release-name": {}}}}`
	for metadata, want := range map[string]struct {
		owner                       string
		claimed, touched, installed bool
	}{
		"managedFields: [{manager: kubectl-addons}]":                                       {"an unknown tool", false, true, false},
		"managedFields: [{manager: kubectl-create}, {manager: x, subresource: status}]":    {`"kubectl-create"`, false, false, true},
		"ownerReferences: [{kind: Widget, name: w}], managedFields: [{manager: operator}]": {"Widget w", false, false, false},
		release + ", managedFields: [{manager: terraform, " + annotatesRelease + "}]":      {"the Helm release ns/r", true, false, true},
		release + ", managedFields: [{manager: kubectl-addons, " + annotatesRelease + "}]": {"an unknown tool", false, true, false},
		`managedFields: [{manager: kapp, fieldsV1: {"f:metadata": {"f:labels": {}}}}]`:     {`"kapp"`, true, false, true},
	} {
		u := kubetest.One(t, "{"+configMap+", metadata: {name: x, "+metadata+"}}")
		if Owner(u) != want.owner || Claimed(u) != want.claimed || Touched(u) != want.touched || InstalledByOthers(u) != want.installed {
			t.Errorf("%s: got %q, %v, %v, %v; want %+v", metadata, Owner(u), Claimed(u), Touched(u), InstalledByOthers(u), want)
		}
	}
}

func TestMergeManagers(t *testing.T) {
	for name, c := range map[string]struct{ ours, theirs, want string }{
		"siblings":             {`"f:a": {}`, `"f:b": {}`, `{"f:a":{},"f:b":{}}`},
		"a field and its part": {`"f:a": {}`, `"f:a": {"f:b": {}}`, `{"f:a":{".":{},"f:b":{}}}`},
		"list items":           {`"f:l": {'k:{"n":1}': {}}`, `"f:l": {'k:{"n":2}': {"f:v": {}}}`, `{"f:l":{"k:{\"n\":1}":{},"k:{\"n\":2}":{"f:v":{}}}}`},
	} {
		u := kubetest.One(t, fmt.Sprintf(`{%s, metadata: {name: x, managedFields: [{manager: kubectl-addons, operation: Apply, fieldsV1: {%s}},
			{manager: helm, fieldsV1: {%s}}, {manager: operator, fieldsV1: {"f:z": {}}}]}}`, configMap, c.ours, c.theirs))
		entries, taken, err := mergeManagers(managersOf(u), "v1", manager.installer)
		if err != nil || !taken || len(entries) != 2 || entries[1].name() != "operator" {
			t.Fatalf("%s: %v, %v, %v", name, entries, taken, err)
		}
		if got, _ := json.Marshal(entries[0]["fieldsV1"]); string(got) != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestStages(t *testing.T) {
	kinds := []string{"Namespace", "ServiceAccount", "Secret", "Deployment.apps", "APIService.apiregistration.k8s.io", "Gateway.gateway.networking.k8s.io"}
	for want, kind := range kinds {
		if got := Stage(schema.ParseGroupKind(kind)); got != want {
			t.Errorf("%s is in stage %d, want %d", kind, got, want)
		}
	}
}
