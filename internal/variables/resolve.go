package variables

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/kubectl-addons/internal/suggest"
	"example.com/kubectl-addons/manifests"
)

// Declaring returns the addons whose variables may be given: those of every environment, enabled or not.
// So one values file serves them all.
func Declaring(w *manifests.Workspace) []manifests.Addon {
	addons := slices.Concat(w.Set.Addons, w.Listed())
	for _, e := range w.Set.Environments {
		addons = append(addons, e.Addons...)
		if narrowed, err := w.ForEnvironment(e.Name); err == nil {
			addons = append(addons, narrowed.Set.Addons...)
		}
	}
	return addons
}

// OnlyDeclared returns the given values that one of the addons declares, and the names of the others.
func OnlyDeclared(addons []manifests.Addon, given map[string]string) (values map[string]string, others []string) {
	values = map[string]string{}
	for _, a := range addons {
		for name := range a.Variables {
			if value, ok := given[name]; ok {
				values[name] = value
			}
		}
	}
	return values, slices.DeleteFunc(slices.Sorted(maps.Keys(given)), func(name string) bool {
		_, declared := values[name]
		return declared
	})
}

// CheckNames refuses a given value that no addon declares, since it is likely a typing mistake.
func CheckNames(addons []manifests.Addon, given map[string]string) error {
	var declared []string
	for _, a := range addons {
		declared = slices.AppendSeq(declared, maps.Keys(a.Variables))
	}
	slices.Sort(declared)
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(declared, name) {
			errs = append(errs, fmt.Errorf("no addon declares the variable %q%s; declare it under `variables` in %s",
				name, suggest.Hint(name, declared), manifests.SetFile))
		}
	}
	return errors.Join(errs...)
}

// Value returns a variable's value: the given one, or else its declared default.
func Value(declared map[string]manifests.Variable, given map[string]string, name string) (string, bool) {
	if value, ok := given[name]; ok {
		return value, true
	}
	if fallback := declared[name].Default; fallback != nil {
		return *fallback, true
	}
	return "", false
}

// Resolve returns the function that Fill needs for one addon. A declared variable gets its Value, or
// else the default at the place of use. missing is called for a mention with neither.
func Resolve(declared map[string]manifests.Variable, given map[string]string, missing func(name string)) func(Use) (string, bool) {
	var value func(Use) (string, bool)
	value = func(u Use) (string, bool) {
		if _, ok := declared[u.Name]; !ok {
			return "", false
		}
		if s, ok := Value(declared, given, u.Name); ok {
			return s, true
		}
		if u.HasDefault {
			return FillString(u.Default, value), true
		}
		missing(u.Name)
		return "", false
	}
	return value
}
