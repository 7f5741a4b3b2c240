package vendorer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/advice"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/vendorer/internal/image"
	"example.com/kubectl-addons/vendorer/internal/sources"
)

// binding returns the version and the sources that a build keeps to, or nil.
func (m *member) binding() *lock.Addon {
	model := m.model()
	if model == nil || m.old == nil {
		return cmp.Or(model, m.old)
	}
	binding := *model
	// What only this environment fetches, such as a values file, stays as it is locked.
	own := slices.DeleteFunc(slices.Clone(m.old.Sources), func(s lock.Source) bool {
		return slices.ContainsFunc(model.Sources, func(other lock.Source) bool { return other.URL == s.URL })
	})
	binding.Sources = slices.Concat(model.Sources, own)
	return &binding
}

// model returns another environment's entry, if the addon is to get its pins: by promotion, or because it
// has none of its own for its version. What has run somewhere is safer than whatever a tag points at today.
func (m *member) model() *lock.Addon {
	if m.job != nil && m.job.promoted != nil {
		return m.job.promoted
	}
	if models := m.models(); len(models) > 0 {
		return &models[0]
	}
	return nil
}

// models returns the other environments' entries that the addon could start from.
func (m *member) models() []lock.Addon {
	admits := func(entry lock.Addon) bool {
		return entry.ID() == m.addon.ID() && (m.addon.Version == "" || sources.Satisfies(m.addon.Version, entry.Version))
	}
	if m.old != nil && admits(*m.old) {
		return nil
	}
	var all, renamed []lock.Addon
	for _, entry := range m.run.locked.Addons {
		if !admits(entry) {
			continue
		}
		all = append(all, entry)
		hasLeft := slices.ContainsFunc(entry.Environments, func(name string) bool { return !slices.Contains(m.run.environments(), name) })
		if hasLeft && entry.Inputs == m.run.workspace.Set.LockEntry(m.addon).Inputs {
			renamed = append(renamed, entry)
		}
	}
	if len(renamed) > 0 {
		return renamed
	}
	return all
}

// checkModels refuses to guess whose pins the addon should get, since one of them may be untested.
func (j *job) checkModels() error {
	if j.Update || j.promoted != nil || !j.writes {
		return nil
	}
	models := j.member.models()
	agree := !slices.ContainsFunc(models, func(a lock.Addon) bool {
		return slices.ContainsFunc(models, func(b lock.Addon) bool { return pinsDiffer(a, b) })
	})
	if agree {
		return nil
	}
	var names, present []string
	for _, entry := range models {
		names = append(names, entry.Environments...)
	}
	for _, name := range names {
		if slices.Contains(j.environments(), name) {
			present = append(present, name)
		}
	}
	remedy := "put back the old names, and rename one environment at a time, with `kubectl addons vendor` after each"
	switch {
	case j.workspace.Environment == "":
		remedy = "put `environments` back with only the one to keep, and run `kubectl addons vendor` before you remove it"
	case len(present) > 0:
		remedy = fmt.Sprintf("choose one, as in `kubectl addons promote %s %s %s`", present[len(present)-1], j.workspace.Environment, j.addon.ID())
	}
	return fmt.Errorf("it has no pins of its own yet, and %s have different versions, commits or digests. To get theirs, %s. To get the newest, run `%s --update %s`",
		strings.Join(names, ", "), remedy, advice.Vendor(j.workspace.Environment), j.addon.ID())
}

// pinsDiffer reports whether two entries answer the same question in different ways.
func pinsDiffer(a, b lock.Addon) bool {
	return a.Version != b.Version || slices.ContainsFunc(remoteSources(&a), func(s lock.Source) bool {
		return slices.ContainsFunc(b.Sources, func(other lock.Source) bool { return other.URL == s.URL && other.Ref == s.Ref && other != s })
	}) || slices.ContainsFunc(without(a.Images, b.Images), func(m lock.Image) bool {
		return image.LookedUp(m) && slices.ContainsFunc(b.Images, func(other lock.Image) bool { return other.Name == m.Name && image.LookedUp(other) })
	})
}

// lockedImage prefers the addon's own entry, or its model's. Another's keeps one tag at one digest across the set.
func (j *job) lockedImage(name string) (lock.Image, bool) {
	var entries []lock.Addon
	for _, entry := range []*lock.Addon{j.member.model(), j.old} {
		if entry != nil {
			entries = append(entries, *entry)
		}
	}
	for _, entry := range slices.Concat(entries, j.workspace.Lock.Addons, j.locked.Addons) {
		if i := slices.IndexFunc(entry.Images, func(m lock.Image) bool { return m.Name == name && image.LookedUp(m) }); i >= 0 {
			return entry.Images[i], true
		}
	}
	return lock.Image{}, false
}
