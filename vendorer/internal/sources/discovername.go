package sources

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

var (
	// What a file's name has besides the name: a version, and an extension.
	nameEnding = regexp.MustCompile(`(?:(?:^|[-_.])v?(?:\d+\.\d.*|\$\{version\}.*))?(?:\.(?:ya?ml|json|tgz|tar\.gz|git))?$`)
	notInLabel = regexp.MustCompile(`[^a-z0-9]+`)
)

// genericWords are what any project might call a file or folder of its manifests.
var genericWords = strings.Fields(`addon all base bundle chart cluster component config default deploy deployment download file get helm
	in infra install k8s kubernetes kustomization kustomize latest main manifest master one overlay raw release stable static www yaml`)

// nameFrom makes an addon's name of the first candidate that says something.
func nameFrom(candidates ...string) string {
	var first string
	for _, candidate := range candidates {
		name := notInLabel.ReplaceAllString(nameEnding.ReplaceAllString(strings.ToLower(candidate), ""), "-")
		name = strings.Trim(name[:min(len(name), validation.DNS1123LabelMaxLength)], "-")
		first = cmp.Or(first, name)
		saysSomething := func(word string) bool {
			return word != "" && !slices.Contains(genericWords, word) && !slices.Contains(genericWords, strings.TrimSuffix(word, "s"))
		}
		if slices.ContainsFunc(strings.Split(name, "-"), saysSomething) {
			return name
		}
	}
	return cmp.Or(first, "addon")
}

// backwards returns the parts of a path, the last first.
func backwards(name string) []string {
	parts := strings.Split(name, "/")
	slices.Reverse(parts)
	return parts
}
