package releases

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/cmd/internal/importer"
	"example.com/kubectl-addons/internal/object"
)

var largeNumber = regexp.MustCompile(`^-?[1-9]\d{6,}$`)

// largeNumbers returns the paths of the large integers that the chart has printed into a text in full.
// A release does not record whether they came from --set, which is the only way to give Helm an integer.
func largeNumbers(values map[string]any, objects []*unstructured.Unstructured) (paths []string) {
	var texts strings.Builder
	for _, u := range objects {
		object.MapStrings(u.Object, func(text string) string {
			texts.WriteString(text + "\n")
			return text
		})
	}
	object.Walk(values, func(at object.Place, value any) bool {
		digits, _ := json.Marshal(value)
		if largeNumber.Match(digits) && strings.Contains(texts.String(), string(digits)) {
			paths = append(paths, importer.Dotted(at.Exact))
		}
		return true
	})
	slices.Sort(paths)
	return paths
}
