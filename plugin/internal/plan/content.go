package plan

import (
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/report"
)

func checkContent(a *Addon, settings addon.Settings) (f report.Findings) {
	for _, err := range missingVariables(a.Addon, settings) {
		f.Refuse(report.MissingVariable, a.ID(), "%v", err)
	}
	if n := len(a.Addon.Objects); n > object.MaxPerAddon {
		f.Refuse(report.TooManyObjects, a.ID(), "%s has %d objects, and an addon may have %d: split it", a.ID(), n, object.MaxPerAddon)
	}
	return f
}

// checkShared refuses an object whose file two addons share, but fill in differently. Each would undo the other's write.
func checkShared(addons []*Addon, settings addon.Settings) (f report.Findings) {
	for _, a := range addons {
		for _, change := range a.Objects {
			first := change.SharedWith
			if first == nil || change.GroupKind() == object.Namespace {
				continue
			}
			isSame := func(o *addon.Object) bool {
				hash, _ := first.Hash(o, settings)
				return hash == change.Hash
			}
			if !slices.ContainsFunc(first.Objects, func(o *addon.Object) bool { return o.ID == change.ID && isSame(o) }) {
				f.AddRefusal(change.Refuse(report.SharedObjectDiffers, "%s is also shipped by %s, with other content: "+
					"give both addons the same variables, or drop it from one with a patch", change.ID, first.ID()))
			}
		}
	}
	return f
}

// checkSelectors warns of a selector that chooses nothing, since a slip in one would otherwise go unseen.
func checkSelectors(a *Addon) (f report.Findings) {
	check := func(field string, s manifests.Selector) {
		if !slices.ContainsFunc(a.Addon.Objects, func(o *addon.Object) bool { return s.Matches(o.Kind, o.Name) }) {
			f.Warn("%s: `%s` names %s, and the addon has no such object", a.ID(), field, strings.TrimSpace(s.Kind+" "+s.Name))
		}
	}
	if a.Managed || a.Err != nil {
		return f
	}
	for _, fields := range a.IgnoreFields {
		check("ignoreFields", fields.Selector())
	}
	for _, s := range a.Wait.Except {
		check("wait.except", s)
	}
	return f
}
