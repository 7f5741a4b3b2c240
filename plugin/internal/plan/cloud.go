package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/kubectl-addons/plugin/internal/cni"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/managed"
	"example.com/kubectl-addons/plugin/internal/report"
)

// CloudChange is what a cloud is to do for a managed addon.
type CloudChange struct {
	managed.Change
	Provider string
	Wanted   managed.Addon
}

type cloudPlan struct {
	addon    *Addon
	change   CloudChange
	revision string
	// judged says that the cloud was asked, and answered.
	judged   bool
	findings report.Findings
}

func (pl planner) planClouds(ctx context.Context, addons []*Addon) []cloudPlan {
	inCloud := slices.DeleteFunc(slices.Clone(addons), func(a *Addon) bool { return !a.Managed || a.Err != nil })
	return kube.Map(inCloud, func(a *Addon) cloudPlan { return pl.planCloud(ctx, a) })
}

func (pl planner) planCloud(ctx context.Context, a *Addon) cloudPlan {
	result := cloudPlan{addon: a}
	f := &result.findings
	wanted, refusal := pl.scope.CloudAddon(a.Addon)
	if refusal != nil {
		f.AddRefusal(refusal)
		return result
	}
	f.AddRefusal(pl.scope.CheckCloudVersion(a.Addon))
	if wanted.Unset != nil {
		f.Refuse(report.MissingVariable, a.ID(), "%v", wanted.Unset)
		return result
	}
	cloud, err := pl.cluster.Cloud.Open()
	if err != nil {
		f.Refuse(report.CloudRefused, "", "%v", err)
		return result
	}
	change, err := cloud.Plan(ctx, wanted.Addon)
	if err != nil {
		f.Refuse(report.CloudRefused, a.ID(), "%s: %v", a.ID(), err)
		return result
	}
	if change.Downgrade {
		f.Ask("This downgrades %s from %s to %s.", a.ID(), change.Live.Version, wanted.Version)
	}
	for _, note := range change.Notes {
		f.Warn("%s: %s", a.ID(), note)
	}
	result.change = CloudChange{Change: change, Provider: pl.scope.Provider, Wanted: wanted.Addon}
	result.revision = wanted.Revision
	result.judged = true
	return result
}

func (p *Plan) addClouds(clouds []cloudPlan) {
	for _, cloud := range clouds {
		p.Add(cloud.findings)
		if !cloud.judged {
			p.Incomplete = true
			continue
		}
		a := cloud.addon
		a.Cloud = cloud.change
		a.Next.Version = cloud.change.Wanted.Version
		a.Next.Revision = cloud.revision
		a.Next.Managed = inventory.Managed{Provider: cloud.change.Provider, Name: cloud.change.Live.Name}
	}
}

// checkCloudOwners holds each of the cloud's addons to one addon of the set, and the reverse.
func (pl planner) checkCloudOwners(ctx context.Context, addons []*Addon, choice cni.Choice) (f report.Findings) {
	owners := map[inventory.Managed]*Addon{}
	for _, a := range addons {
		source := a.Next.Managed
		if a.Managed && source.Provider == "" {
			continue // it was refused already
		}
		f.AddRefusal(a.Old.CheckSource(source))
		if !a.Managed {
			continue
		}
		if first := owners[source]; first != nil {
			f.Refuse(report.CloudRefused, a.ID(), "%s and %s are both %s: keep one", first.ID(), a.ID(), source)
		}
		owners[source] = a
		for _, r := range pl.cluster.Inventory.Records() {
			if r.Managed == source && r.Set != a.Next.Set && a.Old == nil && !pl.Adopt {
				f.Refuse(report.OwnedByOthers, a.ID(), "%s: %s belongs to %s of the set %q; pass --adopt to take it over", a.ID(), source, r.Addon, r.Set)
			}
		}
		f.AddRefusal(pl.checkUntypedCNI(ctx, a, choice))
	}
	return f
}

// planCloudRemoval makes sure, before the first write, that the cloud can remove r's addon, and says whether it is to.
func (pl planner) planCloudRemoval(ctx context.Context, p *Plan, r *Removal) (remove bool, f report.Findings) {
	id, source := r.Record.Addon, r.Record.Managed
	if source.Provider == "" {
		return false, f
	}
	live, err := pl.readRecorded(ctx, source)
	fixed := live.Fixed && live.Installed
	successor := pl.cloudSuccessor(p, source)
	switch {
	case err != nil:
		f.Refuse(report.CloudRefused, id, "%s is run by %s: %v", id, source.Provider, err)
	case fixed && (!pl.Prune || r == p.OldCNI):
		f.Refuse(report.CloudRefused, id, "%s: %v; to forget it, take it out of the set and run `install --prune`", id, managed.FixedCNIError(live.Name))
	case fixed:
		f.Warn("%s stays, since it comes with the cluster; only its record is removed", source)
	case successor != "":
		f.Warn("%s stays, since %s has it now", source, successor)
	}
	return successor == "" && !live.Fixed, f
}

func (pl planner) readRecorded(ctx context.Context, source inventory.Managed) (managed.State, error) {
	provider, err := pl.cluster.Cloud.Provider()
	if err != nil {
		return managed.State{}, err
	}
	if provider != source.Provider {
		return managed.State{}, fmt.Errorf("the kubeconfig makes this a cluster of %s: add --cloud and --cloud-cluster", cmp.Or(provider, "no cloud"))
	}
	cloud, err := pl.cluster.Cloud.Open()
	if err != nil {
		return managed.State{}, err
	}
	return cloud.Read(ctx, source.Name)
}

// cloudSuccessor names another addon that stands for the same one of the cloud's, as after a renaming, or returns "".
func (pl planner) cloudSuccessor(p *Plan, source inventory.Managed) string {
	for _, a := range p.Addons {
		if a.Next.Managed == source {
			return a.ID()
		}
	}
	for _, r := range p.Found.Records() {
		if r.Managed == source && !removes(p.Removals(), r) {
			return r.Addon
		}
	}
	for _, a := range pl.scope.Active {
		inCloud, ok := managed.For(source.Provider, a.Addon, &a.Locked)
		if ok && managed.SameName(inCloud.Name, source.Name) {
			return a.ID()
		}
	}
	return ""
}
