package setfile

import (
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	yaml "go.yaml.in/yaml/v3"

	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/manifests"
)

// document is a file's text and tree, and the value that it must have after the edit.
type document struct {
	text  string
	eol   string
	lines []int // the offset of each line, then the text's length
	root  *yaml.Node
	set   manifests.Set
	want  map[string]any
}

// splice replaces text[from:to]. Its line ends are LF whatever the file's are.
type splice struct {
	from, to int
	with     string
}

func parse(data []byte) (*document, error) {
	d := &document{text: string(data), eol: "\n"}
	if err := yamlfile.DecodeVersioned(manifests.SetFile, data, "AddonSet", &d.set); err != nil {
		return nil, err
	}
	d.want = valueOf(d.text)
	for dec := yaml.NewDecoder(strings.NewReader(d.text)); d.root == nil || d.root.Kind != yaml.MappingNode; {
		var doc yaml.Node
		if err := dec.Decode(&doc); err != nil {
			return nil, err
		}
		d.root = doc.Content[0]
	}
	if strings.Contains(d.text, "\r\n") {
		d.eol = "\r\n"
	}
	offset := len(d.text) - len(strings.TrimPrefix(d.text, "\ufeff"))
	d.lines = []int{offset}
	for line := range strings.Lines(d.text[offset:]) {
		offset += len(line)
		d.lines = append(d.lines, offset)
	}
	return d, nil
}

func parseItem(data []byte, index int) (*document, *yaml.Node, error) {
	d, err := parse(data)
	if err != nil {
		return nil, nil, err
	}
	_, list := field(d.root, "addons")
	if list == nil || index < 0 || index >= len(list.Content) || d.wantAddons()[index] == nil {
		return nil, nil, fmt.Errorf("%s has no addon number %d", manifests.SetFile, index+1)
	}
	return d, list.Content[index], nil
}

// mappingOf returns what the text means, or nil when it is not one valid mapping.
func mappingOf(text string) map[string]any {
	docs, _ := yamlfile.Documents(manifests.SetFile, []byte(text), yamlfile.RefuseDuplicates)
	if len(docs) != 1 {
		return nil
	}
	value, _ := docs[0].Value.(map[string]any)
	return value
}

func valueOf(text string) map[string]any { return withAddonLists(mappingOf(text)) }

// withAddonLists makes an absent list of addons equal to an empty one, in a set and in its environments.
func withAddonLists(value map[string]any) map[string]any {
	if value != nil && value["addons"] == nil {
		value["addons"] = []any{}
	}
	for _, e := range listIn(value, "environments") {
		inner, _ := e.(map[string]any)
		withAddonLists(inner)
	}
	return value
}

func listIn(mapping map[string]any, name string) []any {
	list, _ := mapping[name].([]any)
	return list
}

func (d *document) wantAddons() []any { return d.want["addons"].([]any) }

// apply takes the first splice that gives the wanted value. The parser says where a node starts but not
// where it ends, so edits offer each possible end; and an edit that would change anything else is never made.
func (d *document) apply(what string, candidates []splice) ([]byte, error) {
	for _, s := range candidates {
		text := d.text[:s.from] + strings.ReplaceAll(s.with, "\n", d.eol) + d.text[s.to:]
		if reflect.DeepEqual(valueOf(text), withAddonLists(d.want)) {
			return []byte(text), nil
		}
	}
	return nil, fmt.Errorf("%s: cannot %s and leave the rest as it is (does an alias refer to it?); edit the file by hand", manifests.SetFile, what)
}

func field(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return nil, nil
}

// start returns the offset of a line, counted from 1. Past the last line it is the end of the text.
func (d *document) start(line int) int { return d.lines[min(line, len(d.lines))-1] }

// line returns a line without its end.
func (d *document) line(n int) string {
	return strings.TrimRight(d.text[d.start(n):d.start(n+1)], "\r\n")
}

func (d *document) offset(n *yaml.Node) int {
	offset := d.start(n.Line)
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(d.text[offset:])
		offset += size
	}
	return offset
}

// after returns the offset that follows each occurrence of char, from an offset on.
func (d *document) after(char byte, from int) []int {
	var offsets []int
	for i := from; i < len(d.text); i++ {
		if d.text[i] == char {
			offsets = append(offsets, i+1)
		}
	}
	return offsets
}

// insertLines puts whole lines before a line, which may be the one after an unterminated last line.
func (d *document) insertLines(line int, lines string) splice {
	at := d.start(line)
	if at == len(d.text) && !strings.HasSuffix(d.text, "\n") {
		lines = "\n" + lines
	}
	return splice{at, at, lines}
}
