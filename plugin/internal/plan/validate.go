package plan

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/order"
	"example.com/kubectl-addons/plugin/internal/report"
)

// validate has the server try the change, and turns its answer into an action or a refusal.
func (c *classifier) validate(ctx context.Context, change Change) Change {
	if obstacle := c.obstacle(change); obstacle != "" {
		change.NotValidated = true
		change.Reason = obstacle
		return change
	}
	if change.Live == nil && change.GroupKind() == object.CRD && !c.TryNewCRDs {
		return change
	}
	after, err := c.server.Preview(ctx, change.Write())
	if immutable, ok := errors.AsType[*apply.ImmutableError](err); ok {
		return c.classifyImmutable(ctx, change, immutable)
	}
	switch {
	case err == nil:
		return accepted(change, after)
	case isRejection(err):
		change.Refusal = change.Refuse(report.RejectedByServer, "the server refuses %s: %v%s", change.ID, err, c.policyAdvice(change, err))
	default:
		// It may lack what this run brings first, such as its ServiceAccount, its role or a working webhook.
		change.NotValidated = true
		change.Reason = err.Error()
	}
	return change
}

func isRejection(err error) bool {
	badRequest := apierrors.IsBadRequest(err) && !kube.IsDryRunUnsupported(err)
	return badRequest || apierrors.IsInvalid(err) || kube.IsDenied(err) || kube.IsMalformed(err) || kube.IsEscalation(err)
}

// accepted drops an update that the server says would change nothing.
func accepted(change Change, after *unstructured.Unstructured) Change {
	change.After = after
	if change.Action != Update || !apply.Same(after, change.Live) {
		return change
	}
	if change.Entry.Hash != change.Hash {
		change.Action = None
		return change
	}
	// The fingerprint stays: a field that was edited and put back is no longer ours, so a new one would miss its next edit.
	entry := change.Entry
	entry.UID = change.Live.GetUID()
	entry.Secret = change.Secret
	return change.standing(entry)
}

// obstacle says why the server cannot judge a change yet, or returns "".
func (c *classifier) obstacle(change Change) string {
	_, served := c.cluster.APIs.Find(change.GroupVersionKind())
	switch {
	case change.Problem != nil:
		return "it cannot be read until its conversion webhook answers"
	case !served:
		return "its API is not served yet"
	case change.Ref.Namespace != "" && !c.namespaces[change.Ref.Namespace].Exists:
		return "its Namespace does not exist yet"
	case c.changedCRDs[change.CRD] && change.Entry.Hash != change.Hash:
		return "its CRD changes in this run"
	case change.Live == nil && !object.Builtin(change.Group) && c.needsChanging(change.Addon.ID()):
		return "an addon that it needs changes in this run"
	}
	return ""
}

func (c *classifier) needsChanging(id string) bool {
	return slices.ContainsFunc(findAddon(c.addons, id).After, func(e order.Edge) bool {
		needed := findAddon(c.addons, e.On.ID())
		return e.Cause == order.Needed && needed != nil && needed.changing()
	})
}

// policyAdvice is for a release that an admission policy of the installed one forbids.
func (c *classifier) policyAdvice(change Change, denial error) string {
	installed := c.cluster.Inventory.Addons[change.Addon.ID()]
	if installed == nil {
		return ""
	}
	for id := range installed.Objects {
		if id.Kind == "ValidatingAdmissionPolicyBinding" && kube.IsDeniedByBinding(denial, id.Name) {
			return "\nThat policy came with the installed release. To overrule it: kubectl delete validatingadmissionpolicybinding " + id.Name
		}
	}
	return ""
}

func (c *classifier) classifyImmutable(ctx context.Context, change Change, err *apply.ImmutableError) Change {
	switch kind := change.GroupKind(); {
	case kind == object.CRD:
		return c.replaceCRD(ctx, change, err.Error(), "Back up and delete them")
	case object.HoldsData(kind):
		change.Refusal = change.Refuse(report.ImmutableField,
			"%s: %v, and it holds data, so it is never recreated: keep the old value with a patch, or move the data and delete it yourself", change.ID, err)
	case kind == object.Job || c.Recreate:
		change.Action = Recreate
		change.Reason = err.Error()
	default:
		change.Refusal = change.Refuse(report.ImmutableField,
			"%s: %v: pass --recreate to delete and create it, or keep the old value with a patch", change.ID, err)
	}
	return change
}
