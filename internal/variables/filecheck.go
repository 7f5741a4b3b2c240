package variables

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"example.com/kubectl-addons/internal/yamlfile"
)

const quoteAdvice = `write NAME: 'VALUE', with any ' in the value doubled`

var plausibleName = regexp.MustCompile(`^[\w-]+$`)

// fileCheck refuses a values file in which YAML would read a value as anything but the text that was
// typed. It names only lines: where a password was taken for syntax, even a key may be part of it.
type fileCheck struct {
	name  string
	lines []string
	// aliased holds the nodes that an alias refers to.
	aliased map[*yaml.Node]bool
	checked map[*yaml.Node]bool
}

func checkFile(name string, data []byte) error {
	documents, err := yamlfile.Nodes(name, data)
	if syntax, ok := errors.AsType[*yamlfile.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: not valid YAML: %s%s", name, syntax.Line(), syntax.Problem, cmp.Or(syntax.LikelyCause(), "; "+quoteAdvice))
	}
	if err != nil || len(documents) == 0 {
		return err
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	c := fileCheck{name: name, lines: strings.Split(text, "\n"), aliased: map[*yaml.Node]bool{}, checked: map[*yaml.Node]bool{}}
	c.findAliases(documents[0])
	return c.pairs(documents[0], true)
}

func (c fileCheck) findAliases(n *yaml.Node) {
	if n.Kind == yaml.AliasNode {
		c.aliased[n.Alias] = true
	}
	for _, child := range n.Content {
		c.findAliases(child)
	}
}

func (c fileCheck) refuse(n *yaml.Node, problem string) error {
	return fmt.Errorf("%s:%d: %s; %s", c.name, n.Line, problem, quoteAdvice)
}

// mapping checks each pair of a mapping, and of those that it merges in with <<.
func (c fileCheck) mapping(n *yaml.Node, check func(key, value *yaml.Node) error) error {
	target := resolved(n)
	if target.Kind != yaml.MappingNode {
		return c.refuse(n, "this must hold NAME: VALUE pairs")
	}
	// Aliases may form a loop, or name one mapping very many times.
	if n.Kind == yaml.AliasNode && c.checked[n] {
		return nil
	}
	c.checked[n] = true
	for i := 0; i < len(target.Content); i += 2 {
		key, value := target.Content[i], target.Content[i+1]
		var err error
		if key.Tag == "!!merge" {
			err = c.merged(value, check)
		} else {
			err = check(key, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c fileCheck) merged(n *yaml.Node, check func(key, value *yaml.Node) error) error {
	if n.Kind != yaml.SequenceNode {
		return c.mapping(n, check)
	}
	for _, item := range n.Content {
		if err := c.mapping(item, check); err != nil {
			return err
		}
	}
	return nil
}

func (c fileCheck) pairs(n *yaml.Node, top bool) error {
	return c.mapping(n, func(key, value *yaml.Node) error {
		switch {
		case top && key.Value == "contexts" && resolved(value).Kind == yaml.MappingNode:
			return c.mapping(value, c.section)
		case !plausibleName.MatchString(resolved(key).Value):
			return c.refuse(key, "this does not start with a variable's name and a colon")
		}
		return c.value(value)
	})
}

func (c fileCheck) section(_, n *yaml.Node) error {
	if resolved(n).ShortTag() == "!!null" {
		return nil
	}
	return c.pairs(n, false)
}

func (c fileCheck) value(n *yaml.Node) error {
	target := resolved(n)
	switch {
	case target.Kind != yaml.ScalarNode:
		return c.refuse(n, "YAML reads this value as a list or a mapping")
	case strings.HasPrefix(target.Value, "ENC[AES256_GCM,data:"):
		return fmt.Errorf("%s:%d: this value is still encrypted with sops: decrypt the file that it comes from with `sops -d`", c.name, target.Line)
	case c.hasTag(target):
		return c.refuse(target, "YAML reads a value that starts with ! as a tag")
	case target.Anchor != "" && !c.aliased[target]:
		return c.refuse(target, "YAML reads a value that starts with & as an anchor")
	case target.ShortTag() == "!!null", target.Value == "" && target.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		return c.refuse(n, "YAML reads no value here, and an empty one is ''")
	}
	return nil
}

// hasTag allows only !!str before some text, which nobody types by accident.
func (c fileCheck) hasTag(n *yaml.Node) bool {
	if n.Style&yaml.TaggedStyle != 0 {
		return n.Tag != "!!str" || n.Value == ""
	}
	// The parser drops a lone ! without a trace.
	if n.Line > len(c.lines) {
		return false
	}
	line := []rune(c.lines[n.Line-1])
	return n.Column <= len(line) && line[n.Column-1] == '!'
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
