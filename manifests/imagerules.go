package manifests

// ImageRules guide the search for images in an addon's objects.
type ImageRules struct {
	// Ignore lists patterns, with * as a wildcard, for strings that are to stay unpinned.
	Ignore []string `json:"ignore,omitempty"`
	// Pin lists patterns for strings that vendor lists as look-alikes, and that are images.
	Pin []string `json:"pin,omitempty"`
	// Split describes images that are written as several fields.
	Split []SplitImage `json:"split,omitempty"`
}

// SplitImage names the keys of an image's parts. It applies to every mapping that has the Repository
// and Tag keys, in an object or in YAML or JSON inside one. A key may be a path into the mapping, such as proxy.image.
type SplitImage struct {
	// Kind limits the rule to objects of one kind.
	Kind string `json:"kind,omitempty"`
	// Registry is the key of what goes before the repository and a slash, if that is kept apart.
	Registry string `json:"registry,omitempty"`
	// Repository is the key of the image's name.
	Repository string `json:"repository"`
	// Tag is the key of the image's tag.
	Tag string `json:"tag"`
	// Digest is the key that takes the digest. Without it, the tag becomes TAG@DIGEST.
	Digest string `json:"digest,omitempty"`
	// DefaultTag is the key of the tag that counts while Tag's field is empty. It is never written.
	DefaultTag string `json:"defaultTag,omitempty"`
	// Whole writes the whole reference into Repository's field and leaves the others, for a reader that takes one there.
	Whole bool `json:"whole,omitempty"`
	// TagSuffix is the key of what the reader adds to the tag, after a dash. It needs Whole.
	TagSuffix string `json:"tagSuffix,omitempty"`
}

func (r ImageRules) over(recipe ImageRules) ImageRules {
	return ImageRules{Ignore: extend(recipe.Ignore, r.Ignore), Pin: extend(recipe.Pin, r.Pin), Split: extend(recipe.Split, r.Split)}
}
