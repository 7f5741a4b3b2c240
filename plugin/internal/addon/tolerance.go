package addon

import (
	"slices"

	"example.com/kubectl-addons/manifests"
)

// IgnoredPaths returns the fields of o that the addon leaves to others.
func (a *Addon) IgnoredPaths(o *Object) []string {
	var paths []string
	for _, fields := range a.IgnoreFields {
		if fields.Selector().Matches(o.Kind, o.Name) {
			paths = append(paths, fields.Paths...)
		}
	}
	return paths
}

// IgnoredHash changes whenever IgnoredPaths does, and is "" for none.
func (a *Addon) IgnoredHash(o *Object) string {
	if paths := a.IgnoredPaths(o); len(paths) > 0 {
		return Digest(paths...)
	}
	return ""
}

// Awaits reports whether an install waits until o is ready or, for a hook, has ended.
func (a *Addon) Awaits(o *Object) bool {
	excepted := slices.ContainsFunc(a.Wait.Except, func(s manifests.Selector) bool { return s.Matches(o.Kind, o.Name) })
	return !excepted && (len(o.Hooks) > 0 || a.Waits())
}

// Waits reports whether an install waits for the addon at all.
func (a *Addon) Waits() bool { return !isFalse(a.Wait.Enabled) }

// HoldsBackPostHooks reports whether the post hooks run only once the addon is ready.
func (a *Addon) HoldsBackPostHooks() bool { return !isFalse(a.Wait.BeforePostHooks) }

func isFalse(setting *bool) bool { return setting != nil && !*setting }
