package sources

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/redact"
)

// withManifests adds the source's `manifests` to what its chart or kustomization gave, which origin names.
// They are read last, since a chart in a folder tells its version only once it is loaded.
func (s *session) withManifests(built []*unstructured.Unstructured, origin string) ([]*unstructured.Unstructured, error) {
	more, err := gather(s.addon.Source.Manifests, maxParallelFetches, func(source string) ([]*unstructured.Unstructured, error) {
		if s.version == "" && strings.Contains(source, placeholder) {
			return nil, fmt.Errorf("%s uses %s, so the addon needs a version", redact.URL(source), placeholder)
		}
		objects, err := s.manifests([]string{source})
		if err != nil {
			return nil, err
		}
		if twice := s.givenTwice(built, objects); len(twice) > 0 {
			return nil, fmt.Errorf("%s and the %s both give %s; take it out of `manifests`, and change the %[2]s's with `patches`",
				redact.URL(s.fill(source)), origin, strings.Join(twice, ", "))
		}
		return objects, nil
	})
	return append(built, more...), err
}

// givenTwice names the objects of which the two lists have different copies. A hook may share its name with an object.
func (s *session) givenTwice(built, more []*unstructured.Unstructured) []string {
	identity := func(u *unstructured.Unstructured) object.ID {
		id := object.IDOf(u)
		id.Namespace = cmp.Or(id.Namespace, s.addon.Namespace, "default")
		return id
	}
	byID := map[object.ID][]*unstructured.Unstructured{}
	for _, u := range built {
		byID[identity(u)] = append(byID[identity(u)], u)
	}
	var twice []string
	for _, u := range more {
		clashes := func(other *unstructured.Unstructured) bool {
			return object.Hook(other.Object) == object.Hook(u.Object) && !reflect.DeepEqual(other.Object, u.Object)
		}
		if slices.ContainsFunc(byID[identity(u)], clashes) {
			twice = append(twice, object.IDOf(u).String())
		}
	}
	return twice
}
