package cascade

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// generatedKinds get their annotations from their controller's, so a mark on one is nobody's wish to keep it.
var generatedKinds = []string{"ControllerRevision", "EndpointSlice", "Pod", "ReplicaSet"}

// IsData reports an object that only --purge and consent may delete.
func IsData(found snapshot.Found) bool {
	controller := metav1.GetControllerOfNoCopy(found.Live)
	if controller != nil && object.Builtin(found.Group) && slices.Contains(generatedKinds, found.Kind) {
		return false
	}
	return object.IsData(found.GroupKind(), found.Live.Object)
}

// isEphemeral reports the claim of a pod's ephemeral volume. That is scratch space, which goes with each such pod anyway.
func isEphemeral(ctx context.Context, lister kube.Lister, claim *unstructured.Unstructured) bool {
	controller := metav1.GetControllerOfNoCopy(claim)
	if controller == nil || controller.Kind != object.Pod.Kind || !strings.HasPrefix(claim.GetName(), controller.Name+"-") {
		return false
	}
	pods, _ := lister.List(ctx, kube.Pods.In(claim.GetNamespace()), kube.Query{Fields: "metadata.name=" + controller.Name}) // in doubt, it is data
	for _, pod := range pods {
		for _, volume := range object.Items[map[string]any](pod.Object, "spec", "volumes") {
			if volume["ephemeral"] != nil && claim.GetName() == pod.GetName()+"-"+object.Get[string](volume, "name") {
				return true
			}
		}
	}
	return false
}

// IsContainer reports a kind whose contents go with it whatever is done, since they cannot be orphaned.
func IsContainer(id object.ID) bool {
	return id.GroupKind() == object.Namespace || id.GroupKind() == object.CRD
}

func retention(statefulSet *unstructured.Unstructured, when string) string {
	return object.Get[string](statefulSet.Object, "spec", "persistentVolumeClaimRetentionPolicy", when)
}

// ordinalOf returns the number of the pod for which a StatefulSet made the claim of that name, if it did.
func ordinalOf(statefulSet *unstructured.Unstructured, claim string) (int64, bool) {
	for _, template := range object.Items[map[string]any](statefulSet.Object, "spec", "volumeClaimTemplates") {
		suffix, ok := strings.CutPrefix(claim, object.Get[string](template, "metadata", "name")+"-"+statefulSet.GetName()+"-")
		if ordinal, err := strconv.ParseInt(suffix, 10, 64); ok && err == nil {
			return ordinal, true
		}
	}
	return 0, false
}

// ScaledAway returns the claims that a StatefulSet's controller deletes when before is changed into after.
func ScaledAway(before, after *unstructured.Unstructured) []object.ID {
	if before == nil || after == nil || after.GroupVersionKind().GroupKind() != object.StatefulSet || retention(after, "whenScaled") != "Delete" {
		return nil
	}
	var claims []object.ID
	from, to := ordinals(before)
	staysFrom, staysTo := ordinals(after)
	for ordinal := from; ordinal < to; ordinal++ {
		if ordinal >= staysFrom && ordinal < staysTo {
			continue
		}
		for _, template := range object.Items[map[string]any](after.Object, "spec", "volumeClaimTemplates") {
			name := fmt.Sprintf("%s-%s-%d", object.Get[string](template, "metadata", "name"), before.GetName(), ordinal)
			claims = append(claims, object.ID{Kind: object.Claim.Kind, Namespace: before.GetNamespace(), Name: name})
		}
	}
	return claims
}

// AsItsPodsAre returns a StatefulSet that is about to be created, with as many replicas as there are pods for it to adopt.
// That stands for what ScaledAway takes as before. It is nil where creating it deletes nothing.
func AsItsPodsAre(ctx context.Context, lister kube.Lister, want *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if want.GroupVersionKind().GroupKind() != object.StatefulSet || retention(want, "whenScaled") != "Delete" {
		return nil, nil
	}
	pods, err := lister.List(ctx, kube.Pods.In(cmp.Or(want.GetNamespace(), metav1.NamespaceDefault)), kube.Query{Detail: kube.Metadata})
	var replicas int64
	for _, pod := range pods {
		suffix, isIts := strings.CutPrefix(pod.GetName(), want.GetName()+"-")
		if ordinal, err := strconv.ParseInt(suffix, 10, 16); isIts && err == nil && !kube.Terminating(pod) {
			replicas = max(replicas, ordinal+1)
		}
	}
	return &unstructured.Unstructured{Object: map[string]any{"metadata": want.Object["metadata"], "spec": map[string]any{"replicas": replicas}}}, err
}

// ordinals returns the first number of a StatefulSet's pods, and the one after the last.
func ordinals(statefulSet *unstructured.Unstructured) (from, to int64) {
	replicas, stated := object.Get[any](statefulSet.Object, "spec", "replicas").(int64)
	if !stated {
		replicas = 1
	}
	from = object.Get[int64](statefulSet.Object, "spec", "ordinals", "start")
	return from, from + replicas
}
