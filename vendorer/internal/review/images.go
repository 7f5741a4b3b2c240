package review

import (
	"path"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/images"
	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/lock"
)

func (r *reviewer) images(before, after []lock.Image) {
	for _, image := range after {
		if !slices.ContainsFunc(before, func(old lock.Image) bool { return registry(old) == registry(image) }) {
			r.find(Medium, "new-registry", object.ID{}, "%s comes from %s, a registry that this addon did not use", image.Name, registry(image))
		}
		if lost := lostPlatforms(predecessors(before, image), image); len(lost) > 0 {
			r.find(High, "lost-platform", object.ID{}, "%s is no longer built for %s", image.Name, strings.Join(lost, ", "))
		}
	}
}

// predecessors finds what image replaces: the same tag, else the same repository, else one that moved.
func predecessors(before []lock.Image, image lock.Image) []lock.Image {
	for _, key := range []func(lock.Image) string{
		func(i lock.Image) string { return mirror.FullImage(i.Name) },
		repository,
		func(i lock.Image) string { return path.Base(repository(i)) },
	} {
		if found := slices.DeleteFunc(slices.Clone(before), func(old lock.Image) bool { return key(old) != key(image) }); len(found) > 0 {
			return found
		}
	}
	return nil
}

func lostPlatforms(before []lock.Image, image lock.Image) []string {
	// An image that came with its digest was never looked up, so its platforms are unknown.
	if len(image.Platforms) == 0 {
		return nil
	}
	var lost []string
	for _, old := range before {
		for _, platform := range old.Platforms {
			// v8 is arm64's default variant, and builders differ on spelling it out.
			if !slices.ContainsFunc(image.Platforms, func(p string) bool { return strings.TrimSuffix(p, "/v8") == strings.TrimSuffix(platform, "/v8") }) {
				lost = append(lost, platform)
			}
		}
	}
	slices.Sort(lost)
	return slices.Compact(lost)
}

func registry(image lock.Image) string {
	host, _, _ := strings.Cut(repository(image), "/")
	return host
}

func repository(image lock.Image) string { return images.Split(mirror.FullImage(image.Name)).Name }
