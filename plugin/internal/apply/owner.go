package apply

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// manager is one entry of metadata.managedFields.
type manager map[string]any

func managersOf(u *unstructured.Unstructured) []manager {
	var out []manager
	for _, m := range object.Items[map[string]any](u.Object, "metadata", "managedFields") {
		out = append(out, m)
	}
	return out
}

func (m manager) name() string           { return object.Get[string](m, "manager") }
func (m manager) fields() map[string]any { return object.Get[map[string]any](m, "fieldsV1") }
func (m manager) ours() bool             { return m.name() == kube.Manager }
func (m manager) ourApply() bool         { return m.ours() && m["operation"] == "Apply" }

func (m manager) fieldSet() (*fieldpath.Set, error) {
	data, _ := json.Marshal(m.fields()) // it was decoded from JSON
	fields := fieldpath.NewSet()
	if err := fields.FromJSON(bytes.NewReader(data)); err != nil {
		return nil, fmt.Errorf("reading the managedFields of %q: %w", m.name(), err)
	}
	return fields, nil
}

const (
	helmRelease   = "meta.helm.sh/release-name"
	helmNamespace = "meta.helm.sh/release-namespace"
	// LastApplied is where client-side apply keeps a copy of the whole object.
	LastApplied = "kubectl.kubernetes.io/last-applied-configuration"
)

var (
	installers = []string{"kubectl", "kubectl-client-side-apply", "kubectl-last-applied", "kubectl-create", "kubectl-replace", "before-first-apply", "kubeadm"}
	// reconcilers keep an inventory of their own.
	reconcilers = []string{"kustomize-controller", "argocd-controller", "kapp"}
)

// installer reports a tool that writes whole manifests. Helm's manager is the name of whatever program
// embeds it, and kubectl's is a flag, so those two are also known by the annotations that they write.
func (m manager) installer() bool {
	known := slices.Contains(installers, m.name()) || m.reconciler() || strings.HasPrefix(m.name(), "helm")
	return m["subresource"] == nil && !m.ours() && (known || !m.byHand() && (m.annotates(helmRelease) || m.annotates(LastApplied)))
}

func (m manager) reconciler() bool { return slices.Contains(reconcilers, m.name()) }

func (m manager) annotates(name string) bool {
	return object.Get[map[string]any](m.fields(), "f:metadata", "f:annotations", "f:"+name) != nil
}

// byHand reports kubectl edit, patch, set, scale and the like. A restart is no edit: undoing it would restart again.
func (m manager) byHand() bool {
	return strings.HasPrefix(m.name(), "kubectl") && !m.ours() && m.name() != "kubectl-rollout" && m.name() != restartManager
}

// Touched reports whether we have ever written u. Labels cannot tell, since operators copy them.
func Touched(u *unstructured.Unstructured) bool {
	return slices.ContainsFunc(managersOf(u), manager.ours)
}

// HalfApplied reports an object on which a run was cut off between a plain write and the apply that completes it.
// A dry run cannot show what the next apply will remove from such a one.
func HalfApplied(u *unstructured.Unstructured) bool {
	return hasManager(u, manager.ourApply) && hasManager(u, func(m manager) bool { return m.ours() && !m.ourApply() })
}

// OwnsLabel reports whether we were the last to write a label of u.
func OwnsLabel(u *unstructured.Unstructured, label string) bool {
	return slices.ContainsFunc(ownersOf(u, "metadata", "labels", label), manager.ours)
}

// DropsUnstated reports whether Do removes a key of a ConfigMap or Secret that Want does not have.
func (ch Change) DropsUnstated(key string) bool {
	owners := slices.Concat(ownersOf(ch.Live, "data", key), ownersOf(ch.Live, "binaryData", key))
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(m manager) bool { return !m.ours() && (!ch.Adopt || !m.installer()) })
}

// EditedByHand reports whether somebody has changed a field of u with kubectl.
func EditedByHand(u *unstructured.Unstructured) bool { return hasManager(u, manager.byHand) }

// InstalledByOthers reports whether another tool has applied a manifest of u.
func InstalledByOthers(u *unstructured.Unstructured) bool { return hasManager(u, manager.installer) }

// Fingerprint hashes the set of fields that we own. The server takes a field from us when anyone else
// changes or removes it, so an equal fingerprint proves from metadata alone that all we applied still stands.
func Fingerprint(u *unstructured.Unstructured) string {
	for _, m := range managersOf(u) {
		if m.ourApply() {
			data, _ := json.Marshal(m) // it was decoded from JSON
			return addon.Digest(string(data))
		}
	}
	return "none"
}

// HelmRelease returns NAMESPACE/NAME of the Helm release that claims u, or "".
func HelmRelease(u *unstructured.Unstructured) string {
	notes := u.GetAnnotations()
	// A manifest that was copied from a cluster may ship the annotation itself.
	if notes[helmRelease] == "" || hasManager(u, func(m manager) bool { return m.ours() && m.annotates(helmRelease) }) {
		return ""
	}
	return notes[helmNamespace] + "/" + notes[helmRelease]
}

// Claimed reports that a tool with an inventory of its own counts u as its, even if we wrote it first.
func Claimed(u *unstructured.Unstructured) bool {
	// They label what they apply. Their own custom resources, which an addon may ship, get only a status and a finalizer.
	return HelmRelease(u) != "" || hasManager(u, func(m manager) bool {
		return m.reconciler() && object.Get[map[string]any](m.fields(), "f:metadata", "f:labels") != nil
	})
}

// Owner says who, by all signs, put an object that is not ours on the cluster.
func Owner(u *unstructured.Unstructured) string {
	if release := HelmRelease(u); release != "" {
		return "the Helm release " + release
	}
	if owners := u.GetOwnerReferences(); len(owners) > 0 {
		return owners[0].Kind + " " + owners[0].Name
	}
	var names []string
	for _, m := range managersOf(u) {
		if m["subresource"] == nil && !m.ours() && m.name() != restartManager {
			names = append(names, m.name())
		}
	}
	if len(names) == 0 {
		return "an unknown tool"
	}
	return fmt.Sprintf("%q", strings.Join(slices.Compact(names), ", "))
}

// ownersOf returns who owns the field at path. A step is a field's name, or a k:{…} key of a list.
func ownersOf(live *unstructured.Unstructured, path ...string) []manager {
	steps := make([]string, len(path))
	for i, step := range path {
		steps[i] = step
		if !strings.HasPrefix(step, "k:{") {
			steps[i] = "f:" + step
		}
	}
	return slices.DeleteFunc(managersOf(live), func(m manager) bool { return object.Get[map[string]any](m.fields(), steps...) == nil })
}
