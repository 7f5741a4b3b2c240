package setfile

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"example.com/kubectl-addons/manifests"
)

// maxFlowList is the most text that a list of words may have and still be written on one line.
const maxFlowList = 60

// item is a new item of a list, in both of YAML's styles.
type item struct {
	lines []string
	flow  string
	value any
}

// newItem writes the fields in the order of the type, as a person would write them.
func newItem[T manifests.Addon | manifests.Environment](value T) (item, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return item{}, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return item{}, err
	}
	node := document.Content[0]
	tidy(node)
	block, err := encode(node)
	if err != nil {
		return item{}, err
	}
	node.Style = yaml.FlowStyle
	flow, err := encode(node)
	if err != nil {
		return item{}, err
	}
	return item{lines: strings.Split(strings.TrimSuffix(block, "\n"), "\n"), flow: strings.TrimSpace(flow), value: mappingOf(block)}, nil
}

func encode(node *yaml.Node) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		return "", err
	}
	err := encoder.Close()
	return text.String(), err
}

// tidy takes JSON's braces and quotes off a node, where YAML can do without them.
func tidy(n *yaml.Node) {
	n.Style = 0
	length := 0
	for _, child := range n.Content {
		tidy(child)
		length += len(child.Value) + len(", ")
	}
	isNested := slices.ContainsFunc(n.Content, func(child *yaml.Node) bool {
		return child.Kind != yaml.ScalarNode || strings.ContainsAny(child.Value, ":\n")
	})
	switch {
	case n.Kind == yaml.SequenceNode && !isNested && length <= maxFlowList:
		n.Style = yaml.FlowStyle
	case n.Tag == "!!str" && strings.Contains(n.Value, "\n"):
		n.Style = yaml.LiteralStyle
	case n.Tag == "!!str" && !isPlain(n.Value) && !plainURL.MatchString(n.Value):
		n.Style = yaml.DoubleQuotedStyle
	}
}

var (
	plainText = regexp.MustCompile(`^([A-Za-z]|\d+\.\d+\.\d)[A-Za-z0-9._+/-]*$`)
	plainURL  = regexp.MustCompile(`^[a-z]+://\S+$`)
)

// isPlain reports whether every YAML reader takes a bare value for text.
func isPlain(s string) bool {
	words := []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
	return plainText.MatchString(s) && !slices.Contains(words, strings.ToLower(s))
}
