package importer

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path"
	"reflect"
	"regexp"
	"slices"

	yaml "go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/manifests"
)

// shared returns what a and b have in common. Helm merges only mappings, so a list is shared whole or not at all.
func shared(a, b map[string]any) map[string]any {
	out := map[string]any{}
	for key, value := range a {
		other, inBoth := b[key]
		left, _ := value.(map[string]any)
		right, _ := other.(map[string]any)
		if inBoth && reflect.DeepEqual(value, other) {
			out[key] = value
		} else if inner := shared(left, right); len(inner) > 0 {
			out[key] = inner
		}
	}
	return out
}

// difference returns what gives want when it is laid over below. There is no such thing if below has a key that
// want lacks: a null would not bring back the chart's default, but remove it.
func difference(below, want map[string]any) (over map[string]any, exists bool) {
	over = maps.Clone(want)
	for key, old := range below {
		value, isWanted := want[key]
		left, wasMap := old.(map[string]any)
		right, isMap := value.(map[string]any)
		switch {
		case !isWanted:
			return nil, false
		case reflect.DeepEqual(old, value):
			delete(over, key)
		case wasMap && isMap:
			over[key], exists = difference(left, right)
			if !exists {
				return nil, false
			}
		}
	}
	return over, true
}

// valuesOf returns the values of an entry of the set, or nil if they cannot all be read from the workspace.
func (r *run) valuesOf(a manifests.Addon) map[string]any {
	if a.Source.Helm == nil {
		return nil
	}
	values := map[string]any{}
	for _, name := range a.Source.Helm.ValuesFiles {
		data, err := fs.ReadFile(os.DirFS(r.Dir), path.Clean(name))
		if err != nil {
			return nil
		}
		documents, err := yamlfile.Documents(name, data, yamlfile.RefuseDuplicates)
		if err != nil {
			return nil
		}
		for _, document := range documents {
			layer, _ := document.Value.(map[string]any)
			values = loader.MergeMaps(values, layer)
		}
	}
	return loader.MergeMaps(values, a.Source.Helm.Values)
}

var (
	// bareText is what every YAML reader takes for text, unless it is one of otherWords.
	bareText   = regexp.MustCompile(`^[A-Za-z/]([\w./@=+-]|[: ][\w/])*$`)
	otherWords = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
	// blockText is text of several lines that a literal block keeps as it is.
	blockText = regexp.MustCompile(`^[!-~][ -~]*\n[ -~\n]*$`)
)

// encode writes values so that YAML 1.1 and 1.2 read them alike.
func encode(values any) ([]byte, error) {
	node, err := nodeOf(values)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		return nil, err
	}
	err = encoder.Close()
	return out.Bytes(), err
}

func nodeOf(value any) (*yaml.Node, error) {
	node := &yaml.Node{Kind: yaml.ScalarNode}
	var children []any
	switch value := value.(type) {
	case map[string]any:
		node.Kind = yaml.MappingNode
		for _, key := range slices.Sorted(maps.Keys(value)) {
			children = append(children, key, value[key])
		}
	case []any:
		node.Kind, children = yaml.SequenceNode, value
	case string:
		node.Tag, node.Value = "!!str", value
		if blockText.MatchString(value) {
			node.Style = yaml.LiteralStyle
		} else if !bareText.MatchString(value) || otherWords.MatchString(value) {
			node.Style = yaml.DoubleQuotedStyle
		}
	default:
		text, err := json.Marshal(value)
		node.Value = string(text)
		return node, err
	}
	for _, child := range children {
		inner, err := nodeOf(child)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, inner)
	}
	return node, nil
}
