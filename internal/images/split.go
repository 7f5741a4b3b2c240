package images

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"example.com/kubectl-addons/manifests"
)

// field is a key of a mapping, which need not be there yet.
type field struct {
	in  map[string]any
	key string
}

// fieldAt follows a path with dots. A key that has dots of its own goes first.
func fieldAt(m map[string]any, path string) field {
	if _, ok := m[path]; ok {
		return field{m, path}
	}
	for i := range len(path) {
		if inner, ok := m[path[:i]].(map[string]any); ok && path[i] == '.' {
			return fieldAt(inner, path[i+1:])
		}
	}
	return field{m, path}
}

// fieldID identifies a field, as a map cannot be compared.
type fieldID struct {
	in  unsafe.Pointer
	key string
}

func (f field) id() fieldID { return fieldID{reflect.ValueOf(f.in).UnsafePointer(), f.key} }

func (f field) String() string {
	if t := textOf(f.in[f.key]); t != nil && f.key != "" {
		return t.value
	}
	return ""
}

func (f field) set(value string) {
	if value == f.String() {
		return
	}
	if t, inText := f.in[f.key].(*text); !inText {
		f.in[f.key] = value
	} else if where, ok := t.locate(0, len(t.value)); ok {
		where.replace(value)
	}
}

// splitImage is what a rule finds in a mapping.
type splitImage struct {
	rule                              manifests.SplitImage
	registry, repository, tag, digest field
	old                               parts
	// sharesTag is set if an earlier rule puts the digest of another image in the same field.
	sharesTag bool
}

func readSplit(m map[string]any, rule manifests.SplitImage) (splitImage, bool) {
	s := splitImage{rule: rule, repository: fieldAt(m, rule.Repository)}
	if s.repository.String() == "" {
		return s, false
	}
	registry, tag, digest := fieldAt(m, rule.Registry), fieldAt(m, rule.Tag), fieldAt(m, rule.Digest)
	s.old = parts{registry.String(), s.repository.String(), cmp.Or(tag.String(), fieldAt(m, rule.DefaultTag).String()), digest.String()}
	switch ref := Split(s.old.repository); {
	case !rule.Whole:
		s.registry, s.tag, s.digest = registry, tag, digest
	case strings.Contains(ref.Name, "/") || ref.Tag != "":
		s.old = parts{repository: ref.Name, tag: ref.Tag, digest: ref.Digest}
		return s, ref.Tag != "" || ref.Digest != ""
	default:
		s.old.tag = withSuffix(s.old.tag, fieldAt(m, rule.TagSuffix).String())
	}
	return s, s.old.tag != ""
}

func withSuffix(tag, suffix string) string {
	if tag == "" || strings.HasSuffix(tag, "-"+suffix) {
		return tag
	}
	return join(tag, "-", suffix)
}

// splitImages handles the images that the rules find in m, and marks their fields as taken.
func (f *finder) splitImages(m map[string]any) {
	// All are read before any is written, since they may share a field.
	var found []splitImage
	for _, rule := range f.rules.Split {
		if f.schema || rule.Kind != "" && rule.Kind != f.kind {
			continue
		}
		s, ok := readSplit(m, rule)
		if !ok || f.taken[s.repository.id()] {
			continue
		}
		sharesTag := !rule.Whole && slices.ContainsFunc(found, func(other splitImage) bool {
			return other.tag.id() == s.tag.id() && other.old != s.old
		})
		if sharesTag && s.repository.key == rule.Repository {
			continue // two readings of one mapping, of which the first counts
		}
		if f.taken == nil {
			f.taken = map[fieldID]bool{}
		}
		for _, part := range []field{s.registry, s.repository, s.tag, s.digest} {
			f.taken[part.id()] = true
		}
		s.sharesTag = sharesTag
		found = append(found, s)
	}
	for _, s := range found {
		doubt, _ := judge(s.old.String(), place{container: true})
		if s.sharesTag {
			doubt = SharedTag
		} else if !s.writable() {
			doubt = escaped
		}
		f.path = append(f.path, "."+s.rule.Repository)
		out := f.offer(Use{Text: s.old.String(), Doubt: doubt})
		f.path = f.path[:len(f.path)-1]
		if ref, ok := Parse(out); ok {
			s.moveTo(ref)
		}
	}
}

type parts struct{ registry, repository, tag, digest string }

func (p parts) String() string {
	name := join(p.registry, "/", p.repository)
	// Some operators take a digest in their version field.
	if strings.HasPrefix(p.tag, "sha256:") {
		return name + "@" + p.tag
	}
	return join(join(name, ":", p.tag), "@", p.digest)
}

// writable reports whether the rule's fields can be written. In embedded text, no field can be added.
func (s splitImage) writable() bool {
	if _, inText := s.repository.in[s.repository.key].(*text); !inText {
		return true
	}
	written := []field{s.repository, s.tag, s.digest}
	if s.old.registry != "" {
		written = append(written, s.registry)
	}
	for _, part := range written {
		if part.key == "" {
			continue
		}
		t := textOf(part.in[part.key])
		if t == nil {
			return false
		}
		if _, ok := t.locate(0, len(t.value)); !ok {
			return false
		}
	}
	return true
}

func (s splitImage) moveTo(ref Ref) {
	if s.rule.Whole {
		s.repository.set(ref.String())
		return
	}
	to := parts{repository: ref.Name, tag: ref.Tag}
	if s.old.registry != "" {
		if registry, ok := strings.CutSuffix(ref.Name, "/"+s.old.repository); ok {
			to.registry, to.repository = registry, s.old.repository
		} else if i := strings.LastIndex(ref.Name, "/"); i >= 0 {
			to.registry, to.repository = ref.Name[:i], ref.Name[i+1:]
		}
	}
	if s.rule.Digest != "" && ref.Tag != "" {
		to.digest = ref.Digest
	} else {
		to.tag = join(ref.Tag, "@", ref.Digest)
	}
	s.registry.set(to.registry)
	s.repository.set(to.repository)
	s.tag.set(to.tag)
	s.digest.set(to.digest)
}
