package kustomize

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	yaml "go.yaml.in/yaml/v3"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/filters/patchstrategicmerge"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer/internal/helm"
)

// Patch is one of an addon's patches. It is applied to values, not to text that is written and read again,
// so it costs nothing for the objects that it does not touch and cannot change what it does not name.
type Patch struct {
	// Name is for errors.
	Name   string
	Text   []byte
	Target *manifests.PatchTarget
	// Options are kustomize's: allowNameChange and allowKindChange.
	Options map[string]bool
	// Namespace is what objects without one will get.
	Namespace string
}

// Apply returns the patched objects, and whether the patch found any.
func (p Patch) Apply(objects []*unstructured.Unstructured) (_ []*unstructured.Unstructured, matched bool, err error) {
	for option := range p.Options {
		if option != "allowNameChange" && option != "allowKindChange" {
			return nil, false, fmt.Errorf("%s: unknown option %q; known: allowKindChange, allowNameChange", p.Name, option)
		}
	}
	nodes, err := yamlfile.Nodes(p.Name, p.Text)
	if err != nil {
		return nil, false, err
	}
	docs, err := yamlfile.AsKustomize(p.Name, nodes...)
	switch {
	case err != nil:
		return nil, false, err
	case len(docs) == 0:
		return nil, false, fmt.Errorf("%s is empty", p.Name)
	case len(docs) > 1 && p.Target != nil:
		return nil, false, fmt.Errorf("%s has a target, so it must be one document", p.Name)
	}
	for _, doc := range docs {
		targets, err := p.targets(objects, doc.Value)
		if err != nil {
			return nil, false, fmt.Errorf("%s: %w", p.Name, err)
		}
		for _, u := range targets {
			id := object.IDOf(u)
			if err := p.applyTo(u, doc.Value); err != nil {
				if event := helm.OnlyOn(u); event != "" {
					err = fmt.Errorf("%w; the chart gives it in this form for an %s, and the patch must fit both forms, as a strategic-merge patch does", err, event)
				}
				return nil, false, fmt.Errorf("%s, on %s: %w", p.Name, id, err)
			}
		}
		matched = matched || len(targets) > 0
		objects = slices.DeleteFunc(objects, func(u *unstructured.Unstructured) bool { return u.Object == nil })
	}
	return objects, matched, nil
}

func (p Patch) targets(objects []*unstructured.Unstructured, patch any) ([]*unstructured.Unstructured, error) {
	if p.Target != nil {
		return p.selected(objects, *p.Target)
	}
	fields, _ := patch.(map[string]any)
	u := &unstructured.Unstructured{Object: fields}
	if u.GetKind() == "" || u.GetName() == "" {
		return nil, errors.New("a JSON patch needs a target; a strategic-merge patch needs one too, or a kind and a metadata.name")
	}
	found, err := p.selected(objects, manifests.PatchTarget{
		Group: regexp.QuoteMeta(u.GroupVersionKind().Group), Version: regexp.QuoteMeta(u.GroupVersionKind().Version),
		Kind: regexp.QuoteMeta(u.GetKind()), Name: regexp.QuoteMeta(u.GetName()), Namespace: regexp.QuoteMeta(u.GetNamespace()),
	})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the addon has no %s of %s to patch", object.IDOf(u), u.GetAPIVersion())
	}
	for _, other := range found[1:] {
		if p.idOf(other) != p.idOf(found[0]) {
			return nil, fmt.Errorf("the addon has %s and %s; give the patch a namespace", object.IDOf(found[0]), object.IDOf(other))
		}
	}
	return found, nil
}

// idOf is the identity that an object will have, if its kind is namespaced.
func (p Patch) idOf(u *unstructured.Unstructured) object.ID {
	id := object.IDOf(u)
	id.Namespace = cmp.Or(id.Namespace, p.Namespace)
	return id
}

// annotationsOf gives a hook that has a twin only its first event, since no selector can spell a list of them.
func (p Patch) annotationsOf(u *unstructured.Unstructured, objects []*unstructured.Unstructured) labels.Set {
	annotations := u.GetAnnotations()
	event := object.FirstEvent(annotations[object.HookAnnotation])
	isTwin := func(other *unstructured.Unstructured) bool { return other != u && p.idOf(other) == p.idOf(u) }
	if event != "" && slices.ContainsFunc(objects, isTwin) {
		annotations[object.HookAnnotation] = event
	}
	return annotations
}

// selected reads a target as kustomize does: each name is a regular expression that must match whole.
func (p Patch) selected(objects []*unstructured.Unstructured, t manifests.PatchTarget) ([]*unstructured.Unstructured, error) {
	byLabel, labelErr := labels.Parse(t.LabelSelector)
	byAnnotation, annotationErr := labels.Parse(t.AnnotationSelector)
	if err := errors.Join(labelErr, annotationErr); err != nil {
		return nil, fmt.Errorf("target: %w", err)
	}
	found := slices.DeleteFunc(slices.Clone(objects), func(u *unstructured.Unstructured) bool {
		return !byLabel.Matches(labels.Set(u.GetLabels())) || !byAnnotation.Empty() && !byAnnotation.Matches(p.annotationsOf(u, objects))
	})
	for i, expression := range []string{t.Group, t.Version, t.Kind, t.Name, t.Namespace} {
		pattern, err := regexp.Compile("^(?:" + expression + ")$")
		if err != nil {
			return nil, fmt.Errorf("target: %w", err)
		}
		found = slices.DeleteFunc(found, func(u *unstructured.Unstructured) bool {
			id := p.idOf(u)
			return expression != "" && !pattern.MatchString([]string{id.Group, u.GroupVersionKind().Version, id.Kind, id.Name, id.Namespace}[i])
		})
	}
	return found, nil
}

// applyTo leaves u.Object nil when the patch deletes it.
func (p Patch) applyTo(u *unstructured.Unstructured, patch any) (err error) {
	switch patch := patch.(type) {
	case []any:
		err = applyOperations(u, patch)
	case map[string]any:
		err = p.merge(u, patch)
	default:
		err = errors.New("a patch is a list of JSON patch operations, or part of an object")
	}
	if err == nil && u.Object != nil && (u.GetAPIVersion() == "" || u.GetKind() == "" || u.GetName() == "") {
		err = errors.New("it leaves no apiVersion, kind or name")
	}
	return err
}

func applyOperations(u *unstructured.Unstructured, operations []any) error {
	text, err := json.Marshal(operations)
	if err != nil {
		return err
	}
	patch, err := jsonpatch.DecodePatch(text)
	if err != nil {
		return err
	}
	// kustomize keeps notes in the annotations, so patches written for it count on their being there.
	bare := object.Get[map[string]any](u.Object, "metadata", "annotations") == nil
	if bare {
		object.Get[map[string]any](u.Object, "metadata")["annotations"] = map[string]any{}
	}
	if text, err = json.Marshal(u.Object); err != nil {
		return err
	}
	if text, err = patch.Apply(text); err != nil {
		return err
	}
	u.Object = map[string]any{}
	err = kjson.Unmarshal(text, &u.Object)
	if bare && len(object.Get[map[string]any](u.Object, "metadata", "annotations")) == 0 {
		unstructured.RemoveNestedField(u.Object, "metadata", "annotations")
	}
	return err
}

func (p Patch) merge(u *unstructured.Unstructured, fields map[string]any) error {
	// The patch takes the object's identity, but for what its options let it change.
	patch := (&unstructured.Unstructured{Object: fields}).DeepCopy()
	patch.SetAPIVersion(u.GetAPIVersion())
	patch.SetNamespace(u.GetNamespace())
	if !p.Options["allowKindChange"] || patch.GetKind() == "" {
		patch.SetKind(u.GetKind())
	}
	if !p.Options["allowNameChange"] || patch.GetName() == "" {
		patch.SetName(u.GetName())
	}
	var merged []*kyaml.RNode
	if err := exclusively(func() (err error) {
		merged, err = patchstrategicmerge.Filter{Patch: kyaml.NewRNode(nodeOf(patch.Object))}.Filter([]*kyaml.RNode{kyaml.NewRNode(nodeOf(u.Object))})
		return err
	}); err != nil {
		return err
	}
	if len(merged) == 0 || merged[0].IsNilOrEmpty() {
		u.Object = nil
		return nil
	}
	return setFromNode(u, merged[0].YNode())
}

func setFromNode(u *unstructured.Unstructured, node *yaml.Node) error {
	docs, err := yamlfile.AsKustomize(object.IDOf(u).String(), node)
	if err == nil {
		u.Object, _ = docs[0].Value.(map[string]any)
	}
	return err
}
