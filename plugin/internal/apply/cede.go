package apply

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
)

// Cede removes from want the fields that are a controller's to fill. live is nil for a new object;
// autoscaled says that an autoscaler targets it.
func Cede(want, live *unstructured.Unstructured, autoscaled bool) {
	if live == nil {
		live = &unstructured.Unstructured{}
	}
	switch want.GroupVersionKind().GroupKind() {
	case object.ClusterRole:
		if want.Object["aggregationRule"] != nil {
			delete(want.Object, "rules")
		}
	case object.CRD:
		path := []string{"spec", "conversion", "webhook", "clientConfig"}
		cedeCA(object.Get[map[string]any](want.Object, path...), live, path...)
	case object.APIService:
		cedeCA(object.Get[map[string]any](want.Object, "spec"), live, "spec")
	case object.ValidatingWebhook, object.MutatingWebhook:
		cedeWebhooks(want, live)
	case object.Secret:
		cedeBlanks(want, live, func(m manager) bool { return !m.ours() })
	case object.ConfigMap:
		cedeBlanks(want, live, manager.controller)
	default:
		cedeReplicas(want, live, autoscaled)
		if want.GroupVersionKind().GroupKind() == object.StatefulSet {
			keepOwnRestarts(want, live)
		}
	}
}

func (m manager) controller() bool { return !m.ours() && !m.byHand() && !m.installer() }

func cedeCA(parent map[string]any, live *unstructured.Unstructured, path ...string) {
	// Cg== is a newline, kubebuilder's placeholder. Servers since 1.31 do not establish a CRD that has it.
	ca, _ := parent["caBundle"].(string)
	if ca == "" || ca == "Cg==" || slices.ContainsFunc(ownersOf(live, append(path, "caBundle")...), manager.controller) {
		delete(parent, "caBundle")
	}
}

// cedeBlanks leaves alone the keys that are shipped empty and were filled at run time.
func cedeBlanks(want, live *unstructured.Unstructured, filler func(manager) bool) {
	data := object.Get[map[string]any](want.Object, "data")
	for key, value := range data {
		filled := object.Get[string](live.Object, "data", key)
		if value != "" && value != nil || filled == "" {
			continue
		}
		owners := ownersOf(live, "data", key)
		if slices.ContainsFunc(owners, filler) {
			delete(data, key)
			// Adoption takes over an installer's fields, and would remove one that we did not state.
			if slices.ContainsFunc(owners, manager.installer) {
				data[key] = filled
			}
		}
	}
}

func cedeReplicas(want, live *unstructured.Unstructured, autoscaled bool) {
	spec := object.Get[map[string]any](want.Object, "spec")
	current, scalable := object.Get[map[string]any](live.Object, "spec")["replicas"]
	if spec == nil || !scalable {
		return
	}
	owners := ownersOf(live, "spec", "replicas")
	if !autoscaled && !slices.ContainsFunc(owners, func(m manager) bool { return m.controller() && m["subresource"] == "scale" }) {
		return
	}
	delete(spec, "replicas")
	// Until the autoscaler first writes the field, giving it up would reset it to one.
	if !slices.ContainsFunc(owners, func(m manager) bool { return !m.ours() && !m.installer() }) && len(owners) > 0 {
		spec["replicas"] = current
	}
}
