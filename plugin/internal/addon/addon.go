// Package addon loads an addon's vendored files, checked against the lock, and renders them for one cluster.
package addon

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/internal/holes"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/vendored"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/inventory"
)

// Addon is an entry of the set with its objects.
type Addon struct {
	manifests.Addon
	// Locked is empty when the lock has no matching entry.
	Locked lock.Addon
	// Objects are what an install applies or runs.
	Objects []*Object
	// DeleteHooks run when the addon is removed. One that an install runs too is also among Objects.
	DeleteHooks []*Object
	// Managed is true when this cluster's cloud runs the addon. It then has no objects.
	Managed bool
	// Err says why the files cannot be trusted. Objects then holds only those that can.
	Err error
	// Unvendored warns of edits to its local inputs. It is no error, since a checkout may hold them encrypted.
	Unvendored []string
	// Upgraded says that Objects are those that the chart gives for an upgrade, where that makes a difference.
	Upgraded bool
	// Filling is nil until the holes are filled for a cluster.
	Filling *Filling

	// variants are the objects of all files, and kept the files of the charts that fill holes.
	variants []*Object
	kept     []vendored.File
	// storeNamespace is the inventory's.
	storeNamespace string
}

// Object is one vendored file. It is parsed on first use, which an unchanged object may never see.
type Object struct {
	object.ID
	Version string
	// Hooks are the Helm events at which the object is applied. An ordinary object has none.
	Hooks []string
	// Twins are the addon's other objects of the same identity. At most one of them all is no hook.
	Twins []*Object
	// SharedWith is the first addon of the set that ships the object too, if that is another. The labels name that one.
	SharedWith *Addon
	// Holes are the fields that a kept chart fills in.
	Holes []*holes.Marked
	// IsStore marks the Secret that keeps the addon's generated values.
	IsStore bool

	file  lock.File
	data  []byte
	parse func() (*unstructured.Unstructured, error)

	parsingAhead sync.Once
	parsedAhead  atomic.Pointer[unstructured.Unstructured]
}

// LoadAll loads every addon of the set.
func LoadAll(w *manifests.Workspace) []*Addon {
	var addons []*Addon
	for _, a := range w.Set.Addons {
		addons = append(addons, Load(w, a))
	}
	return addons
}

// Load reads and verifies an addon's files.
func Load(w *manifests.Workspace, a manifests.Addon) *Addon {
	out := &Addon{Addon: a, storeNamespace: inventory.DefaultNamespace}
	locked, err := w.Locked(a)
	if err != nil {
		out.Err = err
		return out
	}
	out.Locked = *locked
	out.Unvendored = vendored.WarningsOfEdits(w, locked)
	files, err := vendored.Read(w, locked)
	for _, f := range files {
		if vendored.IsKept(f.File) {
			out.kept = append(out.kept, f)
		} else if f.Kind != "" {
			o := newObject(f.File, f.Data)
			err = errors.Join(err, o.findHoles())
			out.variants = append(out.variants, o)
		}
	}
	out.Err = err
	out.choose()
	return out
}

// HasVariants reports a chart that gives other objects for an upgrade than for an install.
func (a *Addon) HasVariants() bool {
	return slices.ContainsFunc(a.variants, func(o *Object) bool { return o.file.OnlyOn != "" })
}

// UseUpgrade gives the addon the objects for an upgrade. Call it before anything looks at them.
func (a *Addon) UseUpgrade() {
	a.Upgraded = true
	a.choose()
}

// AtInstall returns the form that an object of the upgrade has at install, or nil if it has no other.
func (a *Addon) AtInstall(o *Object) *Object {
	for _, other := range a.variants {
		if o.file.OnlyOn == vendored.Upgrade && other.file.OnlyOn == vendored.Install && other.ID == o.ID && other.file.Hook == o.file.Hook {
			return other
		}
	}
	return nil
}

// Variant names the one in use, as the lock does.
func (a *Addon) Variant() string {
	if a.Upgraded {
		return vendored.Upgrade
	}
	return vendored.Install
}

func (a *Addon) choose() {
	a.Objects, a.DeleteHooks = nil, nil
	for _, o := range a.variants {
		o.Twins = nil
		if !vendored.Applies(o.file, a.Variant()) {
			continue
		}
		if object.HasEvent(o.file.Hook, object.DeleteEvents) {
			a.DeleteHooks = append(a.DeleteHooks, o)
		}
		if !object.OnlyAtDeletion(o.file.Hook) {
			a.Objects = append(a.Objects, o)
		}
	}
	// Both variants have it, so that a value which only one of them shows is not lost in between.
	if slices.ContainsFunc(a.variants, (*Object).HasGenerated) {
		a.Objects = append(a.Objects, a.newStore())
	}
	byID := map[object.ID][]*Object{}
	for _, o := range a.Objects {
		for _, twin := range byID[o.ID] {
			twin.Twins = append(twin.Twins, o)
			o.Twins = append(o.Twins, twin)
		}
		byID[o.ID] = append(byID[o.ID], o)
	}
}

// MarkShared fills in SharedWith among the addons that one cluster gets.
func MarkShared(addons []*Addon) {
	first := map[object.ID]*Addon{}
	for _, a := range addons {
		for _, o := range a.Objects {
			if first[o.ID] == nil {
				first[o.ID] = a
			}
			if first[o.ID] != a {
				o.SharedWith = first[o.ID]
			}
		}
	}
}

func newObject(f lock.File, data []byte) *Object {
	o := &Object{ID: object.IDOfFile(f), Version: schema.FromAPIVersionAndKind(f.APIVersion, f.Kind).Version, file: f, data: data}
	o.Hooks = object.HookEvents(f.Hook)
	o.parse = sync.OnceValues(vendored.File{File: f, Data: data}.Object)
	return o
}

func (o *Object) ownCopy() (*unstructured.Unstructured, error) {
	if o.GroupKind() == object.CRD {
		return o.ownCRD()
	}
	u, err := o.parse()
	return u.DeepCopy(), err
}

// Fields returns the object as it is in its file. It is shared: do not change it.
// A broken file is empty here, and is reported when it is rendered.
func (o *Object) Fields() map[string]any {
	if u, err := o.parse(); err == nil {
		return u.Object
	}
	return nil
}

// Mentions reports whether the file holds text, which is far cheaper to learn than its structure.
func (o *Object) Mentions(text string) bool { return bytes.Contains(o.data, []byte(text)) }

// GroupVersionKind returns the object's type, in the version that it is written in.
func (o *Object) GroupVersionKind() schema.GroupVersionKind {
	return o.GroupKind().WithVersion(o.Version)
}

// HelmRelease returns NAMESPACE/NAME of the release that Helm would make of the addon.
func (a *Addon) HelmRelease() string {
	name := a.Name
	if a.Source.Helm != nil {
		name = cmp.Or(a.Source.Helm.ReleaseName, name)
	}
	return cmp.Or(a.Namespace, "default") + "/" + name
}

// Ships reports whether the addon has that object.
func (a *Addon) Ships(id object.ID) bool {
	return slices.ContainsFunc(a.Objects, func(o *Object) bool { return o.ID == id })
}

// Digest is a short hash of parts, for telling whether anything changed.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:10])
}
