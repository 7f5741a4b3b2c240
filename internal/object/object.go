// Package object reads, writes and identifies Kubernetes objects.
package object

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/internal/yamlfile"
)

// ID names an object whatever API version it is written in.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// IDOf returns the identity of u.
func IDOf(u *unstructured.Unstructured) ID {
	return ID{Group: u.GroupVersionKind().Group, Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName()}
}

// GroupKind returns the object's type.
func (id ID) GroupKind() schema.GroupKind { return schema.GroupKind{Group: id.Group, Kind: id.Kind} }

// String is the form that messages use: `Deployment kube-system/coredns`.
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + " " + id.Name
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

// Parse reads a YAML or JSON stream. It skips empty documents and unwraps Lists. name is for errors.
func Parse(name string, data []byte, duplicates yamlfile.Duplicates) ([]*unstructured.Unstructured, error) {
	docs, err := yamlfile.Documents(name, data, duplicates)
	if err != nil {
		return nil, err
	}
	return FromDocuments(name, docs)
}

func appendObjects(objects []*unstructured.Unstructured, v any) ([]*unstructured.Unstructured, error) {
	m, ok := v.(map[string]any)
	if ok && len(m) == 0 {
		return objects, nil
	}
	u := &unstructured.Unstructured{Object: m}
	if u.GetKind() == "" || u.GetAPIVersion() == "" {
		return nil, fmt.Errorf("not a Kubernetes object: it needs apiVersion and kind")
	}
	// A custom resource's kind may end in List too, but it has a name.
	if items, isList := m["items"].([]any); u.GetKind() == "List" || isList && strings.HasSuffix(u.GetKind(), "List") && u.GetName() == "" {
		if !isList && m["items"] != nil {
			return nil, fmt.Errorf("the items of this List must be a list")
		}
		for _, item := range items {
			var err error
			if objects, err = appendObjects(objects, item); err != nil {
				return nil, err
			}
		}
		return objects, nil
	}
	if u.GetName() == "" {
		return nil, fmt.Errorf("this %s needs a metadata.name that is text (only a hook may have generateName in its place)", u.GetKind())
	}
	return append(objects, u), nil
}

// Copies returns a deep copy of each object.
func Copies(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	copies := make([]*unstructured.Unstructured, len(objects))
	for i, u := range objects {
		copies[i] = u.DeepCopy()
	}
	return copies
}

// Encode writes u as YAML with sorted keys, so equal objects give equal bytes.
func Encode(u *unstructured.Unstructured) ([]byte, error) {
	data, err := yaml.Marshal(sorted(u.Object))
	return bytes.ReplaceAll(data, []byte(mergeKeyStandIn), []byte(`"<<"`)), err
}

// The encoder cannot be made to quote a key called <<, and bare it means "merge".
const mergeKeyStandIn = "kubectl-addons-stand-in-for-a-key-of-two-angle-brackets"

// sorted fixes the key order here because the encoder's own "natural" order is not a total one.
func sorted(v any) any {
	switch v := v.(type) {
	case map[string]any:
		out := make(yaml.MapSlice, 0, len(v))
		for _, k := range slices.Sorted(maps.Keys(v)) {
			item := yaml.MapItem{Key: k, Value: sorted(v[k])}
			if k == "<<" {
				item.Key = mergeKeyStandIn
			}
			out = append(out, item)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i := range v {
			out[i] = sorted(v[i])
		}
		return out
	}
	return v
}
