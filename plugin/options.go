// Package plugin installs a workspace's vendored addons on a cluster, compares them with it, and removes them.
// It reads only the workspace, and talks only to the API server and, for managed addons, to the cluster's cloud.
package plugin

import (
	"errors"
	"fmt"
	"time"

	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/execute"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/scope"
)

// DryRun says how far a run goes without writing.
type DryRun string

const (
	// DryRunClient checks the files and makes the plan. It needs no cluster.
	DryRunClient DryRun = "client"
	// DryRunServer also runs every check, and has the server validate each change that it can.
	DryRunServer DryRun = "server"
)

// Options shape a run. The zero value installs the whole set, waits, and consents to nothing.
// Every verb reads Context, SwitchEnvironment and InventoryNamespace, and ignores the other fields that it does not read:
//
//   - Install reads all of them.
//   - Diff reads all but DryRun, Timeout, Source and Confirm.
//   - Status reads Names, CNI, Variables, Mirrors, NoDigests, Unset, ResetSettings, Adopt, Cloud and Progress.
//   - Uninstall reads Names, Adopt, Purge, NoDeleteHooks, DryRun, NoWait, Timeout, Cloud, Origin, Source, Confirm and Progress.
//   - History reads Names.
type Options struct {
	// Names limits the run to these addons, as NAME or TYPE/NAME. Install and Diff add what they need.
	Names []string
	// CNI chooses the primary CNI, or "none", in place of the set's `cni`.
	CNI string

	// Context is the name of the kubeconfig context, for the `contexts` of the set's environments. A run is for the
	// environment that its workspace is narrowed to, else the context's, else the one that the cluster remembers.
	Context string
	// SwitchEnvironment names the environment that the cluster is to be from now on, whatever it remembers and `contexts` say.
	// For a set without environments it takes "none". Only Install records it.
	SwitchEnvironment string
	// InventoryNamespace takes the place of kube-system on a cluster that has no inventory yet. Later runs find it unasked.
	InventoryNamespace string

	// Variables, Mirrors (FROM=TO) and NoDigests are laid over those of the set's last install.
	Variables map[string]string
	Mirrors   []string
	NoDigests *bool
	// Unset names variables whose remembered values are to be forgotten.
	Unset []string
	// ResetSettings forgets the last install's first.
	ResetSettings bool

	// Adopt takes over objects and addons that another tool or set installed.
	Adopt bool
	// RetireHelmReleases deletes Helm's records of the releases that were adopted, so that `helm uninstall` deletes nothing.
	RetireHelmReleases bool
	// Recreate deletes and creates objects with a changed immutable field, but never CRDs, Namespaces or volumes.
	Recreate bool
	// ReplaceCRDs names CRDs that may be deleted and created again, provided that they have no objects.
	ReplaceCRDs []string
	// ReplaceCNI installs the chosen CNI although the cluster has another, which it removes if it is ours.
	ReplaceCNI bool
	// Prune removes the addons that have left the set.
	Prune bool
	// Purge lets a removal include CRDs with their objects, Namespaces, volumes and objects marked keep.
	Purge bool
	// NoDeleteHooks removes addons without running their delete hooks.
	NoDeleteHooks bool
	// Rotate names the addons whose generated values, such as passwords and certificates, are to be made again.
	Rotate []string
	// Atomic undoes the whole run if an addon fails.
	Atomic bool

	DryRun DryRun
	// NoWait keeps the order of writes, but waits only for CRDs.
	NoWait bool
	// Timeout is for each addon. The default is 5 minutes, and 30 for a managed addon.
	Timeout time.Duration

	Cloud Cloud
	// Origin says where the workspace is kept, the same in each checkout of it. Prune asks before it removes an addon
	// that was installed from another. The default is the workspace's folder.
	Origin string
	// Source, if set, tells the cluster's history what the files came from. Only a run that is to write calls it.
	Source func() Source

	// Confirm is asked once, before the first write, about all that needs consent. An error stops the run; so does nil.
	Confirm func(statement string) error
	// Progress, if set, is told what is going on. Calls never overlap.
	Progress func(Event)
}

// Event is one step of a run.
type Event struct {
	// Addon is TYPE/NAME, or "" for the run as a whole.
	Addon   string
	Message string
	// Outcome is set when the addon is finished.
	Outcome Outcome
	// Warning marks a message that is also in Result.Warnings.
	Warning bool
}

// checkForInstall needs no cluster, and so comes first.
func (o Options) checkForInstall(w *manifests.Workspace) error {
	if err := o.checkManner(); err != nil {
		return err
	}
	if o.Atomic && (o.ReplaceCNI || len(o.ReplaceCRDs) > 0) {
		return errors.New("--atomic cannot undo --replace-cni or --replace-crd; run those on their own")
	}
	_, nameErr := w.Set.Select(o.Names)
	return errors.Join(nameErr, o.checkSettings(w))
}

func (o Options) checkManner() error {
	if o.DryRun != "" && o.DryRun != DryRunClient && o.DryRun != DryRunServer {
		return fmt.Errorf("--dry-run takes client or server, not %q", o.DryRun)
	}
	if o.Timeout < 0 {
		return errors.New("--timeout cannot be negative")
	}
	return nil
}

func (o Options) checkSettings(w *manifests.Workspace) error {
	_, mirrorErr := mirror.Parse(o.Mirrors)
	unset := map[string]string{}
	for _, name := range o.Unset {
		unset[name] = ""
	}
	declaring := variables.Declaring(w)
	return errors.Join(mirrorErr, variables.CheckNames(declaring, o.Variables), variables.CheckNames(declaring, unset))
}

func (o Options) given(w *manifests.Workspace, reporter *report.Reporter) scope.Given {
	mirrors, _ := mirror.Parse(o.Mirrors) // see checkSettings
	return scope.Given{
		Environment: w.Environment, Variables: o.variablesFor(w.Set, reporter), Mirrors: mirrors, NoDigests: o.NoDigests,
		Reset: o.ResetSettings, Unset: o.Unset, Adopt: o.Adopt,
	}
}

func (o Options) request() plan.Request {
	return plan.Request{
		Names: o.Names, CNI: o.CNI,
		Adopt: o.Adopt, Recreate: o.Recreate, ReplaceCRDs: o.ReplaceCRDs, ReplaceCNI: o.ReplaceCNI,
		Prune: o.Prune, Purge: o.Purge, Atomic: o.Atomic,
		NoDeleteHooks: o.NoDeleteHooks, Rotate: o.Rotate, RetireHelmReleases: o.RetireHelmReleases,
		TryNewCRDs: o.DryRun != "",
	}
}

func (o Options) execution(lease *inventory.Lease) execute.Options {
	return execute.Options{
		NoWait: o.NoWait, Atomic: o.Atomic, Adopt: o.Adopt, Timeout: o.Timeout,
		AfterTakeover: lease.TakenOver, AwaitOpening: lease.AwaitOpening,
	}
}

func (o Options) reporter() *report.Reporter {
	return report.NewReporter(func(e report.Event) {
		if o.Progress != nil {
			o.Progress(Event{Addon: e.Addon, Message: e.Message, Outcome: Outcome(e.Outcome), Warning: e.Warning})
		}
	})
}
