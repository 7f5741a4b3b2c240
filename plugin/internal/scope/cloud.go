package scope

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/managed"
	"example.com/kubectl-addons/plugin/internal/report"
)

// CloudAddon is a managed addon with its variables filled in.
type CloudAddon struct {
	managed.Addon
	// Revision changes with the settings, but not with a secret's value, which a hash would let be guessed.
	Revision string
	// Unset says which variables lack a value.
	Unset error
}

// CloudAddon returns a managed addon as the cluster's cloud runs it.
func (s *Scope) CloudAddon(a *addon.Addon) (CloudAddon, *report.Refusal) {
	inCloud, ok := managed.For(s.Provider, a.Addon, &a.Locked)
	if !ok {
		return CloudAddon{}, report.Refuse(report.CloudRefused, a.ID(),
			"%s has a source only for %s, and this cluster is not known as one of those: give it a vendored source too, or pass --cloud",
			a.ID(), strings.Join(a.Source.Clouds(), ", "))
	}
	var sources map[string]map[string]any
	recode(manifests.Source{EKS: a.Source.EKS, AKS: a.Source.AKS, GKE: a.Source.GKE}, &sources)
	source := sources[s.Provider]
	declared, given := a.Addon.Variables, s.Settings.Rendering.Variables

	parts := []string{inCloud.Version, encode(source)}
	unset := map[string]error{}
	for _, use := range variables.Uses(source) {
		if !declared[use.Name].Secret {
			if value, ok := variables.Value(declared, given, use.Name); ok {
				parts = append(parts, use.Name+"="+value)
			}
		} else if err := a.NoValue(use.Name, s.Settings.Rendering); err.Withheld {
			unset[use.Name] = err
		}
	}
	slices.Sort(parts)
	variables.Fill(source, variables.Resolve(declared, given, func(name string) { unset[name] = a.NoValue(name, s.Settings.Rendering) }))
	inCloud.Source = manifests.Source{}
	recode(sources, &inCloud.Source)

	filled := CloudAddon{Addon: inCloud, Revision: addon.Digest(parts...)}
	for _, name := range slices.Sorted(maps.Keys(unset)) {
		filled.Unset = errors.Join(filled.Unset, unset[name])
	}
	return filled, nil
}

// CheckCloudVersion refuses a version that the cloud would ignore.
func (s *Scope) CheckCloudVersion(a *addon.Addon) *report.Refusal {
	if a.Version == "" || a.Source.Vendored() != "" || a.Source.EKS != nil {
		return nil
	}
	return report.Refuse(report.CloudRefused, a.ID(), "%s asks for version %s, but %s chooses the version itself: remove `version`", a.ID(), a.Version, s.Provider)
}

func encode(source map[string]any) string {
	if source == nil {
		return ""
	}
	data, _ := object.Encode(&unstructured.Unstructured{Object: source}) // JSON values always encode
	return string(data)
}

// recode converts between two shapes of the same JSON, which cannot fail.
func recode(from, to any) {
	data, _ := json.Marshal(from)
	_ = json.Unmarshal(data, to)
}
