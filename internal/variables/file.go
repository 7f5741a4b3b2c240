package variables

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/manifests"
)

// ForContext reads a values file: NAME: VALUE pairs, and under `contexts` more of them for each
// kubeconfig context or pattern. A longer pattern wins over a shorter one, and an exact name over both.
func ForContext(name string, data []byte, context string) (map[string]string, error) {
	if err := yamlfile.CheckDecrypted(name, data); err != nil {
		return nil, err
	}
	if err := checkFile(name, data); err != nil {
		return nil, err
	}
	top, err := yamlfile.Text(name, data)
	if err != nil {
		return nil, err
	}
	contexts, _ := top["contexts"].(map[string]any)
	values := pairs(top)
	patterns := slices.Sorted(maps.Keys(contexts))
	slices.SortStableFunc(patterns, func(a, b string) int { return specificity(a) - specificity(b) })
	for _, pattern := range patterns {
		if MatchContext(pattern, context) {
			section, _ := contexts[pattern].(map[string]any) // nil for an empty one
			maps.Copy(values, pairs(section))
		}
	}
	return values, nil
}

// pairs returns the values that are text. After checkFile, that leaves out only `contexts`.
func pairs(m map[string]any) map[string]string {
	values := map[string]string{}
	for key, value := range m {
		if text, ok := value.(string); ok {
			values[key] = text
		}
	}
	return values
}

func specificity(pattern string) int {
	if !strings.ContainsAny(pattern, "*?") {
		return 1 << 20
	}
	return len(pattern)
}

// MatchContext matches with * and ?. Unlike in a path, * crosses the slashes that EKS puts in context names.
func MatchContext(pattern, context string) bool {
	expr := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	matched, _ := regexp.MatchString("^"+expr+"$", context)
	return matched
}

// EnvironmentsOf names the environments whose `contexts` match a context. No context has none.
func EnvironmentsOf(set manifests.Set, context string) []string {
	var names []string
	for _, e := range set.Environments {
		if context != "" && slices.ContainsFunc(e.Contexts, func(pattern string) bool { return MatchContext(pattern, context) }) {
			names = append(names, e.Name)
		}
	}
	return names
}
