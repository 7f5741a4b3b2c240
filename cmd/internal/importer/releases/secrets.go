package releases

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/cmd/internal/importer"
	"example.com/kubectl-addons/internal/holes"
	"example.com/kubectl-addons/internal/object"
)

// markSecrets marks the texts that the chart has put into the data of a Secret and nowhere else, whatever their keys are called.
// It changes values and objects.
func markSecrets(values map[string]any, objects []*unstructured.Unstructured) map[string]any {
	var hidden []string
	var public strings.Builder
	for _, u := range objects {
		if u.GroupVersionKind().GroupKind() == object.Secret {
			for _, field := range []string{"data", "stringData"} {
				object.MapStrings(u.Object[field], func(text string) string {
					hidden = append(hidden, holes.Layers(text)...)
					return ""
				})
			}
		}
		object.MapStrings(u.Object, func(text string) string {
			public.WriteString(text + "\n")
			return text
		})
	}
	isSecret := func(text string) bool {
		if _, err := strconv.ParseBool(text); err == nil || strings.TrimSpace(text) == "" {
			return false
		}
		// A whole file of settings is often kept in a Secret. Of its parts, only what looks like a password counts.
		isToken := importer.IsDistinctive(text) && !strings.ContainsAny(text, " \n") && !strings.Contains(text, "://")
		holds := func(data string) bool {
			return strings.TrimSpace(data) == strings.TrimSpace(text) || isToken && strings.Contains(data, text)
		}
		return slices.ContainsFunc(hidden, holds) && !strings.Contains(public.String(), text)
	}
	importer.Mark(values, func(_ object.Pointer, value any) (importer.Secret, bool) {
		text, isText := value.(string)
		return importer.Secret{Text: text}, isText && isSecret(text)
	})
	return values
}
