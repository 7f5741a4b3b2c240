package snapshot

import (
	"fmt"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/inventory"
)

// ProvesInstall reports whether a live object of another's shows that the addon was installed before.
// A Namespace, CRD or volume is often made ahead, so it counts only if it is from the addon's own Helm release.
func (o Observed) ProvesInstall() bool {
	return !object.HoldsData(o.GroupKind()) || o.Live != nil && apply.HelmRelease(o.Live) == o.Addon.HelmRelease()
}

// Foreign names who the live object belongs to, or returns "" if it is the set's to change.
func (o Observed) Foreign(inv *inventory.Inventory, set string) string {
	if o.Live == nil {
		return ""
	}
	if apply.Claimed(o.Live) {
		return apply.Owner(o.Live)
	}
	recorded := o.Entry.UID == o.Live.GetUID()
	// Of two sets that list an object, the label says which wrote it last.
	label := o.Live.GetLabels()[addon.SetLabel]
	claims := inv.Claims(o.ID)
	for _, r := range claims {
		theirs := label == r.Set || label == "" && !recorded || r.Addon == o.Addon.ID()
		if r.Set != set && theirs {
			return fmt.Sprintf("%s of the set %q", r.Addon, r.Set)
		}
	}
	if recorded {
		return ""
	}
	// What an uninstall kept is still ours, until another tool installs over it.
	if apply.Touched(o.Live) && (len(claims) > 0 || !apply.InstalledByOthers(o.Live)) {
		return ""
	}
	return apply.Owner(o.Live)
}
