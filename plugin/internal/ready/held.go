package ready

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/report"
)

// The workloads below do not roll by themselves. kstatus calls the first ready whatever its pods do, and the second never.

var unseen = Verdict{Message: "not yet seen by its controller"}

const onDeleteNote = "its strategy is OnDelete, so a pod is updated only when you delete it"

func count(u *unstructured.Unstructured, path ...string) int64 {
	return object.Get[int64](u.Object, path...)
}

// onDelete judges a StatefulSet by the pods that it has, since nothing but a person would ever replace them.
func onDelete(u *unstructured.Unstructured) Verdict {
	wanted, ready := count(u, "spec", "replicas"), count(u, "status", "readyReplicas")
	switch {
	case count(u, "status", "observedGeneration") < u.GetGeneration():
		return unseen
	case ready < wanted:
		return Verdict{Message: fmt.Sprintf("%d of %d pods are ready; %s", ready, wanted, onDeleteNote)}
	}
	return Verdict{Ready: true, Message: notReplaced(u, wanted-count(u, "status", "updatedReplicas"))}
}

func notReplaced(u *unstructured.Unstructured, outdated int64) string {
	if outdated <= 0 {
		return ""
	}
	return fmt.Sprintf("%s has %s of an earlier template: %s", object.IDOf(u), report.Count(int(outdated), "pod"), onDeleteNote)
}

func paused(u *unstructured.Unstructured) Verdict {
	wanted := count(u, "spec", "replicas")
	good := min(count(u, "status", "updatedReplicas"), count(u, "status", "availableReplicas"))
	switch {
	case count(u, "status", "observedGeneration") < u.GetGeneration():
		return unseen
	case good >= wanted && count(u, "status", "replicas") == wanted:
		return Verdict{Ready: true}
	}
	return Verdict{Message: fmt.Sprintf("it is paused, with %d of %d pods up to date and available; to go on: kubectl rollout resume -n %s deployment/%s",
		good, wanted, u.GetNamespace(), u.GetName())}
}

// heldByPartition says how many pods of a ready StatefulSet its partition keeps from an update, or returns "".
func heldByPartition(u *unstructured.Unstructured) string {
	partition := count(u, "spec", "updateStrategy", "rollingUpdate", "partition")
	outdated := count(u, "spec", "replicas") - count(u, "status", "updatedReplicas")
	if u.GroupVersionKind().GroupKind() != object.StatefulSet || partition == 0 || outdated <= 0 {
		return ""
	}
	return fmt.Sprintf("%s has %s of an earlier template, since its partition is %d", object.IDOf(u), report.Count(int(outdated), "pod"), partition)
}
