package ready

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/plugin/internal/kube"
)

// settle is long enough for a kubelet to report a container that exits as it starts.
const settle = 3 * time.Second

// steady reports whether a workload that has just turned ready stays so. Without a readiness probe a
// container counts as ready whenever it runs, and one that crashes does run, for a moment each time.
func steady(ctx context.Context, c kube.Lister, u *unstructured.Unstructured) bool {
	if u.GroupVersionKind().Group != "apps" {
		return true
	}
	before := unprobed(ctx, c, u)
	if len(before) == 0 {
		return true
	}
	if !kube.Sleep(ctx, settle) {
		return false
	}
	after := unprobed(ctx, c, u)
	return !slices.ContainsFunc(slices.Collect(maps.Keys(before)), func(name string) bool {
		now, stays := after[name]
		return stays && (now.RestartCount > before[name].RestartCount || now.State.Running == nil)
	})
}

// unprobed returns the states of the containers with no readiness probe, or none if pods cannot be read.
func unprobed(ctx context.Context, c kube.Lister, u *unstructured.Unstructured) map[string]corev1.ContainerStatus {
	pods, _ := podsOf(ctx, c, u)
	states := map[string]corev1.ContainerStatus{}
	for _, p := range pods {
		for _, s := range p.Status.ContainerStatuses {
			if p.DeletionTimestamp == nil && p.Status.Phase == corev1.PodRunning && slices.ContainsFunc(p.Spec.Containers, func(c corev1.Container) bool {
				return c.Name == s.Name && c.ReadinessProbe == nil
			}) {
				states[p.Name+"/"+s.Name] = s
			}
		}
	}
	return states
}
