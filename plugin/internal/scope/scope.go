// Package scope is a workspace as it applies to one cluster: which addons, from which source, with which settings.
package scope

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/vendored"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/order"
)

// Workspace is a set with its files loaded and its settings resolved.
type Workspace struct {
	Set  manifests.Set
	Lock *lock.Lock
	// Environment is the one that Set and Lock are narrowed to, or "".
	Environment string
	// All is every addon of the set. It is empty for a run that needs no files.
	All      []*addon.Addon
	Settings Settings
	// Origin says where the workspace is, the same in each checkout of it, or is "".
	Origin string
}

// Scope is a Workspace narrowed to what one cluster can get.
type Scope struct {
	Workspace
	// Active is All without the CNIs that were not chosen.
	Active []*addon.Addon
	// APIs are those that the active addons bring.
	APIs order.APIs
	// Provider is the cluster's cloud. It is "" unless an active addon has a cloud's source.
	Provider string
}

// Narrow leaves out the other CNIs, and gives each addon the cloud's source where it has one for this cluster.
// provider is called only if that matters.
func (w Workspace) Narrow(cniName string, provider func() (string, error)) (*Scope, error) {
	s := &Scope{Workspace: w}
	for _, a := range w.All {
		if a.Type != manifests.TypeCNI || a.Name == cniName {
			s.Active = append(s.Active, a)
		}
	}
	if slices.ContainsFunc(s.Active, func(a *addon.Addon) bool { return len(a.Source.Clouds()) > 0 }) {
		name, err := provider()
		if err != nil {
			return nil, err
		}
		s.Provider = name
	}
	for i, a := range s.Active {
		if slices.Contains(a.Source.Clouds(), s.Provider) || a.Source.Vendored() == "" {
			s.Active[i] = &addon.Addon{Addon: a.Addon, Locked: a.Locked, Err: a.Err, Managed: true}
		}
	}
	addon.MarkShared(s.Active)
	s.APIs = order.IndexAPIs(s.Active)
	return s, nil
}

// Shipped maps each object of the active addons to the addons that ship it, by the lock alone.
// An addon's namespace counts as shipped.
func (s *Scope) Shipped() map[object.ID][]string {
	shipped := map[object.ID][]string{}
	for _, a := range s.Active {
		if a.Managed {
			continue
		}
		ids := []object.ID{kube.NamespaceID(a.Namespace)}
		if locked := s.Lock.Find(a.ID()); locked != nil {
			for _, f := range locked.Files {
				if vendored.Applies(f, a.Variant()) && !object.OnlyAtDeletion(f.Hook) {
					ids = append(ids, object.IDOfFile(f))
				}
			}
		}
		if store := a.Store(); store != nil {
			ids = append(ids, store.ID)
		}
		for _, id := range ids {
			shipped[id] = append(shipped[id], a.ID())
		}
	}
	return shipped
}

// FindInstalled resolves a name among the set's addons and those that the cluster has a record of.
func FindInstalled(set manifests.Set, inv *inventory.Inventory, name string) (string, error) {
	known := set
	known.Addons = slices.Clone(set.Addons)
	for _, r := range inv.WithRemains() {
		if _, err := set.Find(r.Addon); err != nil {
			addonType, addonName, _ := strings.Cut(r.Addon, "/")
			known.Addons = append(known.Addons, manifests.Addon{Type: addonType, Name: addonName})
		}
	}
	a, err := known.Find(name)
	if _, ok := errors.AsType[*manifests.NotFoundError](err); ok {
		return "", fmt.Errorf("%w, and none is installed under that name", err)
	}
	return a.ID(), err
}
