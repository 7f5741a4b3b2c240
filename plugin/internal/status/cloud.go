package status

import (
	"context"
	"fmt"

	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/managed"
	"example.com/kubectl-addons/plugin/internal/scope"
)

// inspectCloud fills in what the cloud says of a managed addon.
func (in *inspector) inspectCloud(ctx context.Context, a *addon.Addon, s Addon) Addon {
	provider := in.scope.Provider
	record := in.cluster.Inventory.Addons[a.ID()]
	wanted, refusal := in.scope.CloudAddon(a)
	s.ManagedBy = provider
	s.VendoredVersion = wanted.Version
	s.State = in.stateOf(a.ID(), wanted.Version, wanted.Revision)
	if refusal != nil {
		s.Warnings = append(s.Warnings, refusal.Message)
	}
	if refusal != nil && record == nil {
		return s
	}
	if refusal != nil || a.Err != nil {
		return unreadable(s)
	}
	if refusal := in.scope.CheckCloudVersion(a); refusal != nil {
		s.Warnings = append(s.Warnings, refusal.Message)
	}
	change, warnings, ok := in.askCloud(ctx, a.ID(), wanted)
	s.Warnings = append(s.Warnings, warnings...)
	if !ok {
		return unreadable(s)
	}
	live := change.Live
	if refusal := record.CheckSource(inventory.Managed{Provider: provider, Name: live.Name}); refusal != nil {
		s.Warnings = append(s.Warnings, refusal.Message)
	}

	s.InstalledVersion = live.Version
	if !live.Installed {
		if s.State == Current {
			s.Drift = []string{"it was removed in " + provider}
		}
		s.State = NotInstalled
		return s
	}
	s.Healthy = &live.Healthy
	if !live.Healthy {
		s.Unhealthy = []string{live.Detail}
	}
	switch {
	case s.State == OtherSet:
	case change.Action == managed.Unchanged:
		// The cloud may have finished what a run left, or had the addon from the start.
		if wanted.Unset == nil || record == nil {
			s.State = Current
		}
	case s.State == Current:
		s.Drift = []string{"it was changed in " + provider}
	case s.State != Incomplete:
		s.State = Outdated
	}
	return s
}

func unreadable(s Addon) Addon {
	s.Healthy = new(false)
	s.Unhealthy = []string{"its state in the cloud cannot be read; see the warnings"}
	return s
}

// askCloud still reads the state of an addon whose settings cannot be compared, or could not be installed.
func (in *inspector) askCloud(ctx context.Context, id string, wanted scope.CloudAddon) (change managed.Change, warnings []string, ok bool) {
	cloud, err := in.cluster.Cloud.Open()
	if err != nil {
		return change, []string{err.Error()}, false
	}
	action := managed.Unchanged
	if wanted.Unset == nil {
		change, err = cloud.Plan(ctx, wanted.Addon)
		if err == nil {
			for _, note := range change.Notes {
				warnings = append(warnings, id+": "+note)
			}
			return change, warnings, true
		}
		warnings = append(warnings, fmt.Sprintf("%s: %v", id, err))
		action = managed.Update
	}
	live, err := cloud.Read(ctx, wanted.Name)
	if err != nil {
		warnings = append(warnings, fmt.Sprintf("%s: %v", id, err))
	}
	return managed.Change{Action: action, Live: live}, warnings, err == nil
}
