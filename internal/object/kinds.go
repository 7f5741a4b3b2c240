package object

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds that get special treatment somewhere.
var (
	APIService        = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	Claim             = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	ClusterRole       = schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}
	ConfigMap         = schema.GroupKind{Kind: "ConfigMap"}
	CRD               = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	DaemonSet         = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	Deployment        = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	Job               = schema.GroupKind{Group: "batch", Kind: "Job"}
	MutatingWebhook   = schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"}
	Namespace         = schema.GroupKind{Kind: "Namespace"}
	Pod               = schema.GroupKind{Kind: "Pod"}
	Secret            = schema.GroupKind{Kind: "Secret"}
	Service           = schema.GroupKind{Kind: "Service"}
	StatefulSet       = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	ValidatingWebhook = schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}
	Volume            = schema.GroupKind{Kind: "PersistentVolume"}
)

// builtinGroups lack their ".k8s.io". The suffix alone proves nothing, since CRDs such as the Gateway API's have it too.
var builtinGroups = []string{
	"admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization", "certificates",
	"coordination", "discovery", "events", "flowcontrol.apiserver", "internal.apiserver", "lifecycle", "networking", "node",
	"rbac.authorization", "resource", "scheduling", "storage", "storagemigration",
}

// Builtin reports whether a group belongs to Kubernetes itself. A CRD's group needs a dot.
func Builtin(group string) bool {
	name, official := strings.CutSuffix(group, ".k8s.io")
	return !strings.Contains(group, ".") || official && slices.Contains(builtinGroups, name)
}

// DataKinds are the kinds whose deletion destroys more than the object.
var DataKinds = []schema.GroupKind{CRD, Namespace, Volume, Claim}

// HoldsData reports whether gk is one of DataKinds.
func HoldsData(gk schema.GroupKind) bool { return slices.Contains(DataKinds, gk) }

// IsData reports an object that is data by its kind, or that Helm's annotation keeps.
func IsData(gk schema.GroupKind, fields map[string]any) bool {
	return HoldsData(gk) || MarkedKeep(fields)
}
