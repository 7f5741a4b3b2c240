package plan

import (
	"al.essio.dev/pkg/shellescape"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/advice"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// policyAdvice is for a release that an admission policy of the installed one forbids.
func (c *classifier) policyAdvice(change Change, denial error) string {
	installed := c.cluster.Inventory.Addons[change.Addon.ID()]
	if installed == nil {
		return ""
	}
	for id := range installed.Objects {
		if id.Kind == "ValidatingAdmissionPolicyBinding" && kube.IsDeniedByBinding(denial, id.Name) {
			return "\nThat policy came with the installed release. To overrule it: kubectl delete validatingadmissionpolicybinding " + shellescape.Quote(id.Name)
		}
	}
	return ""
}

// patchAdvice is for a stray field that vendor could not see, since only the cluster has the schema.
func patchAdvice(change Change, refusal error) string {
	pointer, ok := apply.PointerTo(change.Want.Object, kube.UndeclaredField(refusal))
	if !ok || pointer == "" {
		return ""
	}
	var namesakes []*unstructured.Unstructured
	for _, other := range change.Addon.Objects {
		if other != change.Object && other.Name == change.Name && other.Kind == change.Kind {
			namesakes = append(namesakes, &unstructured.Unstructured{Object: other.Fields()})
		}
	}
	patch := advice.Patch(&unstructured.Unstructured{Object: change.Fields()}, namesakes, "{op: remove, path: "+advice.Quote(pointer)+"}")
	return "\nClient-side apply would drop that field. To do the same, add this to the addon's entry, and vendor again:" + advice.Patches + patch
}
