package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/images"
	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/report"
)

// checkUnmirrored warns of the images that stay where they are, when an addon's files or the mirrors are new to the cluster.
func checkUnmirrored(addons []*Addon, settings addon.Settings) (f report.Findings) {
	if len(settings.Mirrors) == 0 {
		return f
	}
	for _, a := range addons {
		// Mirrors are part of the revision only where they move something, so without a pinned image it cannot tell.
		if !a.changing() && len(a.Locked.Images) > 0 {
			continue
		}
		var objects []*unstructured.Unstructured
		for _, o := range slices.Concat(a.Addon.Objects, a.DeleteHooks) {
			if a.changing() || o.GroupKind() != object.CRD {
				objects = append(objects, &unstructured.Unstructured{Object: o.Fields()})
			}
		}
		for _, left := range images.Leftovers(objects, a.ImageRules) {
			if !inMirror(left.Text, settings.Mirrors) {
				f.Warn("%s: %s", a.ID(), left.Warning("--mirror does not move it"))
			}
		}
	}
	return f
}

func inMirror(image string, mirrors mirror.Rules) bool {
	for _, to := range mirrors {
		if strings.HasPrefix(image, to+"/") {
			return true
		}
	}
	return false
}
