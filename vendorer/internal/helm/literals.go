package helm

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/kubectl-addons/internal/holes"
	"example.com/kubectl-addons/internal/object"
)

// minLiteral passes over texts that would be found in a Secret by chance.
const minLiteral = 4

func (h *Holes) addLiterals(values map[string]any) {
	if h.literals == nil {
		h.literals = map[string]string{}
	}
	object.Walk(values, func(at object.Place, value any) bool {
		text, _ := value.(string)
		if number, isNumber := value.(int64); isNumber {
			text = strconv.FormatInt(number, 10)
		}
		text = strings.TrimSpace(text)
		if len(text) >= minLiteral && !strings.Contains(text, "${") {
			h.literals[strings.ReplaceAll(string(at.Exact)[1:], "/", ".")] = text
		}
		return true
	})
}

// literalsInSecrets names the values, never their text, that a vendored Secret holds.
func (h *Holes) literalsInSecrets(settled Settled) (warnings []string) {
	for _, u := range settled.Objects {
		if u.GroupVersionKind().GroupKind() != object.Secret || len(h.literals) == 0 {
			continue
		}
		var texts []string
		for _, field := range []string{"data", "stringData"} {
			for _, value := range object.Get[map[string]any](u.Object, field) {
				if p, isHole := h.placeholders[fmt.Sprint(value)]; isHole {
					value = p.Sample
				}
				texts = append(texts, holes.Layers(fmt.Sprint(value))...)
			}
		}
		content := strings.Join(texts, "\n")
		var paths []string
		for _, path := range slices.Sorted(maps.Keys(h.literals)) {
			if holdsWord(content, h.literals[path]) {
				paths = append(paths, path)
			}
		}
		if len(paths) > 0 {
			const shown = 5
			if len(paths) > shown {
				paths = append(paths[:shown], fmt.Sprintf("%d more", len(paths)-shown))
			}
			warnings = append(warnings, fmt.Sprintf("%s holds what your values give for %s, which so goes into git; "+
				"for a secret, write ${NAME} there, and declare it under `variables` with `secret: true`", object.IDOf(u), strings.Join(paths, ", ")))
		}
	}
	return warnings
}

func holdsWord(content, text string) bool {
	if !strings.Contains(content, text) {
		return false
	}
	found, err := regexp.MatchString(`(^|[^\pL\pN])`+regexp.QuoteMeta(text)+`($|[^\pL\pN])`, content)
	return found || err != nil // a text too long for a pattern is not there by chance
}
