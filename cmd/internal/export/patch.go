package export

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/manifests"
)

// operation is one step of a JSON patch.
type operation struct {
	Op    string  `json:"op"`
	Path  string  `json:"path"`
	Value *string `json:"value,omitempty"`
}

// filler fills variables by patching whole strings. Flux's own substitution would also rewrite
// every other ${…}, such as a shell script's, and Argo CD has none.
type filler struct {
	value    func(variables.Use) (string, bool)
	problems map[string]string
}

func newFiller(a manifests.Addon, given map[string]string) *filler {
	f := &filler{problems: map[string]string{}}
	resolve := variables.Resolve(a.Variables, given, func(name string) {
		f.problems[name] = fmt.Sprintf("%s needs a value for %s: pass --set %[2]s=VALUE, --values FILE or --from-env", a.ID(), name)
	})
	f.value = func(u variables.Use) (string, bool) {
		// A default may mention a secret, which resolve would fill in.
		for name, v := range a.Variables {
			if v.Secret && (name == u.Name || mentions(u.Default, name)) {
				f.problems[name] = fmt.Sprintf("%s uses the secret variable %s, which an export would put in git: "+
					"patch the addon to read a Secret, or leave it out with --exclude %[1]s", a.ID(), name)
				return "", false
			}
		}
		value, ok := resolve(u)
		if strings.ContainsFunc(value, func(r rune) bool { return r >= 0x7f && r <= 0x9f }) {
			f.problems[u.Name] = fmt.Sprintf("the value of %s holds a control character that kustomize cannot carry: remove it", u.Name)
		}
		return value, ok
	}
	return f
}

func mentions(text, name string) bool {
	return slices.ContainsFunc(variables.Uses(fields{"": text}), func(u variables.Use) bool { return u.Name == name })
}

func (f *filler) err() error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(f.problems)) {
		errs = append(errs, errors.New(f.problems[name]))
	}
	return errors.Join(errs...)
}

// patch fills in variables and drops placeholders that an engine would put back over a controller's value. It may be nil.
func (f *filler) patch(o *unstructured.Unstructured) fields {
	var ops []operation
	eachString(o.Object, "", func(pointer, old string) {
		// The test fails the engine's build, rather than undo an update, once the file has moved on.
		test := operation{"test", pointer, &old}
		if filled := variables.FillString(old, f.value); filled != old {
			ops = append(ops, test, operation{"replace", pointer, &filled})
		} else if strings.HasSuffix(pointer, "/caBundle") && old == "Cg==" {
			ops = append(ops, test, operation{"remove", pointer, nil})
		}
	})
	id := object.IDOf(o)
	if _, has := o.Object["rules"]; has && id.GroupKind() == object.ClusterRole && o.Object["aggregationRule"] != nil {
		ops = append(ops, operation{"remove", "/rules", nil})
	}
	if ops == nil {
		return nil
	}
	var lines []string
	for _, op := range ops {
		line, _ := json.Marshal(op) // strings always encode
		lines = append(lines, string(line))
	}
	return fields{"target": target(id), "patch": "[" + strings.Join(lines, ",\n ") + "]\n"}
}

// eachString visits string values in a fixed order, with their JSON pointers.
func eachString(v any, pointer string, visit func(pointer, s string)) {
	switch v := v.(type) {
	case string:
		visit(pointer, v)
	case []any:
		for i, item := range v {
			eachString(item, fmt.Sprintf("%s/%d", pointer, i), visit)
		}
	case fields:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			eachString(v[key], pointer+"/"+object.EscapeStep(key), visit)
		}
	}
}

// target selects one object. Kustomize reads each field as a regular expression, and an empty one as any.
func target(id object.ID) fields {
	t := fields{"group": cmp.Or(regexp.QuoteMeta(id.Group), "^$"), "kind": id.Kind, "name": regexp.QuoteMeta(id.Name)}
	if id.Namespace != "" {
		t["namespace"] = id.Namespace
	}
	return t
}

func annotate(target fields, key, value string) fields {
	return fields{"target": target, "patch": fmt.Sprintf("apiVersion: v1\nkind: Any\nmetadata:\n  name: any\n  annotations:\n    %s: %s\n", key, value)}
}

// patchesKeeping returns the unit's patches, and those that give an annotation to all that must outlast pruning.
// They go by kind, so that they also cover what a later release adds.
func (u *unit) patchesKeeping(key, value string) []any {
	var kinds []string
	for _, gk := range object.DataKinds {
		kinds = append(kinds, gk.Kind)
	}
	patches := append(slices.Clone(u.patches), annotate(fields{"kind": strings.Join(kinds, "|")}, key, value))
	for _, id := range u.kept {
		patches = append(patches, annotate(target(id), key, value))
	}
	return patches
}
