package setfile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
)

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// genericWords are what any team might call the folder of its addons, alone or joined, as in k8s-addons.
var genericWords = strings.Fields(`add addon app argo argocd base bootstrap cd chart cluster common component config core
	default deploy deployment dev development env environment flux gitops helm infra infrastructure k8s kube kubectl kubernetes
	kustomize live local main manifest on ops overlay platform prod production qa repo resource service set shared src
	stack stage staging system test vendor work workspace yaml`)

// setName names a set after its folder. A cluster tells sets apart by name alone, so the name also has the
// folders above it up to the top of its git repository, and further ones until one is not generic.
func setName(dir string) string {
	top := cmp.Or(repositoryOf(dir), dir)
	var folders []string
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		folders = slices.Insert(folders, 0, strings.ToLower(filepath.Base(dir)))
		if len(dir) <= len(top) && !isGeneric(folders[0]) {
			break
		}
	}
	full := strings.Join(folders, "-")
	name := cmp.Or(strings.Trim(notInLabel.ReplaceAllString(full, "-"), "-"), "default")
	if len(name) <= validation.DNS1123LabelMaxLength && !strings.ContainsFunc(full, func(r rune) bool { return r > unicode.MaxASCII }) {
		return name
	}
	// What is cut off or cannot be spelled may be all that differs.
	sum := sha256.Sum256([]byte(full))
	ending := fmt.Sprintf("-%x", sum[:4])
	return strings.TrimRight(name[:min(len(name), validation.DNS1123LabelMaxLength-len(ending))], "-") + ending
}

func isGeneric(folder string) bool {
	for _, word := range strings.FieldsFunc(folder, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if !slices.Contains(genericWords, word) && !slices.Contains(genericWords, strings.TrimSuffix(word, "s")) {
			return false
		}
	}
	return true
}

// repositoryOf returns the top of the git work tree that dir is in, or "".
func repositoryOf(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}
