package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// lostVersions are those in which a CRD's objects may still be stored, and which the wanted CRD lacks.
func lostVersions(change Change) []string {
	if change.GroupKind() != object.CRD {
		return nil
	}
	wanted := object.Items[map[string]any](change.Want.Object, "spec", "versions")
	stored := object.Items[string](change.Live.Object, "status", "storedVersions")
	return slices.DeleteFunc(stored, func(name string) bool {
		return slices.ContainsFunc(wanted, func(v map[string]any) bool { return v["name"] == name })
	})
}

const migrationAdvice = `To migrate: install a release that serves both versions and stores the new one; rewrite every object
(kubectl get %[1]s -A -o yaml | kubectl replace -f -); then remove %[2]s from status.storedVersions
(kubectl edit crd %[1]s --subresource=status).
Or back up and delete them`

func (c *classifier) classifyLostVersions(ctx context.Context, change Change, lost []string) Change {
	versions := strings.Join(lost, ", ")
	why := fmt.Sprintf("it lacks %s, which is in status.storedVersions", versions)
	return c.replaceCRD(ctx, change, why, fmt.Sprintf(migrationAdvice, change.Name, versions))
}

// replaceCRD allows a CRD's deletion only when it was asked for by name and would take no object with it.
func (c *classifier) replaceCRD(ctx context.Context, change Change, why, advice string) Change {
	problem := fmt.Sprintf("the CRD %s cannot be updated: %s", change.Name, why)
	instances, err := snapshot.Instances(ctx, c.cluster, change.Live)
	switch {
	case err != nil:
		change.Refusal = change.Refuse(report.CRDNotUpdatable, "%s; and its objects cannot be counted: %v", problem, err)
	case len(instances) > 0:
		change.Refusal = change.Refuse(report.CRDNotUpdatable, "%s. It has %s.\n%s, and pass --replace-crd %s",
			problem, report.Count(len(instances), "object"), advice, change.Name)
	case !slices.Contains(c.ReplaceCRDs, change.Name):
		change.Refusal = change.Refuse(report.CRDNotUpdatable,
			"%s. It has 0 objects, so there is nothing to migrate: pass --replace-crd %s to delete and create it", problem, change.Name)
	default:
		change.Action = Recreate
		change.Reason = why
	}
	return change
}

func checkReplacedCRDs(names []string, addons []*Addon) (f report.Findings) {
	for _, name := range names {
		id := object.ID{Group: object.CRD.Group, Kind: object.CRD.Kind, Name: name}
		if !slices.ContainsFunc(addons, func(a *Addon) bool { return a.Ships(id) }) {
			f.AddRefusal(report.RefuseObject(report.NotInRun, "", id,
				"--replace-crd %s: no addon of this run has that CRD; give its full name, PLURAL.GROUP", name))
		}
	}
	return f
}
