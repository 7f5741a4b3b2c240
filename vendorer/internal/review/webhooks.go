package review

import (
	"reflect"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/object"
)

// interceptor is an admission webhook or policy, in the terms that both share.
type interceptor struct {
	intercepts []access
	// filters each narrow what is intercepted.
	filters []string
	blocks  bool
	client  mapping
}

func (r *reviewer) webhooks(id object.ID, old, now mapping) {
	had := interceptors(id, old)
	for name, hook := range interceptors(id, now) {
		before, existed := had[name]
		if gain := gained(before.intercepts, hook.intercepts); len(gain) > 0 {
			format := "new %s intercepts %s"
			if existed {
				format = "%s now also intercepts %s"
			}
			r.find(reach(gain), "webhook", id, format, name, strings.Join(describe(gain), "; "))
		}
		if !existed {
			continue
		}
		for _, filter := range before.filters {
			if !slices.Contains(hook.filters, filter) {
				r.find(reach(hook.intercepts), "webhook", id, "%s is no longer limited by %s", name, filter)
			}
		}
		if hook.blocks && !before.blocks {
			r.find(reach(hook.intercepts), "webhook", id, "%s now blocks requests when it fails (failurePolicy: Fail)", name)
		}
		if hook.client["url"] != nil && !reflect.DeepEqual(hook.client["url"], before.client["url"]) {
			r.find(High, "webhook", id, "%s now sends requests to %s", name, display(hook.client["url"]))
		}
	}
}

// reach is high where a fault would hit Kubernetes' own resources, and not just one addon's.
func reach(list []access) Severity {
	// Fewer than object.Builtin has: these are the ones that every workload depends on.
	essential := []string{"rbac.authorization.k8s.io", "networking.k8s.io", "storage.k8s.io", "coordination.k8s.io", object.CRD.Group}
	if slices.ContainsFunc(list, func(a access) bool { return !strings.Contains(a.group, ".") || slices.Contains(essential, a.group) }) {
		return High
	}
	return Medium
}

func interceptors(id object.ID, obj mapping) map[string]interceptor {
	if id.Group != object.ValidatingWebhook.Group || obj == nil {
		return nil
	}
	out := map[string]interceptor{}
	for _, hook := range object.Items[mapping](obj, "webhooks") {
		out["webhook "+object.Get[string](hook, "name")] = newInterceptor(hook, hook, "rules")
	}
	if spec := object.Get[mapping](obj, "spec"); spec["matchConstraints"] != nil {
		out["admission policy"] = newInterceptor(spec, object.Get[mapping](spec, "matchConstraints"), "resourceRules")
	}
	return out
}

func newInterceptor(settings, match mapping, rulesField string) interceptor {
	i := interceptor{
		intercepts: expand(object.Items[mapping](match, rulesField), "operations"),
		blocks:     settings["failurePolicy"] != "Ignore",
		client:     object.Get[mapping](settings, "clientConfig"),
	}
	for _, selector := range []string{"namespaceSelector", "objectSelector"} {
		for key, value := range object.Get[mapping](match, selector, "matchLabels") {
			i.filters = append(i.filters, selector+" "+encode(mapping{key: value}))
		}
		for _, expression := range object.Items[mapping](match, selector, "matchExpressions") {
			i.filters = append(i.filters, selectorFilters(selector, expression)...)
		}
	}
	for _, condition := range object.Items[mapping](settings, "matchConditions") {
		i.filters = append(i.filters, "matchCondition "+encode(condition["expression"]))
	}
	for _, rule := range object.Items[mapping](match, "excludeResourceRules") {
		i.filters = append(i.filters, "excludeResourceRules "+encode(rule))
	}
	return i
}

// selectorFilters splits NotIn by value, so that excluding one more namespace is not taken for a loss.
func selectorFilters(selector string, expression mapping) []string {
	if expression["operator"] != "NotIn" {
		return []string{selector + " " + encode(expression)}
	}
	var filters []string
	for _, value := range object.Items[string](expression, "values") {
		filters = append(filters, selector+" "+object.Get[string](expression, "key")+"!="+value)
	}
	return filters
}
