package plugin

import (
	"context"
	"errors"
	"fmt"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/execute"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/plan"
)

// HelmRelease is a release that the run adopts, or that an earlier one adopted and Helm still lists.
type HelmRelease struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Chart, Version and Revision are those that `helm list` shows.
	Chart    string `json:"chart"`
	Version  string `json:"version"`
	Revision int    `json:"revision"`
	// Addons are those of the run that have its objects.
	Addons []string `json:"addons"`
	// Leftovers are what the release had and the set lacks. They stay on the cluster.
	Leftovers []Leftover `json:"leftovers,omitempty"`
	// Retired says that Helm's records of it were deleted or, for a dry run or a diff, would be.
	Retired bool `json:"retired"`
	// Error says what went wrong with retiring it.
	Error string `json:"error,omitempty"`
}

// Leftover is a live object of a Helm release that no addon has.
type Leftover struct {
	ObjectRef
	// HoldsData marks a Namespace, CRD, volume or claim, and an object that is marked keep.
	HoldsData bool `json:"holdsData,omitempty"`
}

func (v view) plannedHelmReleases(p *plan.Plan) []HelmRelease {
	var retirements []execute.Retirement
	for _, release := range p.HelmReleases {
		retirements = append(retirements, execute.Retirement{HelmRelease: release, Retired: release.Retires, Err: release.Obstacle})
	}
	return v.helmReleases(retirements)
}

func (v view) helmReleases(retirements []execute.Retirement) []HelmRelease {
	var releases []HelmRelease
	for _, r := range retirements {
		release := HelmRelease{
			Namespace: r.Namespace, Name: r.Name, Chart: r.Chart.Name, Version: r.Chart.Version, Revision: r.Latest().Revision,
			Addons: r.Addons, Retired: r.Retired,
		}
		if r.Err != nil {
			release.Error = v.reporter.Redact(r.Err.Error())
		}
		for _, found := range r.Leftovers {
			holdsData := object.IsData(found.GroupKind(), found.Live.Object)
			release.Leftovers = append(release.Leftovers, Leftover{ObjectRef: ObjectRef(found.ID), HoldsData: holdsData})
		}
		releases = append(releases, release)
	}
	return releases
}

func retirementFailure(releases []HelmRelease) error {
	var errs []error
	for _, release := range releases {
		if release.Error != "" {
			errs = append(errs, fmt.Errorf("retiring the Helm release %s/%s did not finish: %s. Mend that, and run it again", release.Namespace, release.Name, release.Error))
		}
	}
	return errors.Join(errs...)
}

// warnOfHelmReleases is for a status, whose addons may have been adopted from releases that Helm still lists.
func (c *connection) warnOfHelmReleases(ctx context.Context, addons []AddonStatus) {
	var records []*inventory.Record
	for _, a := range addons {
		if record := c.cluster.Inventory.Addons[a.Addon]; record != nil {
			records = append(records, record)
		}
	}
	warnings, _ := c.cluster.RecheckHelmReleases(ctx, records)
	for _, warning := range warnings {
		c.reporter.Warn("%s", warning)
	}
}
