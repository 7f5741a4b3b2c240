package vendorer

import (
	"cmp"
	"slices"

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
	admits := func(entry *lock.Addon) bool {
		return m.addon.Version == "" || sources.Satisfies(m.addon.Version, entry.Version)
	}
	if m.old != nil && admits(m.old) {
		return nil
	}
	inputs := m.run.workspace.Set.LockEntry(m.addon).Inputs
	// Equal settings come first, as after an environment was renamed. Then the last environment, which gets changes last.
	rank := func(entry *lock.Addon) []int {
		sameInputs, left, last := 0, 0, 0
		if entry.Inputs == inputs {
			sameInputs = 1
		}
		for _, name := range entry.Environments {
			place := slices.Index(m.run.environments(), name)
			last = max(last, place)
			if place < 0 {
				left = 1
			}
		}
		return []int{sameInputs, left, last}
	}
	var best *lock.Addon
	for i := range m.run.locked.Addons {
		entry := &m.run.locked.Addons[i]
		if entry.ID() == m.addon.ID() && admits(entry) && (best == nil || slices.Compare(rank(entry), rank(best)) > 0) {
			best = entry
		}
	}
	return best
}

// lockedImage prefers the addon's own entry. Another's keeps one tag at one digest across the set.
func (j *job) lockedImage(name string) (lock.Image, bool) {
	var entries []lock.Addon
	for _, entry := range []*lock.Addon{j.promoted, j.old, j.member.model()} {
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
