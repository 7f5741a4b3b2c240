package apply

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// takeOver makes the fields of the chosen managers ours, so that the next apply removes those that we
// do not ship. It changes only managedFields, and so restarts nothing. client-go's csaupgrade would
// miss Helm 4 and `kubectl apply --server-side`, which are Apply managers.
func takeOver(ctx context.Context, c *kube.Client, ref kube.Ref, apiVersion string, chosen func(manager) bool) error {
	return retry.OnError(retry.DefaultBackoff, apierrors.IsConflict, func() error {
		live, err := c.Get(ctx, ref, kube.Metadata)
		if live == nil {
			return err
		}
		entries, taken, err := mergeManagers(managersOf(live), apiVersion, chosen)
		if !taken {
			return err
		}
		metadata := map[string]any{"managedFields": entries, "resourceVersion": live.GetResourceVersion()}
		_, err = c.Merge(ctx, ref, map[string]any{"metadata": metadata})
		return err
	})
}

// mergeManagers folds the chosen managers' entries into that of our apply. taken says whether there was one.
func mergeManagers(managers []manager, apiVersion string, chosen func(manager) bool) (entries []manager, taken bool, err error) {
	ours := manager{"manager": kube.Manager, "operation": "Apply", "apiVersion": apiVersion, "fieldsType": "FieldsV1"}
	entries = []manager{ours}
	union := fieldpath.NewSet()
	for _, m := range managers {
		if !m.ourApply() && !chosen(m) {
			entries = append(entries, m)
			continue
		}
		fields, err := m.fieldSet()
		if err != nil {
			return nil, false, err
		}
		union = union.Union(fields)
		taken = taken || !m.ourApply()
	}
	data, err := union.ToJSON()
	if err != nil {
		return nil, false, err
	}
	ours["fieldsV1"] = json.RawMessage(data)
	return entries, taken, nil
}

// WithoutHelmMarks returns live without the label and annotations by which Helm claims it, as far as after lacks them.
// Every object of a release loses those, which a diff says once.
func WithoutHelmMarks(live, after *unstructured.Unstructured) *unstructured.Unstructured {
	if HelmRelease(live) == "" || after == nil {
		return live
	}
	live = live.DeepCopy()
	for _, mark := range [][]string{{"annotations", helmRelease}, {"annotations", helmNamespace}, {"labels", "app.kubernetes.io/managed-by"}} {
		path := append([]string{"metadata"}, mark...)
		if object.Get[any](after.Object, path...) == nil {
			unstructured.RemoveNestedField(live.Object, path...)
		}
	}
	return live
}

// KeepInstalled adds to want the fields that a chart gives only at install, where live still has them so.
// Adoption then leaves them for the first real upgrade to drop.
func KeepInstalled(want, installed, live any) {
	switch want := want.(type) {
	case map[string]any:
		installedMap, _ := installed.(map[string]any)
		liveMap, _ := live.(map[string]any)
		for key, value := range installedMap {
			if want[key] == nil && value != nil && reflect.DeepEqual(value, liveMap[key]) {
				want[key] = runtime.DeepCopyJSONValue(value)
			} else {
				KeepInstalled(want[key], value, liveMap[key])
			}
		}
	case []any:
		installedList, _ := installed.([]any)
		liveList, _ := live.([]any)
		if len(installedList) != len(want) || len(liveList) != len(want) {
			return
		}
		for i := range want {
			KeepInstalled(want[i], installedList[i], liveList[i])
		}
	}
}

// dropOrphans shows what takeOver will do, which a dry run cannot: it removes from v the fields of
// an installer's FieldsV1 tree that are not in clean, the object as our manifest alone would make it.
func dropOrphans(v, clean any, fields map[string]any) any {
	switch v := v.(type) {
	case map[string]any:
		cleanMap, _ := clean.(map[string]any)
		for key, child := range v {
			sub, owned := fields["f:"+key].(map[string]any)
			if !owned || child == nil {
				continue
			}
			left := dropOrphans(child, cleanMap[key], sub)
			v[key] = left
			if isScalar(child) && cleanMap[key] != nil {
				v[key] = cleanMap[key] // it goes back to its default
			}
			if cleanMap[key] == nil && (len(sub) == 0 || isEmpty(left)) {
				delete(v, key)
			}
		}
	case []any:
		cleanList, _ := clean.([]any)
		for step := range fields {
			key := keyOf(step)
			if key == nil {
				continue
			}
			i, j := indexByKey(v, key), indexByKey(cleanList, key)
			if i >= 0 && j < 0 {
				v = slices.Delete(v, i, i+1)
			} else if i >= 0 {
				v[i] = dropOrphans(v[i], cleanList[j], object.Get[map[string]any](fields, step))
			}
		}
		return v
	}
	return v
}

func isScalar(v any) bool {
	kind := reflect.ValueOf(v).Kind()
	return kind != reflect.Map && kind != reflect.Slice
}

func isEmpty(v any) bool {
	r := reflect.ValueOf(v)
	return (r.Kind() == reflect.Map || r.Kind() == reflect.Slice) && r.Len() == 0
}

func indexByKey(list []any, key map[string]any) int {
	return slices.IndexFunc(list, func(item any) bool {
		m, _ := item.(map[string]any)
		for name, want := range key {
			got := m[name]
			if n, ok := got.(int64); ok {
				got = float64(n)
			}
			if got != want {
				return false
			}
		}
		return true
	})
}

func hasManager(u *unstructured.Unstructured, is func(manager) bool) bool {
	return u != nil && slices.ContainsFunc(managersOf(u), is)
}
