package images

import (
	"regexp"
	"strings"

	"example.com/kubectl-addons/internal/mirror"
)

// Doubt is the reason why something that looks like an image is left alone.
type Doubt string

// The doubts that callers tell apart.
const (
	Ignored   Doubt = "an ignore rule matches it"
	Templated Doubt = "part of it is filled in later"
	Malformed Doubt = "it is not a valid image reference"
	SharedTag Doubt = "another image's digest goes into the field that holds its tag"
)

const (
	placeholder Doubt = "it is a placeholder that an injector replaces"
	wildcard    Doubt = "it is a pattern"
	untagged    Doubt = "it has no tag"
	split       Doubt = "its tag seems to be in another field, but it is not clear in which"
	assembled   Doubt = "it is put together from several fields"
	unnamed     Doubt = "it names no registry, and its field does not say that it is an image"
	labelLike   Doubt = "it may as well be a label and its value"
	asURL       Doubt = "it is written as a URL, whose reader may not take a tag and a digest together"
	noRegistry  Doubt = "its host is known for labels or code, and is no registry"
	mentioned   Doubt = "it is only mentioned in text"
	defaulted   Doubt = "it is a default in a CRD's schema"
	escaped     Doubt = "it is written with escapes"
)

var (
	imageKey     = regexp.MustCompile(`(?i)(image|img)s?([-_.]?(name|ref|reference|uri|url))?$|^related_image`)
	versionKey   = regexp.MustCompile(`(^|[-_.])(?i:tag|version|digest)$|[a-z](Tag|Digest)$|^imageVersion$`)
	versionTag   = regexp.MustCompile(`^(v?\d+\.\d+|v\d+$|latest$)`)
	plausibleTag = regexp.MustCompile(`\d|^(latest|stable|main|master|dev|edge|nightly|debug|nonroot|alpine)$`)
	address      = regexp.MustCompile(`^(localhost|[^/]+\.[^/]+):\d+$`)
	otherHost    = regexp.MustCompile(`^(([^/]+\.)?(kubernetes\.io|k8s\.io|x-k8s\.io)|github\.com|gitlab\.com|golang\.org)/`)
	// What is left of a reference when a pattern or a template stands for some of it.
	imageShape = regexp.MustCompile(`[a-z0-9]\.[a-z]+(:\d+)?/[\w./-]+:[\w$*{]|[})]/[\w./-]+:v?\d+\.\d`)
)

func namesVersion(key string) bool { return versionKey.MatchString(key) }

func (p place) namesImage() bool {
	return p.container || imageKey.MatchString(p.key)
}

// mentionsImage is weaker than namesImage: IMAGE_SERVER passes too.
func (p place) mentionsImage() bool { return strings.Contains(strings.ToLower(p.key), "image") }

// judge decides whether s, found at p, is an image (no doubt), looks like one, or is neither (false).
func judge(s string, p place) (Doubt, bool) {
	ref, valid := Parse(s)
	switch {
	case !valid:
		return judgeInvalid(s, p)
	case ref.Digest != "":
		return "", true
	case s == "auto" && p.namesImage():
		return placeholder, true
	case p.container:
		return "", true
	case ref.Tag == "":
		return judgeUntagged(ref, p)
	case address.MatchString(s), ref.Tag == "NoSchedule", ref.Tag == "PreferNoSchedule", ref.Tag == "NoExecute":
		return "", false
	case p.namesImage(), p.field && p.parent == "images":
		return "", true
	case otherHost.MatchString(s) && !strings.HasPrefix(s, "registry"):
		return noRegistry, true
	case ref.hasRegistry() && p.prose:
		return mentioned, true
	case ref.hasRegistry() && !plausibleTag.MatchString(ref.Tag):
		return labelLike, true
	case ref.hasRegistry(), p.mentionsImage() && (strings.Contains(ref.Name, "/") || versionTag.MatchString(ref.Tag) && ref.Name[0] >= 'a'):
		return "", true
	}
	return unnamed, (p.mentionsImage() || versionTag.MatchString(ref.Tag)) && ref.Name[0] >= 'a'
}

func judgeInvalid(s string, p place) (Doubt, bool) {
	if strings.HasPrefix(s, "docker://") && !p.container {
		return asURL, true
	}
	if s == "" || len(s) > maxRef || strings.Contains(s, "://") && !p.container {
		return "", false
	}
	relevant := p.namesImage() || imageShape.MatchString(s)
	switch {
	case strings.Contains(s, "$") || strings.Contains(s, "{{") || strings.Contains(s, "}"):
		return Templated, relevant
	case strings.ContainsAny(s, "*?"):
		return wildcard, relevant
	}
	return Malformed, p.container
}

// likely reports whether a node may well pull what was found.
func likely(s string, doubt Doubt) bool {
	switch doubt {
	case placeholder, wildcard, labelLike, noRegistry, Malformed:
		return false
	case untagged:
		return mirror.HasRegistry(s)
	case unnamed, split:
		return strings.Contains(s, "/")
	case Templated:
		return imageShape.MatchString(s)
	}
	return true
}

// An untagged name is often only half of a reference: the program that reads it adds the tag.
func judgeUntagged(ref Ref, p place) (Doubt, bool) {
	switch {
	case p.versioned && p.field && (p.namesImage() || strings.Contains(ref.Name, "/") && (ref.hasRegistry() && p.key == "path" || p.key == "repository" || p.key == "repo" || p.parent == "images")):
		return split, true
	case p.field && p.key == "image" && ref.hasRegistry():
		return "", true
	}
	return untagged, (p.namesImage() || p.mentionsImage() && ref.hasRegistry()) && ref.Name != "true" && ref.Name != "false"
}
