// Package cni keeps a cluster to one primary CNI.
package cni

import (
	"fmt"
	"strings"

	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/inventory"
)

// Choice is the CNI that a run works with.
type Choice struct {
	// Name is a CNI of the set, manifests.NoCNI, or "" when the set has none or nothing says which.
	Name string
	// Explicit is false when Name is merely the only CNI listed.
	Explicit bool
}

// ID returns the chosen CNI as TYPE/NAME.
func (c Choice) ID() string { return manifests.TypeCNI + "/" + c.Name }

// Choose takes the flag, then `cni:`, then a CNI among the named addons, then the cluster's record,
// then the only one listed. needed makes it an error that several are listed and none is chosen.
func Choose(set manifests.Set, flag string, named []manifests.Addon, record inventory.CNI, needed bool) (Choice, error) {
	stated := set.CNI
	if record.Set == set.Name && record.Stated == set.CNI && set.CNI != "" {
		stated = record.Name
	}
	if flag != "" {
		name, err := set.FindCNI(flag)
		if err != nil {
			return Choice{}, fmt.Errorf("--cni-plugin: %w", err)
		}
		stated = name
	}
	stated = strings.TrimPrefix(stated, manifests.TypeCNI+"/")
	for _, a := range named {
		if a.Type != manifests.TypeCNI {
			continue
		}
		if stated != "" && stated != a.Name {
			return Choice{}, fmt.Errorf("%s is a primary CNI, but the chosen one is %s, and a cluster takes one: to choose it, pass --cni-plugin %s", a.ID(), stated, a.Name)
		}
		stated = a.Name
	}
	if stated != "" {
		return Choice{stated, true}, nil
	}
	var listed []string
	for _, a := range set.Addons {
		if a.Type == manifests.TypeCNI {
			listed = append(listed, a.Name)
		}
	}
	if _, err := set.FindCNI(record.Name); err == nil && record.Set == set.Name {
		return Choice{record.Name, true}, nil
	}
	switch {
	case len(listed) == 1:
		return Choice{Name: listed[0]}, nil
	case len(listed) > 1 && needed:
		return Choice{}, fmt.Errorf("the set lists several CNIs (%s), and a cluster takes one: set `cni:` in %s, or pass --cni-plugin",
			strings.Join(listed, ", "), manifests.SetFile)
	}
	return Choice{}, nil
}
