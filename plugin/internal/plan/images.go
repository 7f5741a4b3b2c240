package plan

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/images"
	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/report"
)

// checkUnmirrored warns of the images that stay where they are, when an addon's files or the mirrors are new to the cluster.
func checkUnmirrored(addons []*Addon, settings addon.Settings) (f report.Findings) {
	for _, a := range addons {
		if len(settings.Mirrors) > 0 && a.changingAnyFile() {
			f.Add(warnOfLeftovers(a.Addon, settings.Mirrors))
		}
	}
	return f
}

// checkNewMirrors does the same for the installed addons with no pinned image. Mirrors never change the revision
// of those, so no later run would tell.
func (pl planner) checkNewMirrors(planned []*Addon) (f report.Findings) {
	settings, inv := pl.scope.Settings.Rendering, pl.cluster.Inventory
	if len(settings.Mirrors) == 0 || maps.Equal(settings.Mirrors, inv.Cluster.Sets[settings.Set].Mirrors) {
		return f
	}
	for _, a := range pl.scope.Active {
		step := findAddon(planned, a.ID())
		if len(a.Locked.Images) == 0 && inv.Addons[a.ID()] != nil && (step == nil || !step.changingAnyFile()) {
			f.Add(warnOfLeftovers(a, settings.Mirrors))
		}
	}
	return f
}

// changingAnyFile counts the delete hooks too, which are no part of the revision.
func (a *Addon) changingAnyFile() bool {
	return a.changing() || a.Old.DeleteHooks != a.Next.DeleteHooks
}

func warnOfLeftovers(a *addon.Addon, mirrors mirror.Rules) (f report.Findings) {
	var objects []*unstructured.Unstructured
	for _, o := range slices.Concat(a.Objects, a.DeleteHooks) {
		objects = append(objects, &unstructured.Unstructured{Object: o.Fields()})
	}
	for _, left := range images.Leftovers(objects, a.ImageRules) {
		if !inMirror(left.Text, mirrors) {
			f.Warn("%s: %s", a.ID(), left.Warning("--mirror does not move it"))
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
