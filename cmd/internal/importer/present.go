package importer

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"example.com/kubectl-addons/manifests"
)

const maxNamedKeys = 5

// listDifferences is for a release that the set has already. The entry stays as it is, so adoption would undo each of them.
func (r *run) listDifferences(b base, overlay *manifests.Addon, m member) {
	overlay = cmp.Or(overlay, &manifests.Addon{})
	release := "the release " + m.id() + inEnvironment(m.Environment)
	enabled := *cmp.Or(overlay.Enabled, b.Enabled, new(true))
	switch {
	case m.Environment == "" && len(r.before.Environments) > 0:
		return
	case m.Disabled && enabled:
		r.leaveOut("%s is not installed: the set has it enabled, and keeps that", release)
	case !m.Disabled && !enabled:
		r.leaveOut("%s is installed: the set has it disabled, and keeps that", release)
	}
	if m.Disabled {
		return
	}
	version := cmp.Or(overlay.Version, b.Version)
	if version != "" && m.Version != "" && strings.TrimPrefix(version, "v") != strings.TrimPrefix(m.Version, "v") {
		r.leaveOut("the version of %s, %s: the set has %s, and keeps it", release, m.Version, version)
	}
	values := r.valuesWith(b, *overlay)
	if keys := differingKeys("", values, m.Values); values != nil && len(keys) > 0 {
		if len(keys) > maxNamedKeys {
			keys = append(keys[:maxNamedKeys], "and more")
		}
		r.leaveOut("the values of %s: the set has others for %s, and keeps them; import into an empty --dir to compare", release, strings.Join(keys, ", "))
	}
}

// valuesWith returns an entry's values in an environment, or nil if they cannot be read.
func (r *run) valuesWith(b base, overlay manifests.Addon) map[string]any {
	if overlay.Source.Helm == nil {
		return b.values
	}
	own := r.valuesOf(overlay)
	if own == nil || overlay.Source.Helm.Chart != "" {
		return own
	}
	if b.values == nil {
		return nil
	}
	return loader.MergeMaps(b.values, own)
}

// differingKeys returns dotted paths, and no value.
func differingKeys(prefix string, a, b map[string]any) (paths []string) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		left, isLeftMap := a[key].(map[string]any)
		right, isRightMap := b[key].(map[string]any)
		if isLeftMap && isRightMap {
			paths = append(paths, differingKeys(prefix+key+".", left, right)...)
			continue
		}
		// As JSON, a number is the same whichever type it was read into.
		first, _ := json.Marshal(a[key])
		second, _ := json.Marshal(b[key])
		_, inA := a[key]
		_, inB := b[key]
		if inA != inB || string(first) != string(second) {
			paths = append(paths, prefix+key)
		}
	}
	return paths
}
