package scope

import (
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/inventory"
)

// Given are the settings that a run was given.
type Given struct {
	Variables map[string]string
	Mirrors   mirror.Rules
	NoDigests *bool
	// Reset forgets the last install's settings first.
	Reset bool
}

// Settings are the given ones, laid over those of the last install.
type Settings struct {
	// Rendering is what objects are rendered with.
	Rendering addon.Settings
	// Remembered is what the cluster is to keep for the next run.
	Remembered inventory.Settings
	// Secrets are the values of the secret variables, which must stay out of all output.
	Secrets []string
}

// ResolveSettings lays the given settings over those that the set's last install recorded.
func ResolveSettings(set manifests.Set, inv *inventory.Inventory, given Given) Settings {
	last := inv.Cluster.Sets[set.Name]
	if given.Reset {
		last = inventory.Settings{}
	}
	values := overlay(last.Variables, given.Variables)
	mirrors := overlay(last.Mirrors, given.Mirrors)
	// A mirror of URLs is for fetching. It relocates no image, and may hold a password.
	maps.DeleteFunc(mirrors, func(from, to string) bool { return from == to || strings.Contains(from, "://") })
	noDigests := last.NoDigests
	if given.NoDigests != nil {
		noDigests = *given.NoDigests
	}

	s := Settings{
		Rendering:  addon.Settings{Set: set.Name, Mirrors: mirrors, NoDigests: noDigests, Variables: values},
		Remembered: inventory.Settings{Mirrors: mirrors, NoDigests: noDigests, Variables: maps.Clone(values)},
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
	slices.Sort(secretNames)
	s.Remembered.Secrets = slices.Compact(secretNames)
	for _, name := range s.Remembered.Secrets {
		if _, isGiven := values[name]; !isGiven {
			s.Rendering.Withheld = append(s.Rendering.Withheld, name)
		}
	}
	return s
}

// HasSecrets reports whether the set has, or ever had, a value for a secret variable.
func (s Settings) HasSecrets() bool { return len(s.Secrets) > 0 || len(s.Remembered.Secrets) > 0 }

func overlay[M ~map[string]V, V any](base, top M) M {
	out := M{}
	maps.Copy(out, base)
	maps.Copy(out, top)
	return out
}
