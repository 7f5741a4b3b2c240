package check

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/manifests"
)

// declaredIn lists the declared variables that s mentions.
func (c *checker) declaredIn(s string) []string {
	var names []string
	variables.FillString(s, func(use variables.Use) (string, bool) {
		if _, ok := c.Variables[use.Name]; ok || strings.HasPrefix(use.Name, variables.HolePrefix) {
			names = append(names, use.Name)
		}
		return "", false
	})
	return names
}

func (c *checker) holdsVariable(s string) bool { return len(c.declaredIn(s)) > 0 }

// variableUse refuses a declared variable that install could not fill.
func (c *checker) variableUse(objects []*unstructured.Unstructured) error {
	if len(c.Variables) == 0 {
		return nil
	}
	var faults []string
	used := usedInClouds(c.Source)
	for _, name := range c.InHoles {
		used[name] = true
	}
	for _, u := range objects {
		id := object.IDOf(u)
		for _, name := range c.declaredIn(u.GetAPIVersion() + " " + id.String()) {
			faults = append(faults, fmt.Sprintf("%s: ${%s} is in its name, namespace or type, which the lock fixes; set that with `namespace` or `patches`", id, name))
		}
		eachKey(u.Object, func(key string) {
			for _, name := range c.declaredIn(key) {
				used[name] = true
				faults = append(faults, fmt.Sprintf("%s: ${%s} is in the key %q, and only values are filled in", id, name, key))
			}
		})
		for _, use := range variables.Uses(u.Object) {
			used[use.Name] = true
		}
	}
	for name, declared := range c.Variables {
		// A recipe's variable cannot be removed, and an entry's values may well turn off the part that needs a fact.
		if !used[name] && declared.FromCluster == "" && !declared.MayBeUnused {
			faults = append(faults, fmt.Sprintf("%[1]s is declared, but ${%[1]s} is in no rendered object: it is misspelt, or a template drops it or only tests it; "+
				"add it with `patches`, or remove it from `variables`. %[2]s", name, variables.EnvironmentAdvice))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return fmt.Errorf("install could not fill these variables:%s", list(faults))
}

func usedInClouds(source manifests.Source) map[string]bool {
	var settings map[string]any
	data, _ := json.Marshal(manifests.Source{EKS: source.EKS, AKS: source.AKS, GKE: source.GKE}) // it was decoded from JSON
	_ = json.Unmarshal(data, &settings)
	used := map[string]bool{}
	for _, use := range variables.Uses(settings) {
		used[use.Name] = true
	}
	return used
}

func eachKey(v any, visit func(string)) {
	switch v := v.(type) {
	case map[string]any:
		for key, child := range v {
			visit(key)
			eachKey(child, visit)
		}
	case []any:
		for _, child := range v {
			eachKey(child, visit)
		}
	}
}
