// Package export writes the objects that have Flux or Argo CD reconcile a workspace's vendored folders.
package export

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/kubectl-addons/internal/holes"
	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/vendored"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
)

type fields = map[string]any

// Step is an addon and those that it waits for, as TYPE/NAME.
type Step struct {
	Addon string
	After []string
}

// Request says what to export, and where the engine finds it.
type Request struct {
	Workspace *manifests.Workspace
	// Steps come after those that they wait for.
	Steps []Step
	// Exclude lists addons to leave out, as TYPE/NAME.
	Exclude   []string
	Variables map[string]string
	Mirrors   mirror.Rules
	NoDigests bool
	// Repo is the git repository's URL, and Path the workspace's folder in it.
	Repo, Path string
	// Revision is a branch, refs/tags/TAG or a commit.
	Revision string
	// Namespace is where the engine's objects go.
	Namespace string
	Flux      FluxSettings
}

// Prefix starts the name of each object. It has the environment, since one engine may serve the clusters of several.
func (r Request) Prefix() string {
	if r.Workspace.Environment == "" {
		return r.Workspace.Set.Name
	}
	return r.Workspace.Set.Name + "." + r.Workspace.Environment
}

// Result is an export.
type Result struct {
	Objects []*unstructured.Unstructured
	// Notes say what does not carry over.
	Notes []string
}

// unit is an addon as either engine needs it.
type unit struct {
	manifests.Addon
	name, path string
	after      []*unit
	// namespaces are those that its objects are in, and that nothing ahead of it brings.
	namespaces []string
	patches    []any
	// objects are those that the engine applies from it, as they are vendored.
	objects []*unstructured.Unstructured
	// kept are the objects that must never be pruned, beside those of the kinds that hold data.
	kept []object.ID
	// ships are its own Namespaces and those of all that it waits for.
	ships             map[string]bool
	hooks, passingJob bool
	// notes say which of its objects the engine does not get from it.
	notes []string
}

func (r Request) units() (units []*unit, notes []string, err error) {
	// An addon that is left out stands for what it waited for, so that the rest keep their order.
	standsFor := map[string][]*unit{}
	owners := owners{}
	var errs []error
	for _, step := range r.Steps {
		a, err := r.Workspace.Set.Find(step.Addon)
		if err != nil {
			return nil, nil, err
		}
		var after []*unit
		for _, id := range step.After {
			after = append(after, standsFor[id]...)
		}
		after = sortedUnits(after)
		standsFor[a.ID()] = after
		switch clouds := strings.Join(a.Source.Clouds(), ", "); {
		case slices.Contains(r.Exclude, a.ID()):
			notes = append(notes, a.ID()+" is excluded, and nothing waits for it")
			continue
		case a.Source.Vendored() == "":
			notes = append(notes, fmt.Sprintf("%s is run by a cloud (%s): it is left out, and nothing waits for it", a.ID(), clouds))
			continue
		case clouds != "":
			notes = append(notes, fmt.Sprintf("%s is exported as vendored: exclude it where the cloud (%s) runs it", a.ID(), clouds))
		}
		if a.Type == manifests.TypeCNI {
			notes = append(notes, a.ID()+": the engine neither detects another CNI nor starts without one; on a new cluster, install the CNI first")
		}
		u := &unit{Addon: a, name: nameOf(r.Prefix(), a), after: after}
		errs = append(errs, u.load(r, owners))
		notes = append(notes, u.notes...)
		units = append(units, u)
		standsFor[a.ID()] = []*unit{u}
	}
	if slices.ContainsFunc(units, func(u *unit) bool { return len(u.patches) > 0 }) {
		notes = append(notes, "some patches quote the vendored text: export again after each `vendor`")
	}
	if environment := r.Workspace.Environment; environment != "" {
		notes = append(notes, "nothing checks that the engine's cluster is "+environment+". A change can move an addon, and leave its folder to another environment: "+
			"export again after each `vendor` and `promote`, in the same commit")
	}
	if r.NoDigests {
		notes = append(notes, "images run by tag, not by digest, so nothing proves that they are what was reviewed")
	}
	notes = append(notes, "the lock, the inventory and install's checks do not carry over: in CI, run `kubectl addons vendor --check`, and this command with --check FILE")
	return units, notes, errors.Join(errs...)
}

func sortedUnits(units []*unit) []*unit {
	return slices.Compact(slices.SortedFunc(slices.Values(units), func(a, b *unit) int { return strings.Compare(a.name, b.name) }))
}

// nameOf joins with dots, which no part can hold. Both engines also use the name as a label value.
func nameOf(prefix string, a manifests.Addon) string {
	name := prefix + "." + a.Type + "." + a.Name
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s.%x", strings.TrimRight(a.Name[:min(52, len(a.Name))], "-"), sum[:5])
}

// load reads the addon's files, checked against the lock.
func (u *unit) load(r Request, owners owners) error {
	u.ships = map[string]bool{"": true, "default": true, "kube-system": true, "kube-public": true, "kube-node-lease": true}
	for _, before := range u.after {
		maps.Copy(u.ships, before.ships)
	}
	locked, err := r.Workspace.Locked(u.Addon)
	if err != nil {
		return err
	}
	u.path = path.Join(r.Path, r.Workspace.Set.Folder(locked))
	files, err := vendored.ReadObjects(r.Workspace, locked)
	if err != nil {
		return err
	}
	u.notes = append(u.notes, vendored.WarningsOfEdits(r.Workspace, locked)...)
	fill := newFiller(r, u.Addon, locked)
	for _, name := range slices.Sorted(maps.Keys(u.Variables)) {
		if _, given := r.Variables[name]; !given && u.Variables[name].FromCluster != "" && !u.Overrides(name) {
			u.notes = append(u.notes, fmt.Sprintf("%s: an export reads no cluster, so %s has its default; pass --set %[2]s=VALUE if the cluster differs", u.ID(), name))
		}
	}
	used := map[string]bool{}
	leftOut := vendored.LeftOut(locked.Files)
	for _, f := range files {
		if leftOut[f.Path] {
			u.notes = append(u.notes, u.ID()+": "+whyLeftOut(f.File))
			continue
		}
		o, err := f.Object()
		if err != nil {
			return err
		}
		if bytes.Contains(f.Data, []byte(holes.Key)) {
			if err := u.refuseHoles(o); err != nil {
				return err
			}
		}
		if err := u.refuseControlCharacters(o); err != nil {
			return err
		}
		patch := jsonPatch(object.IDOf(o), append(fill.operations(o), unapplied(o)...))
		owned, err := owners.claim(u, object.IDOf(o), patch)
		if err != nil {
			return errors.Join(fill.err(), err)
		}
		if owned {
			used[o.GetNamespace()] = true
			u.add(o, patch)
		}
	}
	u.namespaces = slices.DeleteFunc(slices.Sorted(maps.Keys(used)), func(name string) bool { return u.ships[name] })
	return fill.err()
}

func whyLeftOut(f lock.File) string {
	id, event := object.IDOfFile(f), object.FirstEvent(f.Hook)
	switch {
	case object.OnlyAtDeletion(f.Hook):
		return fmt.Sprintf("the %s hook %s is left out, so removing the addon will not run it", event, id)
	case f.OnlyOn == vendored.Upgrade:
		return fmt.Sprintf("the %s that the chart gives for an upgrade is left out; the engine always gets what it gives for an install", id)
	}
	return fmt.Sprintf("the %s hook %s is left out, since another object of the addon has its name", event, id)
}

func (u *unit) refuseHoles(o *unstructured.Unstructured) error {
	found, err := holes.Find(o.Object)
	if len(found) == 0 {
		return err
	}
	return fmt.Errorf("%s cannot be exported: only `kubectl addons install` can fill in %s %s, which its chart makes of %s. "+
		"Pass --exclude %[1]s and go on installing it; or set `values` that name an existing Secret, have the cluster issue the value, or give it as it is, and vendor again",
		u.ID(), object.IDOf(o), found[0].Named, found[0].From)
}

func (u *unit) add(o *unstructured.Unstructured, patch fields) {
	id := object.IDOf(o)
	if id.GroupKind() == object.Namespace {
		u.ships[id.Name] = true
	}
	u.objects = append(u.objects, o)
	takesClaims := id.GroupKind() == object.StatefulSet && object.Get[string](o.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
	if takesClaims {
		u.notes = append(u.notes, fmt.Sprintf("%s: %s is never pruned, since `whenDeleted: Delete` would take its claims with it", u.ID(), id))
	}
	if takesClaims || object.MarkedKeep(o.Object) && !object.HoldsData(id.GroupKind()) {
		u.kept = append(u.kept, id)
	}
	u.hooks = u.hooks || object.Hook(o.Object) != ""
	u.passingJob = u.passingJob || id.GroupKind() == object.Job && object.Get[fields](o.Object, "spec")["ttlSecondsAfterFinished"] != nil
	if patch != nil {
		u.patches = append(u.patches, patch)
	}
}

// jobNotes says how an engine treats hooks and Jobs otherwise than install does.
func (u *unit) jobNotes(hooks string) (notes []string) {
	if u.hooks {
		notes = append(notes, u.ID()+": "+hooks)
	}
	if u.passingJob {
		notes = append(notes, u.ID()+": a Job with ttlSecondsAfterFinished runs again whenever it is gone")
	}
	return notes
}

func newObject(apiVersion, kind, namespace, name string, annotations map[string]string, spec fields) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: fields{"apiVersion": apiVersion, "kind": kind}}
	u.SetNamespace(namespace)
	u.SetName(name)
	u.SetAnnotations(annotations)
	if spec != nil {
		u.Object["spec"] = spec
	}
	return u
}
