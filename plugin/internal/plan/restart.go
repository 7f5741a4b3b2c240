package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/order"
	"example.com/kubectl-addons/plugin/internal/report"
)

// Restart says that a workload's pods must start anew to get a ConfigMap or Secret.
// They roll once: by the workload's own write if that changes its template, and otherwise by an annotation.
type Restart struct {
	// Always asks for the annotation even if the template changes.
	Always bool
	// Late counts the addons that write such an object only after the workload. The last of them restarts it.
	Late int
	// Paused says that the workload cannot roll. It is only labelled, for a later run to restart.
	Paused bool

	rollsAnyway bool
}

// Reader is a workload that is restarted for a ConfigMap or Secret.
type Reader struct {
	*Change
	// Late says that the workload is written first.
	Late bool
}

// restarter finds the workloads that the run's ConfigMaps and Secrets concern.
type restarter struct {
	planner
	plan    *Plan
	configs map[configName][]config
	// keys keeps the answers of changedKeys.
	keys map[*Change][]string
}

func (pl planner) planRestarts(ctx context.Context, p *Plan) {
	r := &restarter{planner: pl, plan: p, configs: writtenConfigs(p.Addons), keys: map[*Change][]string{}}
	var restarted []*Change
	seen := map[object.ID]bool{} // addons may share a workload
	for _, a := range p.Addons {
		for _, change := range a.All() {
			if !runsPods(change.ID) || !restarts(a.Addon) || change.Refusal != nil || change.Action == RunHook || seen[change.ID] {
				continue
			}
			seen[change.ID] = true
			r.planWorkload(ctx, a, change)
			if change.Restart != nil && !change.Restart.Paused {
				restarted = append(restarted, change)
			}
		}
	}
	kube.Each(restarted, func(change *Change) { *change = pl.validateRestart(ctx, *change) })
	r.warnOfOtherAddons(ctx)
}

func restarts(a *addon.Addon) bool { return a.RestartOnChange == nil || *a.RestartOnChange }

// rolls reports a kind whose controller replaces its pods when their template changes.
func rolls(id object.ID) bool {
	return id.GroupKind() == object.Deployment || id.GroupKind() == object.DaemonSet || id.GroupKind() == object.StatefulSet
}

// runsPods leaves out Jobs and CronJobs, whose next pod reads the new data anyway.
func runsPods(id object.ID) bool {
	return rolls(id) || id.GroupKind() == object.Pod || id.Group == "apps" && id.Kind == "ReplicaSet" || id.Group == "" && id.Kind == "ReplicationController"
}

// result returns the workload as the run leaves it, as far as that is known.
func (c *Change) result() map[string]any {
	if u := cmp.Or(c.After, c.Want); u != nil {
		return u.Object
	}
	if c.Live != nil && c.Whole {
		return c.Live.Object
	}
	return c.Fields()
}

// causesOf returns the configs in which the run changes something that one of uses reads.
func (r *restarter) causesOf(ctx context.Context, a *addon.Addon, uses []use, counts func(use, config) bool) []config {
	var causes []config
	for _, u := range uses {
		shippers := r.configs[u.configName]
		if len(shippers) == 0 {
			continue
		}
		own := slices.IndexFunc(shippers, func(c config) bool { return c.Addon == a })
		c := shippers[max(own, 0)]
		if slices.Contains(causes, c) || !counts(u, c) {
			continue
		}
		if _, known := r.keys[c.Change]; !known {
			r.keys[c.Change] = r.changedKeys(ctx, c)
		}
		if u.reads(r.keys[c.Change]) {
			causes = append(causes, c)
		}
	}
	return causes
}

func (r *restarter) planWorkload(ctx context.Context, a *Addon, change *Change) {
	var causes []config
	if len(r.configs) > 0 && (change.Live != nil || change.Want != nil) {
		// A new config is news only to the pods that asked for it before it was there.
		counts := func(u use, c config) bool {
			isSame := func(old use) bool { return old.configName == u.configName }
			return c.Live != nil || change.Live != nil && slices.ContainsFunc(usesOf(change.Ref, change.Live.Object), isSame)
		}
		causes = r.causesOf(ctx, a.Addon, usesOf(change.Ref, change.result()), counts)
	}
	if len(causes) == 0 && !apply.RestartDue(change.Live) && !change.Entry.RestartDue {
		return
	}
	why := describe(causes)
	if !rolls(change.ID) || !slices.Contains(a.Objects, change) {
		if hasRunningPods(change) {
			r.plan.Warn("%s: %s, but install cannot restart %s, so its pods keep the old data until you replace them", a.ID(), why, change.ID)
		}
		return
	}
	restart := r.order(a, change, causes)
	if change.Live == nil && restart.Late == 0 && !change.Entry.RestartDue {
		return // its first pods start after the change
	}
	change.Restart = restart
	for _, c := range causes {
		for _, shipped := range r.configs[configName{c.Kind, c.Ref.Namespace, c.Name}] {
			shipped.Readers = append(shipped.Readers, Reader{change, shipped == c && r.isLate(a, c)})
		}
	}
	changesTemplate := change.Live != nil && change.After != nil && !apply.SameTemplate(change.Live.Object, change.After.Object)
	restart.Always = changesTemplate && r.returnsToRunningPods(ctx, change)
	restart.rollsAnyway = changesTemplate && !restart.Always && restart.Late == 0
	restart.Paused = !restart.rollsAnyway && isPaused(change)
	r.warnOfLimits(a, change, causes)
	if restart.Paused {
		return
	}
	reason := "its pods restart, since " + why
	if restart.rollsAnyway {
		reason = why + ", and its pods roll anyway"
	}
	change.Reason = strings.TrimPrefix(change.Reason+"; "+reason, "; ")
	if change.Action == Adopt && !restart.rollsAnyway {
		r.plan.Warn("%s: adopting %s restarts its pods, since %s", a.ID(), change.ID, why)
	}
}

func describe(causes []config) string {
	var names []string
	for _, c := range causes {
		names = append(names, c.String())
	}
	slices.Sort(names)
	switch len(names) {
	case 0:
		return "an earlier run changed a ConfigMap or Secret"
	case 1:
		return names[0] + " changes"
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1] + " change"
}

func hasRunningPods(change *Change) bool {
	if change.Live == nil || change.Action == Recreate {
		return false
	}
	phase := object.Get[string](change.Live.Object, "status", "phase")
	return phase != "Succeeded" && phase != "Failed"
}

func isPaused(change *Change) bool {
	// Want is silent about a pause that somebody made by hand.
	byHand := change.After == nil && change.Live != nil && change.Action != Recreate && object.Get[bool](change.Live.Object, "spec", "paused")
	return byHand || object.Get[bool](change.result(), "spec", "paused")
}

// order puts the workload's addon after those that write its configs, where it can, so that the pods roll only once.
func (r *restarter) order(a *Addon, workload *Change, causes []config) *Restart {
	late := map[*Addon]bool{}
	for _, c := range causes {
		switch {
		case r.isLate(a, c):
			late[c.shipper] = true
		case c.shipper != a && !r.comesAfter(a, c.shipper, map[*Addon]bool{}):
			edge := order.Edge{On: c.Addon, Cause: order.Sequence, Reason: fmt.Sprintf("%s uses %s, which changes", workload.ID, c.ID)}
			a.After = append(slices.Clone(a.After), edge)
		}
	}
	return &Restart{Late: len(late)}
}

// isLate reports a config that is written after a's workloads.
func (r *restarter) isLate(a *Addon, c config) bool {
	if c.shipper == a {
		return c.inPostHook
	}
	return r.comesAfter(c.shipper, a, map[*Addon]bool{})
}

func (r *restarter) comesAfter(a, other *Addon, seen map[*Addon]bool) bool {
	seen[a] = true
	return slices.ContainsFunc(a.After, func(e order.Edge) bool {
		before := r.plan.Addon(e.On.ID())
		return before == other || before != nil && !seen[before] && r.comesAfter(before, other, seen)
	})
}

// returnsToRunningPods reports a roll-out that is under way, and whose template changes to an earlier one.
// The controller would keep the pods that are left of that.
func (pl planner) returnsToRunningPods(ctx context.Context, change *Change) bool {
	status := object.Get[map[string]any](change.Live.Object, "status")
	count := func(field string) int64 { return object.Get[int64](status, field) }
	if count("replicas") <= count("updatedReplicas") && count("currentNumberScheduled") <= count("updatedNumberScheduled") {
		return false
	}
	history := kube.Revisions
	if change.GroupKind() == object.Deployment {
		history.Resource = "replicasets"
	}
	revisions, err := pl.cluster.List(ctx, history.In(change.Ref.Namespace), kube.Query{})
	return err != nil || slices.ContainsFunc(revisions, func(u *unstructured.Unstructured) bool {
		if !metav1.IsControlledBy(u, change.Live) {
			return false
		}
		if history == kube.Revisions {
			return apply.SameTemplate(object.Get[map[string]any](u.Object, "data"), change.After.Object)
		}
		return object.Get[int64](u.Object, "status", "replicas") > 0 && apply.SameTemplate(u.Object, change.After.Object)
	})
}

// validateRestart has the workload written, and the server try its restart.
func (pl planner) validateRestart(ctx context.Context, change Change) Change {
	change = pl.applyAgain(ctx, change)
	change.Action = cmp.Or(change.Action, Update)
	if change.Restart.rollsAnyway || change.Refusal != nil || change.NotValidated || change.Action == Recreate {
		return change
	}
	trial := change.Write()
	trial.Want = apply.Restarted(change.Want, change.Live)
	after, err := pl.server.Preview(ctx, trial)
	switch {
	case err == nil:
		change.After = after
	case isRejection(err):
		change.Refusal = change.Refuse(report.RejectedByServer, "the server refuses to restart %s: %v; to leave its pods as they are, give the addon `restartOnChange: false`", change.ID, err)
	case mayPass(err):
		change.NotValidated = true
		change.Reason += "; " + err.Error()
	default:
		change.Refusal = change.Refuse(report.Unverified, "the dry run of %s failed: %v", change.ID, err)
	}
	return change
}
