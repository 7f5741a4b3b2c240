package plan

import (
	"fmt"
	"regexp"
	"strconv"

	"al.essio.dev/pkg/shellescape"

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
	target := fmt.Sprintf("kind: %s, name: %s", change.Kind, strconv.QuoteToASCII(regexp.QuoteMeta(change.Name)))
	return fmt.Sprintf("\nClient-side apply would drop that field. To do the same, add this to the addon's entry, and vendor again:\n"+
		"    patches:\n      - target: {%s}\n        patch: |\n          - {op: remove, path: %s}", target, strconv.QuoteToASCII(pointer))
}
