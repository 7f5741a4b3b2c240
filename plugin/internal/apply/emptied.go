package apply

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// clearEmptied empties the maps and lists of a custom resource that Want ships empty. When an apply removes the last
// key of one, the server makes it null, and then refuses or drops it (kubernetes/kubernetes#135841).
func (ch Change) clearEmptied(ctx context.Context, c *kube.Client) {
	if ch.Live == nil || object.Builtin(ch.Ref.Group) {
		return
	}
	for _, m := range managersOf(ch.Live) {
		if !m.ourApply() && (!ch.Adopt || !m.installer()) {
			continue
		}
		if operations := emptied(ch.Want.Object, ch.Live.Object, m.fields(), ""); len(operations) > 0 {
			// The test keeps list indexes true. If this fails, the apply says what is wrong.
			unchanged := kube.Operation{Op: "test", Path: "/metadata/generation", Value: ch.Live.GetGeneration()}
			_, _ = c.Patch(ctx, ch.Ref, append([]kube.Operation{unchanged}, operations...))
		}
	}
}

// emptied returns the operations that take the owned content out of what want ships empty. owned is a FieldsV1 tree.
func emptied(want, live any, owned map[string]any, path string) []kube.Operation {
	var operations []kube.Operation
	switch want := want.(type) {
	case map[string]any:
		liveMap, _ := live.(map[string]any)
		for key := range liveMap {
			below, isOwned := owned["f:"+key].(map[string]any)
			switch {
			case !isOwned || path == "/metadata":
			case want[key] == nil && isHollow(want):
				operations = append(operations, kube.Operation{Op: "remove", Path: path + "/" + object.EscapeStep(key)})
			default:
				operations = append(operations, emptied(want[key], liveMap[key], below, path+"/"+object.EscapeStep(key))...)
			}
		}
	case []any:
		liveList, _ := live.([]any)
		ownedItems := 0
		for step := range owned {
			if step != "." {
				ownedItems++
			}
			key := keyOf(step)
			if i, j := indexByKey(want, key), indexByKey(liveList, key); key != nil && i >= 0 && j >= 0 {
				operations = append(operations, emptied(want[i], liveList[j], object.Get[map[string]any](owned, step), path+"/"+strconv.Itoa(j))...)
			}
		}
		if len(want) == 0 && ownedItems > 0 && ownedItems == len(liveList) {
			return []kube.Operation{{Op: "replace", Path: path, Value: want}}
		}
	}
	return operations
}

// isHollow reports a map with nothing in it but empty lists, which the server takes for empty too.
func isHollow(m map[string]any) bool {
	for _, value := range m {
		if list, isList := value.([]any); !isList || len(list) > 0 {
			return false
		}
	}
	return true
}

// keyOf reads a k:{…} step of a FieldsV1 tree, and returns nil for any other.
func keyOf(step string) map[string]any {
	var key map[string]any
	if text, ok := strings.CutPrefix(step, "k:"); !ok || json.Unmarshal([]byte(text), &key) != nil {
		return nil
	}
	return key
}
