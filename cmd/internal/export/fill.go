package export

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/images"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
)

// filler fills variables and relocates images by patching whole strings. Flux's own substitution would also rewrite
// every other ${…}, such as a shell script's, and Argo CD has none.
type filler struct {
	request  Request
	rules    manifests.ImageRules
	value    func(variables.Use) (string, bool)
	problems map[string]string
}

func newFiller(r Request, a manifests.Addon, locked *lock.Addon) *filler {
	f := &filler{request: r, rules: a.ImageRules, problems: map[string]string{}}
	resolve := variables.Resolve(a.Variables, r.Variables, func(name string) {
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
		if given, ok := variables.Value(a.Variables, r.Variables, u.Name); ok && given == "" && slices.Contains(locked.NotEmpty, u.Name) {
			f.problems[u.Name] = fmt.Sprintf("%s: the variable %s is empty, and for an empty value the chart gives other objects than were reviewed: give it one. %s",
				a.ID(), u.Name, variables.EnvironmentAdvice)
		}
		value, ok := resolve(u)
		if strings.ContainsFunc(value, kustomizeCannotCarry) {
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

// operations give each string of o the text that install would give it.
func (f *filler) operations(o *unstructured.Unstructured) (ops []operation) {
	relocated := o
	if len(f.request.Mirrors) > 0 || f.request.NoDigests {
		relocated = o.DeepCopy()
		images.Relocate(relocated.Object, f.rules, f.relocate)
	}
	object.Walk(o.Object, func(at object.Place, value any) bool {
		old, isText := value.(string)
		if !isText {
			return true
		}
		text, _ := at.Exact.Get(relocated.Object).(string)
		if filled := variables.FillString(text, f.value); filled != old {
			ops = append(ops, replace(at.Exact, old, filled)...)
		}
		return true
	})
	return ops
}

func (f *filler) relocate(ref string) string {
	// An image with no tag would become :latest, which is not what was reviewed.
	if image := images.Split(ref); f.request.NoDigests && image.Tag != "" {
		ref = image.Tagged()
	}
	return f.request.Mirrors.Image(ref)
}
