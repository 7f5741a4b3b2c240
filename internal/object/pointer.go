package object

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// EscapeStep and UnescapeStep spell a key as one step of a JSON pointer.
var (
	EscapeStep   = strings.NewReplacer("~", "~0", "/", "~1").Replace
	UnescapeStep = strings.NewReplacer("~1", "/", "~0", "~").Replace
)

// Pointer is a JSON pointer in which a list's item may also be given as name=NAME. "" is the whole object.
type Pointer string

// Key returns the pointer to a field of the mapping at p.
func (p Pointer) Key(key string) Pointer { return p + "/" + Pointer(EscapeStep(key)) }

// Index returns the pointer to an item of the list at p.
func (p Pointer) Index(i int) Pointer { return p.Key(strconv.Itoa(i)) }

// Item is Index by name, where the item has one of its own. That still holds when other items come and go.
func (p Pointer) Item(list []any, i int) Pointer {
	name := itemName(list[i])
	if name == "" || slices.IndexFunc(list, func(item any) bool { return itemName(item) == name }) != i {
		return p.Index(i)
	}
	return p.Key("name=" + name)
}

func itemName(item any) string {
	fields, _ := item.(map[string]any)
	return Get[string](fields, "name")
}

// Get returns the value at p, or nil.
func (p Pointer) Get(fields map[string]any) any {
	value, _ := p.find(fields)
	return value
}

// Set replaces the value at p, if there is one.
func (p Pointer) Set(fields map[string]any, value any) {
	if _, set := p.find(fields); set != nil {
		set(value)
	}
}

func (p Pointer) find(fields map[string]any) (value any, set func(any)) {
	value = fields
	for _, step := range strings.Split(string(p), "/")[1:] {
		step = UnescapeStep(step)
		switch parent := value.(type) {
		case map[string]any:
			child, exists := parent[step]
			if !exists {
				return nil, nil
			}
			value, set = child, func(v any) { parent[step] = v }
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil {
				i = slices.IndexFunc(parent, func(item any) bool { return "name="+itemName(item) == step })
			}
			if i < 0 || i >= len(parent) {
				return nil, nil
			}
			value, set = parent[i], func(v any) { parent[i] = v }
		default:
			return nil, nil
		}
	}
	return value, set
}

// Place is where a value is in an object, said in two ways.
type Place struct {
	// Exact goes by position alone, and Named by the names of list items where they have one.
	Exact, Named Pointer
}

// Key returns the place of a field of the mapping at p.
func (p Place) Key(key string) Place { return Place{p.Exact.Key(key), p.Named.Key(key)} }

// Item returns the place of an item of the list at p.
func (p Place) Item(list []any, i int) Place { return Place{p.Exact.Index(i), p.Named.Item(list, i)} }

// Walk visits every value below fields, in a fixed order. It goes into those for which visit returns true.
func Walk(fields map[string]any, visit func(at Place, value any) bool) { walk(Place{}, fields, visit) }

func walk(at Place, value any, visit func(Place, any) bool) {
	if at.Exact != "" && !visit(at, value) {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			walk(at.Key(key), value[key], visit)
		}
	case []any:
		for i, item := range value {
			walk(at.Item(value, i), item, visit)
		}
	}
}
