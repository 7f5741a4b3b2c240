package order

import (
	"slices"

	"example.com/kubectl-addons/plugin/internal/addon"
)

// InterceptsOwn reports whether a webhook of a is called for one of a's workloads or its pods, as far as the files tell.
func InterceptsOwn(a *addon.Addon, workload *addon.Object) bool {
	alone := []*addon.Addon{a}
	apis, labelsOf := IndexAPIs(alone), namespaceLabels(alone, nil)
	return slices.ContainsFunc(webhooksOf(alone), func(h webhook) bool {
		return h.intercepts(workload, apis) && h.selectsNamespace(workload, labelsOf)
	})
}
