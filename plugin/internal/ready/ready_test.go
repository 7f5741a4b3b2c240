package ready

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/plugin/internal/kube/kubetest"
)

func doc(apiVersion, kind, content string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: x, namespace: ns, generation: 2}, %s}", apiVersion, kind, content)
}

func withCondition(apiVersion, kind, condition string) string {
	return doc(apiVersion, kind, "status: {conditions: [{"+condition+"}]}")
}

func daemonSetWith(strategy, status string) string {
	return doc("apps/v1", "DaemonSet", "spec: {updateStrategy: {type: "+strategy+"}}, status: {desiredNumberScheduled: 2, "+status+"}")
}

func workload(kind, spec, status string) string {
	return doc("apps/v1", kind, "spec: {replicas: 2, "+spec+"}, status: {observedGeneration: 2, replicas: 2, "+status+"}")
}

func TestJudge(t *testing.T) {
	const crd, lostNode = "apiextensions.k8s.io/v1", "{apiVersion: v1, kind: Node, metadata: {name: far}, status: {conditions: [{type: Ready, status: Unknown}]}}"
	const oneOfTwo = "observedGeneration: 2, updatedNumberScheduled: 2, numberAvailable: 1"
	for name, c := range map[string]struct {
		object, beside string
		want, message  string
	}{
		"an established CRD":      {withCondition(crd, "CustomResourceDefinition", `type: Established, status: "True"`), "", "ready", ""},
		"a CRD whose names clash": {withCondition(crd, "CustomResourceDefinition", `type: NamesAccepted, status: "False", message: taken`), "", "failed", "taken"},
		"an APIService":           {withCondition("apiregistration.k8s.io/v1", "APIService", `type: Available, status: "False", reason: NoEndpoints`), "", "pending", "NoEndpoints"},
		"a running Job":           {doc("batch/v1", "Job", "status: {active: 1}"), "", "pending", "not complete"},
		"a complete Job":          {withCondition("batch/v1", "Job", `type: Complete, status: "True"`), "", "ready", ""},
		"a failed Job":            {withCondition("batch/v1", "Job", `type: Failed, status: "True", message: tries`), "", "failed", "tries"},
		"a failed Pod":            {doc("v1", "Pod", "status: {phase: Failed}"), "", "failed", "failed"},
		"a custom resource":       {doc("x.test/v1", "Widget", "status: {size: 3}"), "", "ready", ""},
		"one that says no":        {withCondition("x.test/v1", "Widget", `type: Ready, status: "False", message: no issuer`), "", "pending", "no issuer"},
		"an unseen DaemonSet":     {daemonSetWith("RollingUpdate", "observedGeneration: 1"), "", "pending", "not yet seen"},
		"a DaemonSet short a pod": {daemonSetWith("RollingUpdate", oneOfTwo), "", "pending", "1 of 2 pods"},
		"on an unreachable node":  {daemonSetWith("RollingUpdate", oneOfTwo), lostNode, "ready", "unreachable nodes: far"},
		"its old pods, OnDelete":  {daemonSetWith("OnDelete", "observedGeneration: 2, numberAvailable: 2"), "", "ready", "2 pods of an earlier template"},
		"OnDelete with no pod":    {workload("StatefulSet", "updateStrategy: {type: OnDelete}", ""), "", "pending", "0 of 2 pods are ready; its strategy is OnDelete"},
		"held by a partition":     {workload("StatefulSet", "updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}", "readyReplicas: 2, updatedReplicas: 1"), "", "ready", "partition is 1"},
		"paused half way":         {workload("Deployment", "paused: true", "updatedReplicas: 1, availableReplicas: 2"), "", "pending", "kubectl rollout resume -n ns deployment/x"},
		"paused at rest":          {workload("Deployment", "paused: true", "updatedReplicas: 2, availableReplicas: 2"), "", "ready", ""},
		"a suspended Job":         {doc("batch/v1", "Job", "spec: {suspend: true}"), "", "ready", "suspended"},
		"a DaemonSet's old pods":  {daemonSetWith("RollingUpdate", "observedGeneration: 2, numberAvailable: 2"), "", "pending", "0 of 2 pods"},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := Judge(t.Context(), kubetest.Parse(t, c.beside), kubetest.One(t, c.object))
			got := "pending"
			if verdict.Ready {
				got = "ready"
			} else if verdict.Failed {
				got = "failed"
			}
			if got != c.want || !strings.Contains(verdict.Message, c.message) || c.message == "" && verdict.Message != "" {
				t.Errorf("got %s (%q), want %s (%q)", got, verdict.Message, c.want, c.message)
			}
		})
	}
}

func TestMatters(t *testing.T) {
	for kind, want := range map[string]bool{"Deployment.apps": true, "Job.batch": true, "Widget.x.test": true, "CronJob.batch": false, "PersistentVolumeClaim": false} {
		if got := Matters(schema.ParseGroupKind(kind)); got != want {
			t.Errorf("%s: got %v", kind, got)
		}
	}
}
