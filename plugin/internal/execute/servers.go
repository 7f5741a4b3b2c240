package execute

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/order"
	"example.com/kubectl-addons/plugin/internal/plan"
)

// serversOf returns the addon's workloads that may answer when the API server calls one of callees.
func (t *task) serversOf(callees map[string]map[string]any) []*write {
	return slices.DeleteFunc(slices.Clone(t.objects), func(w *write) bool {
		if kind := w.GroupKind(); kind != object.Deployment && kind != object.DaemonSet && kind != object.StatefulSet {
			return true
		}
		for _, callee := range callees {
			if t.mayServe(w, object.Get[map[string]any](callee, "service")) {
				return false
			}
		}
		return true
	})
}

// mayServe says yes to any workload unless the addon ships the Service, which then tells.
func (t *task) mayServe(workload *write, service map[string]any) bool {
	i := slices.IndexFunc(t.objects, func(w *write) bool {
		return w.GroupKind() == object.Service && w.Name == service["name"] && w.ref.Namespace == service["namespace"]
	})
	if i < 0 {
		return true
	}
	selector, _, _ := unstructured.NestedStringMap(t.objects[i].known(), "spec", "selector")
	podLabels, _, _ := unstructured.NestedStringMap(workload.known(), "spec", "template", "metadata", "labels")
	return workload.ref.Namespace == service["namespace"] && labels.SelectorFromSet(selector).Matches(labels.Set(podLabels))
}

// known returns the object's fields, with its variables filled in if it is to be written.
func (w *write) known() map[string]any {
	if w.Want != nil {
		return w.Want.Object
	}
	return w.Fields()
}

// podCounts are of a Deployment, DaemonSet or StatefulSet.
type podCounts struct{ all, updated, ready int64 }

func countPods(u *unstructured.Unstructured) podCounts {
	if u == nil {
		return podCounts{}
	}
	count := func(field string) int64 { return object.Get[int64](u.Object, "status", field) }
	return podCounts{
		all:     count("replicas") + count("currentNumberScheduled"),
		updated: count("updatedReplicas") + count("updatedNumberScheduled"),
		ready:   count("readyReplicas") + count("numberReady"),
	}
}

// firstPodTimeout is short, since a pod may be lacking for reasons that the wait for readiness explains.
const firstPodTimeout = 15 * time.Second

// awaitFirstPods goes before a stage with new webhooks. One that intercepts its own pods would keep the first from being created.
func (t *task) awaitFirstPods(ctx context.Context, stage []*write) {
	if t.NoWait {
		return
	}
	var servers []*write
	for _, w := range stage {
		if kind := w.GroupKind(); w.Action != plan.Create || kind != object.ValidatingWebhook && kind != object.MutatingWebhook {
			continue
		}
		for _, hook := range object.Items[map[string]any](w.Want.Object, "webhooks") {
			if hook["failurePolicy"] != "Ignore" {
				servers = append(servers, t.serversOf(map[string]map[string]any{"": object.Get[map[string]any](hook, "clientConfig")})...)
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, firstPodTimeout)
	defer cancel()
	for i, w := range servers {
		now := w.applied
		if now == nil || slices.Index(servers, w) < i || !order.InterceptsOwn(t.addon.Addon, w.Object) || !t.hasControllers() {
			continue
		}
		for now != nil && lacksFirstPod(now) && kube.Sleep(ctx, 100*time.Millisecond) {
			now, _ = t.client.Get(ctx, w.ref, kube.Whole) // the wait for readiness reports a failure
		}
	}
}

func lacksFirstPod(u *unstructured.Unstructured) bool {
	wanted := object.Get[int64](u.Object, "spec", "replicas") + object.Get[int64](u.Object, "status", "desiredNumberScheduled")
	return countPods(u).all == 0 && (wanted > 0 || !isObserved(u))
}

func isObserved(u *unstructured.Unstructured) bool {
	return object.Get[int64](u.Object, "status", "observedGeneration") >= u.GetGeneration()
}

// hasOldPods reports a workload that has not finished rolling, or has yet to begin.
func hasOldPods(u *unstructured.Unstructured) bool {
	pods := countPods(u)
	return pods.all > 0 && (pods.updated < pods.all || !isObserved(u) || apply.RestartDue(u))
}
