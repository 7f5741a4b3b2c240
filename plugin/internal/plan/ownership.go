package plan

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/report"
)

// checkOwnership refuses, one message to an owner, what is not ours.
func checkOwnership(a *Addon, adopt bool) (f report.Findings) {
	if adopt {
		return warnOfHelmReleases(a)
	}
	if a.Old != nil && a.Old.Set != a.Next.Set {
		f.Refuse(report.OwnedByOthers, a.ID(), "%s was installed by the set %q, and this is %q: pass --adopt to move it here", a.ID(), a.Old.Set, a.Next.Set)
		return f
	}
	byOwner := map[string][]object.ID{}
	for _, change := range a.All() {
		if change.Owner != "" {
			byOwner[change.Owner] = append(byOwner[change.Owner], change.ID)
		}
	}
	for owner, ids := range byOwner {
		f.AddRefusal(report.RefuseObject(report.OwnedByOthers, a.ID(), ids[0],
			"%s: these exist and belong to %s; pass --adopt to take them over:%s", a.ID(), owner, report.List(namesOf(ids))))
	}
	return f
}

func warnOfHelmReleases(a *Addon) (f report.Findings) {
	for _, change := range a.All() {
		if change.Owner == "" {
			continue
		}
		if namespace, name, ok := strings.Cut(apply.HelmRelease(change.Live), "/"); ok {
			f.Warn("Helm still lists the release %s/%s, and `helm uninstall` would delete what we adopt. Afterwards, make Helm forget it:\n"+
				"  %s", namespace, name, shellescape.QuoteCommand([]string{"kubectl", "delete", "secret", "-n", namespace, "-l", "owner=helm,name=" + name}))
		}
	}
	return f
}

func namesOf[T fmt.Stringer](items []T) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.String()
	}
	return names
}
