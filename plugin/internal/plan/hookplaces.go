package plan

import (
	"context"
	"slices"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/cascade"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

func metadataOnly(object.ID) kube.Detail { return kube.Metadata }

// findUnmetNeeds refuses delete hooks that lack their API, their Namespace or a ServiceAccount that the addon had.
// Without the last, a Job would do nothing until the timeout.
func (pl planner) findUnmetNeeds(ctx context.Context, r *Removal, hooks []*DeleteHook) (f report.Findings) {
	refuse := func(code report.Code, h *DeleteHook, need string) {
		f.AddRefusal(report.RefuseObject(code, r.Record.Addon, h.ID, "%s: its %s hook %s needs %s: install the addon again first, or %s",
			r.Record.Addon, h.Event, h.ID, need, SkipHooksAdvice))
	}
	var needs []object.ID
	neededBy := map[object.ID]*DeleteHook{}
	need := func(id object.ID, h *DeleteHook) {
		if neededBy[id] == nil && !slices.ContainsFunc(hooks, func(other *DeleteHook) bool { return other.ID == id }) {
			needs = append(needs, id)
			neededBy[id] = h
		}
	}
	for _, h := range hooks {
		if _, served := pl.resourceOf(h, hooks); !served {
			refuse(report.APINotServed, h, "the API "+h.Want.GetAPIVersion()+", which the cluster does not serve")
		}
		if h.Namespace != "" {
			need(kube.NamespaceID(h.Namespace), h)
		}
		account := object.ID{Kind: "ServiceAccount", Namespace: h.Namespace, Name: object.Get[string](object.PodSpec(h.Want.Object), "serviceAccountName")}
		if r.Record.Lists(account) {
			need(account, h)
		}
	}
	lookups := pl.cluster.Look(ctx, needs, metadataOnly)
	for _, id := range needs {
		// A user who may not read these may still run the hook.
		if found := lookups[id]; found.Err != nil || found.Live != nil && !kube.Terminating(found.Live) {
			continue
		}
		code := report.Unverified
		if id.GroupKind() == object.Namespace {
			code = report.MissingNamespace
		}
		refuse(code, neededBy[id], id.String()+", which is gone")
	}
	return f
}

// resourceOf finds a hook's kind in the API, or in a CRD that is a hook too.
func (pl planner) resourceOf(h *DeleteHook, hooks []*DeleteHook) (kube.Resource, bool) {
	gvk := h.Want.GroupVersionKind()
	for _, crd := range hooks {
		spec := object.Get[map[string]any](crd.Want.Object, "spec")
		if crd.GroupKind() == object.CRD && spec["group"] == gvk.Group && object.Get[string](spec, "names", "kind") == gvk.Kind {
			return kube.ResourceOf(crd.Want.Object, gvk.Version), true
		}
	}
	return pl.cluster.APIs.Find(gvk)
}

// placeHooks settles what each delete hook does about an object that has its name, and has the server try it.
func (pl planner) placeHooks(ctx context.Context, r *Removal, hooks []*DeleteHook, secrets []string) (f report.Findings) {
	var ids []object.ID
	for _, h := range hooks {
		ids = append(ids, h.ID)
	}
	lookups := pl.cluster.Look(ctx, ids, metadataOnly)
	shipped := pl.scope.Shipped()
	for _, h := range hooks {
		resource, served := pl.resourceOf(h, hooks)
		if !served {
			continue
		}
		h.Ref = resource.Ref(h.Namespace, h.Name)
		found := lookups[h.ID]
		f.AddRefusal(refuseUnread(r.Record.Addon, h.ID, found.Err))
		switch owner, borrows := pl.holderOf(r, found.Found, shipped[h.ID]); {
		case borrows && !object.RunsToEnd(h.GroupKind()):
			h.Borrows = true
		case owner != "":
			f.AddRefusal(report.RefuseObject(report.OwnedByOthers, r.Record.Addon, h.ID, "%s: its %s hook would overwrite %s, which belongs to %s: "+
				"delete that if it is not needed, or %s", r.Record.Addon, h.Event, h.ID, owner, SkipHooksAdvice))
		case found.Live != nil:
			h.Replaces = found.Live.GetUID()
		}
		// A policy that denies it now may be the addon's own, and be gone when its turn comes.
		err := pl.server.PreviewAsNew(ctx, apply.Change{Ref: h.Ref, Want: h.Want})
		if isInvalid(err) && !kube.IsDenied(err) || kube.IsEscalation(err) {
			f.AddRefusal(report.RefuseObject(report.RejectedByServer, r.Record.Addon, h.ID, "%s: the server refuses its %s hook %s: %s\nMend that, or %s",
				r.Record.Addon, h.Event, h.ID, hiding(secrets).Redact(err.Error()), SkipHooksAdvice))
		}
	}
	return f
}

// holderOf names who has an object, or returns "" if it is absent or the addon's alone.
// borrows says that a hook may use it as it is. shippedBy are the addons that ship it after the run.
func (pl planner) holderOf(r *Removal, found snapshot.Found, shippedBy []string) (owner string, borrows bool) {
	if len(shippedBy) > 0 {
		return shippedBy[0], true
	}
	if found.Live == nil {
		return "", false
	}
	isDoomed := slices.ContainsFunc(r.Doomed(), func(d *Deletion) bool { return d.ID == found.ID })
	claims := slices.DeleteFunc(pl.cluster.Inventory.Claims(found.ID), func(other *inventory.Record) bool { return other == r.Record })
	switch {
	case isDoomed:
		return "", cascade.IsData(found)
	case len(claims) > 0:
		return claims[0].Addon, true
	case apply.Touched(found.Live) && !apply.Claimed(found.Live) && addon.Writer(found.Live) == r.Record.Addon:
		return "", cascade.IsData(found)
	}
	return apply.Owner(found.Live), cascade.IsContainer(found.ID)
}
