package order

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/kube"
)

type webhook struct {
	addon   *addon.Addon
	name    string
	rules   []admissionv1.RuleWithOperations
	objects labels.Selector
}

func webhooksOf(addons []*addon.Addon) []webhook {
	var hooks []webhook
	for _, a := range addons {
		for _, o := range a.Objects {
			if gk := o.GroupKind(); gk != object.ValidatingWebhook && gk != object.MutatingWebhook {
				continue
			}
			// Both kinds spell these fields alike. A caBundle that is a variable would not convert, so it is left out.
			for _, raw := range object.Items[map[string]any](o.Fields(), "webhooks") {
				h, err := kube.As[admissionv1.ValidatingWebhook](&unstructured.Unstructured{Object: map[string]any{
					"name": raw["name"], "rules": raw["rules"], "objectSelector": raw["objectSelector"],
				}})
				if err != nil {
					continue
				}
				selector, err := metav1.LabelSelectorAsSelector(h.ObjectSelector)
				if h.ObjectSelector == nil || err != nil {
					selector = labels.Everything()
				}
				hooks = append(hooks, webhook{a, h.Name, h.Rules, selector})
			}
		}
	}
	return hooks
}

// intercepts takes no account of namespace selectors: a needless wait is cheaper than a missed one.
func (h webhook) intercepts(o *addon.Object, apis APIs) bool {
	for _, rule := range h.rules {
		if !has(rule.Operations, admissionv1.Create) && !has(rule.Operations, admissionv1.Update) {
			continue
		}
		if has(rule.APIGroups, o.Group) && (has(rule.Resources, plural(o, apis)) || slices.Contains(rule.Resources, "*/*")) && h.selects(o.Fields, "metadata") {
			return true
		}
		if has(rule.APIGroups, "") && has(rule.Resources, "pods") && podSpec(o) != nil && h.selects(o.Fields, "spec", "template", "metadata") {
			return true
		}
	}
	return false
}

func (h webhook) selects(fields func() map[string]any, metadata ...string) bool {
	if h.objects.Empty() {
		return true
	}
	set, _, _ := unstructured.NestedStringMap(fields(), append(metadata, "labels")...)
	return h.objects.Matches(labels.Set(set))
}

func plural(o *addon.Object, apis APIs) string {
	if crd := apis.Find(o.GroupKind()).CRD; crd != nil {
		return object.Get[string](crd.Fields(), "spec", "names", "plural")
	}
	guess, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return guess.Resource
}

func has[T ~string](list []T, want T) bool {
	return slices.Contains(list, want) || slices.Contains(list, "*")
}
