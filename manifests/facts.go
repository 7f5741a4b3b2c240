package manifests

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/suggest"
)

// noFact, as an entry's fromCluster, unties a variable that the recipe ties to the cluster.
const noFact = "none"

var factNames = []string{"podCIDR", "podCIDRv6", "serviceCIDR", "serviceCIDRv6", "dnsAddress", "clusterDomain"}

// Overrides reports that a variable's Default is the entry's value for one that its recipe takes from the cluster.
// Such a value is checked against the cluster, but never replaced.
func (a Addon) Overrides(variable string) bool { return slices.Contains(a.overridden, variable) }

func (v Variable) validateFact(name string) error {
	switch {
	case v.FromCluster == "":
		return nil
	case v.FromCluster == noFact:
		return fmt.Errorf("variable %s: `fromCluster: none` only undoes a recipe's, and this addon has no recipe: remove it", name)
	case !slices.Contains(factNames, v.FromCluster):
		return fmt.Errorf("variable %s: fromCluster is %q%s; it takes one of: %s",
			name, v.FromCluster, suggest.Hint(v.FromCluster, factNames), strings.Join(factNames, ", "))
	case v.Secret:
		return fmt.Errorf("variable %s: a value from the cluster is shown and remembered, so it cannot be secret: remove one of the two", name)
	}
	return nil
}

// over keeps the recipe's tie to the cluster, unless the entry says otherwise.
func (v Variable) over(recipe Variable) Variable {
	switch {
	case v.FromCluster == noFact:
		v.FromCluster = ""
		if v.Default == nil {
			v.Default = recipe.Default
		}
	case v.FromCluster == "" && recipe.FromCluster != "" && !v.Secret:
		v.FromCluster = recipe.FromCluster
	}
	return v
}

// layVariables completes a, which is entry over recipe in all else. A fact goes when the entry has replaced
// every setting that used it, or the cluster would be held against a value that runs nowhere.
func (a *Addon) layVariables(entry, recipe Addon) {
	a.Variables = map[string]Variable{}
	for name, v := range recipe.Variables {
		if replaced := v.FromCluster != "" && recipe.mentions(name) && !a.mentions(name); !replaced {
			a.Variables[name] = v
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Variables)) {
		v := entry.Variables[name]
		a.Variables[name] = v.over(recipe.Variables[name])
		if v.Default != nil && v.FromCluster == "" && a.Variables[name].FromCluster != "" {
			a.overridden = append(a.overridden, name)
		}
	}
}

// mentions reports whether the source or the patches, as written, use a variable.
func (a Addon) mentions(variable string) bool {
	data, _ := json.Marshal(Addon{Source: a.Source, Patches: a.Patches}) // it was decoded from JSON
	return regexp.MustCompile(`\$\{` + regexp.QuoteMeta(variable) + `\b`).Match(data)
}
