package apply

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/kubectl-addons/internal/object"
)

// Leave gives want the live value of each field that paths name, so that applying it changes none of them.
// To drop them from want would delete those that only we have written.
func Leave(want, live *unstructured.Unstructured, paths []string) {
	if live == nil {
		return
	}
	for _, path := range paths {
		leave(want.Object, live.Object, strings.Split(path, "/")[1:])
	}
}

// leave returns want with live's values at the end of steps. Nil stands for an absent value.
func leave(want, live any, steps []string) any {
	if len(steps) == 0 {
		return runtime.DeepCopyJSONValue(live)
	}
	step, rest := object.UnescapeStep(steps[0]), steps[1:]
	switch want := want.(type) {
	case map[string]any:
		liveMap, _ := live.(map[string]any)
		keys := []string{step}
		if step == "*" {
			keys = slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(liveMap))
		}
		for _, key := range keys {
			// A parent that the live object lacks is new, and goes in as it is shipped.
			if liveMap == nil {
				break
			}
			want[key] = leave(want[key], liveMap[key], rest)
			if want[key] == nil {
				delete(want, key)
			}
		}
	case []any:
		liveList, _ := live.([]any)
		for i, item := range want {
			if other := counterpart(want, liveList, i); other != nil && selects(step, item, i) {
				want[i] = leave(item, other, rest)
			}
		}
	}
	return want
}

func selects(step string, item any, index int) bool {
	key, value, byKey := strings.Cut(step, "=")
	fields, _ := item.(map[string]any)
	return step == "*" || step == strconv.Itoa(index) || byKey && fmt.Sprint(fields[key]) == value
}

// counterpart finds the item of others that stands for list[index]: by name, and by position among those of one name or none.
func counterpart(list, others []any, index int) any {
	candidates := namesakes(others, list[index])
	if position := len(namesakes(list[:index], list[index])); position < len(candidates) {
		return candidates[position]
	}
	return nil
}

func namesakes(list []any, item any) []any {
	return slices.DeleteFunc(slices.Clone(list), func(other any) bool { return nameOf(other) != nameOf(item) })
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

// Differences returns the paths, as Leave takes them, at which two states of an object differ.
func Differences(a, b *unstructured.Unstructured) []string {
	return slices.Sorted(slices.Values(differences(Content(a), Content(b), "")))
}

func differences(a, b any, path string) []string {
	if reflect.DeepEqual(a, b) {
		return nil
	}
	var paths []string
	aMap, aIsMap := a.(map[string]any)
	bMap, bIsMap := b.(map[string]any)
	aList, _ := a.([]any)
	bList, _ := b.([]any)
	switch {
	case aIsMap && bIsMap:
		keys := maps.Clone(aMap)
		maps.Copy(keys, bMap)
		for key := range keys {
			paths = append(paths, differences(aMap[key], bMap[key], path+"/"+object.EscapeStep(key))...)
		}
	case len(aList) > 0 && slices.EqualFunc(aList, bList, func(x, y any) bool { return nameOf(x) != "" && nameOf(x) == nameOf(y) }):
		for i, item := range aList {
			step := "name=" + object.EscapeStep(nameOf(item))
			if len(namesakes(aList, item)) > 1 {
				step = strconv.Itoa(i)
			}
			paths = append(paths, differences(item, bList[i], path+"/"+step)...)
		}
	default:
		paths = []string{path}
	}
	return paths
}

// PointerTo turns a path as the server writes it, such as .spec.ports[port=80].mode, into a JSON pointer to that field of v.
func PointerTo(v any, path string) (pointer string, found bool) {
	if path == "" {
		return "", true
	}
	switch v := v.(type) {
	case map[string]any:
		// Keys may hold dots, so only the object can tell where one ends.
		for key, child := range v {
			if rest, ok := strings.CutPrefix(path, "."+key); ok {
				if below, ok := PointerTo(child, rest); ok {
					return "/" + object.EscapeStep(key) + below, true
				}
			}
		}
	case []any:
		keys, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
		first, _, _ := strings.Cut(strings.ReplaceAll(keys, `"`, ""), ",")
		for i, item := range v {
			if below, ok := PointerTo(item, rest); ok && strings.HasPrefix(path, "[") && selects(first, item, i) {
				return "/" + strconv.Itoa(i) + below, true
			}
		}
	}
	return "", false
}
