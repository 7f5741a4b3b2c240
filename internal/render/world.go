package render

import (
	"cmp"
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"example.com/kubectl-addons/internal/object"
)

// sprigs are the functions that ours wrap.
var sprigs = sync.OnceValue(sprig.TxtFuncMap)

// world answers, for one run, the template functions whose result is not fixed by their arguments.
type world struct {
	Input
	askedAPI func(string)

	calls      []Answered
	counts     map[string]int
	unanswered []Question
	// listed says that a template has just taken the list of APIs, and it is not known yet what for.
	listed bool
}

func newWorld(in Input, askedAPI func(string)) *world {
	w := &world{Input: in, askedAPI: askedAPI, counts: map[string]int{}}
	if in.Installed != nil {
		w.calls = slices.Clone(in.Installed.Calls)
	}
	if askedAPI == nil {
		w.askedAPI = func(string) {}
	}
	return w
}

// Question is a call of lookup, or with no Kind of getHostByName.
type Question struct{ Kind, Namespace, Name string }

func (q Question) String() string {
	if q.Kind == "" {
		return "getHostByName for " + q.Name
	}
	return strings.TrimSpace("lookup for " + q.Kind + " " + path.Join(q.Namespace, q.Name))
}

func (w *world) functions() template.FuncMap {
	f := template.FuncMap{
		"lookup": w.lookup,
		"getHostByName": func(name string) string {
			w.unanswered = append(w.unanswered, Question{Name: name})
			return ""
		},
		// These follow Go's map order or the operating system; any fixed choice is right.
		"keys":   sortedKeys,
		"values": sortedValues,
		"osBase": path.Base, "osDir": path.Dir, "osClean": path.Clean, "osExt": path.Ext, "osIsAbs": path.IsAbs,
	}
	w.addAPIs(f)
	w.addChance(f)
	w.addCertificates(f)
	w.addClock(f)
	if w.Tests != nil {
		w.Tests.add(f)
	}
	return f
}

// lookup lets an upgrade find the passwords of its install, without which many charts refuse to render one.
// Other kinds would lack what the server fills in, which is what charts look them up for.
func (w *world) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	if w.Installed != nil && apiVersion == "v1" && (kind == "Secret" || kind == "ConfigMap") && !slices.Contains(w.Unseen, kind+" "+name) {
		for _, o := range w.Installed.Objects {
			if o.GetKind() == kind && o.GetName() == name && cmp.Or(o.GetNamespace(), namespace) == namespace {
				return asStored(o.DeepCopy().Object), nil
			}
		}
	}
	w.unanswered = append(w.unanswered, Question{Kind: kind, Namespace: namespace, Name: name})
	return map[string]any{}, nil
}

func asStored(fields map[string]any) map[string]any {
	data := map[string]any{}
	maps.Copy(data, object.Get[map[string]any](fields, "data"))
	for key, value := range object.Get[map[string]any](fields, "stringData") {
		text, _ := value.(string)
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	fields["data"] = data
	delete(fields, "stringData")
	return fields
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
