package addon

import (
	"slices"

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
func (o *Object) RunsToEnd() bool { return object.RunsToEnd(o.GroupKind()) }

// DeletedWhen reports whether a hook has that delete policy. What holds data, or is marked keep, is never deleted as a hook.
func (o *Object) DeletedWhen(policy string) bool {
	return object.DeletedWhen(o.Fields(), policy) && !object.IsData(o.GroupKind(), o.Fields())
}

// Lasts reports an object that is meant to stay: an ordinary one, or a hook that neither ends nor is deleted after its phase.
func (o *Object) Lasts() bool {
	return len(o.Hooks) == 0 || !o.RunsToEnd() && !o.DeletedWhen(HookSucceeded)
}

// DeleteHooksRevision is Revision for the delete hooks, or "" for none. It holds no secret value either.
func (a *Addon) DeleteHooksRevision(s Settings) string {
	if len(a.DeleteHooks) == 0 {
		return ""
	}
	var hashes []string
	for _, o := range a.DeleteHooks {
		hash, _ := a.Hash(o, s)
		hashes = append(hashes, hash)
	}
	return Digest(hashes...)
}
