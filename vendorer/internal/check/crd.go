package check

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/internal/object"
)

const preserveUnknown = "x-kubernetes-preserve-unknown-fields"

// definitions returns the CRDs among objects, by the kind that each defines.
func definitions(objects []*unstructured.Unstructured) map[schema.GroupKind]map[string]any {
	crds := map[schema.GroupKind]map[string]any{}
	for _, u := range objects {
		if u.GroupVersionKind().GroupKind() == object.CRD {
			spec := node{fields: u.Object}.at("spec")
			crds[schema.GroupKind{Group: spec.text("group"), Kind: spec.at("names").text("kind")}] = u.Object
		}
	}
	return crds
}

func (c *checker) definition(root node) {
	spec := root.at("spec")
	group := spec.text("group")
	c.required(spec, "group", "scope", "versions")
	c.required(spec.at("names"), "plural", "kind")
	c.oneOf(spec, "scope", "Namespaced", "Cluster")
	c.namedAfter(spec.at("names").text("plural"), group, "spec.names.plural and spec.group")
	if !strings.Contains(group, ".") {
		c.fail(spec.pathTo("group"), "must be a domain with a dot")
	}
	if apihelpers.IsProtectedCommunityGroup(group) {
		c.required(root.at("metadata").at("annotations"), apiextensionsv1.KubeAPIApprovedAnnotation)
	}
	stored := 0
	for _, version := range spec.items("versions") {
		if version.fields["storage"] == true {
			stored++
		}
		c.required(version, "name")
		c.required(version.at("schema"), "openAPIV3Schema")
		c.structural(version.at("schema").at("openAPIV3Schema"))
	}
	if stored != 1 {
		c.fail(spec.pathTo("versions"), "exactly one must have storage: true, and %d do", stored)
	}
}

// structural checks that a schema gives every field a type.
func (c *checker) structural(s node) {
	if s.fields == nil {
		return
	}
	if s.fields[preserveUnknown] != true && s.fields["x-kubernetes-int-or-string"] != true {
		c.required(s, "type")
	}
	c.oneOf(s, "type", "array", "boolean", "integer", "number", "object", "string")
	if s.text("type") == "array" {
		c.required(s, "items")
		c.structural(s.at("items"))
	}
	if s.text("type") == "object" {
		c.structural(s.at("additionalProperties"))
		properties := s.at("properties")
		for name := range properties.fields {
			c.structural(properties.at(name))
		}
	}
}

// customResource checks an object against the CRD that its own addon ships. Required fields and
// allowed values are left to the server: a webhook may fill them in first.
func (c *checker) customResource(u *unstructured.Unstructured, crd map[string]any) {
	if object.Get[string](crd, "apiVersion") != apiextensionsv1.SchemeGroupVersion.String() {
		return
	}
	for _, version := range object.Items[map[string]any](crd, "spec", "versions") {
		if version["name"] == u.GroupVersionKind().Version && version["served"] == true {
			content := maps.Clone(u.Object)
			for _, field := range []string{"apiVersion", "kind", "metadata", "status"} {
				delete(content, field)
			}
			c.conforms("", content, object.Get[map[string]any](version, "schema", "openAPIV3Schema"), false)
			return
		}
	}
	c.fail("apiVersion", "its CRD does not serve %s", u.GetAPIVersion())
}

// conforms checks types and field names. Below a schema that preserves unknown fields, open is true.
func (c *checker) conforms(path string, v any, s map[string]any, open bool) {
	want := object.Get[string](s, "type")
	if v == nil || typeWords[want] == "" || !c.hasType(path, v, want) {
		return
	}
	open = open || s[preserveUnknown] == true || s["x-kubernetes-embedded-resource"] == true
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			c.conformsBelow(strconv.Itoa(i), fmt.Sprintf("%s[%d]", path, i), item, object.Get[map[string]any](s, "items"), open)
		}
	case map[string]any:
		properties := object.Get[map[string]any](s, "properties")
		for key, child := range v {
			childPath := node{path: path}.pathTo(key)
			if property, ok := properties[key].(map[string]any); ok {
				c.conformsBelow(key, childPath, child, property, open)
			} else if s["additionalProperties"] != nil {
				c.conformsBelow(key, childPath, child, object.Get[map[string]any](s, "additionalProperties"), open)
			} else if !open && len(properties) > 0 {
				c.unknownField(key, childPath, slices.Sorted(maps.Keys(properties)))
			}
		}
	}
}

// conformsBelow is conforms for a value that is one step further down.
func (c *checker) conformsBelow(step, path string, v any, s map[string]any, open bool) {
	c.steps = append(c.steps, step)
	c.conforms(path, v, s, open)
	c.steps = c.steps[:len(c.steps)-1]
}
