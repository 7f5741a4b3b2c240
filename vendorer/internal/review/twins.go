package review

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
)

// key pairs an object with its other release. hook is the first event of a hook that has a twin in
// either release, so a lone hook that only changes its events stays one object. A hook that no install
// applies always has it, so that the review does not pass it off as an object that an install brings.
type key struct {
	object.ID
	hook string
}

// twinsIn returns the identities that any of the releases has more than once.
func twinsIn(releases ...[]*unstructured.Unstructured) map[object.ID]bool {
	twins := map[object.ID]bool{}
	for _, objects := range releases {
		seen := map[object.ID]bool{}
		for _, u := range objects {
			id := object.IDOf(u)
			if seen[id] {
				twins[id] = true
			}
			seen[id] = true
		}
	}
	return twins
}

func index(objects []*unstructured.Unstructured, twins map[object.ID]bool) map[key]mapping {
	byKey := make(map[key]mapping, len(objects))
	for _, u := range objects {
		k := key{ID: object.IDOf(u)}
		if hook := object.Hook(u.Object); twins[k.ID] || object.OnlyAtDeletion(hook) {
			k.hook = object.FirstEvent(hook)
		}
		byKey[k] = u.Object
	}
	return byKey
}

// eventsToReview lists the moments at which one name can mean different objects. "" is between installs.
func eventsToReview(twins map[object.ID]bool) []string {
	if len(twins) == 0 {
		return []string{""}
	}
	return append([]string{""}, object.Events...)
}

// during returns the object that each identity stands for at an event. Hooks of other events are left
// behind by default, so one of those stands in where there is nothing else.
func during(event string, objects map[key]mapping) map[object.ID]mapping {
	rank := func(k key) int {
		if slices.Contains(object.HookEvents(object.Hook(objects[k])), event) {
			return -2
		}
		return slices.Index(object.Events, k.hook)
	}
	byID := make(map[object.ID]mapping, len(objects))
	for _, k := range slices.SortedFunc(maps.Keys(objects), func(a, b key) int { return rank(a) - rank(b) }) {
		if byID[k.ID] == nil {
			byID[k.ID] = objects[k]
		}
	}
	return byID
}
