// Package check normalises rendered objects, and finds what an API server is sure to reject.
// Where a server's version or configuration could decide otherwise, it says nothing.
package check

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer/internal/apis"
)

const (
	maxRequestBytes = 3 << 20
	maxListed       = 20
)

// Options say what an addon's objects are held to.
type Options struct {
	KubernetesVersion string
	Variables         map[string]manifests.Variable
	// InHoles names the variables that no object mentions as they are, since a chart fills them in.
	InHoles []string
	// Source is the addon's. A variable may be used in its cloud settings alone.
	Source manifests.Source
	// AllowRemoved lets an object of a removed API pass, for a caller that reports it in another way.
	AllowRemoved bool
}

// Objects checks one addon's normalised objects, and reports all faults together.
// A string that holds one of the declared variables is judged only by its type.
func Objects(objects []*unstructured.Unstructured, o Options) error { return Variants(objects, nil, o) }

// Variants is Objects for a chart that tells an install from an upgrade. onlyOn has the event of each object that is only for one.
func Variants(objects []*unstructured.Unstructured, onlyOn map[*unstructured.Unstructured]string, o Options) error {
	if len(objects) > object.MaxPerAddon {
		return fmt.Errorf("it has %d objects, and an addon may have %d: split it into several addons", len(objects), object.MaxPerAddon)
	}
	c := &checker{Options: o, minor: apis.Minor(o.KubernetesVersion), objects: objects, crds: definitions(objects), fields: fieldCache{}}
	c.mends = map[*unstructured.Unstructured][]mend{}
	seen := map[object.ID][]*unstructured.Unstructured{}
	for _, u := range objects {
		c.id = object.IDOf(u)
		var hooks []string
		for _, other := range seen[c.id] {
			if onlyOn[u] == "" || onlyOn[other] == "" || onlyOn[u] == onlyOn[other] {
				hooks = append(hooks, object.Hook(other.Object))
			}
		}
		if text := clash(object.Hook(u.Object), hooks); text != "" {
			c.fail("", "%s", text)
			continue
		}
		seen[c.id] = append(seen[c.id], u)
		c.current = u
		c.check(&unstructured.Unstructured{Object: object.WithoutNulls(u.Object)})
	}
	var rejected error
	if len(c.faults) > 0 {
		rejected = fmt.Errorf("the API server would reject this; choose another version, or mend it with `patches`:%s%s", list(c.faults), c.patches())
	}
	return errors.Join(rejected, c.variableUse(objects))
}

// checker collects the faults of one addon.
type checker struct {
	Options
	objects []*unstructured.Unstructured
	minor   int
	crds    map[schema.GroupKind]map[string]any
	fields  fieldCache

	// typesOnly lets unknown kinds, unknown fields and repeated list items pass.
	typesOnly bool

	// current is the object that is being checked, and id its identity.
	current *unstructured.Unstructured
	id      object.ID
	// steps lead from current to the value whose shape is being checked.
	steps pointer

	faults []string
	mends  map[*unstructured.Unstructured][]mend
}

func (c *checker) check(u *unstructured.Unstructured) {
	gvk := u.GroupVersionKind()
	if gvk.Version == "" {
		c.fail("apiVersion", "%q is not GROUP/VERSION", u.GetAPIVersion())
		return
	}
	if text := apis.Removed(gvk, c.KubernetesVersion); text != "" {
		if !c.AllowRemoved {
			c.fail("", "%s", text)
		}
		return
	}
	// Our types know neither what later servers added, nor what alpha APIs have since lost.
	c.typesOnly = c.minor > apis.NewestKnown || strings.Contains(gvk.Version, "alpha")
	crd := c.crds[gvk.GroupKind()]
	if text := apis.Unknown(gvk); text != "" && crd == nil && !c.typesOnly {
		c.fail("", "%s", text)
		return
	}
	if size := leastSize(u.Object); size > maxRequestBytes {
		c.fail("", "it has over %d bytes, and a request may have %d", size, maxRequestBytes)
	}
	before := len(c.faults)
	c.shapeOf(u)
	if len(c.faults) > before {
		// The rules below read fields by their types, and would only repeat this.
		return
	}
	root := node{fields: u.Object}
	c.identity(u)
	c.metadata(root.at("metadata"))
	if crd != nil {
		c.customResource(u, crd)
	} else if gvk.Version == "v1" {
		c.rules(root)
	}
}

func (c *checker) rules(root node) {
	switch c.id.GroupKind().String() {
	case "Deployment.apps", "DaemonSet.apps", "StatefulSet.apps", "ReplicaSet.apps":
		c.controller(root.at("spec"))
	case "Job.batch":
		c.job(root.at("spec"))
	case "CronJob.batch":
		c.required(root.at("spec"), "schedule")
		c.job(root.at("spec").at("jobTemplate").at("spec"))
	case "Pod":
		c.pod(root.at("spec"), nil)
	case "Service":
		c.service(root.at("spec"))
	case "ConfigMap", "Secret":
		c.data(root)
	case "PersistentVolumeClaim":
		c.required(root.at("spec"), "accessModes")
		c.required(root.at("spec").at("resources").at("requests"), "storage")
	case "StorageClass.storage.k8s.io":
		c.required(root, "provisioner")
	case "PodDisruptionBudget.policy":
		c.exclusive(root.at("spec"), "minAvailable", "maxUnavailable")
	case "Role.rbac.authorization.k8s.io", "ClusterRole.rbac.authorization.k8s.io":
		c.role(root)
	case "RoleBinding.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io":
		c.binding(root)
	case object.MutatingWebhook.String(), object.ValidatingWebhook.String():
		c.webhooks(root)
	case object.APIService.String():
		c.namedAfter(root.at("spec").text("version"), root.at("spec").text("group"), "spec.version and spec.group")
	case object.CRD.String():
		c.definition(root)
	}
}

func (c *checker) fail(path, format string, args ...any) {
	if path != "" {
		path += ": "
	}
	c.faults = append(c.faults, fmt.Sprintf("%s: %s%s", c.id, path, fmt.Sprintf(format, args...)))
}

// list indents faults in a fixed order. They quote upstream's text, which must not drive a terminal.
func list(faults []string) string {
	faults = slices.Compact(slices.Sorted(slices.Values(faults)))
	if extra := len(faults) - maxListed; extra > 0 {
		faults = append(faults[:maxListed], fmt.Sprintf("and %d more", extra))
	}
	var b strings.Builder
	for _, fault := range faults {
		if strings.ContainsFunc(fault, unicode.IsControl) {
			fault = strconv.Quote(fault)
		}
		b.WriteString("\n  " + fault)
	}
	return b.String()
}

// leastSize is a lower bound on the length of v as JSON, which is far cheaper than encoding it.
func leastSize(v any) int {
	size := 1
	switch v := v.(type) {
	case string:
		size += len(v) + 1
	case map[string]any:
		for key, child := range v {
			size += len(key) + 4 + leastSize(child)
		}
	case []any:
		for _, child := range v {
			size += 1 + leastSize(child)
		}
	}
	return size
}
