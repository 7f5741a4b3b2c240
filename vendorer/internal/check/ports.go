package check

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
)

// resolveContainerPorts keeps the first, with what only the others set. Where the addon uses a name that is lost, it gets the number.
func (c *checker) resolveContainerPorts(r repeat) resolution {
	resolved := resolution{keep: r.indexes[0]}
	kept := maps.Clone(r.item(resolved.keep))
	for _, i := range r.indexes[1:] {
		for _, key := range []string{"name", "hostPort", "hostIP"} {
			switch value := r.item(i)[key]; {
			case value == nil:
			case kept[key] == nil:
				kept[key] = value
				resolved.operations = append(resolved.operations, duplicate(r.list.item(i).to(key), r.list.item(resolved.keep).to(key)))
			case key != "name" && !reflect.DeepEqual(kept[key], value):
				return resolution{keep: -1, remark: ", and they differ in " + key + ": remove one"}
			}
		}
	}
	for _, name := range otherNames(r, kept["name"]) {
		c.useNumberInContainer(r.list[:len(r.list)-1], name, kept["containerPort"])
		c.useNumberInServices(name, kept["containerPort"])
	}
	resolved.remark = lostNames(r, kept["name"])
	return resolved
}

func otherNames(r repeat, kept any) []string {
	var names []string
	for _, i := range r.indexes {
		if name := object.Get[string](r.item(i), "name"); name != "" && name != kept {
			names = append(names, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// lostNames warns, since a monitor, an Ingress or a network policy may name the port too.
func lostNames(r repeat, kept any) string {
	names := otherNames(r, kept)
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("; with the patch, no port is called %s", strings.Join(names, " or "))
}

// portUsers are the fields of a container that can name one of its ports.
var portUsers = []pointer{{"livenessProbe"}, {"readinessProbe"}, {"startupProbe"}, {"lifecycle", "postStart"}, {"lifecycle", "preStop"}}

func (c *checker) useNumberInContainer(container pointer, name string, number any) {
	for _, user := range portUsers {
		for _, handler := range []string{"httpGet", "tcpSocket"} {
			at := container.to(user...).to(handler, "port")
			if valueAt(c.current.Object, at) == name {
				c.propose(c.current, at, expect(at, name), replace(at, number))
			}
		}
	}
}

func (c *checker) useNumberInServices(name string, number any) {
	for _, u := range c.objects {
		if object.IDOf(u).GroupKind() != object.Service || !c.selectsCurrent(u) {
			continue
		}
		for i := range object.Get[[]any](u.Object, "spec", "ports") {
			at := pointer{"spec", "ports"}.item(i).to("targetPort")
			if valueAt(u.Object, at) == name {
				c.propose(u, at, expect(at, name), replace(at, number))
			}
		}
	}
}

// selectsCurrent reports whether a Service leads to the pods whose container is being checked.
func (c *checker) selectsCurrent(service *unstructured.Unstructured) bool {
	// The steps end in spec, containers and an index.
	pod := c.steps[:max(0, len(c.steps)-3)]
	labels, _ := valueAt(c.current.Object, pod.to("metadata", "labels")).(map[string]any)
	selector := object.WithoutNulls(object.Get[map[string]any](service.Object, "spec", "selector"))
	for key, value := range selector {
		if !reflect.DeepEqual(labels[key], value) {
			return false
		}
	}
	return len(selector) > 0 && service.GetNamespace() == c.id.Namespace
}

func valueAt(v any, at pointer) any {
	for _, step := range at {
		switch parent := v.(type) {
		case map[string]any:
			v = parent[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i >= len(parent) {
				return nil
			}
			v = parent[i]
		default:
			return nil
		}
	}
	return v
}
