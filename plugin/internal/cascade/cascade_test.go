package cascade

import (
	"fmt"
	"testing"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/kube/kubetest"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// doc is an object whose UID is its name.
func doc(kind, name, metadata, rest string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s, uid: %[2]s, namespace: ns, %s}, %s}", kind, name, metadata, rest)
}

func under(kind, owner string) string {
	return "ownerReferences: [{kind: " + kind + ", name: " + owner + ", uid: " + owner + ", controller: true}]"
}

func statefulSet(spec string) string {
	return `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, uid: db, namespace: ns}, spec: {volumeClaimTemplates: [{metadata: {name: data}}], ` + spec + "}}"
}

func TestData(t *testing.T) {
	const claim, keep = "PersistentVolumeClaim", "annotations: {helm.sh/resource-policy: ' Keep'}, "
	root := doc("ConfigMap", "root", "", "")
	for name, c := range map[string]struct {
		objects []string
		want    string
	}{
		"unrelated":      {[]string{root, doc(claim, "c", "", "")}, "[]"},
		"two steps down": {[]string{root, doc("Secret", "s", under("ConfigMap", "root"), ""), doc(claim, "c", under("Secret", "s"), "")}, "[c]"},
		"a cycle":        {[]string{doc("ConfigMap", "root", under("Secret", "s"), ""), doc("Secret", "s", keep+under("ConfigMap", "root"), "")}, "[s]"},
		"a copied mark":  {[]string{root, doc("Pod", "p", keep+under("ConfigMap", "root"), "")}, "[]"},
		"ephemeral": {[]string{doc("Pod", "p", "", "spec: {volumes: [{name: scratch, ephemeral: {}}, {name: data}]}"),
			doc(claim, "p-scratch", under("Pod", "p"), ""), doc(claim, "p-data", under("Pod", "p"), "")}, "[p-data]"},
		"not yet owned":     {[]string{statefulSet("persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}"), doc(claim, "data-db-0", "", ""), doc(claim, "data-db-x-0", "", "")}, "[data-db-0]"},
		"retained":          {[]string{statefulSet(""), doc(claim, "data-db-0", "", "")}, "[]"},
		"a Namespace's own": {[]string{"{apiVersion: v1, kind: Namespace, metadata: {name: ns, uid: ns}}", root, doc(claim, "c", "", "")}, "[c]"},
	} {
		live := kubetest.Parse(t, c.objects...)
		resource, _ := live.APIs().Find(live[0].GroupVersionKind())
		target := snapshot.Found{ID: object.IDOf(live[0]), Ref: resource.Ref(live[0].GetNamespace(), live[0].GetName()), Live: live[0]}
		graph, err := Scan(t.Context(), live, live.APIs(), []snapshot.Found{target})
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, found := range graph.Data(target) {
			names = append(names, found.Name)
		}
		if got := fmt.Sprint(names); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestScaledAway(t *testing.T) {
	const deletes = "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}, "
	for after, want := range map[string]int{"replicas: 1": 0, deletes + "replicas: 3": 0, deletes + "replicas: 1": 2, deletes: 2, deletes + "replicas: 3, ordinals: {start: 1}": 1} {
		if got := ScaledAway(kubetest.One(t, statefulSet("replicas: 3")), kubetest.One(t, statefulSet(after))); len(got) != want {
			t.Errorf("%s: got %v", after, got)
		}
	}
}

func TestUsingPod(t *testing.T) {
	id := object.ID{Kind: "Secret", Namespace: "ns", Name: "s"}
	for rest, want := range map[string]string{
		"spec: {volumes: [{name: v, secret: {secretName: s}}]}":                     "p",
		"spec: {volumes: [{projected: {sources: [{secret: {name: s}}]}}]}":          "p",
		"spec: {initContainers: [{env: [{valueFrom: {secretKeyRef: {name: s}}}]}]}": "p",
		"spec: {imagePullSecrets: [{name: s}]}":                                     "p",
		"spec: {volumes: [{name: s, configMap: {name: s}}]}":                        "",
		"spec: {imagePullSecrets: [{name: s}]}, status: {phase: Succeeded}":         "",
	} {
		var pods kube.Lister = kubetest.Parse(t, doc("Pod", "p", "", rest))
		if got, _ := UsingPod(t.Context(), pods, id, nil); got != want {
			t.Errorf("%s: got %q", rest, got)
		}
	}
}
