package kube

import (
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/internal/object"
)

// Resource is a kind's place in the API.
type Resource struct {
	schema.GroupVersionResource
	Namespaced bool
}

// Resources that are read or written whatever the addons hold.
var (
	Accounts    = builtin("", "serviceaccounts", true)
	Autoscalers = builtin("autoscaling", "horizontalpodautoscalers", true)
	Claims      = builtin("", "persistentvolumeclaims", true)
	ConfigMaps  = builtin("", "configmaps", true)
	CRDs        = builtin("apiextensions.k8s.io", "customresourcedefinitions", false)
	DaemonSets  = builtin("apps", "daemonsets", true)
	Events      = builtin("", "events", true)
	Leases      = builtin("coordination.k8s.io", "leases", true)
	Namespaces  = builtin("", "namespaces", false)
	Nodes       = builtin("", "nodes", false)
	Pods        = builtin("", "pods", true)
	Revisions   = builtin("apps", "controllerrevisions", true)
	Services    = builtin("", "services", true)
)

func builtin(group, resource string, namespaced bool) Resource {
	return Resource{schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}, namespaced}
}

// Ref is one object, or with no Name a collection.
type Ref struct {
	Resource
	Namespace, Name string
}

// Ref names an object. A namespaced one with no namespace is in "default", never in the kubeconfig's.
func (r Resource) Ref(namespace, name string) Ref {
	switch {
	case !r.Namespaced:
		namespace = ""
	case namespace == "" && name != "":
		namespace = metav1.NamespaceDefault
	}
	return Ref{r, namespace, name}
}

// In is the collection in a namespace, or with "" in all.
func (r Resource) In(namespace string) Ref { return r.Ref(namespace, "") }

// Describe names the collection that r is in, as RBAC does: `deployments.apps in namespace web`.
func (r Ref) Describe() string {
	if r.Namespace == "" {
		return r.GroupResource().String()
	}
	return r.GroupResource().String() + " in namespace " + r.Namespace
}

// ResourceOf returns where a CRD's objects are served in that version.
func ResourceOf(crd map[string]any, version string) Resource {
	spec := object.Get[map[string]any](crd, "spec")
	groupVersion := schema.GroupVersion{Group: object.Get[string](spec, "group"), Version: version}
	plural := object.Get[string](spec, "names", "plural")
	return Resource{GroupVersionResource: groupVersion.WithResource(plural), Namespaced: spec["scope"] != "Cluster"}
}

// NamespaceID returns the identity of the Namespace of that name.
func NamespaceID(name string) object.ID { return object.ID{Kind: object.Namespace.Kind, Name: name} }

// NewNamespace returns a Namespace with nothing but a name.
func NewNamespace(name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}}}
}

// Terminating reports an object that exists and is being deleted.
func Terminating(u *unstructured.Unstructured) bool {
	return u != nil && u.GetDeletionTimestamp() != nil
}

// Orphaning reports a deleted object whose dependents the garbage collector has yet to release.
func Orphaning(u *unstructured.Unstructured) bool {
	return Terminating(u) && slices.Contains(u.GetFinalizers(), metav1.FinalizerOrphanDependents)
}

func (r Ref) path() string {
	p := path.Join("/apis", r.Group, r.Version)
	if r.Group == "" {
		p = "/api/" + r.Version
	}
	if r.Namespace != "" {
		p += "/namespaces/" + r.Namespace
	}
	return path.Join(p, r.Resource.Resource, r.Name)
}
