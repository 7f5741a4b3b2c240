package holes

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/render"
	"example.com/kubectl-addons/internal/variables"
)

// Difference is one place at which two renderings differ.
type Difference struct {
	// Object is a position in the first rendering, or -1 for an object that only the second has.
	Object int
	ID     object.ID
	object.Place
	Was, Now any
	// Shape says that more differs than one plain value: the object's presence or identity, a mapping's keys or a list's length.
	Shape bool
}

// String names the place.
func (d Difference) String() string { return strings.TrimSpace(d.ID.String() + " " + string(d.Named)) }

// Retyped reports the same text, which YAML has read as a number, a boolean or nothing, since the template does not quote it.
func (d Difference) Retyped() bool {
	return !d.Shape && (d.Was == any(fmt.Sprint(d.Now)) || d.Was == any("") && d.Now == nil)
}

// Align returns, for each object of first, its counterpart in second or nil; and the objects of second that are left over.
// Hooks get the names that they have in first, wherever those are mentioned, since charts often make them up.
func Align(first, second []render.Object) (aligned []*unstructured.Unstructured, extra []render.Object) {
	type key struct {
		template, hook string
		id             object.ID
	}
	exactly := func(o render.Object) key { return key{o.Template, object.Hook(o.Object), object.IDOf(o.Unstructured)} }
	byKind := func(o render.Object) key { return key{o.Template, object.Hook(o.Object), object.ID{Kind: o.GetKind()}} }
	aligned = make([]*unstructured.Unstructured, len(first))
	extra = second
	var renames []string
	for _, keyOf := range []func(render.Object) key{exactly, byKind} {
		waiting := map[key][]int{}
		for i, o := range first {
			if aligned[i] == nil {
				waiting[keyOf(o)] = append(waiting[keyOf(o)], i)
			}
		}
		var unpaired []render.Object
		for _, o := range extra {
			k := keyOf(o)
			if len(waiting[k]) == 0 {
				unpaired = append(unpaired, o)
				continue
			}
			i := waiting[k][0]
			waiting[k] = waiting[k][1:]
			aligned[i] = o.Unstructured
			if k.hook != "" && o.GetName() != first[i].GetName() {
				renames = append(renames, o.GetName(), first[i].GetName())
			}
		}
		extra = unpaired
	}
	if len(renames) == 0 {
		return aligned, extra
	}
	rename := strings.NewReplacer(renames...).Replace
	for i, u := range aligned {
		if u != nil && u != first[i].Unstructured {
			aligned[i] = u.DeepCopy()
			object.MapStrings(aligned[i].Object, rename)
		}
	}
	return aligned, extra
}

// Compare returns the differences between two renderings, and the second as Align gives it.
// fill says what the variables in the first are expected to have become, and may be nil.
func Compare(first, second []render.Object, fill func(variables.Use) (string, bool)) ([]Difference, []*unstructured.Unstructured) {
	aligned, extra := Align(first, second)
	c := comparer{fill: fill}
	for i, o := range first {
		c.object, c.id = i, object.IDOf(o.Unstructured)
		if aligned[i] == nil {
			c.add(object.Place{}, nil, nil, true)
		} else if aligned[i] != o.Unstructured {
			c.compare(object.Place{}, o.Object, aligned[i].Object)
		}
	}
	for _, o := range extra {
		c.found = append(c.found, Difference{Object: -1, ID: object.IDOf(o.Unstructured), Shape: true})
	}
	return c.found, aligned
}

type comparer struct {
	fill   func(variables.Use) (string, bool)
	object int
	id     object.ID
	found  []Difference
}

var identity = []object.Pointer{"/apiVersion", "/kind", "/metadata/name", "/metadata/namespace", "/metadata/annotations/helm.sh~1hook"}

// IsIdentity reports a field that the lock fixes, and that so can be no hole.
func IsIdentity(path object.Pointer) bool { return slices.Contains(identity, path) }

func (c *comparer) add(at object.Place, was, now any, shape bool) {
	shape = shape || IsIdentity(at.Exact)
	c.found = append(c.found, Difference{Object: c.object, ID: c.id, Place: at, Was: was, Now: now, Shape: shape})
}

func (c *comparer) expected(text string) string {
	if c.fill == nil {
		return text
	}
	return variables.FillString(text, c.fill)
}

func (c *comparer) compare(at object.Place, was, now any) {
	if reflect.DeepEqual(was, now) {
		return
	}
	nowMap, isMap := now.(map[string]any)
	nowList, isList := now.([]any)
	switch was := was.(type) {
	case map[string]any:
		keys := slices.Sorted(maps.Keys(was))
		isMissing := func(key string) bool {
			_, exists := nowMap[c.expected(key)]
			return !exists
		}
		if !isMap || len(was) != len(nowMap) || slices.ContainsFunc(keys, isMissing) {
			c.add(at, nil, nil, true)
			return
		}
		for _, key := range keys {
			c.compare(at.Key(key), was[key], nowMap[c.expected(key)])
		}
	case []any:
		if !isList || len(was) != len(nowList) {
			c.add(at, nil, nil, true)
			return
		}
		for i := range was {
			c.compare(at.Item(was, i), was[i], nowList[i])
		}
	case string:
		if expected := c.expected(was); now != any(expected) {
			c.add(at, expected, now, isMap || isList)
		}
	default:
		c.add(at, was, now, isMap || isList || was == nil)
	}
}
