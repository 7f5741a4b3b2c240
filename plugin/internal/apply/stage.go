// Package apply writes single objects: who owns them and their fields, and how a change can go through.
package apply

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/internal/object"
)

// The stages of an addon. Objects in one stage are applied side by side.
const (
	definitions = iota
	configuration
	bindings
	workloads
	admission
	customResources
	stages
)

var stageByKind = map[string]int{
	"CustomResourceDefinition": definitions, "Namespace": definitions,
	// A token Secret is deleted at once if its ServiceAccount is missing.
	"RoleBinding": bindings, "ClusterRoleBinding": bindings, "Service": bindings, "Secret": bindings, "PersistentVolumeClaim": bindings,
	"Pod": workloads, "ReplicaSet": workloads, "ReplicationController": workloads, "Deployment": workloads, "DaemonSet": workloads,
	"StatefulSet": workloads, "Job": workloads, "CronJob": workloads, "HorizontalPodAutoscaler": workloads, "Ingress": customResources,
}

// Stage returns a kind's place in the order of applying.
func Stage(gk schema.GroupKind) int {
	if !object.Builtin(gk.Group) {
		return customResources
	}
	if gk.Group == object.ValidatingWebhook.Group || gk == object.APIService {
		return admission
	}
	if stage, ok := stageByKind[gk.Kind]; ok {
		return stage
	}
	return configuration
}

// IsDefinition reports a kind of the first stage, which other objects cannot be written without.
func IsDefinition(gk schema.GroupKind) bool { return Stage(gk) == definitions }

// PrecedesWorkloads reports a kind that runs nothing, and that pods may need.
func PrecedesWorkloads(gk schema.GroupKind) bool { return Stage(gk) < workloads }

// Staged groups items by Stage, first stage first.
func Staged[T interface{ GroupKind() schema.GroupKind }](items []T) [][]T {
	out := make([][]T, stages)
	for _, item := range items {
		stage := Stage(item.GroupKind())
		out[stage] = append(out[stage], item)
	}
	return out
}
