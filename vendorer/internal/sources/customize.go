package sources

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/holes"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer/internal/kustomize"
)

// customize applies the addon's patches, and drops what install must never see.
func (s *session) customize(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	objects = withoutCopies(objects)
	for i, entry := range s.addon.Patches {
		patch, err := s.patch(i, entry)
		if err != nil {
			return nil, err
		}
		var matched bool
		if objects, matched, err = patch.Apply(objects); err != nil {
			return nil, err
		}
		if !matched {
			s.note("the target of %s matches no object", patch.Name)
		}
	}
	// Manifests are often a chart's output, hooks and all.
	return slices.DeleteFunc(objects, func(u *unstructured.Unstructured) bool {
		hook := object.Hook(u.Object)
		if object.NeverRun(hook) && !object.IsTest(hook) {
			s.note("left out the %s hook %s: install never runs it", hook, object.IDOf(u))
		}
		return object.NeverRun(hook)
	}), nil
}

// decodeVariablesInSecrets moves to stringData what a Secret's data has in base64 and install must fill in, as from a secretGenerator.
func (s *session) decodeVariablesInSecrets(objects []*unstructured.Unstructured) {
	declared := holes.Kept{Variables: slices.Collect(maps.Keys(s.addon.Variables))}
	for _, u := range objects {
		if u.GroupVersionKind().GroupKind() != object.Secret {
			continue
		}
		data := object.Get[map[string]any](u.Object, "data")
		for key, value := range data {
			layers := holes.Layers(fmt.Sprint(value))
			if len(layers) > 1 && len(declared.Mentions(layers[1])) > 0 && object.Get[any](u.Object, "stringData", key) == nil {
				plain := map[string]any{key: layers[1]}
				maps.Copy(plain, object.Get[map[string]any](u.Object, "stringData"))
				u.Object["stringData"] = plain
				delete(data, key)
			}
		}
	}
}

// setImages applies the addon's images to containers, and returns the names that none of them has.
func (s *session) setImages(objects []*unstructured.Unstructured) (unused []string) {
	for _, image := range s.addon.Images {
		image.NewTag = s.fill(image.NewTag)
		if !kustomize.SetImage(objects, image) {
			unused = append(unused, image.Name)
		}
	}
	return unused
}

func (s *session) patch(i int, entry manifests.Patch) (kustomize.Patch, error) {
	p := kustomize.Patch{
		Name: fmt.Sprintf("patches[%d]", i), Text: []byte(entry.Patch), Target: entry.Target, Options: entry.Options,
		Namespace: cmp.Or(s.addon.Namespace, "default"),
	}
	if (entry.Path == "") == (entry.Patch == "") {
		return p, fmt.Errorf("%s needs either `path` or `patch`", p.Name)
	}
	if entry.Path == "" {
		return p, nil
	}
	file, err := s.open(s.fill(entry.Path), preferDownload)
	if err == nil {
		p.Text, err = file.Read()
	}
	if err != nil {
		return p, fmt.Errorf("%s: %w", p.Name, err)
	}
	p.Name = file.String()
	return p, nil
}

// withoutCopies keeps one of several equal objects, such as a Namespace that each file repeats. Unequal ones stay, to be refused.
func withoutCopies(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	seen := map[object.ID][]*unstructured.Unstructured{}
	return slices.DeleteFunc(objects, func(u *unstructured.Unstructured) bool {
		id := object.IDOf(u)
		if slices.ContainsFunc(seen[id], func(other *unstructured.Unstructured) bool { return reflect.DeepEqual(other.Object, u.Object) }) {
			return true
		}
		seen[id] = append(seen[id], u)
		return false
	})
}
