package object

import (
	"crypto/sha256"
	"fmt"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/yamlfile"
)

// FromDocuments is Parse for documents that are already read.
func FromDocuments(name string, docs []yamlfile.Document) (objects []*unstructured.Unstructured, err error) {
	for i, doc := range docs {
		nameHook(doc.Value, fmt.Sprint(path.Base(name), i))
		if objects, err = appendObjects(objects, doc.Value); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, doc.Line, err)
		}
	}
	return objects, nil
}

// nameHook gives a hook that leaves its name to the server one that is fixed by its place, since a lock names every object.
func nameHook(document any, place string) {
	fields, _ := document.(map[string]any)
	metadata := Get[map[string]any](fields, "metadata")
	prefix := Get[string](metadata, "generateName")
	if Hook(fields) == "" || prefix == "" || metadata["name"] != nil {
		return
	}
	// The server, too, cuts the prefix so that the name fits a label.
	metadata["name"] = fmt.Sprintf("%.58s%.5s", prefix, fmt.Sprintf("%x", sha256.Sum256([]byte(place))))
	delete(metadata, "generateName")
}
