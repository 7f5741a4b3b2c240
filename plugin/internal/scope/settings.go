package scope

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/report"
)

// Given are the settings that a run was given.
type Given struct {
	// Environment is the run's, or "".
	Environment string
	Variables   map[string]string
	Mirrors     mirror.Rules
	NoDigests   *bool
	// Reset forgets the last install's settings first.
	Reset bool
	// Unset names variables to forget.
	Unset []string
	// Adopt brings along the settings of the addons that are taken from another set.
	Adopt bool
}

// Settings are the given ones, laid over those of the last install.
type Settings struct {
	// Rendering is what objects are rendered with.
	Rendering addon.Settings
	// Remembered is what the cluster is to keep for the next run.
	Remembered inventory.Settings
	// Secrets are the values of the secret variables, which must stay out of all output.
	Secrets []string
	// FormerName is the set that a new one adopts its addons from, or "".
	FormerName string
	Findings   report.Findings
	// Answers are for the run's variables that are tied to the cluster.
	Answers []Answer

	// dropped names the variables that the user wants settled anew.
	dropped []string
}

// ResolveSettings lays the given settings over those that the set's last install recorded.
func ResolveSettings(set manifests.Set, inv *inventory.Inventory, given Given) Settings {
	last, formerName, findings := lastSettings(set, inv, given)
	dropped := slices.Clone(given.Unset)
	if given.Reset {
		// What was taken from the cluster stays: nobody gave it.
		dropped = append(dropped, slices.Collect(maps.Keys(onlyVariables(last.Variables)))...)
		last, findings = inventory.Settings{Variables: last.Variables}, report.Findings{}
	}
	last.Variables = maps.Clone(last.Variables)
	for _, name := range dropped {
		delete(last.Variables, name)
		delete(last.Variables, forcedKey(name))
	}
	last.Secrets = slices.DeleteFunc(slices.Clone(last.Secrets), func(name string) bool { return slices.Contains(given.Unset, name) })
	findings.Add(noteRemembered(set, last, given))
	remembered := layGiven(set, last.Variables, given.Variables)
	values := onlyVariables(remembered)
	mirrors := overlay(last.Mirrors, given.Mirrors)
	// A mirror of URLs is for fetching. It relocates no image, and may hold a password.
	maps.DeleteFunc(mirrors, func(from, to string) bool { return from == to || strings.Contains(from, "://") })
	noDigests := last.NoDigests
	if given.NoDigests != nil {
		noDigests = *given.NoDigests
	}

	s := Settings{
		Rendering:  addon.Settings{Set: set.Name, Mirrors: mirrors, NoDigests: noDigests, Variables: values},
		Remembered: inventory.Settings{Mirrors: mirrors, NoDigests: noDigests, Variables: remembered},
		FormerName: formerName,
		Findings:   findings,
		dropped:    dropped,
	}
	secretNames := slices.Clone(last.Secrets)
	for _, a := range set.Addons {
		for name, declared := range a.Variables {
			if !declared.Secret {
				continue
			}
			if value, ok := variables.Value(a.Variables, values, name); ok {
				s.Secrets = append(s.Secrets, value)
			}
			if _, isGiven := values[name]; isGiven {
				delete(s.Remembered.Variables, name)
				secretNames = append(secretNames, name)
			}
		}
	}
	if len(onlyVariables(s.Remembered.Variables)) > 0 {
		s.Remembered.Environment = cmp.Or(given.Environment, last.Environment)
	}
	slices.Sort(secretNames)
	s.Remembered.Secrets = slices.Compact(secretNames)
	for _, name := range s.Remembered.Secrets {
		if _, isGiven := values[name]; !isGiven {
			s.Rendering.Withheld = append(s.Rendering.Withheld, name)
		}
	}
	return s
}

// layGiven lays the given values over the last ones. A value stays forced until another is given.
func layGiven(set manifests.Set, last, given map[string]string) map[string]string {
	given, forced := variables.CutForce(set.Addons, given)
	values := overlay(last, given)
	for name, value := range given {
		if slices.Contains(forced, name) {
			values[forcedKey(name)] = value
		} else if values[forcedKey(name)] != value {
			delete(values, forcedKey(name))
		}
	}
	return values
}

// noteRemembered names the values that the run was not given and goes on using, since a key that is removed from a file is one.
func noteRemembered(set manifests.Set, last inventory.Settings, given Given) (f report.Findings) {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(last.Variables)) {
		_, isGiven := given.Variables[name]
		matters := slices.ContainsFunc(set.Addons, func(a manifests.Addon) bool {
			declared, ok := a.Variables[name]
			return ok && (declared.Default == nil || *declared.Default != last.Variables[name])
		})
		if matters && !isGiven {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		f.Warn("not given, and so kept as the cluster remembers from an earlier install: %s. To drop that, pass --unset %s",
			strings.Join(names, ", "), strings.Join(names, ","))
	}
	return f
}

// HasSecrets reports whether the set has, or ever had, a value for a secret variable.
func (s Settings) HasSecrets() bool { return len(s.Secrets) > 0 || len(s.Remembered.Secrets) > 0 }

func overlay[M ~map[string]V, V any](base, top M) M {
	out := M{}
	maps.Copy(out, base)
	maps.Copy(out, top)
	return out
}
