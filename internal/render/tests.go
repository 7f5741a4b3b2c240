package render

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"text/template"
)

// Tests follows what templates ask of a variable's stand-in, and what they try to cut from it. No trial value
// would meet a chart's own text, so the way to see what else could happen is to give the other answer.
type Tests struct {
	// HoldsVariable reports a text that has a stand-in.
	HoldsVariable func(string) bool
	// Reversed are the tests that get the other answer.
	Reversed []string
	// IgnoreFail lets a trial value past the checks of form that its stand-in is let through.
	IgnoreFail bool

	// Made is filled in with each test, such as `eq "${MODE}" "ha"`, and LastCheck with the last that was answered yes or no.
	Made      []string
	LastCheck string

	// measured is the text whose length was just taken.
	measured string
}

func (t *Tests) add(f template.FuncMap) {
	t.addComparisons(f)
	t.addQuestions(f)
	t.addEdits(f)
	if t.IgnoreFail {
		f["fail"] = func(string) string { return "" }
	}
}

func (t *Tests) addComparisons(f template.FuncMap) {
	f["len"] = func(value any) int {
		if text, isText := value.(string); isText && t.HoldsVariable(text) {
			t.measured = text
		}
		return reflect.Indirect(reflect.ValueOf(value)).Len()
	}
	f["eq"] = func(value any, others ...any) (bool, error) {
		for _, other := range others {
			if same, err := t.compare("eq", value, other); same || err != nil {
				return same, err
			}
		}
		return false, nil
	}
	f["ne"] = func(a, b any) (bool, error) {
		same, err := t.compare("eq", a, b)
		return !same, err
	}
	for _, name := range []string{"lt", "le", "gt", "ge"} {
		f[name] = func(a, b any) (bool, error) { return t.compare(name, a, b) }
	}
}

// builtins reaches Go's own comparisons, which are not exported.
var builtins = sync.OnceValue(func() *template.Template {
	all := template.New("")
	for _, name := range []string{"eq", "lt", "le", "gt", "ge"} {
		template.Must(all.New(name).Parse("{{ if " + name + " .A .B }}true{{ end }}"))
	}
	return all
})

func (t *Tests) compare(function string, a, b any) (bool, error) {
	aText, aIsText := a.(string)
	bText, bIsText := b.(string)
	if aIsText && bIsText && function == "eq" {
		return (aText == bText) != t.checks(function, aText, bText), nil
	}
	var out strings.Builder
	err := builtins().ExecuteTemplate(&out, function, struct{ A, B any }{a, b})
	return (out.Len() > 0) != t.checksLength(function, a, b), err
}

// checksLength is checks for the length that was just taken. A comparison with 0 only asks whether there is a value.
func (t *Tests) checksLength(function string, operands ...any) bool {
	text := t.measured
	isLength := func(operand any) bool {
		number, isNumber := operand.(int)
		return isNumber && number == len(text)
	}
	if text == "" || !slices.ContainsFunc(operands, isLength) {
		return false
	}
	t.measured = ""
	var lengths []int
	for _, operand := range operands {
		if length, isNumber := operand.(int); isNumber && length > 1 && length != len(text) {
			lengths = append(lengths, length)
		}
	}
	if len(lengths) == 0 {
		return false
	}
	return t.checks("len "+function, text, fmt.Sprint(lengths))
}

func (t *Tests) addQuestions(f template.FuncMap) {
	for _, name := range []string{"contains", "hasPrefix", "hasSuffix", "regexMatch"} {
		test := sprigs()[name].(func(string, string) bool)
		f[name] = func(a, b string) bool { return test(a, b) != t.checks(name, a, b) }
	}
	for _, name := range []string{"mustRegexMatch", "semverCompare"} {
		test := sprigs()[name].(func(string, string) (bool, error))
		f[name] = func(a, b string) (bool, error) {
			holds, err := test(a, b)
			if t.HoldsVariable(a + b) {
				err = nil
			}
			return holds != t.checks(name, a, b), err
		}
	}
	has := f["has"].(func(any, any) (bool, error))
	f["has"] = func(item, list any) (bool, error) {
		holds, err := has(item, list)
		items, _ := list.([]any)
		if _, isNumber := item.(int); isNumber {
			return holds != t.checksLength("has", append([]any{item}, items...)...), err
		}
		return holds != t.checks("has", fmt.Sprint(item), fmt.Sprint(list)), err
	}
	f["mustHas"] = f["has"]
	f["hasKey"] = func(dict map[string]any, key string) bool {
		_, holds := dict[key]
		return holds != t.checks("hasKey", "dict", key)
	}
}

// addEdits covers functions that leave a stand-in as it is, and might change a real value. The other answer is to change it.
func (t *Tests) addEdits(f template.FuncMap) {
	edited := func(function, argument, text string) string {
		if t.reverses(function, argument, text) {
			return strings.ReplaceAll(text, "${", "x${")
		}
		return text
	}
	for _, name := range []string{"trimPrefix", "trimSuffix", "trimAll"} {
		trim := sprigs()[name].(func(string, string) string)
		f[name] = func(part, text string) string {
			if name != "trimSuffix" && strings.HasPrefix(text, "${") || name != "trimPrefix" && strings.HasSuffix(text, "}") {
				text = edited(name, part, text)
			}
			return trim(part, text)
		}
	}
	f["replace"] = func(from, to, text string) string { return strings.ReplaceAll(edited("replace", from, text), from, to) }
	for _, name := range []string{"regexReplaceAll", "regexReplaceAllLiteral"} {
		replace := sprigs()[name].(func(string, string, string) string)
		f[name] = func(pattern, text, with string) string { return replace(pattern, edited(name, pattern, text), with) }
	}
	// A text of many lines is a file that holds a variable, and no list in one.
	longer := func(separator, text string) string {
		if !strings.Contains(text, "\n") && t.reverses("split", separator, text) {
			return "x" + separator + text
		}
		return text
	}
	split, splitList := sprigs()["split"].(func(string, string) map[string]string), sprigs()["splitList"].(func(string, string) []string)
	f["split"] = func(separator, text string) map[string]string { return split(separator, longer(separator, text)) }
	f["splitList"] = func(separator, text string) []string { return splitList(separator, longer(separator, text)) }
}

// checks is reverses for a question, which a chart may answer by failing.
func (t *Tests) checks(function, a, b string) bool {
	before := len(t.Made)
	reversed := t.reverses(function, a, b)
	if len(t.Made) > before {
		t.LastCheck = t.Made[before]
	}
	return reversed
}

// reverses notes a test. One against nothing only asks whether there is a value, and one of equal texts is decided.
func (t *Tests) reverses(function, a, b string) bool {
	isNothing := func(text string) bool { return text == "" || text == "<nil>" || text == "null" }
	if a == b || isNothing(a) || isNothing(b) || !t.HoldsVariable(a) && !t.HoldsVariable(b) {
		return false
	}
	test := fmt.Sprintf("%s %q %q", function, a, b)
	t.Made = append(t.Made, test)
	return slices.Contains(t.Reversed, test)
}
