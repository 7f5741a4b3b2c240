package object

import (
	"slices"
	"strings"
)

// HookAnnotation lists the events at which Helm applies an object.
const HookAnnotation = "helm.sh/hook"

// InstallEvents are the hook events that install runs, those of a first install first.
var InstallEvents = []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade"}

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

// FirstEvent returns the first of InstallEvents that a HookAnnotation has, or "". It tells twins apart: the
// objects of one addon that share an identity, of which at most one is ordinary, and no two share an event.
func FirstEvent(hook string) string {
	events := HookEvents(hook)
	for _, event := range InstallEvents {
		if slices.Contains(events, event) {
			return event
		}
	}
	return ""
}

// MarkedKeep reports whether an object has Helm's annotation against deletion. Helm overlooks case and spaces.
func MarkedKeep(fields map[string]any) bool {
	return strings.EqualFold(strings.TrimSpace(Get[string](fields, "metadata", "annotations", "helm.sh/resource-policy")), "keep")
}
