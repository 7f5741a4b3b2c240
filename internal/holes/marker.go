// Package holes is what vendoring and installing agree on about fields that a chart fills in at install:
// how a vendored file marks one, how the chart is kept, and how two renderings of it are compared.
package holes

import (
	"encoding/json"
	"fmt"
	"strings"

	"example.com/kubectl-addons/internal/object"
)

// Key is the first key of a Marker.
const Key = "kubectl-addons/hole"

// Marker stands in a vendored file in the place of a value. It is a mapping, which no server takes for text,
// so a tool that knows nothing of holes fails on it.
type Marker struct {
	// From lists what the value is made of: template functions, and variables as the values mention them.
	From string `json:"kubectl-addons/hole"`
	// Chart names the kept chart, and Field the field of its output.
	Chart string `json:"chart"`
	Field string `json:"field"`
	// Like shows a reviewer the text around what is filled in. For a value in base64, it is decoded.
	Like string `json:"like,omitempty"`
	// Images gives the pinned reference for each image in that text.
	Images map[string]string `json:"images,omitempty"`
}

// Generated reports whether chance or the clock has a part in the value.
func (m Marker) Generated() bool { return !strings.HasPrefix(m.From, "${") }

// Fields returns the marker as a part of an object.
func (m Marker) Fields() map[string]any {
	var fields map[string]any
	data, _ := json.Marshal(m) // it holds only text
	_ = json.Unmarshal(data, &fields)
	return fields
}

// Marked is a marker in an object.
type Marked struct {
	Marker
	object.Place
}

// Find returns the markers in an object.
func Find(fields map[string]any) (found []Marked, err error) {
	object.Walk(fields, func(at object.Place, value any) bool {
		mapping, _ := value.(map[string]any)
		if mapping[Key] == nil {
			return true
		}
		marked := Marked{Place: at}
		data, _ := json.Marshal(mapping) // it was decoded from YAML
		if json.Unmarshal(data, &marked.Marker) != nil {
			err = fmt.Errorf("the hole at %s is damaged", at.Named)
		}
		found = append(found, marked)
		return false
	})
	return found, err
}
