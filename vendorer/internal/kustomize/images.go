package kustomize

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/images"
	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
)

// SetImage applies an entry of `images` where kustomize would: to containers, init containers and image volumes,
// at any depth. It says whether any image had that name.
func SetImage(objects []*unstructured.Unstructured, change manifests.Image) (matched bool) {
	for _, u := range objects {
		if u.GetKind() == object.CRD.Kind {
			continue
		}
		visitImages(u.Object, func(parent map[string]any, key string) {
			if old, ok := parent[key].(string); ok {
				if image, ok := changed(old, change); ok {
					parent[key], matched = image, true
				}
			}
		})
	}
	return matched
}

func visitImages(v any, visit func(parent map[string]any, key string)) {
	switch v := v.(type) {
	case map[string]any:
		for _, list := range []string{"containers", "initContainers"} {
			for _, container := range object.Items[map[string]any](v, list) {
				visit(container, "image")
			}
		}
		for _, volume := range object.Items[map[string]any](v, "volumes") {
			visit(object.Get[map[string]any](volume, "image"), "reference")
		}
		for _, child := range v {
			visitImages(child, visit)
		}
	case []any:
		for _, child := range v {
			visitImages(child, visit)
		}
	}
}

func changed(image string, change manifests.Image) (string, bool) {
	ref := images.Split(image)
	// `name` may carry a tag, and then matches only that one.
	if wanted := mirror.FullImage(change.Name); wanted != mirror.FullImage(ref.Name) && wanted != mirror.FullImage(ref.Tagged()) {
		return "", false
	}
	if change.NewTag != "" || change.Digest != "" {
		ref.Tag, ref.Digest = change.NewTag, change.Digest
	}
	ref.Name = cmp.Or(change.NewName, ref.Name)
	return ref.String(), true
}
