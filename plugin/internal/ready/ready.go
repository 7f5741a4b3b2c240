// Package ready judges whether objects work, waits until they do, and explains why they do not.
package ready

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// Verdict is an object's health.
type Verdict struct {
	Ready bool
	// Failed says that waiting cannot help.
	Failed bool
	// Message says what is missing or, when Ready, what was overlooked.
	Message string
}

// Matters reports whether objects of a kind can be unready. Claims are left out: one that
// waits for its first consumer is fine, and the consumer's readiness covers the rest.
func Matters(gk schema.GroupKind) bool {
	return gk.Group == "apps" || gk == object.Job || gk == object.Pod || gk == object.APIService || !object.Builtin(gk.Group)
}

// Judge looks at a whole object. It asks the server only about a DaemonSet that is not ready.
func Judge(ctx context.Context, c kube.Lister, u *unstructured.Unstructured) Verdict {
	verdict := health(ctx, c, u)
	if verdict.Ready && apply.RestartDue(u) {
		verdict.Message = object.IDOf(u).String() + " has not been restarted since an install changed a ConfigMap or Secret that it uses"
	}
	return verdict
}

// health is Judge for a run, which knows of the restarts that are due.
func health(ctx context.Context, c kube.Lister, u *unstructured.Unstructured) Verdict {
	switch u.GroupVersionKind().GroupKind() {
	case object.CRD:
		if state, message := condition(u, "NamesAccepted"); state == "False" {
			return Verdict{Failed: true, Message: message}
		}
		return byCondition(u, "Established")
	case object.APIService:
		return byCondition(u, "Available")
	case object.Job:
		return job(u)
	case object.Pod:
		if v, ended := ended(u); ended || u.GetAnnotations()["helm.sh/hook"] != "" {
			return v
		}
	case object.DaemonSet:
		return daemonSet(ctx, c, u)
	case object.StatefulSet:
		if object.Get[string](u.Object, "spec", "updateStrategy", "type") == "OnDelete" {
			return onDelete(u)
		}
	case object.Deployment:
		if object.Get[bool](u.Object, "spec", "paused") {
			return paused(u)
		}
	}
	result, err := status.Compute(u)
	if err != nil {
		// A custom resource may shape its status in any way.
		return Verdict{Ready: true}
	}
	if result.Status == status.CurrentStatus {
		return Verdict{Ready: true, Message: heldByPartition(u)}
	}
	// kstatus's Failed is not final here: a Deployment that ran out of time recovers once, say, the CNI is there.
	return Verdict{Message: result.Message}
}

func condition(u *unstructured.Unstructured, kind string) (state, message string) {
	for _, c := range object.Items[map[string]any](u.Object, "status", "conditions") {
		if c["type"] == kind {
			return object.Get[string](c, "status"), cmp.Or(object.Get[string](c, "message"), object.Get[string](c, "reason"))
		}
	}
	return "", ""
}

func byCondition(u *unstructured.Unstructured, kind string) Verdict {
	state, message := condition(u, kind)
	if state == "True" {
		return Verdict{Ready: true}
	}
	return Verdict{Message: strings.TrimSuffix("not "+strings.ToLower(kind)+": "+message, ": ")}
}

// job waits for the end; kstatus would call a running Job ready.
func job(u *unstructured.Unstructured) Verdict {
	if state, message := condition(u, "Failed"); state == "True" {
		return Verdict{Failed: true, Message: "failed: " + message}
	}
	if object.Get[bool](u.Object, "spec", "suspend") {
		return Verdict{Ready: true, Message: object.IDOf(u).String() + " is suspended, so it is not waited for"}
	}
	return byCondition(u, "Complete")
}

// JobFailed reports a whole Job that has failed for good.
func JobFailed(u *unstructured.Unstructured) bool {
	return u.GroupVersionKind().GroupKind() == object.Job && job(u).Failed
}

func ended(pod *unstructured.Unstructured) (Verdict, bool) {
	switch object.Get[string](pod.Object, "status", "phase") {
	case "Succeeded":
		return Verdict{Ready: true}, true
	case "Failed":
		return Verdict{Failed: true, Message: "failed"}, true
	}
	return Verdict{Message: "not complete"}, false
}

// DeletesItself reports a Job that Kubernetes removes when it has ended.
func DeletesItself(fields map[string]any) bool {
	return fields["kind"] == object.Job.Kind && object.Get[any](fields, "spec", "ttlSecondsAfterFinished") != nil
}

// Error says that an object failed, or was not ready in time.
type Error struct {
	// Last is the object as last seen.
	Last    *unstructured.Unstructured
	Verdict Verdict
	Cause   error
}

func (e *Error) Error() string {
	if e.Cause != nil {
		return fmt.Sprintf("%s is not ready (%v): %s", object.IDOf(e.Last), e.Cause, e.Verdict.Message)
	}
	return fmt.Sprintf("%s: %s", object.IDOf(e.Last), e.Verdict.Message)
}

// Wait judges u, and watches it only if it is not ready. It tells waiting of each new verdict,
// and returns what the last one overlooked.
func Wait(ctx context.Context, c *kube.Client, ref kube.Ref, u *unstructured.Unstructured, waiting func(string)) (note string, err error) {
	state, watching := &Error{Last: u}, false
	judge := func(u *unstructured.Unstructured) (bool, error) {
		switch {
		case u == nil && DeletesItself(state.Last.Object):
			state.Verdict = Verdict{Ready: true}
		case u == nil:
			state.Verdict = Verdict{Failed: true, Message: "it was deleted while we waited for it"}
		default:
			state.Last, state.Verdict = u, health(ctx, c, u)
			if watching && state.Verdict.Ready && !steady(ctx, c, u) {
				state.Verdict = Verdict{Message: "its containers do not stay up"}
			}
		}
		if state.Verdict.Failed {
			return false, state
		}
		if !state.Verdict.Ready {
			waiting(object.IDOf(state.Last).String() + ": " + state.Verdict.Message)
		}
		return state.Verdict.Ready, nil
	}
	ok, err := judge(u)
	if !ok && err == nil {
		watching = true
		err = c.Until(ctx, ref, u.GetResourceVersion(), judge)
	}
	if err == nil {
		return state.Verdict.Message, nil
	}
	if !errors.Is(err, state) {
		state.Cause = err
	}
	return "", state
}
