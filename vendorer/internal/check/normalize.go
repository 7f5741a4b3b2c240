package check

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/internal/object"
)

// Scopes says of each custom kind whether it is namespaced.
type Scopes map[schema.GroupKind]bool

// ScopesOf learns from the CRDs among objects.
func ScopesOf(objects ...*unstructured.Unstructured) Scopes {
	scopes := Scopes{}
	for kind, crd := range definitions(objects) {
		scopes[kind] = object.Get[string](crd, "spec", "scope") != "Cluster"
	}
	return scopes
}

var setByServer = []string{
	"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "generation",
	"managedFields", "resourceVersion", "selfLink", "uid",
}

// Normalize makes objects, in place, what the server would take them for: a blank namespace becomes
// namespace (or "default"), cluster-scoped kinds have none, and what the server sets is dropped.
// A kind of unknown scope is taken to be namespaced only if namespace is given.
func Normalize(objects []*unstructured.Unstructured, namespace string, scopes Scopes) {
	for _, u := range objects {
		kind := u.GroupVersionKind().GroupKind()
		metadata := object.Get[map[string]any](u.Object, "metadata")
		for _, field := range setByServer {
			delete(metadata, field)
		}
		namespaced, known := scopes[kind]
		if !known && object.Builtin(kind.Group) {
			namespaced, known = !slices.Contains(clusterScoped[kind.Group], kind.Kind), true
			// A custom resource keeps its status: without the subresource, that is ordinary data.
			delete(u.Object, "status")
		}
		switch blank := metadata["namespace"] == nil || metadata["namespace"] == ""; {
		case known && !namespaced:
			delete(metadata, "namespace")
		case blank && known:
			u.SetNamespace(cmp.Or(namespace, "default"))
		case blank:
			u.SetNamespace(namespace)
		}
	}
}

var clusterScoped = map[string][]string{
	"": {"ComponentStatus", "Namespace", "Node", "PersistentVolume"},
	"admissionregistration.k8s.io": {
		"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
	},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"authentication.k8s.io":        {"SelfSubjectReview", "TokenReview"},
	"authorization.k8s.io":         {"SelfSubjectAccessReview", "SelfSubjectRulesReview", "SubjectAccessReview"},
	"certificates.k8s.io":          {"CertificateSigningRequest", "ClusterTrustBundle"},
	"extensions":                   {"PodSecurityPolicy"},
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"internal.apiserver.k8s.io":    {"StorageVersion"},
	"networking.k8s.io":            {"IPAddress", "IngressClass", "ServiceCIDR"},
	"node.k8s.io":                  {"RuntimeClass"},
	"policy":                       {"PodSecurityPolicy"},
	"rbac.authorization.k8s.io":    {"ClusterRole", "ClusterRoleBinding"},
	"resource.k8s.io":              {"DeviceClass", "DeviceTaintRule", "ResourceClass", "ResourcePoolStatusRequest", "ResourceSlice"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"storage.k8s.io":               {"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
	"storagemigration.k8s.io":      {"StorageVersionMigration"},
}
