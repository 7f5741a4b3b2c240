package scope

import (
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/capability"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/render"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// StaleAnswers returns, by addon, a warning for each answer about another addon's API that its chart would no longer get.
// Checking one may parse CRDs. So unless the run changes what the set brings, that is done only where there is a sign of it.
func (s *Scope) StaleAnswers(served kube.APIs, apisChange bool) map[string][]string {
	// An addon that has to be vendored, or whose CRDs are only in its other variant, may well bring what seems to be gone.
	unsure := slices.ContainsFunc(s.All, func(a *addon.Addon) bool {
		return a.Err != nil || slices.ContainsFunc(a.Locked.Files, func(f lock.File) bool { return f.OnlyOn != "" && f.Kind == object.CRD.Kind })
	})
	var providers []capability.Provider
	warnings := map[string][]string{}
	for _, a := range s.Active {
		record := slices.DeleteFunc(slices.Clone(a.Locked.APIs), func(api lock.API) bool {
			madeNoDifference := api.Found && len(api.From) == 0
			mayBeMissed := unsure && (api.Found || api.Hash != "") && !s.providerLeft(api)
			return a.Managed || madeNoDifference || mayBeMissed || !apisChange && !s.looksStale(api, served)
		})
		if len(record) == 0 {
			continue
		}
		if providers == nil {
			providers = s.providers()
		}
		asked := capability.Questions(record)
		if slices.Contains(asked, render.AllAPIs) {
			asked = capability.Questions(a.Locked.APIs) // the list's hash covers every answer
		}
		for _, change := range capability.SiblingsOf(a.Addon, providers, s.Set.CNI).Answer(asked).Since(record, asked) {
			warnings[a.ID()] = append(warnings[a.ID()], fmt.Sprintf("%s is out of date, since %s: run `kubectl addons vendor %[1]s`", a.ID(), change))
		}
	}
	return warnings
}

func (s *Scope) providers() []capability.Provider {
	var providers []capability.Provider
	for _, a := range s.All {
		p := capability.Provider{Addon: a.Addon}
		for _, o := range a.Objects {
			p.Offer.AddFile(o.ID, o)
		}
		providers = append(providers, p)
	}
	return providers
}

// looksStale reports an answer whose provider has left the set, or that the cluster contradicts.
func (s *Scope) looksStale(api lock.API, served kube.APIs) bool {
	group, rest, _ := strings.Cut(api.Name, "/")
	version, kind, _ := strings.Cut(rest, "/")
	isServed := false
	for gk := range served.Kinds {
		if gk.Group == group && (kind == "" || gk.Kind == kind) && !isServed {
			_, isServed = served.Find(gk.WithVersion(version))
		}
	}
	return s.providerLeft(api) || isServed != api.Found
}

func (s *Scope) providerLeft(api lock.API) bool {
	return slices.ContainsFunc(api.From, func(id string) bool {
		_, err := s.Set.Find(id)
		return err != nil
	})
}
