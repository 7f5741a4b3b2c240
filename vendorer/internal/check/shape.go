package check

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"example.com/kubectl-addons/internal/suggest"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/vendorer/internal/apis"
)

// field is a struct's field as JSON sees it.
type field struct {
	typ reflect.Type
	// mergeKey identifies the items of a list, for server-side apply.
	mergeKey string
}

type fieldCache map[reflect.Type]map[string]field

// of returns the fields of a struct, or nil for one that decodes itself.
func (cache fieldCache) of(t reflect.Type) map[string]field {
	fields, ok := cache[t]
	if ok || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return fields
	}
	fields = map[string]field{}
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields[name] = field{f.Type, f.Tag.Get("patchMergeKey")}
		} else if f.Anonymous {
			maps.Copy(fields, cache.of(f.Type))
		}
	}
	cache[t] = fields
	return fields
}

// shapeOf compares an object with its Go type; of a custom resource, that covers only the metadata.
func (c *checker) shapeOf(u *unstructured.Unstructured) {
	if t := apis.GoType(u.GroupVersionKind()); t != nil {
		c.shape("", u.Object, t)
	} else {
		c.shapeBelow("metadata", "metadata", u.Object["metadata"], reflect.TypeFor[metav1.ObjectMeta]())
	}
}

// shapeBelow is shape for a value that is one step further down.
func (c *checker) shapeBelow(step, path string, v any, t reflect.Type) {
	c.steps = append(c.steps, step)
	c.shape(path, v, t)
	c.steps = c.steps[:len(c.steps)-1]
}

// shape never quotes a value, since it may be a Secret's.
func (c *checker) shape(path string, v any, t reflect.Type) {
	if v == nil {
		return
	}
	switch t.Kind() {
	case reflect.Pointer:
		c.shape(path, v, t.Elem())
	case reflect.Struct:
		c.structShape(path, v, t)
	case reflect.Map:
		if c.hasType(path, v, "object") {
			for key, child := range v.(map[string]any) {
				c.shapeBelow(key, path+"."+key, child, t.Elem())
			}
		}
	case reflect.Slice:
		c.sliceShape(path, v, t)
	case reflect.String:
		c.hasType(path, v, "string")
	case reflect.Bool:
		c.hasType(path, v, "boolean")
	case reflect.Float64:
		c.hasType(path, v, "number")
	case reflect.Int32, reflect.Int64:
		if n, ok := v.(int64); c.hasType(path, v, "integer") && ok && t.OverflowInt(n) {
			c.fail(path, "too large")
		}
	}
}

func (c *checker) structShape(path string, v any, t reflect.Type) {
	fields := c.fields.of(t)
	if fields == nil {
		c.customShape(path, v, t)
		return
	}
	if !c.hasType(path, v, "object") {
		return
	}
	for key, child := range v.(map[string]any) {
		childPath := node{path: path}.pathTo(key)
		f, known := fields[key]
		if known {
			c.shapeBelow(key, childPath, child, f.typ)
			c.uniqueItems(key, childPath, child, f)
		} else if !c.typesOnly {
			c.unknownField(key, childPath, slices.Sorted(maps.Keys(fields)))
		}
	}
}

func (c *checker) sliceShape(path string, v any, t reflect.Type) {
	if t.Elem().Kind() != reflect.Uint8 {
		if c.hasType(path, v, "array") {
			for i, child := range v.([]any) {
				c.shapeBelow(strconv.Itoa(i), fmt.Sprintf("%s[%d]", path, i), child, t.Elem())
			}
		}
	} else if c.hasType(path, v, "string") && !c.holdsVariable(v.(string)) {
		if _, err := base64.StdEncoding.DecodeString(v.(string)); err != nil {
			c.fail(path, "not base64")
		}
	}
}

// customShape covers the types that decode themselves.
func (c *checker) customShape(path string, v any, t reflect.Type) {
	if s, isText := v.(string); isText && c.holdsVariable(s) {
		return
	}
	decodes := func(want string) {
		if data, err := json.Marshal(v); err != nil || json.Unmarshal(data, reflect.New(t).Interface()) != nil {
			c.fail(path, "must be %s", want)
		}
	}
	switch t {
	case reflect.TypeFor[resource.Quantity]():
		decodes("a quantity, such as 100m or 64Mi")
	case reflect.TypeFor[intstr.IntOrString]():
		decodes("a whole number or text")
	case reflect.TypeFor[metav1.Time]():
		decodes("an RFC 3339 time")
	case reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrArray](), reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrBool]():
		// In a CRD's nested schemas, the server checks types, but takes unknown fields and repeated items.
		if typeOf(v) == "object" {
			outer := c.typesOnly
			c.typesOnly = true
			c.structShape(path, v, reflect.TypeFor[apiextensionsv1.JSONSchemaProps]())
			c.typesOnly = outer
		}
	}
}

// unknownField refuses a field that client-side apply and Helm let the server drop.
func (c *checker) unknownField(key, path string, known []string) {
	c.fail(path, "unknown field%s", suggest.Hint(key, known))
	c.propose(c.current, c.steps, remove(c.steps.to(key)))
}

// typeOf names v's type as JSON Schema does.
func typeOf(v any) string {
	switch v := v.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case bool:
		return "boolean"
	case float64:
		if v != math.Trunc(v) {
			return "number"
		}
	}
	return "integer"
}

var typeWords = map[string]string{
	"object": "a mapping", "array": "a list", "string": "text", "boolean": "true or false", "integer": "a whole number", "number": "a number",
}

func (c *checker) hasType(path string, v any, want string) bool {
	got := typeOf(v)
	if got == want || got == "integer" && want == "number" {
		return true
	}
	advice := ""
	if want == "string" && got != "object" && got != "array" {
		advice = "; quote it"
	} else if s, isText := v.(string); isText && c.holdsVariable(s) {
		advice = ". " + variables.EnvironmentAdvice
	}
	c.fail(path, "must be %s, not %s%s", typeWords[want], typeWords[got], advice)
	return false
}
