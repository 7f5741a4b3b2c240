package execute

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-addons/internal/helmrelease"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// Retirement is what came of one adopted Helm release.
type Retirement struct {
	*plan.HelmRelease
	// Retired says that its records are gone. Err says why not, or that the inventory could not be told.
	Retired bool
	Err     error
}

// retireHelmReleases comes last, since it is the one thing that an atomic run could not undo.
func (r *run) retireHelmReleases(ctx context.Context, effects []plan.Effect) []Retirement {
	retirements := kube.Map(r.plan.HelmReleases, func(release *plan.HelmRelease) Retirement {
		if !release.Retires {
			return Retirement{HelmRelease: release, Err: release.Obstacle}
		}
		err := r.checkTakers(release, effects)
		if err == nil {
			err = r.deleteHelmRecords(ctx, release.History)
		}
		return Retirement{HelmRelease: release, Retired: err == nil, Err: err}
	})
	// One at a time, since an addon may have taken several releases.
	for i, retirement := range retirements {
		if retirement.Retired {
			retirements[i].Err = r.forgetHelmRelease(ctx, retirement.HelmRelease)
		}
	}
	return retirements
}

func (r *run) checkTakers(release *plan.HelmRelease, effects []plan.Effect) error {
	for _, e := range effects {
		if e.Addon == nil || !slices.Contains(release.Addons, e.Addon.ID()) {
			continue
		}
		if e.Err != nil || e.Outcome == report.Restored {
			return fmt.Errorf("%s did not go in", e.Addon.ID())
		}
	}
	if r.Atomic && slices.ContainsFunc(effects, func(e plan.Effect) bool { return e.Err != nil }) {
		return errors.New("another addon of this atomic run failed")
	}
	return nil
}

// deleteHelmRecords deletes the newest last, so that a run that is cut off leaves a release that the next one recognises.
func (r *run) deleteHelmRecords(ctx context.Context, planned helmrelease.History) error {
	histories, err := helmrelease.Find(ctx, snapshot.HelmSource{Source: r.client}, planned.Namespace)
	if err != nil {
		return err
	}
	for _, now := range histories {
		if now.Name != planned.Name {
			continue
		}
		if now.Latest() != planned.Latest() {
			return errors.New("it was changed with Helm during this run; see `kubectl addons diff --adopt`")
		}
		for _, record := range now.Records {
			ref := snapshot.HelmResource(record.Driver).Ref(record.Namespace, record.Name)
			if err := r.client.DeleteIf(ctx, ref, metav1.Preconditions{UID: &record.UID}); err != nil {
				return fmt.Errorf("deleting %s: %w", record, err)
			}
		}
	}
	return nil
}

// forgetHelmRelease spares later runs the look for it.
func (r *run) forgetHelmRelease(ctx context.Context, release *plan.HelmRelease) error {
	for _, addon := range slices.AppendSeq(slices.Clone(release.Addons), maps.Keys(r.plan.Found.Addons)) {
		record := r.store.Record(addon)
		if record == nil || !slices.Contains(record.HelmReleases, release.String()) {
			continue
		}
		record = record.Clone()
		record.ForgetHelmReleases(release.String())
		if err := r.store.Save(ctx, record); err != nil {
			return err
		}
	}
	return nil
}
