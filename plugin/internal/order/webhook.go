package order

import (
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/kube"
)

type webhook struct {
	addon               *addon.Addon
	name                string
	rules               []admissionv1.RuleWithOperations
	objects, namespaces labels.Selector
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
					"name": raw["name"], "rules": raw["rules"], "objectSelector": raw["objectSelector"], "namespaceSelector": raw["namespaceSelector"],
				}})
				if err != nil {
					continue
				}
				hooks = append(hooks, webhook{a, h.Name, h.Rules, selectorOf(h.ObjectSelector), selectorOf(h.NamespaceSelector)})
			}
		}
	}
	return hooks
}

func selectorOf(stated *metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(stated)
	if stated == nil || err != nil {
		return labels.Everything()
	}
	return selector
}

// LiveNamespaces returns the cluster's Namespaces. It is called only if a webhook's selector makes their labels matter.
type LiveNamespaces func() ([]*unstructured.Unstructured, error)

// namespaceLabels returns a function that gives the labels which a Namespace will have, and whether they are known.
func namespaceLabels(addons []*addon.Addon, live LiveNamespaces) func(name string) (labels.Set, bool) {
	index := sync.OnceValues(func() (map[string]labels.Set, error) {
		byName := map[string]labels.Set{}
		var namespaces []*unstructured.Unstructured
		var err error
		if live != nil {
			namespaces, err = live()
		}
		for _, u := range namespaces {
			byName[u.GetName()] = u.GetLabels()
		}
		for _, a := range addons {
			for _, o := range a.Objects {
				if o.GroupKind() == object.Namespace {
					byName[o.Name] = labels.Merge(byName[o.Name], (&unstructured.Unstructured{Object: o.Fields()}).GetLabels())
				}
			}
		}
		return byName, err
	})
	return func(name string) (labels.Set, bool) {
		byName, err := index()
		return labels.Merge(byName[name], labels.Set{corev1.LabelMetadataName: name}), err == nil
	}
}

// selectsNamespace says yes when in doubt: a needless wait is cheaper than a missed one.
func (h webhook) selectsNamespace(o *addon.Object, labelsOf func(string) (labels.Set, bool)) bool {
	name := o.Namespace
	if o.GroupKind() == object.Namespace {
		name = o.Name
	}
	if name == "" || h.namespaces.Empty() {
		return true
	}
	set, known := labelsOf(name)
	return !known || h.namespaces.Matches(set)
}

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
	if crd := apis.Find(o.GroupKind(), nil).CRD; crd != nil {
		return object.Get[string](crd.Fields(), "spec", "names", "plural")
	}
	guess, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return guess.Resource
}

func has[T ~string](list []T, want T) bool {
	return slices.Contains(list, want) || slices.Contains(list, "*")
}
