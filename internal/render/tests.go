package render

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"
)

// Tests follows the comparisons that templates make of a variable's stand-in. No trial value would meet the text
// that a chart compares with, so the way to see the other branch is to give the other answer.
type Tests struct {
	// HoldsVariable reports a text that has a stand-in.
	HoldsVariable func(string) bool
	// Reversed are the comparisons that get the other answer.
	Reversed []string
	// Made is filled in with each comparison, in order, such as `eq "${MODE}" "ha"`.
	Made []string
}

func (t *Tests) add(f template.FuncMap) {
	f["eq"] = func(value any, others ...any) (bool, error) {
		for _, other := range others {
			if same, err := t.equal(value, other); same || err != nil {
				return same, err
			}
		}
		return false, nil
	}
	f["ne"] = func(a, b any) (bool, error) {
		same, err := t.equal(a, b)
		return !same, err
	}
	for _, name := range []string{"contains", "hasPrefix", "hasSuffix", "regexMatch"} {
		test := sprigs()[name].(func(string, string) bool)
		f[name] = func(a, b string) bool { return test(a, b) != t.reverses(name, a, b) }
	}
	for _, name := range []string{"mustRegexMatch", "semverCompare"} {
		test := sprigs()[name].(func(string, string) (bool, error))
		f[name] = func(a, b string) (bool, error) {
			holds, err := test(a, b)
			if t.HoldsVariable(a + b) {
				err = nil
			}
			return holds != t.reverses(name, a, b), err
		}
	}
	has := f["has"].(func(any, any) (bool, error))
	f["has"] = func(item, list any) (bool, error) {
		holds, err := has(item, list)
		return holds != t.reverses("has", fmt.Sprint(item), fmt.Sprint(list)), err
	}
	f["mustHas"] = f["has"]
	f["hasKey"] = func(dict map[string]any, key string) bool {
		_, holds := dict[key]
		return holds != t.reverses("hasKey", "dict", key)
	}
}

// builtinEqual reaches Go's own eq, which is not exported.
var builtinEqual = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("eq").Parse("{{ if eq .A .B }}true{{ end }}"))
})

func (t *Tests) equal(a, b any) (bool, error) {
	aText, aIsText := a.(string)
	bText, bIsText := b.(string)
	if aIsText && bIsText {
		return (aText == bText) != t.reverses("eq", aText, bText), nil
	}
	var out strings.Builder
	err := builtinEqual().Execute(&out, struct{ A, B any }{a, b})
	return out.Len() > 0, err
}

// reverses notes a comparison. One with nothing only asks whether there is a value, and one of equal texts is decided.
func (t *Tests) reverses(function, a, b string) bool {
	isNothing := func(text string) bool { return text == "" || text == "<nil>" || text == "null" }
	if a == b || isNothing(a) || isNothing(b) || !t.HoldsVariable(a) && !t.HoldsVariable(b) {
		return false
	}
	test := fmt.Sprintf("%s %q %q", function, a, b)
	t.Made = append(t.Made, test)
	return slices.Contains(t.Reversed, test)
}
