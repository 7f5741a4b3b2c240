package advice

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
)

// Patches opens the list of Patch items, as it stands in an addon's entry.
const Patches = "\n    patches:"

// Patch returns an item of `patches` that changes u and none of the addon's other objects. operations are YAML.
func Patch(u *unstructured.Unstructured, others []*unstructured.Unstructured, operations ...string) string {
	text := fmt.Sprintf("\n      - target: {%s}\n        patch: |", target(u, others))
	for _, operation := range operations {
		text += "\n          - " + operation
	}
	return text
}

// Quote writes text as YAML, so that `no` and `010` stay text, and nothing in it can drive a terminal.
func Quote(text string) string { return strconv.QuoteToASCII(text) }

// target's fields are regular expressions, and one that is left out matches anything. others may hold u itself.
func target(u *unstructured.Unstructured, others []*unstructured.Unstructured) string {
	id := object.IDOf(u)
	text := fmt.Sprintf("kind: %s, name: %s", Quote(regexp.QuoteMeta(id.Kind)), Quote(regexp.QuoteMeta(id.Name)))
	if id.Namespace != "" {
		text += ", namespace: " + Quote(regexp.QuoteMeta(id.Namespace))
	}
	var hasTwin, inOtherGroup bool
	for _, other := range others {
		if other != u && other.GetName() == id.Name && other.GetKind() == id.Kind {
			hasTwin = hasTwin || object.IDOf(other) == id
			inOtherGroup = inOtherGroup || object.IDOf(other).Group != id.Group
		}
	}
	if inOtherGroup {
		text += ", group: " + Quote(cmp.Or(regexp.QuoteMeta(id.Group), "^$"))
	}
	if hasTwin {
		selector := "!" + object.HookAnnotation
		if event := object.FirstEvent(object.Hook(u.Object)); event != "" {
			selector = object.HookAnnotation + "=" + event
		}
		text += ", annotationSelector: " + Quote(selector)
	}
	return text
}
