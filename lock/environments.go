package lock

import (
	"fmt"
	"regexp"
	"slices"
)

// A subfolder starts with a sign that no type can have.
var subfolder = regexp.MustCompile(`^@[a-z0-9+_-]+$`)

// For returns the entries of one environment, as a lock that names none. With "", it returns those that are for all.
func (l *Lock) For(environment string) *Lock {
	out := &Lock{APIVersion: l.APIVersion, Kind: l.Kind}
	for _, a := range l.Addons {
		if len(a.Environments) == 0 || slices.Contains(a.Environments, environment) {
			a.Environments = nil
			out.Addons = append(out.Addons, a)
		}
	}
	return out
}

// checkEnvironments makes sure that no environment has two entries for one addon.
func (l *Lock) checkEnvironments() error {
	taken := map[string][]string{}
	for _, a := range l.Addons {
		earlier, seen := taken[a.ID()]
		overlaps := slices.ContainsFunc(a.Environments, func(name string) bool { return slices.Contains(earlier, name) })
		if seen && (len(earlier) == 0 || len(a.Environments) == 0 || overlaps) {
			return fmt.Errorf("%s lists %s twice; restore it from version control", FileName, a.ID())
		}
		taken[a.ID()] = append(earlier, a.Environments...)
		if a.Subfolder != "" && !subfolder.MatchString(a.Subfolder) {
			return fmt.Errorf("%s: %q is no subfolder for %s; restore the lock from version control", FileName, a.Subfolder, a.ID())
		}
	}
	return nil
}
