package object

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// HookAnnotation lists the events at which Helm applies an object.
const HookAnnotation = "helm.sh/hook"

// InstallEvents are the hook events that install runs, those of a first install first.
var InstallEvents = []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade"}

// DeleteEvents are the hook events that the removal of an addon runs.
var DeleteEvents = []string{"pre-delete", "post-delete"}

// Events are all the hook events that are run.
var Events = slices.Concat(InstallEvents, DeleteEvents)

// Hook returns an object's HookAnnotation, or "" for an ordinary object.
func Hook(fields map[string]any) string {
	return Get[string](fields, "metadata", "annotations", HookAnnotation)
}

// HookEvents splits a HookAnnotation.
func HookEvents(hook string) []string {
	var events []string
	for event := range strings.SplitSeq(strings.ToLower(hook), ",") {
		if event = strings.TrimSpace(event); event != "" {
			events = append(events, event)
		}
	}
	return events
}

// FirstEvent returns the first of Events that a HookAnnotation has, or "". It tells twins apart: the
// objects of one addon that share an identity, of which at most one is ordinary, and no two share an event.
func FirstEvent(hook string) string {
	events := HookEvents(hook)
	for _, event := range Events {
		if slices.Contains(events, event) {
			return event
		}
	}
	return ""
}

// HasEvent reports whether a HookAnnotation has any of the events.
func HasEvent(hook string, events []string) bool {
	return slices.ContainsFunc(HookEvents(hook), func(event string) bool { return slices.Contains(events, event) })
}

// OnlyAtDeletion reports a HookAnnotation whose object no install applies.
func OnlyAtDeletion(hook string) bool { return slices.Contains(DeleteEvents, FirstEvent(hook)) }

// NeverRun reports a HookAnnotation that has none of Events.
func NeverRun(hook string) bool { return hook != "" && FirstEvent(hook) == "" }

// IsTest reports a HookAnnotation that is only for `helm test`.
func IsTest(hook string) bool {
	isOther := func(event string) bool { return !strings.HasPrefix(event, "test") }
	return hook != "" && !slices.ContainsFunc(HookEvents(hook), isOther)
}

// RunsToEnd reports a kind that, as a hook, is waited for until it has finished.
func RunsToEnd(gk schema.GroupKind) bool { return gk == Job || gk == Pod }

// HookWeight orders the hooks of an event. Helm takes one that is no number for 0.
func HookWeight(fields map[string]any) int {
	weight, _ := strconv.Atoi(strings.TrimSpace(Get[string](fields, "metadata", "annotations", "helm.sh/hook-weight")))
	return weight
}

// DeletedWhen reports whether a hook has that delete policy.
func DeletedWhen(fields map[string]any, policy string) bool {
	policies := Get[string](fields, "metadata", "annotations", "helm.sh/hook-delete-policy")
	return strings.Contains(cmp.Or(policies, "before-hook-creation"), policy)
}

// MarkedKeep reports whether an object has Helm's annotation against deletion. Helm overlooks case and spaces.
func MarkedKeep(fields map[string]any) bool {
	return strings.EqualFold(strings.TrimSpace(Get[string](fields, "metadata", "annotations", "helm.sh/resource-policy")), "keep")
}
