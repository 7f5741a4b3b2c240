package check

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/kubectl-addons/internal/object"
)

// repeat is the items of a list that share a key.
type repeat struct {
	list  pointer
	items []any
	// indexes are in order, and there are at least two.
	indexes []int
}

func (r repeat) item(i int) map[string]any {
	fields, _ := r.items[i].(map[string]any)
	return fields
}

// resolution says how a repeat becomes one item that does what all of them did.
type resolution struct {
	// keep is the index that stays, or -1 when no patch can do that.
	keep int
	// operations come before the others are removed.
	operations []operation
	// remark is added to the fault.
	remark string
}

// uniqueItems finds what `kubectl create` lets pass and server-side apply does not.
func (c *checker) uniqueItems(step, path string, v any, f field) {
	items, _ := v.([]any)
	if f.mergeKey == "" || c.typesOnly {
		return
	}
	var operations []operation
	var dropped []int
	byKey := map[string][]int{}
	for i, item := range items {
		if item == nil {
			c.fail(path, "item %d is null", i)
			operations = append(operations, expect(c.steps.to(step).item(i), nil))
			dropped = append(dropped, i)
		}
		if key := keyOf(item, f.mergeKey); key != "" {
			byKey[key] = append(byKey[key], i)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		if len(byKey[key]) == 1 {
			continue
		}
		r := repeat{list: c.steps.to(step), items: items, indexes: byKey[key]}
		resolved := c.resolve(r, f)
		c.fail(path, "two items have %s%s", key, resolved.remark)
		if resolved.keep < 0 {
			continue
		}
		for _, i := range r.indexes {
			operations = append(operations, expect(r.list.item(i).to(f.mergeKey), r.item(i)[f.mergeKey]))
			if i != resolved.keep {
				dropped = append(dropped, i)
			}
		}
		operations = append(operations, resolved.operations...)
	}
	if len(dropped) == 0 {
		return
	}
	list := c.steps.to(step)
	slices.Sort(dropped)
	for _, i := range slices.Backward(dropped) {
		operations = append(operations, remove(list.item(i)))
	}
	c.propose(c.current, list, operations...)
}

// keyOf describes what identifies a list's item, or returns "".
func keyOf(item any, mergeKey string) string {
	fields, _ := item.(map[string]any)
	if fields[mergeKey] == nil {
		return ""
	}
	key := fmt.Sprintf("%s %v", mergeKey, fields[mergeKey])
	// Two lists have a second key, which no Go tag records.
	if protocol, ok := fields["protocol"]; ok && protocol != "TCP" {
		key += fmt.Sprint("/", protocol)
	} else if when, ok := fields["whenUnsatisfiable"].(string); ok {
		key += "/" + when
	}
	return key
}

func (c *checker) resolve(r repeat, f field) resolution {
	first := r.indexes[0]
	if kind := typeOf(r.item(first)[f.mergeKey]); kind != "string" && kind != "integer" {
		return resolution{keep: -1}
	}
	switch f.typ {
	case reflect.TypeFor[[]corev1.EnvVar]():
		return resolveEnv(r)
	case reflect.TypeFor[[]corev1.ContainerPort]():
		return c.resolveContainerPorts(r)
	case reflect.TypeFor[[]corev1.HostAlias]():
		return resolveHostAliases(r)
	case reflect.TypeFor[[]corev1.ServicePort]():
		return resolution{keep: first, remark: lostNames(r, r.item(first)["name"])}
	}
	if slices.ContainsFunc(r.indexes, func(i int) bool { return !reflect.DeepEqual(r.item(i), r.item(first)) }) {
		return resolution{keep: -1, remark: ", and they differ: remove one, or change its " + f.mergeKey}
	}
	return resolution{keep: first}
}

// resolveEnv keeps the last, which is the one that a container sees. An entry before that one may have used an earlier value.
func resolveEnv(r repeat) resolution {
	first, last := r.indexes[0], r.indexes[len(r.indexes)-1]
	mention := fmt.Sprintf("$(%v)", r.item(first)["name"])
	for i := first + 1; i <= last; i++ {
		if !strings.Contains(object.Get[string](r.item(i), "value"), mention) {
			continue
		}
		if slices.ContainsFunc(r.indexes, func(j int) bool { return j == i || !reflect.DeepEqual(r.item(j), r.item(first)) }) {
			return resolution{keep: -1, remark: fmt.Sprintf(", and item %d reads the earlier one as %s: write that value out there, and remove the earlier one", i, mention)}
		}
		return resolution{keep: first}
	}
	return resolution{keep: last}
}

// resolveHostAliases gathers all host names in the first item.
func resolveHostAliases(r repeat) resolution {
	resolved := resolution{keep: -1}
	for _, i := range r.indexes {
		names := object.Get[[]any](r.item(i), "hostnames")
		if resolved.keep < 0 && len(names) > 0 {
			resolved.keep = i
			continue
		}
		for j := range names {
			resolved.operations = append(resolved.operations, duplicate(r.list.item(i).to("hostnames").item(j), r.list.item(resolved.keep).to("hostnames", "-")))
		}
	}
	resolved.keep = max(resolved.keep, r.indexes[0])
	return resolved
}
