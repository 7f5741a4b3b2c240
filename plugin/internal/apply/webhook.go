package apply

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
)

// enforcer is AKS's controller that keeps webhooks away from the namespaces that AKS runs.
const enforcer = "admissionsenforcer"

func cedeWebhooks(want, live *unstructured.Unstructured) {
	hooks := object.Get[[]any](want.Object, "webhooks")
	for i := range hooks {
		hook, _ := hooks[i].(map[string]any)
		key, _ := json.Marshal(map[string]any{"name": hook["name"]})
		item := "k:" + string(key)
		cedeCA(object.Get[map[string]any](hook, "clientConfig"), live, "webhooks", item, "clientConfig")
		liveHook, _ := counterpart(hooks, object.Get[[]any](live.Object, "webhooks"), i).(map[string]any)

		// A controller ships its webhook open, and closes it once it can answer. The reverse would be a weakening.
		closed := hook["failurePolicy"] == "Ignore" && liveHook["failurePolicy"] == "Fail"
		if closed && slices.ContainsFunc(ownersOf(live, "webhooks", item, "failurePolicy"), manager.controller) {
			delete(hook, "failurePolicy")
		}
		for _, field := range []string{"namespaceSelector", "objectSelector"} {
			keepExclusions(hook, liveHook, field, ownersOf(live, "webhooks", item, field))
		}
	}
}

// keepExclusions adds to a selector what the enforcer added to the live one. A selector has one owner as a whole,
// so it cannot be shared, and an upgrade that changes it makes it ours again.
func keepExclusions(hook, liveHook map[string]any, field string, owners []manager) {
	if hook[field] == nil {
		return
	}
	liveExpressions := object.Get[[]any](liveHook, field, "matchExpressions")
	enforced := slices.ContainsFunc(owners, func(m manager) bool {
		return m.name() == enforcer || !m.byHand() && slices.ContainsFunc(liveExpressions, isAzures)
	})
	selector := object.Get[map[string]any](hook, field)
	if !enforced || selector == nil {
		return
	}
	shipped := object.Get[[]any](selector, "matchExpressions")
	isShipped := func(expression any) bool {
		return slices.ContainsFunc(shipped, func(other any) bool { return reflect.DeepEqual(other, expression) })
	}
	// The live order stays, or an equal selector would differ.
	kept := slices.DeleteFunc(slices.Clone(liveExpressions), func(e any) bool { return !isShipped(e) && !isAzures(e) && keyOfExpression(e) != "control-plane" })
	for _, expression := range shipped {
		if !slices.ContainsFunc(kept, func(other any) bool { return reflect.DeepEqual(other, expression) }) {
			kept = append(kept, expression)
		}
	}
	if len(kept) > len(shipped) {
		selector["matchExpressions"] = kept
	}
}

func isAzures(expression any) bool {
	return strings.Contains(keyOfExpression(expression), "azure.com/")
}

func keyOfExpression(expression any) string {
	fields, _ := expression.(map[string]any)
	return object.Get[string](fields, "key")
}
