package order

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
)

// infer returns the edges without which an install cannot work, and those that give way to any other.
func infer(addons []*addon.Addon, live LiveNamespaces) (required, preferred graph) {
	required, preferred = graph{}, graph{}
	apis := IndexAPIs(addons)
	namespaces := map[string][]*addon.Addon{}
	byID := map[string]*addon.Addon{}
	var cni *addon.Addon
	for _, a := range addons {
		byID[a.ID()] = a
		if a.Type == manifests.TypeCNI {
			cni = a
		}
		for _, o := range a.Objects {
			if o.GroupKind() == object.Namespace {
				namespaces[o.Name] = append(namespaces[o.Name], a)
			}
		}
	}
	hooks := webhooksOf(addons)
	labelsOf := namespaceLabels(addons, live)
	for _, a := range addons {
		for _, id := range a.Needs {
			if need := byID[id]; need != nil {
				required.add(a, Edge{need, Needed, "it says `needs: " + need.Name + "`"})
			}
		}
		// A chart that only looked for an API can still go in before it, so this order is never forced.
		for _, api := range a.Locked.APIs {
			for _, id := range api.From {
				if provider := byID[id]; provider != nil && provider != a {
					preferred.add(a, Edge{provider, Needed, renderedFor(api)})
				}
			}
		}
		for _, o := range a.Objects {
			if p := apis.Find(o.GroupKind(), a); p.Addon != nil && p.Addon != a {
				required.add(a, Edge{p.Addon, Needed, fmt.Sprintf("its %s needs %s", o.ID, p)})
			}
			if owners := namespaces[o.Namespace]; len(owners) > 0 && !slices.Contains(owners, a) {
				g := required
				if o.Namespace == a.Namespace {
					g = preferred // install can create this one itself
				}
				g.add(a, Edge{owners[0], Namespace, fmt.Sprintf("its %s needs the Namespace %s", o.ID, o.Namespace)})
			}
			// What goes in before a webhook exists is merely not intercepted, so this order is never forced.
			for _, h := range hooks {
				if h.addon != a && h.intercepts(o, apis) && h.selectsNamespace(o, labelsOf) {
					preferred.add(a, Edge{h.addon, Sequence, fmt.Sprintf("the webhook %s intercepts its %s", h.name, o.ID)})
				}
			}
		}
		if cni == nil || a == cni {
			continue
		}
		if reason := networkNeed(a); reason != "" {
			required.add(a, Edge{cni, Network, reason})
		} else if a.Managed {
			preferred.add(a, Edge{cni, Network, "the cloud's pods may need the pod network"})
		}
	}
	return required, preferred
}

func renderedFor(api lock.API) string {
	if api.Hash != "" {
		return "its chart was rendered for that addon's APIs"
	}
	return "its chart was rendered for the API " + api.Name
}

func networkNeed(a *addon.Addon) string {
	if Chained(a) {
		return "it chains onto the CNI's configuration"
	}
	for _, o := range a.Objects {
		if spec := podSpec(o); spec != nil && spec["hostNetwork"] != true {
			return fmt.Sprintf("its %s needs the pod network", o.ID)
		}
	}
	return ""
}

// Chained reports whether a is a plugin such as Multus, which adds to the primary CNI's configuration on each node.
// Distributions move that folder, so the well-known plugins are also told by name.
func Chained(a *addon.Addon) bool {
	if a.Type == manifests.TypeCNI {
		return false
	}
	return slices.Contains([]string{"multus", "meshnet"}, strings.TrimSuffix(a.Name, "-cni")) || slices.ContainsFunc(a.Objects, func(o *addon.Object) bool {
		return slices.ContainsFunc(object.Items[map[string]any](podSpec(o), "volumes"), func(volume map[string]any) bool {
			return strings.Contains(object.Get[string](volume, "hostPath", "path"), "cni/net.d")
		})
	})
}

func podSpec(o *addon.Object) map[string]any {
	if o.GroupKind() == object.CRD || !o.Mentions("containers") {
		return nil
	}
	return object.PodSpec(o.Fields())
}

// Provider is the addon that brings an API.
type Provider struct {
	Addon *addon.Addon
	// CRD is nil for a group that is aggregated, or registered at run time.
	CRD   *addon.Object
	group string
}

func (p Provider) String() string {
	if p.CRD != nil {
		return "the CRD " + p.CRD.Name
	}
	return "the API group " + p.group
}

// APIs lists, by group, what a set of addons adds to the cluster's API.
type APIs map[string][]Provider

// IndexAPIs parses no file: a CRD's or APIService's name holds its group.
func IndexAPIs(addons []*addon.Addon) APIs {
	apis := APIs{}
	for _, a := range addons {
		for _, group := range a.Provides {
			apis[group] = append(apis[group], Provider{a, nil, group})
		}
		for _, o := range a.Objects {
			switch _, group, _ := strings.Cut(o.Name, "."); o.GroupKind() {
			case object.CRD:
				apis[group] = append(apis[group], Provider{a, o, group})
			case object.APIService:
				apis[group] = append(apis[group], Provider{a, nil, group})
			}
		}
	}
	return apis
}

// Find returns who brings a kind, or the zero Provider. Of several addons with its CRD, that is user, or else the first.
func (apis APIs) Find(gk schema.GroupKind, user *addon.Addon) Provider {
	var found Provider
	for _, p := range apis[gk.Group] {
		if found.CRD != nil && p.Addon != user {
			continue
		}
		if p.CRD == nil && found.CRD == nil || p.CRD != nil && defines(p.CRD, gk.Kind) {
			found = p
		}
	}
	return found
}

func defines(crd *addon.Object, kind string) bool {
	return crd.Mentions("kind: "+kind) && object.Get[string](crd.Fields(), "spec", "names", "kind") == kind
}
