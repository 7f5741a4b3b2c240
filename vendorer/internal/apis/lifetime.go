package apis

import (
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"example.com/kubectl-addons/internal/object"
)

// Lifetime holds the minor releases in which an API came and went. Removed is 0 for one that has not gone.
type Lifetime struct{ Introduced, Removed int }

// outsideClientGo holds the APIs that client-go has no type for. One without Introduced is known only as removed.
var outsideClientGo = map[schema.GroupVersionKind]Lifetime{
	object.CRD.WithVersion("v1"):             {Introduced: 16},
	object.CRD.WithVersion("v1beta1"):        {Removed: 22},
	object.APIService.WithVersion("v1"):      {Introduced: 10},
	object.APIService.WithVersion("v1beta1"): {Removed: 22},

	{Group: "autoscaling", Version: "v2beta1", Kind: "HorizontalPodAutoscaler"}: {Introduced: 8, Removed: 25},
	{Group: "autoscaling", Version: "v2beta2", Kind: "HorizontalPodAutoscaler"}: {Introduced: 12, Removed: 26},
	{Group: "batch", Version: "v2alpha1", Kind: "CronJob"}:                      {Removed: 21},
	{Group: "extensions", Version: "v1beta1", Kind: "PodSecurityPolicy"}:        {Removed: 16},
	{Group: "policy", Version: "v1beta1", Kind: "PodSecurityPolicy"}:            {Introduced: 10, Removed: 25},
}

// Lifetimes returns the lifetime of every built-in kind.
func Lifetimes() map[schema.GroupVersionKind]Lifetime {
	all := map[schema.GroupVersionKind]Lifetime{}
	for gvk, life := range outsideClientGo {
		if life.Introduced != 0 {
			all[gvk] = life
		}
	}
	for gvk, t := range scheme.Scheme.AllKnownTypes() {
		// A program that embeds us may have added its own types to the scheme.
		if reflect.PointerTo(t).Implements(reflect.TypeFor[metav1.Object]()) && strings.HasPrefix(t.PkgPath(), "k8s.io/api") {
			all[gvk] = lifetimeOf(gvk)
		}
	}
	return all
}

// lifetimeOf reads what Kubernetes declares on its types.
func lifetimeOf(gvk schema.GroupVersionKind) Lifetime {
	t := scheme.Scheme.AllKnownTypes()[gvk]
	if t == nil {
		return outsideClientGo[gvk]
	}
	var life Lifetime
	value := reflect.New(t).Interface()
	if api, ok := value.(interface{ APILifecycleIntroduced() (int, int) }); ok {
		_, life.Introduced = api.APILifecycleIntroduced()
	}
	if api, ok := value.(interface{ APILifecycleRemoved() (int, int) }); ok {
		_, life.Removed = api.APILifecycleRemoved()
	}
	return life
}
