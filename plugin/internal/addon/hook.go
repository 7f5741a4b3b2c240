package addon

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/kubectl-addons/internal/object"
)

// The policies of helm.sh/hook-delete-policy.
const (
	BeforeHookCreation = "before-hook-creation"
	HookSucceeded      = "hook-succeeded"
	HookFailed         = "hook-failed"
)

// RunsAt reports whether the object is a hook of that phase ("pre" or "post") and event.
func (o *Object) RunsAt(phase, event string) bool { return slices.Contains(o.Hooks, phase+"-"+event) }

// RunsToEnd reports a kind that, as a hook, is waited for until it has finished.
func (o *Object) RunsToEnd() bool { return o.GroupKind() == object.Job || o.GroupKind() == object.Pod }

// HookWeight orders the hooks of a phase. Helm takes one that is no number for 0.
func (o *Object) HookWeight() int {
	weight, _ := strconv.Atoi(strings.TrimSpace(o.annotation("helm.sh/hook-weight")))
	return weight
}

// DeletedWhen reports whether a hook has that delete policy. What holds data, or is marked keep, is never deleted as a hook.
func (o *Object) DeletedWhen(policy string) bool {
	policies := cmp.Or(o.annotation("helm.sh/hook-delete-policy"), BeforeHookCreation)
	return strings.Contains(policies, policy) && !object.HoldsData(o.GroupKind()) && !object.MarkedKeep(o.Fields())
}

// Lasts reports an object that is meant to stay: an ordinary one, or a hook that neither ends nor is deleted after its phase.
func (o *Object) Lasts() bool {
	return len(o.Hooks) == 0 || !o.RunsToEnd() && !o.DeletedWhen(HookSucceeded)
}

func (o *Object) annotation(name string) string {
	return object.Get[string](o.Fields(), "metadata", "annotations", name)
}
