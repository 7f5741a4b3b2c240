package plugin

import (
	"slices"

	"example.com/kubectl-addons/internal/object"
)

// Result is what a run did or, for a dry run or a diff, would do.
type Result struct {
	Set string `json:"set"`
	// Environment is "" for a set that has none.
	Environment string `json:"environment,omitempty"`
	DryRun      DryRun `json:"dryRun,omitempty"`
	// Context is that of the Options, for a run that asked a cluster.
	Context string `json:"-"`
	// Addons are in the order of the plan.
	Addons   []AddonResult `json:"addons"`
	Warnings []string      `json:"warnings,omitempty"`
	// NotRestored lists what an atomic run changed and could not put back.
	NotRestored []string `json:"notRestored,omitempty"`
	// HelmReleases is filled in by a run that adopts or retires them.
	HelmReleases []HelmRelease `json:"helmReleases,omitempty"`
}

// Outcome is what became of an addon.
type Outcome string

// The outcomes.
const (
	// Planned is all that a client-side dry run can tell.
	Planned   Outcome = "planned"
	Installed Outcome = "installed"
	Updated   Outcome = "updated"
	Unchanged Outcome = "unchanged"
	Removed   Outcome = "removed"
	Failed    Outcome = "failed"
	// Skipped addons waited for one that failed.
	Skipped Outcome = "skipped"
	// Restored addons went in, and were taken back because another one failed.
	Restored Outcome = "restored"
)

// Step is an addon's place in the order.
type Step struct {
	// Addon is TYPE/NAME.
	Addon string `json:"addon"`
	After []Edge `json:"after,omitempty"`
}

// Edge names an addon that must be ready first, and why.
type Edge struct {
	Addon  string `json:"addon"`
	Reason string `json:"reason"`
}

// AddonResult is one addon's part of a Result.
type AddonResult struct {
	Step
	Version         string  `json:"version,omitempty"`
	PreviousVersion string  `json:"previousVersion,omitempty"`
	Outcome         Outcome `json:"outcome"`
	// Objects lists all but the unchanged ones, which are only counted.
	Objects   []ObjectResult `json:"objects,omitempty"`
	Unchanged int            `json:"unchanged"`
	Error     string         `json:"error,omitempty"`
}

// Action is what is done to an object.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	// Adopt is an update that also takes the object over.
	Adopt    Action = "adopt"
	Recreate Action = "recreate"
	// RunHook applies a chart's install, upgrade or delete hook.
	RunHook Action = "run"
	Delete  Action = "delete"
	// Keep leaves on the cluster an object that is no longer shipped.
	Keep Action = "keep"
)

// ObjectResult is one object's part of a Result.
type ObjectResult struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Action    Action `json:"action"`
	// NotValidated marks, in a server-side dry run or a diff, a change that the server cannot check yet.
	NotValidated bool   `json:"notValidated,omitempty"`
	Reason       string `json:"reason,omitempty"`
	// Before and After are the object as YAML, with secrets masked. Only Diff fills them in.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// String names the object: `Deployment kube-system/coredns`.
func (o ObjectResult) String() string {
	return object.ID{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}.String()
}

// Differs reports whether any addon is, or would be, changed, or a Helm release is to be retired.
func (r *Result) Differs() bool {
	retires := slices.ContainsFunc(r.HelmReleases, func(h HelmRelease) bool { return h.Retired || h.Error != "" })
	return retires || slices.ContainsFunc(r.Addons, func(a AddonResult) bool { return a.Outcome != Unchanged })
}
