package scope

import (
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/facts"
	"example.com/kubectl-addons/plugin/internal/inventory"
)

// These two are remembered among the variables, under keys that no variable can have. Every release keeps those.

// takenKey holds what an addon's variable took from the cluster, so that no later default moves it.
func takenKey(addonID, name string) string { return addonID + ":" + name }

// forcedKey holds the value that the user wants whatever the cluster says.
func forcedKey(name string) string { return variables.Force + name }

// onlyVariables returns a copy without such keys.
func onlyVariables(remembered map[string]string) map[string]string {
	values := overlay(nil, remembered)
	maps.DeleteFunc(values, func(key, _ string) bool { return strings.Contains(key, ":") })
	return values
}

// DeclaresFacts reports whether any variable of the set is tied to the cluster.
func (w Workspace) DeclaresFacts() bool {
	return slices.ContainsFunc(w.All, func(a *addon.Addon) bool { return len(factVariables(a.Addon, false)) > 0 })
}

// factVariables names the variables that are tied to the cluster. What a cloud runs has only those in its settings.
func factVariables(a manifests.Addon, managed bool) []string {
	var names []string
	for name, declared := range a.Variables {
		if declared.FromCluster != "" && (!managed || usedByCloud(a.Source, name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func usedByCloud(s manifests.Source, name string) bool {
	var settings map[string]any
	recode(manifests.Source{EKS: s.EKS, AKS: s.AKS, GKE: s.GKE}, &settings)
	return slices.ContainsFunc(variables.Uses(settings), func(u variables.Use) bool { return u.Name == name })
}

// WithFacts settles the variables that the run's addons take from the cluster. managed holds those addons' IDs, each with
// whether a cloud runs it. An answer becomes that addon's default, so another addon's variable of the same name keeps its own.
func (w Workspace) WithFacts(managed map[string]bool, inv *inventory.Inventory, read func(names []string) map[string]facts.Fact) Workspace {
	wanted := map[*addon.Addon][]string{}
	var factNames []string
	for _, a := range w.All {
		if isManaged, inRun := managed[a.ID()]; inRun {
			wanted[a] = slices.DeleteFunc(factVariables(a.Addon, isManaged), func(name string) bool { return !isManaged && !a.Uses(name) })
		}
		for _, name := range wanted[a] {
			factNames = append(factNames, a.Addon.Variables[name].FromCluster)
		}
	}
	if len(factNames) == 0 {
		return w
	}
	known := read(factNames)

	remembered := overlay(nil, w.Settings.Remembered.Variables)
	for _, a := range w.All {
		for _, name := range wanted[a] {
			q := w.Settings.question(a.Addon, name, inv.Addons[a.ID()])
			q.fact = known[q.declared.FromCluster]
			answer := q.answer()
			w.Settings.Answers = append(w.Settings.Answers, answer)

			_, wasTaken := remembered[takenKey(a.ID(), name)]
			isTaken := !answer.IsDefault || answer.Source != "" || wasTaken && q.inUse != nil
			delete(remembered, takenKey(a.ID(), name))
			if q.given == nil && answer.Value != "" && isTaken {
				remembered[takenKey(a.ID(), name)] = answer.Value
				setDefault(a, name, answer.Value)
			}
		}
	}
	w.Settings.Remembered.Variables = remembered
	return w
}

// WithoutCluster is for a dry run that reads no cluster, and so must not miss the values that one would give.
func (w Workspace) WithoutCluster() Workspace {
	for _, a := range w.All {
		for _, name := range factVariables(a.Addon, false) {
			if a.Addon.Variables[name].Default == nil {
				setDefault(a, name, "")
			}
		}
	}
	return w
}

// setDefault copies the declarations, since the clusters of a fleet share the set.
func setDefault(a *addon.Addon, name, value string) {
	declared := a.Addon.Variables[name]
	declared.Default = &value
	a.Addon.Variables = overlay(a.Addon.Variables, map[string]manifests.Variable{name: declared})
}

func (s Settings) question(a manifests.Addon, name string, record *inventory.Record) question {
	q := question{addon: a.ID(), name: name, declared: a.Variables[name]}
	if value, ok := s.Rendering.Variables[name]; ok {
		q.given = &value
	} else if a.Overrides(name) {
		q.given = q.declared.Default
		q.givenInSet = true
	}
	forced, ok := s.Remembered.Variables[forcedKey(name)]
	q.forced = ok && q.given != nil && *q.given == forced
	if installed := record != nil && record.Revision != ""; installed && !slices.Contains(s.dropped, name) {
		q.inUse = q.declared.Default
		if value, ok := s.Remembered.Variables[takenKey(a.ID(), name)]; ok {
			q.inUse = &value
		}
	}
	return q
}
