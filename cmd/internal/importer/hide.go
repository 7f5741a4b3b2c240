package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/manifests"
)

// variablePrefix keeps our names apart from those in a chart's own scripts, such as ${REDIS_PASSWORD}, which install would fill in.
const variablePrefix = "SECRET_"

// hider replaces the secrets in one addon's values with variables. A place has the same variable in every environment.
type hider struct {
	addon string
	// owners has the addon of each variable in the set, since install gives a name one value for all of them.
	owners map[string]string
	// written has each ${NAME} that the values came with. Those are the user's own, and must stay undeclared.
	written map[string]bool
	// names has the variable of each place, and paths the reverse.
	names, paths map[string]string
	notes        []string

	found map[string]Secret
}

func (r *run) newHider(g *group) *hider {
	h := &hider{addon: g.name, owners: r.variables, written: map[string]bool{}, names: map[string]string{}, paths: map[string]string{}}
	variables.FillString(fmt.Sprint(g.releases), func(use variables.Use) (string, bool) {
		h.written[use.Name] = true
		return "", false
	})
	return h
}

// hide returns a copy of values that has only JSON types, and the secrets by variable.
func (h *hider) hide(values map[string]any) (map[string]any, map[string]Secret) {
	h.found = map[string]Secret{}
	hidden := h.value(values, place{}).(map[string]any)
	h.hideRepeats(hidden)
	return hidden, h.found
}

func (h *hider) value(value any, at place) any {
	switch value := value.(type) {
	case map[string]any:
		out := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			out[key] = h.value(value[key], at.field(value, key))
		}
		return out
	case []any:
		out := []any{}
		for i, item := range value {
			out = append(out, h.value(item, at.item(value, i)))
		}
		return out
	case Secret:
		return h.variable(at.path, value)
	case string:
		return h.text(value, at)
	case json.Number:
		number, _ := value.Float64() // as Helm reads it
		return h.value(number, at)
	case float64:
		if value == math.Trunc(value) && math.Abs(value) < 1<<63 {
			return h.value(int64(value), at)
		}
	case int:
		return h.value(int64(value), at)
	case int64:
		if at.holdsSecretNumber(value) {
			h.notes = append(h.notes, at.path+" was a number, and as a secret variable it is text")
			return h.variable(at.path, Secret{Text: fmt.Sprint(value)})
		}
	}
	return value
}

// text hides all of a text, or else only the secrets in it, so that the rest can be reviewed.
func (h *hider) text(text string, at place) string {
	if at.holdsSecret(text) || looksSecret(text) {
		return h.variable(at.path, Secret{Text: text})
	}
	var out strings.Builder
	end := 0
	for i, span := range secretsIn(text) {
		path := at.path
		if i > 0 {
			path = fmt.Sprintf("%s (%d)", path, i+1)
		}
		out.WriteString(text[end:span[0]] + h.variable(path, Secret{Text: text[span[0]:span[1]]}))
		end = span[1]
	}
	return out.String() + text[end:]
}

// hideRepeats finds a secret again under a key that says nothing, as in a connection string.
func (h *hider) hideRepeats(values map[string]any) {
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(h.found[b].Text)-len(h.found[a].Text), strings.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(h.found), longestFirst) {
		// A mention is replaced by itself, so that nothing is found inside it.
		pairs = append(pairs, mention(name), mention(name))
		if IsDistinctive(h.found[name].Text) {
			pairs = append(pairs, h.found[name].Text, mention(name))
		}
	}
	object.MapStrings(values, strings.NewReplacer(pairs...).Replace)
}

func (h *hider) variable(path string, secret Secret) string {
	name := h.names[path]
	if name == "" {
		name = strings.ToUpper(strings.Join(wordsOf(h.addon+" "+path), "_"))
		name = firstFree(variablePrefix+name, "_", func(name string) bool {
			return h.paths[name] != "" || cmp.Or(h.owners[name], h.addon) != h.addon || h.written[name]
		})
		h.names[path], h.paths[name], h.owners[name] = name, path, h.addon
	}
	h.found[name] = secret
	return mention(name)
}

func mention(name string) string { return "${" + name + "}" }

// declare returns the variables for those of the secrets that values mention.
// Helm takes a value that no template reads, and without the chart nobody can tell which those are.
func declare(values map[string]any, secrets map[string]Secret) map[string]manifests.Variable {
	declared := map[string]manifests.Variable{}
	for _, use := range variables.Uses(values) {
		if _, isOurs := secrets[use.Name]; isOurs {
			declared[use.Name] = manifests.Variable{Secret: true, MayBeUnused: true}
		}
	}
	return declared
}
