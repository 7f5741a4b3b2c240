package status

import (
	"context"
	"slices"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/ready"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// objectStatus is what one lasting object adds to its addon's state. Each text may be empty.
type objectStatus struct {
	unhealthy, drift, warning string
	// unjudged says that the object could not be read or rendered, for the reason in warning.
	unjudged bool
}

// inspectObjects fills in health and drift.
func (in *inspector) inspectObjects(ctx context.Context, a *addon.Addon, s Addon) Addon {
	if refusal := in.cluster.Inventory.Addons[a.ID()].CheckSource(inventory.Managed{}); refusal != nil {
		s.Warnings = append(s.Warnings, refusal.Message)
	}
	unjudged := false
	for _, o := range kube.Map(in.observation.Objects[a.ID()], func(o snapshot.Observed) objectStatus { return in.inspectObject(ctx, o) }) {
		s.Unhealthy = appendText(s.Unhealthy, o.unhealthy)
		s.Drift = appendText(s.Drift, o.drift)
		s.Warnings = appendText(s.Warnings, o.warning)
		unjudged = unjudged || o.unjudged
	}
	if unjudged {
		s.Unhealthy = append(s.Unhealthy, "some objects cannot be read; see the warnings")
	}
	slices.Sort(s.Unhealthy)
	slices.Sort(s.Drift)
	if a.Err == nil || len(s.Unhealthy) > 0 {
		s.Healthy = new(len(s.Unhealthy) == 0)
	}
	return s
}

func appendText(list []string, text string) []string {
	if text == "" {
		return list
	}
	return append(list, text)
}

func (in *inspector) inspectObject(ctx context.Context, o snapshot.Observed) objectStatus {
	// A CRD that is not served has its reason in its status.
	unservedCRD := o.Live != nil && o.GroupKind() == object.CRD && !in.cluster.APIs.ServesCRD(o.Name)
	if unservedCRD {
		o = in.cluster.Whole(ctx, o)
	}
	switch {
	case o.Problem != nil:
		return objectStatus{warning: o.Problem.Message, unjudged: true}
	case len(o.Hooks) > 0:
		return objectStatus{}
	case o.Unread:
		return objectStatus{unhealthy: o.String() + ": its API does not answer"}
	case o.Live == nil:
		return missing(o)
	}
	s := in.driftOf(ctx, o)
	if ready.Matters(o.GroupKind()) || unservedCRD {
		verdict := ready.Judge(ctx, in.client, o.Live)
		if !verdict.Ready {
			s.unhealthy = o.String() + ": " + verdict.Message
		} else if verdict.Message != "" {
			s.warning = o.Addon.ID() + ": " + verdict.Message
		}
	}
	return s
}

func missing(o snapshot.Observed) (s objectStatus) {
	if o.Entry.UID == "" || o.Entry.Transient {
		return s
	}
	s.drift = o.String() + " was deleted"
	if ready.Matters(o.GroupKind()) {
		s.unhealthy = o.String() + ": missing"
	}
	return s
}

func (in *inspector) driftOf(ctx context.Context, o snapshot.Observed) objectStatus {
	if o.Entry.Hash == "" {
		return objectStatus{}
	}
	if kube.Terminating(o.Live) && o.GroupKind() != object.Job {
		return objectStatus{drift: o.String() + " was deleted"}
	}
	if o.Intact() {
		return objectStatus{}
	}
	edited := objectStatus{drift: o.String() + " was edited"}
	// Where the server cannot be asked, the fingerprint has the last word.
	settings := in.scope.Settings.Rendering
	hash, secret := o.Addon.Hash(o.Object, settings)
	if hash != o.Entry.Hash || secret || o.Foreign(in.cluster.Inventory, settings.Set) != "" {
		return edited
	}
	o = in.cluster.Whole(ctx, o)
	if o.Problem != nil {
		return objectStatus{drift: edited.drift, warning: o.Problem.Message, unjudged: true}
	}
	if o.Live == nil {
		return missing(o)
	}
	want, err := o.Addon.Render(o.Object, settings)
	if err != nil {
		return objectStatus{drift: edited.drift, warning: err.Error(), unjudged: true}
	}
	apply.Cede(want, o.Live, in.cluster.Autoscaled(ctx, o))
	after, err := apply.Change{Ref: o.Ref, Want: want, Live: o.Live}.Preview(ctx, in.client)
	if err == nil && apply.Same(after, o.Live) {
		return objectStatus{}
	}
	return edited
}
