package apply

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
)

const (
	// restartManager owns the label and the annotation, so that no later apply drops them and no fingerprint has them.
	restartManager = kube.Manager + "-restart"
	// dueLabel is on a workload from before its configuration changes until its template has.
	// An annotation would be copied to the ReplicaSet, and come back with `kubectl rollout undo`.
	dueLabel = "kubectl-addons/restart-due"
	// restartAnnotation is on the pod template. It is a number, since a hash of the data would let a secret be guessed.
	restartAnnotation = "kubectl-addons/restart"
)

var restartAnnotations = []string{restartAnnotation, "kubectl.kubernetes.io/restartedAt"}

func templateAnnotation(name string) []string {
	return []string{"spec", "template", "metadata", "annotations", name}
}

// RestartDue reports a workload whose pods have yet to get a change of their configuration. Nil has none.
func RestartDue(u *unstructured.Unstructured) bool {
	return u != nil && object.Get[string](u.Object, "metadata", "labels", dueLabel) != ""
}

// SetRestartDue puts that label on a workload, or takes it off. It returns nil for one that does not exist.
func SetRestartDue(ctx context.Context, c *kube.Client, ref kube.Ref, due bool, waiting func(string)) (*unstructured.Unstructured, error) {
	return pastWebhooks(ctx, waiting, func() (*unstructured.Unstructured, error) {
		u, err := c.MergeAs(ctx, restartManager, ref, duePatch(due))
		if apierrors.IsNotFound(err) {
			return nil, nil
		}
		return u, err
	})
}

func duePatch(due bool) map[string]any {
	labels := map[string]any{dueLabel: nil}
	if due {
		labels[dueLabel] = "true"
	}
	return map[string]any{"metadata": map[string]any{"labels": labels}}
}

// Restart rolls the pods of a workload that was live before the run, or nil, and in the same write takes the label off.
func Restart(ctx context.Context, c *kube.Client, ref kube.Ref, live *unstructured.Unstructured, waiting func(string)) (*unstructured.Unstructured, error) {
	patch := Restarted(&unstructured.Unstructured{Object: duePatch(false)}, live)
	if live == nil {
		// The pods of a deleted StatefulSet may have any earlier number.
		setRestartNumber(patch, time.Now().Unix())
	}
	return pastWebhooks(ctx, waiting, func() (*unstructured.Unstructured, error) {
		return c.MergeAs(ctx, restartManager, ref, patch.Object)
	})
}

// Restarted returns a copy of u with the annotation that restarts live, which may be nil.
func Restarted(u, live *unstructured.Unstructured) *unstructured.Unstructured {
	// A rollback takes the annotation back, but not the generation. So no pod that is still there has the new number.
	last := int64(1)
	if live != nil {
		number, _ := strconv.ParseInt(object.Get[string](live.Object, templateAnnotation(restartAnnotation)...), 10, 64)
		last = max(number, live.GetGeneration())
	}
	u = u.DeepCopy()
	setRestartNumber(u, last+1)
	return u
}

func setRestartNumber(u *unstructured.Unstructured, number int64) {
	_ = unstructured.SetNestedField(u.Object, strconv.FormatInt(number, 10), templateAnnotation(restartAnnotation)...)
}

// KeepRestarts gives want the annotations of live's restarts. A StatefulSet that is created again would otherwise roll the pods that it takes over.
func KeepRestarts(want, live *unstructured.Unstructured) {
	for _, name := range restartAnnotations {
		keepAnnotation(want, live, name)
	}
}

// keepOwnRestarts goes on stating the annotations that KeepRestarts has made ours.
func keepOwnRestarts(want, live *unstructured.Unstructured) {
	for _, name := range restartAnnotations {
		if slices.ContainsFunc(ownersOf(live, templateAnnotation(name)...), manager.ours) {
			keepAnnotation(want, live, name)
		}
	}
}

func keepAnnotation(want, live *unstructured.Unstructured, name string) {
	path := templateAnnotation(name)
	value := object.Get[string](live.Object, path...)
	if value != "" && object.Get[string](want.Object, path...) == "" {
		_ = unstructured.SetNestedField(want.Object, value, path...)
	}
}

// SameTemplate reports whether two objects with a spec.template make the same pods, restarts aside.
func SameTemplate(a, b map[string]any) bool {
	return reflect.DeepEqual(comparableTemplate(a), comparableTemplate(b))
}

func comparableTemplate(fields map[string]any) []map[string]any {
	template := object.Get[map[string]any](fields, "spec", "template")
	labels := runtime.DeepCopyJSON(object.Get[map[string]any](template, "metadata", "labels"))
	delete(labels, "pod-template-hash") // a ReplicaSet's own
	annotations := map[string]any{}
	for name, value := range object.Get[map[string]any](template, "metadata", "annotations") {
		if !slices.Contains(restartAnnotations, name) {
			annotations[name] = value
		}
	}
	return []map[string]any{labels, annotations, object.Get[map[string]any](template, "spec")}
}
