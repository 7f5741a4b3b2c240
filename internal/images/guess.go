package images

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/manifests"
)

// guess is an image that seems to be put together from several fields. A guess is only ever listed.
type guess struct {
	ref  string
	rule manifests.SplitImage
	// tagFrom is the field that the tag is read from, and digestTo the one that the rule writes to.
	tagFrom, digestTo fieldID
	// suffixed is set if something is added to the tag.
	suffixed bool
}

var (
	nameKeys     = []string{"repository", "repo", "path", "name"}
	registryKeys = []string{"registry", "hub", "imageRegistry"}
	tagKeys      = []string{"tag", "imageTag", "imageVersion", "version"}
	imagePrefix  = regexp.MustCompile(`^(.+?[-_]?)[iI]mage$`)
)

// trail holds the mappings around a value, outermost first, each with the key that leads to the next.
// It starts anew in a list and in embedded text, where no rule's path can lead.
type trail []field

// spot is a field of the mapping at one level of a trail.
type spot struct {
	field
	level int
}

// nearest returns the innermost field that has text under one of the keys.
func (t trail) nearest(keys func(m map[string]any) []string) spot {
	for level, step := range slices.Backward(t) {
		if s := t.own(level, keys(step.in)); s.String() != "" {
			return s
		}
	}
	return spot{}
}

// own returns the first of the keys that has text at a level, or else the first that is empty.
func (t trail) own(level int, keys []string) spot {
	var empty spot
	for _, key := range keys {
		s := spot{field{t[level].in, key}, level}
		if s.String() != "" {
			return s
		}
		if empty.key == "" && textOf(s.in[key]) != nil {
			empty = s
		}
	}
	return empty
}

// path leads from the mapping at level base to s.
func (t trail) path(base int, s spot) string {
	if s.key == "" {
		return ""
	}
	var keys []string
	for _, step := range t[base:s.level] {
		keys = append(keys, step.key)
	}
	return strings.Join(append(keys, s.key), ".")
}

// holdsName reports whether a field, at p, may be the name of an image without its tag.
func holdsName(f field, p place) bool {
	name := f.String()
	if name == "" || p.container || name == "auto" || name == "true" || name == "false" {
		return false
	}
	if i := slices.Index(nameKeys, f.key); i >= 0 {
		better := slices.ContainsFunc(append([]string{"image"}, nameKeys[:i]...), func(key string) bool { return field{f.in, key}.String() != "" })
		if better || !imageKey.MatchString(p.parent) && (f.key == "name" || !mirror.HasRegistry(name) && (f.key == "path" || !strings.Contains(name, "/"))) {
			return false
		}
	} else if !p.mentionsImage() || !p.namesImage() {
		return false
	}
	ref, ok := Parse(name)
	return ok && ref.Tag == "" && ref.Digest == ""
}

// guess looks for the tag and the registry of the name at the end of the trail, or returns nil.
func (t trail) guess(kind string, p place) *guess {
	last := len(t) - 1
	name := spot{t[last], last}
	if !holdsName(name.field, p) {
		return nil
	}
	var registry spot
	if !mirror.HasRegistry(name.String()) {
		registry = t.registry()
	}
	repository := join(registry.String(), "/", name.String())
	ownTag := t.own(last, ownTagKeys(name.key))
	tag := ownTag
	if tag.String() == "" {
		tag = t.nearest(func(m map[string]any) []string { return defaultTagKeys(m, repository) })
		if !plausibleTag.MatchString(tag.String()) || !strings.Contains(repository, "/") {
			return nil
		}
	}
	suffix, digest := t.own(tag.level, []string{"variant"}), t.own(last, []string{"digest"})
	g := &guess{ref: parts{"", repository, withSuffix(tag.String(), suffix.String()), digest.String()}.String(), suffixed: suffix.String() != ""}
	if _, ok := Parse(g.ref); !ok {
		return nil
	}

	base := tag.level
	if registry.key != "" {
		base = min(base, registry.level)
	}
	if name.key == "name" && last > 0 {
		base = min(base, last-1) // or the rule would take any name and version for an image
	}
	g.rule = manifests.SplitImage{
		Kind: kind, Registry: t.path(base, registry), Repository: t.path(base, name), Tag: t.path(base, tag), TagSuffix: t.path(base, suffix),
	}
	if digest.String() != "" {
		g.rule.Digest = t.path(base, digest)
	}
	g.tagFrom, g.digestTo = tag.id(), tag.id()
	if ownTag.key != "" && ownTag.String() == "" {
		g.digestTo = ownTag.id()
		g.rule.Tag, g.rule.DefaultTag = t.path(base, ownTag), g.rule.Tag
	}
	return g
}

func (t trail) registry() spot {
	last := len(t) - 1
	if beside := t.own(last, []string{"repository", "repo"}); t[last].key == "image" && beside.String() != "" {
		return beside
	}
	return t.nearest(func(map[string]any) []string { return registryKeys })
}

// holdsRegistry reports whether the field at the end of the trail goes before the name in an `image` beside it.
func (t trail) holdsRegistry() bool {
	if len(t) == 0 {
		return false
	}
	end := t[len(t)-1]
	g := trail{{end.in, "image"}}.guess("", place{key: "image"})
	return g != nil && g.rule.Registry == end.key
}

// ownTagKeys knows that the tag of proxyImage is in proxyImageTag or proxyTag.
func ownTagKeys(key string) []string {
	if m := imagePrefix.FindStringSubmatch(key); m != nil {
		return []string{key + "Tag", key + "Version", key + "_tag", m[1] + "Tag", m[1] + "Version", m[1] + "tag", m[1] + "version"}
	}
	return tagKeys
}

// defaultTagKeys adds the version of a product that the repository is named after, such as meshVersion for r.test/mesh/proxy.
func defaultTagKeys(m map[string]any, repository string) []string {
	keys := slices.Clone(tagKeys)
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if product, ok := strings.CutSuffix(key, "Version"); ok && slices.Contains(strings.Split(repository, "/"), strings.ToLower(product)) {
			keys = append(keys, key)
		}
	}
	return keys
}
