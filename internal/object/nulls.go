package object

import "slices"

// WithoutNulls returns m as `kubectl apply` creates it: with no field that is null. A null in a list stays.
// The result shares with m whatever did not change.
func WithoutNulls(m map[string]any) map[string]any { return withoutNulls(m).(map[string]any) }

func withoutNulls(v any) any {
	if !hasNullField(v) {
		return v
	}
	switch v := v.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, child := range v {
			if child != nil {
				out[key] = withoutNulls(child)
			}
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, child := range v {
			out[i] = withoutNulls(child)
		}
		return out
	}
	return v
}

func hasNullField(v any) bool {
	switch v := v.(type) {
	case map[string]any:
		for _, child := range v {
			if child == nil || hasNullField(child) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(v, hasNullField)
	}
	return false
}
