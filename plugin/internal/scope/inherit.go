package scope

import (
	"maps"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/report"
)

// lastSettings returns what the cluster remembers for the set, with what the addons that it adopts ran with.
// A set that is new to the cluster and adopts from one other is that one renamed, and gets all of its settings.
func lastSettings(set manifests.Set, inv *inventory.Inventory, given Given) (last inventory.Settings, formerName string, f report.Findings) {
	last, f = settingsFor(set, inv, set.Name, given)
	adopted := adoptedFrom(set, inv, given.Adopt)
	sets := slices.Sorted(maps.Keys(adopted))
	isNew := !slices.ContainsFunc(inv.Records(), func(r *inventory.Record) bool { return r.Set == set.Name })
	if isNew && len(sets) == 1 {
		formerName = sets[0]
	}
	for i, name := range sets {
		theirs, forgotten := settingsFor(set, inv, name, given)
		f.Add(forgotten)
		if isNew && i == 0 {
			last.Mirrors, last.NoDigests = theirs.Mirrors, theirs.NoDigests
		}
		f.Add(checkImageSettings(name, theirs, last, given))
		last.Variables = overlay(nil, last.Variables)
		for _, a := range adopted[name] {
			for variable := range a.Variables {
				if slices.Contains(theirs.Secrets, variable) {
					last.Secrets = append(slices.Clone(last.Secrets), variable)
				}
				for _, key := range []string{takenKey(a.ID(), variable), forcedKey(variable)} {
					if value, ok := theirs.Variables[key]; ok {
						last.Variables[key] = value
					}
				}
				value, remembered := theirs.Variables[variable]
				own, hasOwn := last.Variables[variable]
				_, isGiven := given.Variables[variable]
				switch {
				case !remembered || isGiven || slices.Contains(given.Unset, variable):
				case hasOwn && own != value:
					f.Refuse(report.SettingsDiffer, a.ID(), "%s runs with another value of %s in the set %q than this set has: choose with --set %[2]s=VALUE", a.ID(), variable, name)
				default:
					last.Variables[variable] = value
				}
			}
		}
	}
	return last, formerName, f
}

// adoptedFrom returns, by the set that has them now, the addons that --adopt takes over.
func adoptedFrom(set manifests.Set, inv *inventory.Inventory, adopt bool) map[string][]manifests.Addon {
	adopted := map[string][]manifests.Addon{}
	for _, a := range set.Addons {
		if record := inv.Addons[a.ID()]; adopt && record != nil && record.Set != set.Name {
			adopted[record.Set] = append(adopted[record.Set], a)
		}
	}
	return adopted
}

// checkImageSettings refuses to change in silence where adopted addons get their images. A set has one such setting for all.
func checkImageSettings(name string, theirs, ours inventory.Settings, given Given) (f report.Findings) {
	for from, to := range theirs.Mirrors {
		if _, isGiven := given.Mirrors[from]; !isGiven && ours.Mirrors[from] != to {
			f.Refuse(report.SettingsDiffer, "", "the set %q has a mirror that this one lacks: keep it with --mirror %s, or drop it with --mirror %s",
				name, shellescape.Quote(from+"="+to), shellescape.Quote(from+"="+from))
		}
	}
	if theirs.NoDigests && !ours.NoDigests && given.NoDigests == nil {
		f.Refuse(report.SettingsDiffer, "", "the set %q runs images by tag, and this one by digest: choose with --no-digests or --no-digests=false", name)
	}
	return f
}
