package scope

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/report"
)

// NoEnvironment is what a set without environments is switched to.
const NoEnvironment = "none"

// EnvironmentRequest is what a run says of the cluster's environment.
type EnvironmentRequest struct {
	// Named is the environment that the run is for, or "".
	Named string
	// Switch says that Named holds whatever speaks against it, even if it is "".
	Switch bool
	// Context is the kubeconfig context, or "" if none is known.
	Context string
	Adopt   bool
}

// Environment is the one that a run uses. Name is "" for a set that has none.
type Environment struct {
	Name string
	// Reason says why, to follow the name.
	Reason string
}

// ProposeEnvironment chooses with no cluster to ask, and so guards nothing.
func ProposeEnvironment(set manifests.Set, r EnvironmentRequest) (Environment, error) {
	if r.Named != "" || len(set.Environments) == 0 {
		return Environment{Name: r.Named, Reason: "as asked"}, nil
	}
	ofContext, err := environmentOfContext(set, r.Context)
	if err != nil {
		return Environment{}, err
	}
	if ofContext == "" {
		return Environment{}, report.Refuse(report.EnvironmentNotChosen, "", "%s has environments: choose one with -e, from: %s", manifests.SetFile, strings.Join(set.EnvironmentNames(), ", "))
	}
	return Environment{Name: ofContext, Reason: "by the context"}, nil
}

// ChooseEnvironment takes the named environment, else the context's, else the cluster's. It refuses unless they agree.
func ChooseEnvironment(set manifests.Set, inv *inventory.Inventory, r EnvironmentRequest) (Environment, error) {
	if r.Switch {
		return Environment{Name: r.Named, Reason: "by --switch-environment"}, nil
	}
	ofContext, err := environmentOfContext(set, r.Context)
	if err != nil {
		return Environment{}, err
	}
	remembered := recall(set, inv, r.Adopt)
	if len(set.Environments) == 0 {
		return Environment{Name: r.Named, Reason: "as the cluster remembers"}, remembered.checkWithoutEnvironments(r.Named)
	}
	name := cmp.Or(r.Named, ofContext, remembered.only())
	isRemembered := slices.Contains(remembered.names, name)
	position := slices.Index(set.EnvironmentNames(), name)
	switch {
	case name == "":
		return Environment{}, refuseUnchosen(set, remembered, r.Context)
	case position < 0:
		return Environment{}, refuseWrong("%s, and %s has no such environment. Put it back, or pass --switch-environment with one of: %s",
			remembered, manifests.SetFile, strings.Join(set.EnvironmentNames(), ", "))
	case len(remembered.names) > 0 && !isRemembered && r.Named == "":
		return Environment{}, refuseWrong("%s, but the context %q belongs to %s. Correct the kubeconfig, or `contexts` in %s. To make the cluster %[3]s, pass --switch-environment %[3]s",
			remembered, r.Context, name, manifests.SetFile)
	case len(remembered.names) > 0 && !isRemembered:
		return Environment{}, refuseWrong("%s, and this run is for %s. Check the context. To make the cluster %[2]s, pass --switch-environment %[2]s", remembered, name)
	case ofContext != "" && ofContext != name:
		return Environment{}, refuseWrong("the context %q belongs to the environment %s, and this run is for %s. Check the context, and `contexts` in %s. To go on with %[3]s, pass --switch-environment %[3]s",
			r.Context, ofContext, name, manifests.SetFile)
	case isRemembered:
		return Environment{Name: name, Reason: "as the cluster remembers"}, nil
	case ofContext != "":
		return Environment{Name: name, Reason: "by the context"}, nil
	}
	if patterns := set.Environments[position].Contexts; len(patterns) > 0 {
		return Environment{}, refuseWrong("the environment %s is for the contexts %s, and %s. Check the context, or add it to `contexts` in %s. "+
			"To make the cluster %[1]s, install once with --switch-environment %[1]s; from then on it remembers that",
			name, strings.Join(patterns, ", "), describeContext(r.Context), manifests.SetFile)
	}
	return Environment{Name: name, Reason: "as asked"}, nil
}

func refuseWrong(format string, args ...any) error {
	return report.Refuse(report.WrongEnvironment, "", format, args...)
}

func refuseUnchosen(set manifests.Set, remembered memory, context string) error {
	why := "this cluster remembers no environment"
	if len(remembered.names) > 0 {
		why = remembered.String()
	}
	if context != "" && slices.ContainsFunc(set.Environments, func(e manifests.Environment) bool { return len(e.Contexts) > 0 }) {
		why += fmt.Sprintf(", and no `contexts` in %s match %q", manifests.SetFile, context)
	}
	return report.Refuse(report.EnvironmentNotChosen, "", "%s: choose one with -e, from: %s", why, strings.Join(set.EnvironmentNames(), ", "))
}

func describeContext(context string) string {
	if context == "" {
		return "this cluster is not reached through a context"
	}
	return fmt.Sprintf("this one is %q", context)
}

// environmentOfContext returns "" for a context that belongs to none.
func environmentOfContext(set manifests.Set, context string) (string, error) {
	names := variables.EnvironmentsOf(set, context)
	if len(names) > 1 {
		return "", report.Refuse(report.EnvironmentNotChosen, "", "the context %q matches the `contexts` of %s: change them in %s, so that it matches only one",
			context, strings.Join(names, " and "), manifests.SetFile)
	}
	return cmp.Or(names...), nil
}

// memory is what a cluster remembers that binds one set. It has several names only where other sets disagree.
type memory struct {
	names []string
	// others are the sets that it was recorded for, unless that is this one.
	others []string
}

// recall returns the set's own record. A set without one, as after a new name, goes by the sets that
// it adopts addons from, or else by those whose environment it has too.
func recall(set manifests.Set, inv *inventory.Inventory, adopt bool) memory {
	if own := inv.Environments[set.Name]; own != "" {
		return memory{names: []string{own}}
	}
	adopted := adoptedFrom(set, inv, adopt)
	var sources, alike []string
	for _, other := range slices.Sorted(maps.Keys(inv.Environments)) {
		if adopted[other] != nil {
			sources = append(sources, other)
		} else if slices.Contains(set.EnvironmentNames(), inv.Environments[other]) {
			alike = append(alike, other)
		}
	}
	m := memory{others: sources}
	if len(sources) == 0 {
		m.others = alike
	}
	for _, other := range m.others {
		m.names = append(m.names, inv.Environments[other])
	}
	m.names = slices.Compact(slices.Sorted(slices.Values(m.names)))
	return m
}

func (m memory) only() string {
	if len(m.names) != 1 {
		return ""
	}
	return m.names[0]
}

func (m memory) String() string {
	text := "this cluster's environment is " + strings.Join(m.names, " or ")
	if len(m.others) > 0 {
		text += " (by the set " + strings.Join(m.others, " and the set ") + ")"
	}
	return text
}

// checkWithoutEnvironments keeps a set that has none from taking away what one of them gave the cluster.
// Only a commit from before the set had environments comes with a name, which must be the cluster's.
func (m memory) checkWithoutEnvironments(named string) error {
	switch {
	case named == "" && len(m.names) == 0, slices.Contains(m.names, named):
		return nil
	case len(m.names) == 0:
		return refuseWrong("neither this %s nor the cluster has an environment: leave out -e %s", manifests.SetFile, named)
	case named != "":
		return refuseWrong("%s, and this run is for %s. Check the context", m, named)
	}
	return refuseWrong("%s, and this %s has no `environments`. To go back to a commit from before it had them, pass -e %s with --revision. "+
		"To make the cluster forget its environment, pass --switch-environment %s", m, manifests.SetFile, m.names[0], NoEnvironment)
}
