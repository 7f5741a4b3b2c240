package vendorer

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/vendorer/internal/check"
	"example.com/kubectl-addons/vendorer/internal/helm"
	"example.com/kubectl-addons/vendorer/internal/image"
	"example.com/kubectl-addons/vendorer/internal/output"
	"example.com/kubectl-addons/vendorer/internal/sources"
)

const licenseDir = "licenses"

// finish turns the rendered objects into checked, pinned files and their lock entry.
func (j *job) finish(ctx context.Context, scopes check.Scopes) error {
	set, built := j.workspace.Set, j.rendered
	j.rendered = nil
	onlyOn := helm.TakeOnlyOn(built.Objects)
	check.Normalize(built.Objects, j.addon.Namespace, scopes)
	holes := remaining(built.Holes)
	// Where nothing is written and there is a review, a removed API is one of its findings.
	rules := check.Options{KubernetesVersion: set.KubernetesVersion, Variables: j.addon.Variables, Source: j.addon.Source, AllowRemoved: !j.writes && j.old != nil}
	rules.InHoles = holes.showToChecks()
	if err := check.Variants(built.Objects, onlyOn, rules); err != nil {
		return err
	}
	addon := j.addon
	addon.Images = slices.Clone(addon.Images)
	for i, m := range addon.Images {
		addon.Images[i].NewTag = strings.ReplaceAll(m.NewTag, "${version}", built.Version)
	}
	unpinned := holes.showToPinning(addon.ImageRules)
	pinned, err := image.Pin(addon, built.Objects, func(name string) (lock.Image, error) { return j.lookUp(ctx, name) })
	if err != nil {
		return err
	}
	if err := holes.mark(addon.ImageRules, unpinned); err != nil {
		return err
	}
	dir := path.Join(set.Output, j.addon.ID())
	j.files, err = output.Layout(dir, built.Objects, onlyOn, holes.keptFiles(dir, built.Kept))
	if err != nil {
		return err
	}
	if j.Licenses || hasLicenses(j.old) {
		j.files = append(j.files, licenseFiles(dir, built.Licenses)...)
	}
	j.entry.Version = built.Version
	j.entry.Sources = built.Sources
	j.entry.Images = pinned.Images
	j.entry.NotEmpty = built.NotEmpty
	for _, f := range j.files {
		j.entry.Files = append(j.entry.Files, f.File)
	}
	j.report.Unpinned = pinned.Unpinned
	j.report.Warnings = slices.Concat(j.report.Warnings, built.Notes, pinned.Warnings)
	if note := holes.note(); note != "" {
		j.warn("%s", note)
	}
	for _, name := range built.UnusedImages {
		if !slices.Contains(pinned.Renamed, name) {
			j.warn("no object has the image %q that `images` names", name)
		}
	}
	if j.old != nil {
		j.compare(built.Objects)
	}
	return nil
}

func hasLicenses(entry *lock.Addon) bool {
	return entry != nil && slices.ContainsFunc(entry.Files, func(f lock.File) bool {
		return strings.HasSuffix(path.Dir(f.Path), "/"+entry.ID()+"/"+licenseDir)
	})
}

func licenseFiles(dir string, licenses []sources.License) []output.File {
	var files []output.File
	seen := map[string]int{}
	for _, l := range licenses {
		name, folded := l.Name, strings.ToLower(l.Name)
		seen[folded]++
		if seen[folded] > 1 {
			name = fmt.Sprintf("%d-%s", seen[folded], name)
		}
		files = append(files, output.Plain(path.Join(dir, licenseDir, name), l.Content))
	}
	return files
}
