package vendorer

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/images"
	"example.com/kubectl-addons/internal/vendored"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer/internal/helm"
	"example.com/kubectl-addons/vendorer/internal/output"
)

// placedHoles are the holes of one addon, on their way from placeholders to markers.
type placedHoles []helm.Placed

// remaining drops the holes in fields that the server sets, which are gone by now.
func remaining(placed []helm.Placed) placedHoles {
	return slices.DeleteFunc(slices.Clone(placed), func(p helm.Placed) bool { return p.Exact.Get(p.In.Object) != any(p.Placeholder) })
}

// showToChecks gives numbers their samples, since a placeholder passes only for text. It returns the holes' variables.
func (all placedHoles) showToChecks() (variables []string) {
	for _, p := range all {
		if _, isText := p.Sample.(string); !isText {
			p.Exact.Set(p.In.Object, p.Sample)
		}
		variables = append(variables, p.Variables...)
	}
	return variables
}

// showToPinning gives every hole its sample, since an embedded file may name images. It returns each object's images.
func (all placedHoles) showToPinning(rules manifests.ImageRules) map[*unstructured.Unstructured][]string {
	for _, p := range all {
		p.Exact.Set(p.In.Object, p.Sample)
	}
	return all.images(rules)
}

func (all placedHoles) images(rules manifests.ImageRules) map[*unstructured.Unstructured][]string {
	found := map[*unstructured.Unstructured][]string{}
	for _, p := range all {
		if _, done := found[p.In]; done {
			continue
		}
		found[p.In] = nil
		images.Rewrite(p.In.Object, rules, func(use images.Use) string {
			if use.Doubt == "" {
				found[p.In] = append(found[p.In], use.Text)
			}
			return use.Text
		})
	}
	return found
}

// mark writes the markers. A sample that pinning has changed passes its pins on to install.
func (all placedHoles) mark(rules manifests.ImageRules, unpinned map[*unstructured.Unstructured][]string) error {
	pinned := all.images(rules)
	for _, p := range all {
		before, after := unpinned[p.In], pinned[p.In]
		if text, isText := p.Exact.Get(p.In.Object).(string); isText && text != p.Sample {
			if len(before) != len(after) {
				return fmt.Errorf("%s is filled in at install, and its images cannot be told apart once pinned; add them to imageRules.ignore", p.Field)
			}
			p.Images = map[string]string{}
			for i, image := range after {
				if image != before[i] && strings.Contains(text, images.Split(image).Digest) {
					p.Images[before[i]] = image
				}
			}
		}
		p.Exact.Set(p.In.Object, p.Fields())
	}
	return nil
}

// keptFiles returns the files of the charts that the holes are filled from.
func (all placedHoles) keptFiles(dir string, kept map[string][]byte) []output.File {
	var files []output.File
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		chart := strings.TrimSuffix(path.Base(name), path.Ext(name))
		if slices.ContainsFunc(all, func(p helm.Placed) bool { return p.Chart == chart }) {
			files = append(files, output.Plain(path.Join(dir, name), kept[name]))
		}
	}
	if len(files) > 0 {
		files = append(files, output.Plain(path.Join(dir, vendored.KeptFolder, ".gitignore"), []byte("# Repositories of charts often ignore archives.\n!*.tgz\n")))
	}
	return files
}

// note tells the user what follows from having holes, or is "".
func (all placedHoles) note() string {
	var origins []string
	for _, p := range all {
		origins = append(origins, strings.Split(p.From, ", ")...)
	}
	if len(origins) == 0 {
		return ""
	}
	return fmt.Sprintf("its chart is kept in %s/, to fill in at install what it makes of %s; only `kubectl addons install` can apply this addon",
		vendored.KeptFolder, strings.Join(slices.Compact(slices.Sorted(slices.Values(origins))), ", "))
}
