package images

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	yaml "go.yaml.in/yaml/v3"

	"example.com/kubectl-addons/internal/yamlfile"
)

// embedded separates a field's path from the path inside its text.
const embedded = " > "

// The parser lacks JSON's \/ escape, so it reads a stand-in of the same width.
const hiddenSlash = "/\uE000"

var hideSlashes = strings.NewReplacer(`\\`, `\\`, `\/`, hiddenSlash)

// searchDocuments searches t as YAML or JSON, and reports false when it is neither.
func (f *finder) searchDocuments(t *text, at place) bool {
	if len(f.path) > yamlfile.MaxDepth || !strings.ContainsAny(t.value, "\n{[") && !strings.Contains(t.value, ": ") {
		return false
	}
	r := reader{source: t, scalars: map[*yaml.Node]*text{}}
	var documents []any
	for dec := yaml.NewDecoder(strings.NewReader(hideSlashes.Replace(t.value))); ; {
		var doc yaml.Node
		err := dec.Decode(&doc)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil || doc.Content[0].Kind == yaml.ScalarNode && doc.Content[0].Value != "" {
			return false
		}
		documents = append(documents, r.read(doc.Content[0]))
	}
	if r.notData {
		return false
	}
	defer f.startTrail()()
	for _, doc := range documents {
		f.value(doc, place{key: at.key, prose: at.prose}, embedded)
	}
	return true
}

// reader turns nodes into maps and lists whose strings are texts that know where they were written.
// Nothing is encoded again, which is how comments and layout survive.
type reader struct {
	source  *text
	scalars map[*yaml.Node]*text
	last    *text
	// notData is set by what only parses by accident: scripts, templates and repeated keys.
	notData bool

	offset, line, column int
}

func (r *reader) read(n *yaml.Node) any {
	start := r.seek(n)
	if r.last != nil {
		r.last.to, r.last = max(r.last.from, start), nil
	}
	switch n.Kind {
	case yaml.AliasNode:
		// An anchored collection is searched where it is defined, so aliases never multiply the work.
		if t := r.scalars[n.Alias]; t != nil {
			return t
		}
	case yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			items[i] = r.read(item)
		}
		return items
	case yaml.MappingNode:
		return r.mapping(n)
	case yaml.ScalarNode:
		if n.ShortTag() != "!!str" {
			return n.Value != ""
		}
		if anchor := "&" + n.Anchor; n.Anchor != "" && strings.HasPrefix(r.source.value[start:], anchor) {
			start += len(anchor)
		}
		slash := `\/`
		if n.Style&yaml.DoubleQuotedStyle != 0 {
			slash = "/"
		}
		r.last = &text{value: strings.ReplaceAll(n.Value, hiddenSlash, slash), outer: r.source, from: start, to: len(r.source.value)}
		r.scalars[n] = r.last
		return r.last
	}
	return nil
}

func (r *reader) mapping(n *yaml.Node) map[string]any {
	m := make(map[string]any, len(n.Content)/2)
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		_, repeated := m[key.Value]
		if repeated || key.Kind != yaml.ScalarNode || key.Style == 0 && strings.ContainsAny(key.Value, " =") {
			r.notData = true
		}
		r.read(key)
		m[key.Value] = r.read(n.Content[i+1])
	}
	return m
}

// seek returns the byte offset of n. The parser counts lines and characters, and nodes come in order.
func (r *reader) seek(n *yaml.Node) int {
	s := r.source.value
	for r.offset < len(s) && (r.line+1 < n.Line || r.line+1 == n.Line && r.column+1 < n.Column) {
		c, size := utf8.DecodeRuneInString(s[r.offset:])
		r.offset += size
		switch {
		case c == '\r' && strings.HasPrefix(s[r.offset:], "\n"), c == '\uFEFF' && r.offset == size:
		case c == '\n', c == '\r', c == '\u0085', c == '\u2028', c == '\u2029':
			r.line, r.column = r.line+1, 0
		default:
			r.column++
		}
	}
	return r.offset
}
