package cascade

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// referenceKeys are the keys under which a pod's spec refers to an object of each kind.
var referenceKeys = map[schema.GroupKind][]string{
	object.ConfigMap: {"configMap", "configMapRef", "configMapKeyRef"},
	object.Secret:    {"secret", "secretRef", "secretKeyRef", "nodePublishSecretRef", "imagePullSecrets"},
	object.Claim:     {"persistentVolumeClaim"},
}

// Configures reports a ConfigMap or a Secret.
func Configures(id object.ID) bool {
	return id.GroupKind() == object.ConfigMap || id.GroupKind() == object.Secret
}

// UsingPod names a pod that needs a ConfigMap, Secret or claim to start or restart, or returns "".
// It overlooks the pods that are ending, and those that are in going or whose owner is.
func UsingPod(ctx context.Context, lister kube.Lister, id object.ID, going map[types.UID]bool) (string, error) {
	keys := referenceKeys[id.GroupKind()]
	if keys == nil {
		return "", nil
	}
	pods, err := lister.List(ctx, kube.Pods.In(cmp.Or(id.Namespace, metav1.NamespaceDefault)), kube.Query{})
	for _, pod := range pods {
		if !isEnding(pod, going) && refers(pod.Object["spec"], keys, id.Name, false) {
			return pod.GetName(), nil
		}
	}
	return "", err
}

func isEnding(pod *unstructured.Unstructured, going map[types.UID]bool) bool {
	phase := object.Get[string](pod.Object, "status", "phase")
	ownerGoes := slices.ContainsFunc(pod.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return going[owner.UID] })
	return phase == "Succeeded" || phase == "Failed" || kube.Terminating(pod) || going[pod.GetUID()] || ownerGoes
}

// refers looks for name under one of keys. isReference says that v is the value of such a key.
func refers(v any, keys []string, name string, isReference bool) bool {
	switch v := v.(type) {
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return refers(item, keys, name, isReference) })
	case map[string]any:
		if isReference {
			return v["name"] == name || v["secretName"] == name || v["claimName"] == name
		}
		for key, child := range v {
			if refers(child, keys, name, slices.Contains(keys, key)) {
				return true
			}
		}
	}
	return false
}
