package plan

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/ready"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// classifier decides what to do with each shipped object.
type classifier struct {
	planner
	addons     []*Addon
	namespaces map[string]snapshot.Namespace
	// changedCRDs is complete before the first custom resource is classified.
	changedCRDs map[*addon.Object]bool
}

// classifyAll returns a change for each ordinary object.
func (c *classifier) classifyAll(ctx context.Context, observed []snapshot.Observed) map[*addon.Object]*Change {
	var builtin, newCRDs, custom []snapshot.Observed
	for _, o := range observed {
		switch {
		case o.GroupKind() == object.CRD && o.Live == nil:
			newCRDs = append(newCRDs, o)
		case object.Builtin(o.Group):
			builtin = append(builtin, o)
		default:
			custom = append(custom, o)
		}
	}
	// New CRDs take long to parse, which is best done while the server tries the others.
	builtin = append(builtin, newCRDs...)
	changes := map[*addon.Object]*Change{}
	c.changedCRDs = map[*addon.Object]bool{}
	// What the server can say of a custom resource depends on what happens to its CRD.
	for _, group := range [][]snapshot.Observed{builtin, custom} {
		for _, change := range kube.Map(group, func(o snapshot.Observed) Change { return c.classify(ctx, o) }) {
			changes[change.Object] = &change
			if change.GroupKind() == object.CRD && change.Action != None && !adoptsAsItIs(change) {
				c.changedCRDs[change.Object] = true
			}
		}
	}
	return changes
}

// adoptsAsItIs reports an adoption that changes only metadata.
func adoptsAsItIs(change Change) bool {
	return change.Action == Adopt && change.After != nil && reflect.DeepEqual(change.After.Object["spec"], change.Live.Object["spec"])
}

func (p planner) newChange(o snapshot.Observed) Change {
	change := Change{Observed: o}
	change.Hash, change.Secret = o.Addon.Hash(o.Object, p.scope.Settings.Rendering)
	return change
}

func (c *classifier) classify(ctx context.Context, o snapshot.Observed) Change {
	change := c.newChange(o)
	// An unread object is no obstacle: this very run may be what mends its conversion webhook.
	if o.Problem != nil && !o.Unread {
		return change.unjudged(o.Problem)
	}
	change.Owner = o.Foreign(c.cluster.Inventory, c.scope.Set.Name)
	if c.isSettled(change) {
		return change.standing(o.Entry)
	}
	if o.Live != nil {
		change.Observed = c.cluster.Whole(ctx, o)
	}
	if change.Problem != nil && !change.Unread {
		return change.unjudged(change.Problem)
	}
	want, refusal := c.render(o)
	if refusal != nil {
		return change.unjudged(refusal)
	}
	// An object with a secret is compared in every run, so the very next one would drop what is kept here.
	if installed := o.Addon.AtInstall(o.Object); installed != nil && change.Owner != "" && change.Live != nil && !change.Secret {
		apply.KeepInstalled(want.Object, installed.Fields(), change.Live.Object)
	}
	c.cluster.Yield(ctx, change.Observed, want)
	change.Want = want
	if change.Live == nil {
		change.Action = Create
		return c.validate(ctx, change)
	}
	return c.classifyExisting(ctx, change)
}

// isSettled reports, without parsing the file or asking the server, that there is nothing to do.
func (c *classifier) isSettled(change Change) bool {
	if change.Entry.Hash != change.Hash {
		return false
	}
	if change.Live == nil {
		return change.Entry.Transient && change.Transient() // a Job that ran, and deleted itself
	}
	// Only the server can tell whether a secret's value changed.
	untouched := change.Intact() && !apply.HalfApplied(change.Live)
	return untouched && change.Owner == "" && !change.Secret && !ready.JobFailed(change.Live) && !kube.Terminating(change.Live)
}

func (c *classifier) classifyExisting(ctx context.Context, change Change) Change {
	change.Action = Update
	if change.Owner != "" {
		change.Action = Adopt
	}
	switch {
	case c.canBorrow(change):
		change.Owner = ""
		return change.standing(inventory.Entry{})
	case ready.JobFailed(change.Live):
		change.Action = Recreate
		change.Reason = "its last run failed"
		return change
	case kube.Terminating(change.Live):
		return c.classifyTerminating(change)
	}
	if lost := lostVersions(change); len(lost) > 0 {
		return c.classifyLostVersions(ctx, change, lost)
	}
	return c.validate(ctx, change)
}

// canBorrow reports somebody else's Namespace that is already as we need it.
func (c *classifier) canBorrow(change Change) bool {
	if change.Owner == "" || change.GroupKind() != object.Namespace || c.Adopt && !isSystemNamespace(change.Name) {
		return false
	}
	for _, field := range []string{"labels", "annotations"} {
		for key, value := range object.Get[map[string]any](change.Want.Object, "metadata", field) {
			if key != addon.SetLabel && object.Get[any](change.Live.Object, "metadata", field, key) != value {
				return false
			}
		}
	}
	return true
}

func (c *classifier) classifyTerminating(change Change) Change {
	// These are what an interrupted run may have been replacing or deleting.
	replaceable := kube.Orphaning(change.Live) || change.GroupKind() == object.Job || change.GroupKind() == object.CRD && slices.Contains(c.ReplaceCRDs, change.Name)
	switch {
	case replaceable && change.Owner == "":
		change.Action = Recreate
		change.Reason = "it is being deleted"
		if change.GroupKind() == object.StatefulSet {
			apply.KeepRestarts(change.Want, change.Live)
		}
	case change.GroupKind() == object.Namespace:
		change.Refusal = refuseTerminatingNamespace(change.Name)
	default:
		change.Refusal = change.Refuse(report.BeingDeleted, "%s is being deleted (finalizers: %s): wait until it is gone, then install again",
			change.ID, strings.Join(change.Live.GetFinalizers(), ", "))
	}
	return change
}

// render returns the object to apply, or says why there is none.
func (p planner) render(o snapshot.Observed) (*unstructured.Unstructured, *report.Refusal) {
	settings := p.scope.Settings.Rendering
	if err := o.Addon.Withheld(o.Object, settings); err != nil {
		return nil, report.Refuse(report.MissingVariable, o.Addon.ID(), "%v", err)
	}
	want, err := o.Addon.Render(o.Object, settings)
	if _, missing := errors.AsType[*addon.MissingError](err); missing {
		return nil, report.Refuse(report.MissingVariable, o.Addon.ID(), "%v", err)
	}
	if err != nil {
		return nil, report.RefuseObject(report.FilesDiffer, o.Addon.ID(), o.ID, "%v", err)
	}
	// Otherwise a repair would take the label for an edit, and remove it.
	if inv := p.cluster.Inventory; inv.IsElsewhere() && o.ID == kube.NamespaceID(inv.Namespace) {
		want.SetLabels(labels.Merge(want.GetLabels(), labels.Set{inventory.NamespaceLabel: "true"}))
	}
	return want, nil
}

// missingVariables finds missing values even in hooks that do not run, and with no cluster.
func missingVariables(a *addon.Addon, settings addon.Settings) []error {
	var errs []error
	for _, o := range a.Objects {
		errs = append(errs, a.Missing(o, settings)...)
	}
	return errs
}
