package plan

import (
	"context"
	"strings"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// warnOfLimits says what keeps pods from the new data although the workload is restarted.
func (r *restarter) warnOfLimits(a *Addon, change *Change, causes []config) {
	why := describe(causes)
	if isPaused(change) {
		r.plan.Warn("%s: %s, but %s is paused, so its pods keep the old data: run `kubectl rollout resume -n %s deployment/%s`, then install again",
			a.ID(), why, change.ID, change.Ref.Namespace, change.Name)
	}
	strategy := object.Get[map[string]any](change.result(), "spec", "updateStrategy")
	if strategy["type"] == "OnDelete" {
		r.plan.Warn("%s: %s, but the strategy of %s is OnDelete, so each pod keeps the old data until you delete it", a.ID(), why, change.ID)
	}
	if partition := object.Get[int64](strategy, "rollingUpdate", "partition"); partition > 0 {
		r.plan.Warn("%s: %s, but %s has a partition of %d, so the pods below that keep the old data", a.ID(), why, change.ID, partition)
	}
	for _, c := range causes {
		if c.Live != nil && object.Get[bool](c.Live.Object, "immutable") {
			r.plan.Warn("%s: %s is immutable, so a node gives new pods the old data for as long as any pod there uses it: "+
				"give each version of it its own name, or after this run stop all pods of %s before you let any start, as by scaling to zero and back", a.ID(), c.ID, change.ID)
		}
	}
}

// warnOfOtherAddons names the workloads of installed addons that this run leaves out.
func (r *restarter) warnOfOtherAddons(ctx context.Context) {
	for _, a := range r.scope.Active {
		record := r.cluster.Inventory.Addons[a.ID()]
		if len(r.configs) == 0 || record == nil || r.plan.Addon(a.ID()) != nil || !restarts(a) {
			continue
		}
		for _, o := range a.Objects {
			if !rolls(o.ID) || !record.Lists(o.ID) || !r.mentionsConfig(o) {
				continue
			}
			ref := kube.Pods.Ref(o.Namespace, o.Name)
			if causes := r.causesOf(ctx, a, usesOf(ref, o.Fields()), func(use, config) bool { return true }); len(causes) > 0 {
				r.plan.Warn("%s, but %s is not part of this run, so the pods of its %s keep the old data: run `kubectl rollout restart -n %s %s/%s` afterwards",
					describe(causes), a.ID(), o.ID, ref.Namespace, strings.ToLower(o.Kind), o.Name)
			}
		}
	}
}

func (r *restarter) mentionsConfig(o *addon.Object) bool {
	for c := range r.configs {
		if o.Mentions(c.name) {
			return true
		}
	}
	return false
}
