package render

import (
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// Go's templates cannot be interrupted, and Helm's engine hands out neither its writer nor its parse trees.
// So the templates' text gets calls to these two functions, which print nothing and can end the rendering.
const (
	stepFunction = "_step"
	tplFunction  = "_withSteps"
)

// These two pass on their argument, and so learn which APIs a template asks for. A method of our own
// on .Capabilities would not do, since charts copy their context.
const (
	askFunction  = "_ask"
	listFunction = "_listAPIs"
)

// chartWithSteps returns a copy of c whose templates report their steps.
func chartWithSteps(c *chart.Chart) *chart.Chart {
	copied := *c
	copied.Templates = nil
	for _, file := range c.Templates {
		if file != nil {
			text := withSteps(c.ChartFullPath()+"/"+file.Name, string(file.Data))
			copied.Templates = append(copied.Templates, &common.File{Name: file.Name, Data: []byte(text)})
		}
	}
	copied.SetDependencies()
	for _, dependency := range c.Dependencies() {
		// Filled after it is added, so that it keeps the parent that Helm gave it: its templates are named after that.
		inner := new(chart.Chart)
		copied.AddDependency(inner)
		*inner = *chartWithSteps(dependency)
	}
	return &copied
}

// withSteps adds a step to each turn of a loop, each assignment and each call of a template, also in the text that tpl is given.
// A step repeats the trim marker of its neighbour, so the output stays the same.
func withSteps(name, text string) string {
	var out strings.Builder
	out.Grow(len(text))
	step := fmt.Sprintf("%s %q", stepFunction, name)
	for {
		start := strings.Index(text, "{{")
		if start < 0 {
			break
		}
		a, ok := scanAction(text[start:])
		if !ok {
			break // the engine reports it
		}
		out.WriteString(text[:start])
		text = text[start+a.length:]
		if a.isStep {
			out.WriteString(a.open + step + "}}")
		}
		out.WriteString(a.open)
		out.WriteString(a.body)
		out.WriteString(a.close)
		if a.isLoop {
			out.WriteString("{{" + step + a.close)
		}
	}
	out.WriteString(text)
	return out.String()
}

// action is one {{…}} of a template.
type action struct {
	// open and close are the delimiters, with their trim markers. In body, tpl's argument is wrapped.
	open, body, close string
	// length is that of the original text.
	length         int
	isStep, isLoop bool
}

const spaces = " \t\r\n"

func isSpace(b byte) bool { return strings.IndexByte(spaces, b) >= 0 }

// scanAction reads the action that text starts with, or returns false if it has no end.
func scanAction(text string) (action, bool) {
	start := len("{{")
	if len(text) > 3 && text[2] == '-' && isSpace(text[3]) {
		start = len("{{- ")
	}
	a := action{open: text[:start]}
	end := start
	var wraps []wrap
	for !strings.HasPrefix(text[end:], "}}") {
		if end == len(text) {
			return action{}, false
		}
		token := text[end : end+tokenLength(text[end:])]
		end += len(token)
		switch token {
		case "range":
			a.isLoop = true
		case "include", "template", "=", ":=":
			a.isStep = true
		case "tpl":
			a.isStep = true
			wraps = append(wraps, wrap{at: end, function: tplFunction})
		}
		isField := token[0] == '.' || token[0] == '$'
		switch before := end - len(token); {
		case isField && strings.HasSuffix(token, ".Has") && startsWithOperand(text[end:]):
			wraps = append(wraps, wrap{at: end, function: askFunction})
		case isField && strings.HasSuffix(token, ".Has") && strings.HasSuffix(strings.TrimRight(text[:before], spaces), "|"):
			wraps = append(wraps, wrap{at: before, function: askFunction, piped: true})
		case isField && strings.HasSuffix(token, ".APIVersions") && text[before-1] != ')':
			wraps = append(wraps, wrap{at: before, function: listFunction})
		}
	}
	a.length = end + len("}}")
	if end-start >= 2 && text[end-1] == '-' && isSpace(text[end-2]) {
		end -= len(" -")
	}
	a.body, a.close = text[start:end], text[end:a.length]
	// From the right, so that the positions still to come stay true.
	for _, w := range slices.Backward(wraps) {
		at := min(w.at-start, len(a.body))
		a.body = a.body[:at] + w.apply(a.body[at:])
	}
	return a, true
}

// wrap passes a value through a function: the operand that starts at a position, or else what is piped there.
type wrap struct {
	at       int
	function string
	piped    bool
}

func startsWithOperand(text string) bool {
	text = strings.TrimLeft(text, spaces)
	return text != "" && !strings.ContainsRune("|)}-", rune(text[0]))
}

func (w wrap) apply(text string) string {
	if w.piped {
		return w.function + " | " + text
	}
	text = strings.TrimLeft(text, spaces)
	end, depth := 0, 0
	for end < len(text) && (depth > 0 || !strings.ContainsRune(spaces+"|)", rune(text[end]))) {
		switch text[end] {
		case '(':
			depth++
		case ')':
			depth--
		}
		end += tokenLength(text[end:])
	}
	return " (" + w.function + " " + text[:end] + ")" + text[end:]
}

// tokenLength measures the comment, quoted text, word or single sign that text starts with.
func tokenLength(text string) int {
	switch first := text[0]; {
	case strings.HasPrefix(text, "/*"):
		if i := strings.Index(text[2:], "*/"); i >= 0 {
			return i + len("/**/")
		}
	case strings.HasPrefix(text, ":="):
		return len(":=")
	case first == '"' || first == '\'' || first == '`':
		for i := 1; i < len(text); i++ {
			if text[i] == first {
				return i + 1
			}
			if text[i] == '\\' && first != '`' {
				i++
			}
		}
	default:
		for i := range len(text) {
			if !isWordByte(text[i]) {
				return max(i, 1)
			}
		}
	}
	return len(text)
}

// isWordByte counts the signs of fields and variables, so that .range and $tpl are not taken for keywords.
func isWordByte(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '_' || b == '.' || b == '$' || b >= 0x80
}
