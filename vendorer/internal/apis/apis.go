// Package apis knows the kinds that Kubernetes has built in, and in which releases.
package apis

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes/scheme"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/suggest"
)

// NewestKnown is the minor version of k8s.io/api. Later clusters may have kinds and fields that it lacks.
const NewestKnown = 37

// apiService mirrors the type in k8s.io/kube-aggregator, which is too large a dependency for one struct.
type apiService struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Service *struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
			Port      int32  `json:"port"`
		} `json:"service"`
		Group                 string `json:"group"`
		Version               string `json:"version"`
		InsecureSkipTLSVerify bool   `json:"insecureSkipTLSVerify"`
		CABundle              []byte `json:"caBundle"`
		GroupPriorityMinimum  int32  `json:"groupPriorityMinimum"`
		VersionPriority       int32  `json:"versionPriority"`
	} `json:"spec"`
}

// GoType returns the type of a built-in kind, or nil.
func GoType(gvk schema.GroupVersionKind) reflect.Type {
	switch gvk {
	case object.CRD.WithVersion("v1"):
		return reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()
	case object.APIService.WithVersion("v1"):
		return reflect.TypeFor[apiService]()
	}
	return scheme.Scheme.AllKnownTypes()[gvk]
}

// Removed says that kubernetesVersion no longer serves gvk, and what replaces it; or it returns "".
func Removed(gvk schema.GroupVersionKind, kubernetesVersion string) string {
	minor := lifetimeOf(gvk).Removed
	// Past NewestKnown, the date is only a plan.
	if minor == 0 || minor > min(Minor(kubernetesVersion), NewestKnown) {
		return ""
	}
	text := fmt.Sprintf("%s %s was removed in Kubernetes 1.%d, and kubernetesVersion is %s", gvk.GroupVersion(), gvk.Kind, minor, kubernetesVersion)
	if stable := stableVersion(gvk.Kind); stable != "" {
		text += "; its successor is " + stable
	}
	return text
}

// Minor returns the 34 of 1.34.
func Minor(kubernetesVersion string) int {
	v, err := version.ParseGeneric(kubernetesVersion)
	if err != nil {
		return 0
	}
	return int(v.Minor())
}

// stableKinds maps each built-in kind to its newest stable apiVersion.
func stableKinds() map[string]string {
	kinds := map[string]string{object.CRD.Kind: object.CRD.Group + "/v1", object.APIService.Kind: object.APIService.Group + "/v1"}
	for gvk := range scheme.Scheme.AllKnownTypes() {
		if gvk.Version == "v1" || gvk.Version == "v2" {
			kinds[gvk.Kind] = max(kinds[gvk.Kind], gvk.GroupVersion().String())
		}
	}
	return kinds
}

func stableVersion(kind string) string { return stableKinds()[kind] }

// Unknown describes a kind that no server can serve, or returns "".
func Unknown(gvk schema.GroupVersionKind) string {
	if !object.Builtin(gvk.Group) || GoType(gvk) != nil || lifetimeOf(gvk).Removed != 0 {
		return ""
	}
	text := fmt.Sprintf("Kubernetes has no kind %s in %s", gvk.Kind, gvk.GroupVersion())
	if stable := stableVersion(gvk.Kind); stable != "" {
		return text + "; it is in " + stable
	}
	return text + suggest.Hint(gvk.Kind, slices.Sorted(maps.Keys(stableKinds())))
}
