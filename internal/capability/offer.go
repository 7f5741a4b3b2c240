// Package capability answers a chart's questions about APIs from what the set's other addons bring.
package capability

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/vendored"
	"example.com/kubectl-addons/lock"
)

// Offer is what an addon's objects add to a cluster's API. The zero value adds nothing.
type Offer struct {
	crds []definition
	// aggregated holds the GROUP/VERSION of each APIService. Its kinds are not known.
	aggregated []string
}

// definition is a CRD. Those on disk are large, so one is parsed only if it may hold an answer.
type definition struct {
	group    string
	mentions func(text string) bool
	apis     func() []string
}

// Rendered returns what objects bring. It keeps none of them.
func Rendered(objects []*unstructured.Unstructured) Offer {
	var o Offer
	for _, u := range objects {
		id := object.IDOf(u)
		o.add(id, object.Hook(u.Object), func() definition {
			apis := served(u)
			return definition{mentions: func(string) bool { return true }, apis: func() []string { return apis }}
		})
	}
	return o
}

// Vendored returns what the files of a lock entry bring. A damaged file brings nothing, and is for the caller to report.
func Vendored(workspace fs.FS, entry *lock.Addon) Offer {
	var o Offer
	if entry == nil {
		return o
	}
	for _, f := range entry.Files {
		o.add(object.IDOfFile(f), f.Hook, func() definition {
			read := sync.OnceValue(func() []byte {
				data, _ := f.Read(workspace)
				return data
			})
			return definition{
				mentions: func(text string) bool { return bytes.Contains(read(), []byte(text)) },
				apis: sync.OnceValue(func() []string {
					u, err := vendored.File{File: f, Data: withoutSchemas(read())}.Object()
					if err != nil {
						return nil
					}
					return served(u)
				}),
			}
		})
	}
	return o
}

// File is a vendored object that is parsed on first use.
type File interface {
	Mentions(text string) bool
	Fields() map[string]any
}

// AddFile adds what the object brings.
func (o *Offer) AddFile(id object.ID, f File) {
	o.add(id, "", func() definition {
		return definition{mentions: f.Mentions, apis: func() []string { return served(&unstructured.Unstructured{Object: f.Fields()}) }}
	})
}

func (o *Offer) add(id object.ID, hook string, define func() definition) {
	first, group, _ := strings.Cut(id.Name, ".")
	switch kind := id.GroupKind(); {
	case object.OnlyAtDeletion(hook) || object.Builtin(group):
	case kind == object.CRD:
		crd := define()
		crd.group = group
		o.crds = append(o.crds, crd)
	case kind == object.APIService:
		o.aggregated = append(o.aggregated, group+"/"+first)
	}
}

// withoutSchemas cuts nearly all of a CRD's text, and so of the time to parse it. It relies on how vendor indents.
func withoutSchemas(crd []byte) []byte {
	var kept []byte
	inSchema := false
	for line := range bytes.Lines(crd) {
		text := bytes.TrimRight(line, "\r\n")
		if inSchema && (len(text) == 0 || bytes.HasPrefix(text, []byte("      "))) {
			continue
		}
		inSchema = string(text) == "    schema:"
		kept = append(kept, line...)
	}
	return kept
}

func served(crd *unstructured.Unstructured) []string {
	spec := object.Get[map[string]any](crd.Object, "spec")
	var apis []string
	for _, version := range object.Items[map[string]any](spec, "versions") {
		if version["served"] == true {
			api := object.Get[string](spec, "group") + "/" + object.Get[string](version, "name")
			apis = append(apis, api, api+"/"+object.Get[string](spec, "names", "kind"))
		}
	}
	return apis
}

// Has reports whether the offer holds GROUP/VERSION or GROUP/VERSION/KIND.
func (o Offer) Has(api string) bool {
	group, rest, _ := strings.Cut(api, "/")
	version, kind, _ := strings.Cut(rest, "/")
	return slices.Contains(o.aggregated, group+"/"+version) || slices.ContainsFunc(o.crds, func(crd definition) bool {
		return crd.group == group && crd.mentions(version) && crd.mentions(kind) && slices.Contains(crd.apis(), api)
	})
}

// List returns every API of the offer that has a known name, sorted.
func (o Offer) List() []string {
	apis := slices.Clone(o.aggregated)
	for _, crd := range o.crds {
		apis = append(apis, crd.apis()...)
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}
