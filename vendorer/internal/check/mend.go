package check

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/advice"
	"example.com/kubectl-addons/internal/object"
)

// pointer holds the keys and indexes that lead to a value in an object.
type pointer []string

func (p pointer) to(steps ...string) pointer { return slices.Concat(p, steps) }

func (p pointer) item(i int) pointer { return p.to(strconv.Itoa(i)) }

// String is the JSON pointer, as quoted YAML.
func (p pointer) String() string {
	var text string
	for _, step := range p {
		text += "/" + object.EscapeStep(step)
	}
	return scalar(text)
}

// scalar writes a value as YAML.
func scalar(v any) string {
	if text, ok := v.(string); ok {
		return advice.Quote(text)
	}
	if v == nil {
		return "null"
	}
	return fmt.Sprint(v)
}

// operation is one step of a JSON patch, as YAML. It quotes only the keys of list items, since another value may be a secret.
type operation string

func remove(at pointer) operation { return operation(fmt.Sprintf("{op: remove, path: %s}", at)) }

func duplicate(from, to pointer) operation {
	return operation(fmt.Sprintf("{op: copy, from: %s, path: %s}", from, to))
}

func replace(at pointer, value any) operation {
	return operation(fmt.Sprintf("{op: replace, path: %s, value: %s}", at, scalar(value)))
}

// expect makes a patch fail, rather than change another item, once a new release has moved the list's items.
func expect(at pointer, value any) operation {
	return operation(fmt.Sprintf("{op: test, path: %s, value: %s}", at, scalar(value)))
}

// mend is the operations that remove a fault from the mapping or list at a pointer.
type mend struct {
	at         pointer
	operations []operation
}

func (c *checker) propose(u *unstructured.Unstructured, at pointer, operations ...operation) {
	c.mends[u] = append(c.mends[u], mend{slices.Clone(at), operations})
}

// patches returns the text to paste into addons.yaml, or "" when no fault has a mend.
func (c *checker) patches() string {
	if len(c.mends) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("\nThese patches drop the unknown fields and the repeated or null items. Add them to the addon's entry, after any that it has:" + advice.Patches)
	for _, u := range c.objects {
		mends := c.mends[u]
		if len(mends) == 0 {
			continue
		}
		// The deepest come first, since removing an item moves all that is in the later ones.
		slices.SortFunc(mends, func(a, b mend) int {
			return cmp.Or(len(b.at)-len(a.at), slices.Compare(a.at, b.at), slices.Compare(a.operations, b.operations))
		})
		var operations []string
		// Two workloads behind one Service may ask for the same change to it.
		for _, m := range slices.CompactFunc(mends, func(a, b mend) bool { return slices.Equal(a.operations, b.operations) }) {
			for _, op := range m.operations {
				operations = append(operations, string(op))
			}
		}
		b.WriteString(advice.Patch(u, c.objects, operations...))
	}
	return b.String()
}
