package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/kubectl-addons/internal/object"
)

// grant is a role as one subject holds it. Comparing grants, and not roles, keeps a renamed or
// rearranged role quiet, and shows an old role that gains a new subject.
type grant struct {
	subject string
	// namespace is empty for the whole cluster.
	namespace string
	role      object.ID
	// binding is empty for a role that the addon does not bind.
	binding object.ID
	// external roles are not shipped, so only their name is known.
	external bool
	unbound  bool
	allows   []access
}

func (r *reviewer) permissions(before, after map[object.ID]mapping) {
	held := grants(before)
	for _, g := range grants(after) {
		had := slices.DeleteFunc(slices.Clone(held), func(old grant) bool {
			same := old.subject == g.subject || g.unbound && old.role == g.role
			return !same || old.namespace != "" && old.namespace != g.namespace
		})
		if g.external {
			r.externalRole(g, had)
			continue
		}
		var allowed []access
		for _, old := range had {
			allowed = append(allowed, old.allows...)
		}
		gains := map[Severity][]access{}
		for _, a := range gained(allowed, g.allows) {
			gains[g.severity(a)] = append(gains[g.severity(a)], a)
		}
		for severity, gain := range gains {
			for _, text := range describe(gain) {
				r.find(severity, "permissions", g.role, "%s gains %s %s", g.subject, text, g.where())
			}
		}
	}
}

func (r *reviewer) externalRole(g grant, had []grant) {
	if slices.ContainsFunc(had, func(old grant) bool { return old.role == g.role }) {
		return
	}
	severity := Medium
	if slices.Contains([]string{"cluster-admin", "admin", "edit"}, g.role.Name) || g.public() {
		severity = High
	}
	r.find(severity, "permissions", g.binding, "%s now holds %s %s", g.subject, g.role, g.where())
}

func (g grant) where() string {
	if g.namespace == "" {
		return "cluster-wide"
	}
	return "in namespace " + g.namespace
}

func (g grant) public() bool {
	return slices.Contains([]string{"Group system:authenticated", "Group system:unauthenticated", "Group system:serviceaccounts", "User system:anonymous"}, g.subject)
}

// severity is high for what leads to credentials or to further permissions.
func (g grant) severity(a access) Severity {
	reads := slices.Contains([]string{"get", "list", "watch"}, a.verb)
	switch {
	case g.unbound:
		return Low
	case g.public(), a.wildcard(),
		slices.Contains([]string{"escalate", "bind", "impersonate", "approve", "sign"}, a.verb),
		a.group == "" && slices.Contains([]string{"secrets", "serviceaccounts/token", "pods/exec", "pods/attach", "pods/ephemeralcontainers", "nodes/proxy"}, a.resource),
		!reads && (a.group == rbacv1.GroupName || a.group == object.MutatingWebhook.Group),
		!reads && a.verb != "delete" && slices.Contains([]string{"pods", "deployments.apps", "daemonsets.apps", "statefulsets.apps", "replicasets.apps", "jobs.batch", "cronjobs.batch"}, a.target()):
		return High
	}
	return Medium
}

func grants(objects map[object.ID]mapping) []grant {
	var out []grant
	bound := map[object.ID]bool{}
	for id, binding := range objects {
		if id.Group != rbacv1.GroupName || !strings.HasSuffix(id.Kind, "Binding") {
			continue
		}
		role := object.ID{Group: rbacv1.GroupName, Kind: object.Get[string](binding, "roleRef", "kind"), Name: object.Get[string](binding, "roleRef", "name")}
		if role.Kind == "Role" {
			role.Namespace = id.Namespace
		}
		for _, subject := range object.Items[mapping](binding, "subjects") {
			bound[role] = true
			out = append(out, grant{
				subject: subjectName(subject, id.Namespace), namespace: id.Namespace, role: role, binding: id,
				external: objects[role] == nil, allows: allows(objects[role], objects),
			})
		}
	}
	for id, role := range objects {
		if id.Group != rbacv1.GroupName || !strings.HasSuffix(id.Kind, "Role") {
			continue
		}
		for label, value := range object.Get[mapping](role, "metadata", "labels") {
			if into, ok := strings.CutPrefix(label, rbacv1.GroupName+"/aggregate-to-"); ok && value == "true" {
				bound[id] = true
				out = append(out, grant{subject: "every holder of ClusterRole " + into, role: id, allows: allows(role, objects)})
			}
		}
		if !bound[id] {
			out = append(out, grant{subject: "whoever is bound to it", namespace: id.Namespace, role: id, unbound: true, allows: allows(role, objects)})
		}
	}
	return out
}

func subjectName(subject mapping, bindingNamespace string) string {
	kind, name := object.Get[string](subject, "kind"), object.Get[string](subject, "name")
	if kind == rbacv1.ServiceAccountKind {
		name = cmp.Or(object.Get[string](subject, "namespace"), bindingNamespace) + "/" + name
	}
	return kind + " " + name
}

// allows expands a role's rules, with those that it aggregates from the same addon.
func allows(role mapping, objects map[object.ID]mapping) []access {
	rules := object.Items[mapping](role, "rules")
	for _, selector := range object.Items[mapping](role, "aggregationRule", "clusterRoleSelectors") {
		for id, part := range objects {
			if id.GroupKind() == object.ClusterRole && selects(selector, part) {
				rules = append(rules, object.Items[mapping](part, "rules")...)
			}
		}
	}
	return expand(rules, "verbs")
}

func selects(selector, obj mapping) bool {
	var written metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(selector, &written) != nil {
		return false
	}
	set := labels.Set{}
	for key, value := range object.Get[mapping](obj, "metadata", "labels") {
		set[key] = fmt.Sprint(value)
	}
	parsed, err := metav1.LabelSelectorAsSelector(&written)
	return err == nil && parsed.Matches(set)
}
