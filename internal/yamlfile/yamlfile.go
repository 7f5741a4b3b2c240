// Package yamlfile reads YAML the way Kubernetes means it, with errors that name the file and line.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"
)

const (
	// MaxDepth is far above real use: the deepest CRD schemas nest about 40 levels.
	MaxDepth = 200
	// MaxAliasNodes bounds what anchors may expand to in one file.
	MaxAliasNodes = 100_000
)

// Document is one non-empty YAML document, as JSON types with int64 for whole numbers.
type Document struct {
	Line  int
	Value any
}

// Duplicates says what a key that appears twice with different values means.
type Duplicates bool

const (
	// RefuseDuplicates suits files that people write.
	RefuseDuplicates Duplicates = false
	// LastDuplicateWins suits chart output, which Helm reads that way.
	LastDuplicateWins Duplicates = true
)

// Documents reads every document of a stream whose shape is not known.
func Documents(name string, data []byte, duplicates Duplicates) ([]Document, error) {
	nodes, err := parse(name, data)
	if err != nil {
		return nil, err
	}
	c := converter{name: name, duplicates: duplicates}
	docs := make([]Document, len(nodes))
	for i, n := range nodes {
		docs[i].Line = n.Line
		docs[i].Value, err = c.value(n, nil, "", 0)
		if err != nil {
			return nil, err
		}
	}
	return docs, nil
}

// Decode reads the one document of a file into a pointer, by its json tags. Unknown fields are errors,
// and a string field takes the text as written, so `version: 1.20` is "1.20". An empty file changes nothing.
func Decode(name string, data []byte, into any) error {
	n, err := single(name, data)
	if n == nil {
		return err
	}
	return decode(name, n, into)
}

func decode(name string, n *yaml.Node, into any) error {
	c := converter{name: name}
	v, err := c.value(n, reflect.TypeOf(into), "", 0)
	if err != nil {
		return err
	}
	raw, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(raw, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// APIVersion is the only version of this product's file formats.
const APIVersion = "kubectl-addons/v1"

// DecodeVersioned is Decode for this product's own formats. It checks the header first,
// so that a file from a later release is refused for its version and not for a field it gained.
// later are the versions after APIVersion that this kind has.
func DecodeVersioned(name string, data []byte, kind string, into any, later ...string) error {
	n, err := single(name, data)
	if err != nil {
		return err
	}
	known := append([]string{APIVersion}, later...)
	switch got := field(n, "apiVersion"); {
	case !slices.Contains(known, got) && strings.HasPrefix(got, "kubectl-addons/v"):
		return fmt.Errorf("%s has format %s, and this release reads only %s: upgrade kubectl-addons", name, got, strings.Join(known, " and "))
	case !slices.Contains(known, got) || field(n, "kind") != kind:
		return fmt.Errorf("%s must hold `apiVersion: %s` and `kind: %s`", name, APIVersion, kind)
	}
	return decode(name, n, into)
}

// ItemLines returns the line of each item of a top-level list, for errors found after decoding.
func ItemLines(data []byte, key string) []int {
	n, _ := single("", data)
	return itemLines(n, key)
}

// InnerItemLines is ItemLines for a list in an item of a top-level list.
func InnerItemLines(data []byte, key string, index int, innerKey string) []int {
	n, _ := single("", data)
	if list := child(n, key); list != nil && index < len(list.Content) {
		return itemLines(target(list.Content[index]), innerKey)
	}
	return nil
}

func itemLines(n *yaml.Node, key string) []int {
	var lines []int
	if list := child(n, key); list != nil {
		for _, item := range list.Content {
			lines = append(lines, item.Line)
		}
	}
	return lines
}

func child(n *yaml.Node, key string) *yaml.Node {
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return target(n.Content[i+1])
		}
	}
	return nil
}

func field(n *yaml.Node, key string) string {
	if c := child(n, key); c != nil {
		return c.Value
	}
	return ""
}

func single(name string, data []byte) (*yaml.Node, error) {
	nodes, err := parse(name, data)
	switch {
	case err != nil || len(nodes) == 0:
		return nil, err
	case len(nodes) > 1:
		return nil, fmt.Errorf("%s:%d: a second YAML document; keep everything in one", name, nodes[1].Line)
	}
	return nodes[0], nil
}

func parse(name string, data []byte) ([]*yaml.Node, error) {
	var nodes []*yaml.Node
	for dec := yaml.NewDecoder(bytes.NewReader(jsonAsYAML(data))); ; {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return nodes, nil
		} else if err != nil {
			return nil, newSyntaxError(name, data, err)
		}
		if n := doc.Content[0]; n.ShortTag() != "!!null" {
			nodes = append(nodes, n)
		}
	}
}
