package vendorer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/setfile"
	"example.com/kubectl-addons/manifests"
)

var simpleRange = regexp.MustCompile(`^[~^]v?[\d.]+$`)

// inStyleOf returns what to write for a version in place of spec: a range of the same kind, if that was one.
func inStyleOf(spec, version string) string {
	if moved := spec[:min(1, len(spec))] + strings.TrimPrefix(version, "v"); simpleRange.MatchString(spec) && simpleRange.MatchString(moved) {
		return moved
	}
	return version
}

// newSetText returns addons.yaml with the versions that the call has moved.
func (c *call) newSetText() ([]byte, error) {
	if c.promotion != nil {
		return c.promotion.setText, nil
	}
	text := c.setText
	for _, a := range c.whole.Listed() {
		versions := map[string]string{}
		for _, r := range c.runs {
			if j := r.job(a.ID()); j != nil && j.bumped {
				versions[r.workspace.Environment] = j.addon.Version
			}
		}
		var err error
		text, err = c.withVersions(text, a, versions)
		if err != nil {
			return nil, err
		}
	}
	return text, nil
}

// withVersions writes an addon's new versions, by environment. The set's own entry takes one only if all who follow that entry get it.
func (c *call) withVersions(text []byte, a manifests.Addon, versions map[string]string) (_ []byte, err error) {
	if len(versions) == 0 {
		return text, nil
	}
	followers := c.followers(a.ID())
	agree := len(followers) > 0 && !slices.ContainsFunc(followers, func(name string) bool {
		return versions[name] == "" || versions[name] != versions[followers[0]]
	})
	if agree {
		text, err = setfile.SetVersion(text, listedIndex(c.whole.Listed(), a.ID()), versions[followers[0]])
	}
	for i, name := range c.environments() {
		if err != nil || agree && slices.Contains(followers, name) {
			continue
		}
		if versions[name] != "" {
			text, err = setfile.SetVersionIn(text, name, a, versions[name])
		}
		// Those who had the version first follow the set's entry again. Otherwise an edit of it would reach only production.
		wasAhead := agree && i < slices.Index(c.environments(), followers[len(followers)-1])
		if err == nil && wasAhead && cmp.Or(versions[name], c.overlay(name, a.ID()).Version) == versions[followers[0]] {
			text = setfile.WithoutVersionIn(text, name, a)
		}
	}
	return text, err
}

// followers returns the environments that have an addon, and state no version of their own for it.
func (c *call) followers(id string) []string {
	var names []string
	for _, name := range c.environments() {
		w, _ := c.whole.ForEnvironment(name) // it is one of the set's
		if listedIndex(w.Set.Addons, id) >= 0 && c.overlay(name, id).Version == "" {
			names = append(names, name)
		}
	}
	return names
}

// overlay returns an environment's own entry for an addon, which is empty if it has none.
func (c *call) overlay(environment, id string) manifests.Addon {
	for _, e := range c.whole.Set.Environments {
		if i := listedIndex(e.Addons, id); i >= 0 && e.Name == environment {
			return e.Addons[i]
		}
	}
	return manifests.Addon{}
}
