// Package image pins an addon's images to the digests that their registries give.
package image

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/images"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer/internal/kustomize"
)

// Unpinned is a string that looks like an image and was left as it is.
type Unpinned struct {
	Text   string    `json:"text"`
	Object object.ID `json:"object"`
	Path   string    `json:"path"`
	Reason string    `json:"reason"`
}

// Result is what pinning found.
type Result struct {
	Images   []lock.Image
	Unpinned []Unpinned
	Warnings []string
	// Renamed holds the names, of the addon's `images`, that matched outside containers.
	Renamed []string
}

var developmentTag = regexp.MustCompile(`(?i)^(latest|master|main|head|edge|canary|unstable)$|(^|[-_.])(dev|devel|develop|dirty|nightly|snapshot)($|[-_.])`)

var onlyAction = regexp.MustCompile(`^\{\{.*\}\}$`)

// LookedUp reports whether vendor chose the digest. One that came with its source has no platforms in the lock.
func LookedUp(m lock.Image) bool { return len(m.Platforms) > 0 }

// Pin gives every image in objects a digest, in place. It calls lookUp once for each NAME:TAG, concurrently.
func Pin(addon manifests.Addon, objects []*unstructured.Unstructured, lookUp func(name string) (lock.Image, error)) (Result, error) {
	for i, rule := range addon.ImageRules.Split {
		if rule.Repository == "" || rule.Tag == "" {
			return Result{}, fmt.Errorf("imageRules.split[%d] needs `repository` and `tag`: the keys of an image's name and of its tag", i)
		}
		if rule.TagSuffix != "" && !rule.Whole {
			return Result{}, fmt.Errorf("imageRules.split[%d] has `tagSuffix`, so it needs `whole: true`: the suffix would land behind the digest", i)
		}
	}
	s := survey{addon: addon, wanted: map[string]string{}, inContainer: map[string]bool{}, given: map[images.Ref]bool{}}
	holders := slices.DeleteFunc(slices.Clone(objects), func(u *unstructured.Unstructured) bool { return !s.search(u) })
	if len(s.faults) > 0 {
		return Result{}, errors.Join(s.faults...)
	}
	adviser := images.Adviser{Objects: objects, Uses: s.left}
	for i, use := range s.left {
		s.unpinned[i].Reason = adviser.Reason(use)
	}
	pinned, err := s.resolve(lookUp)
	if err != nil {
		return Result{}, err
	}
	for _, u := range holders {
		images.Rewrite(u.Object, addon.ImageRules, func(use images.Use) string {
			ref := s.intended(use)
			ref.Digest = cmp.Or(ref.Digest, pinned[ref.Tagged()].Digest)
			return ref.String()
		})
	}
	return s.result(pinned), nil
}

type survey struct {
	addon manifests.Addon
	// wanted maps each NAME:TAG that needs a digest to the first place that uses it.
	wanted      map[string]string
	inContainer map[string]bool
	given       map[images.Ref]bool
	// unpinned and left are the look-alikes, as they are reported and as they were found.
	unpinned []Unpinned
	left     []images.Use
	renamed  []string
	faults   []error
}

// search reports whether u holds an image.
func (s *survey) search(u *unstructured.Unstructured) (holds bool) {
	id := object.IDOf(u)
	images.Rewrite(u.Object, s.addon.ImageRules, func(use images.Use) string {
		if use.Doubt != "" {
			s.leave(id, use)
			return use.Text
		}
		holds = true
		ref := s.intended(use)
		s.inContainer[ref.Tagged()] = s.inContainer[ref.Tagged()] || use.Container
		if ref.Digest != "" {
			s.given[ref] = true
		} else if s.wanted[ref.Tagged()] == "" {
			s.wanted[ref.Tagged()] = id.String()
		}
		return use.Text
	})
	return holds
}

// leave lists a look-alike, or refuses it where a pod would run it unpinned.
func (s *survey) leave(id object.ID, use images.Use) {
	declared := ""
	variables.FillString(use.Text, func(v variables.Use) (string, bool) {
		if _, ok := s.addon.Variables[v.Name]; ok {
			declared = v.Name
		}
		return "", false
	})
	workload := id.Group == "" || id.Group == "apps" || id.Group == "batch"
	switch {
	case use.Container && use.Doubt == images.Templated && declared != "":
		s.faults = append(s.faults, fmt.Errorf("%s: image %q holds the variable %s, so it cannot be pinned; write the image out "+
			"(`install --mirror` can move it to another registry), or add it to imageRules.ignore", id, use.Text, declared))
	case use.Container && workload && (use.Doubt == images.Templated || use.Doubt == images.Malformed):
		s.faults = append(s.faults, fmt.Errorf("%s: %s is %q, which is no image reference; replace it with `patches`, or add it to imageRules.ignore", id, use.Path, use.Text))
	case use.Doubt == images.SharedTag:
		s.faults = append(s.faults, fmt.Errorf("%s: imageRules.split cannot pin %s, as %s; give it a tag field of its own, "+
			"or say `whole: true` if its reader takes a whole reference", id, use.Text, use.Doubt))
	case use.Doubt == images.Templated && onlyAction.MatchString(use.Text):
		// A policy or a template has it in a container's place, and it says nothing of any image.
	default:
		s.unpinned = append(s.unpinned, Unpinned{Text: use.Text, Object: id, Path: use.Path})
		s.left = append(s.left, use)
	}
}

// intended applies the addon's `images` in the places that kustomize cannot see, by showing it a container.
func (s *survey) intended(use images.Use) images.Ref {
	container := map[string]any{"image": use.Text}
	if !use.Container {
		pod := []*unstructured.Unstructured{{Object: map[string]any{"containers": []any{container}}}}
		for _, change := range s.addon.Images {
			if kustomize.SetImage(pod, change) {
				s.renamed = append(s.renamed, change.Name)
			}
		}
	}
	text := object.Get[string](container, "image")
	ref, ok := images.Parse(text)
	if !ok {
		s.faults = append(s.faults, fmt.Errorf("`images` turns %s into %q, which is no image reference", use.Text, text))
	}
	if ref.Tag == "" && ref.Digest == "" {
		ref.Tag = "latest"
	}
	return ref
}

func (s *survey) resolve(lookUp func(name string) (lock.Image, error)) (map[string]lock.Image, error) {
	names := slices.Sorted(maps.Keys(s.wanted))
	found, errs := make([]lock.Image, len(names)), make([]error, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() { found[i], errs[i] = lookUp(name) })
	}
	group.Wait()
	pinned := map[string]lock.Image{}
	var missing []error
	for i, name := range names {
		switch err := errs[i]; {
		case errors.Is(err, ErrNotFound):
			missing = append(missing, fmt.Errorf("image %s, in %s: %w; replace it with `images`, or if it is no image, add it to imageRules.ignore", name, s.wanted[name], err))
		case err != nil:
			// The others would say the same of a registry that is down.
			advice := ""
			if !s.inContainer[name] {
				advice = "; if it is no image, add it to imageRules.ignore"
			}
			return nil, fmt.Errorf("image %s, in %s: %w%s", name, s.wanted[name], err, advice)
		}
		pinned[name] = found[i]
	}
	return pinned, errors.Join(missing...)
}

func (s *survey) result(pinned map[string]lock.Image) Result {
	r := Result{Images: slices.Collect(maps.Values(pinned)), Unpinned: s.unpinned, Renamed: s.renamed}
	for ref := range s.given {
		if pinned[ref.Tagged()].Digest != ref.Digest {
			r.Images = append(r.Images, lock.Image{Name: ref.Tagged(), Digest: ref.Digest})
		}
	}
	slices.SortFunc(r.Images, func(a, b lock.Image) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest)) })
	for _, m := range r.Images {
		if ref, _ := images.Parse(m.Name); developmentTag.MatchString(ref.Tag) {
			r.Warnings = append(r.Warnings, fmt.Sprintf("image %s has a development tag, which names no release; choose one with `images`", m.Name))
		}
	}
	return r
}
