package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/execute"
	"example.com/kubectl-addons/plugin/internal/history"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/scope"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// connection is one call of a verb against one cluster.
type connection struct {
	config   *rest.Config
	client   *kube.Client
	cluster  *snapshot.Snapshot
	reporter *report.Reporter
	// lease is set for a run that may write.
	lease       *inventory.Lease
	environment scope.Environment
	// origin says where the workspace is kept.
	origin string
}

// connect takes the snapshot. A run that may write first makes sure that no other is at work.
func connect(ctx context.Context, config *rest.Config, o Options, mayWrite bool) (*connection, error) {
	return connectReading(ctx, config, o, mayWrite, snapshot.EarlyCRDs{})
}

// connectReading is connect for a run that knows which CRDs it will look at.
func connectReading(ctx context.Context, config *rest.Config, o Options, mayWrite bool, crds snapshot.EarlyCRDs) (*connection, error) {
	if config == nil {
		return nil, errors.New("no cluster is given: only a client-side dry run works without a config")
	}
	if err := inventory.CheckNamespace(o.InventoryNamespace); err != nil {
		return nil, err
	}
	c := &connection{config: config, reporter: o.reporter()}
	client, err := kube.New(config, func(text string) { c.reporter.Warn("%s", text) })
	if err != nil {
		return nil, err
	}
	c.client = client
	var awaitVacancy func(string) (bool, error)
	if mayWrite {
		awaitVacancy = func(namespace string) (waited bool, err error) {
			c.lease, err = inventory.Vacancy(ctx, client, namespace, func(holder string) {
				waited = true
				c.reporter.Emit(report.Event{Message: "the Lease is held by " + holder + "; waiting to see whether that run is alive"})
			})
			return waited, err
		}
	}
	request := snapshot.Request{Cloud: o.Cloud.lazily(ctx, config), Namespace: o.InventoryNamespace, CRDs: crds, Beside: awaitVacancy}
	c.cluster, err = snapshot.Take(ctx, client, config, request)
	if err != nil {
		return nil, err
	}
	if inv := c.cluster.Inventory; inv.Unlisted && inv.IsEmpty() && !inv.IsElsewhere() && !mayWrite {
		c.reporter.Warn("%s has no inventory, and you may not list namespaces to look for it elsewhere; if it is in another, name that with --inventory-namespace", inv.Namespace)
	}
	return c, nil
}

// connectAndNarrow is for a verb that reads no vendored file. It returns the workspace for the cluster's environment.
func connectAndNarrow(ctx context.Context, config *rest.Config, w *manifests.Workspace, o Options) (*connection, *manifests.Workspace, error) {
	c, err := connect(ctx, config, o, o.DryRun == "")
	if err != nil {
		return nil, nil, err
	}
	w, err = c.narrow(w, o)
	if err != nil {
		return nil, nil, err
	}
	announceEnvironment(c.environment, c.reporter)
	return c, w, nil
}

// connectAndLoad returns the workspace as an install is to plan it, with every variable settled.
func connectAndLoad(ctx context.Context, config *rest.Config, w *manifests.Workspace, o Options, mayWrite bool) (*connection, scope.Workspace, error) {
	c, workspace, err := connectAndRead(ctx, config, w, o, mayWrite)
	if err != nil {
		return nil, scope.Workspace{}, err
	}
	announceEnvironment(c.environment, c.reporter)
	return c, c.withFactsToInstall(ctx, workspace, o), nil
}

// connectAndRead reads the workspace's files while it waits for the cluster, unless only that can tell the environment.
func connectAndRead(ctx context.Context, config *rest.Config, w *manifests.Workspace, o Options, mayWrite bool) (*connection, scope.Workspace, error) {
	var loaded []*addon.Addon
	var loading sync.WaitGroup
	proposed, _, _ := narrowOffline(w, o) // narrow has the last word
	crds := snapshot.EarlyCRDs{Names: certainCRDs(proposed, o)}
	// Until the cluster has answered, any CRD may be new, and there is nothing else to do.
	connecting, connected := context.WithCancel(ctx)
	if proposed != nil {
		loading.Go(func() {
			loaded = addon.LoadAll(proposed)
			if mayWrite {
				addon.ParseCRDsMeanwhile(connecting, loaded, crds.Names)
			}
		})
	}
	if mayWrite {
		crds.Absent = func(names []string) {
			loading.Wait()
			addon.ParseCRDsAhead(loaded, names)
		}
	}
	c, err := connectReading(ctx, config, o, mayWrite, crds)
	connected()
	loading.Wait()
	if err != nil {
		return nil, scope.Workspace{}, err
	}
	w, err = c.narrow(w, o)
	if err != nil {
		return nil, scope.Workspace{}, err
	}
	addons := loaded
	if w != proposed {
		addons = addon.LoadAll(w)
	}
	for _, a := range addons {
		a.KeepStoreIn(c.cluster.Inventory.Namespace)
	}
	return c, resolve(w, addons, c.cluster.Inventory, o, c.reporter), nil
}

// certainCRDs returns the names of the CRDs that a run will look at, whichever CNI it comes to choose.
func certainCRDs(w *manifests.Workspace, o Options) (names []string) {
	if w == nil || len(o.Names) > 0 {
		return nil
	}
	for _, a := range w.Lock.Addons {
		for _, f := range a.Files {
			if a.Type != manifests.TypeCNI && f.Kind == object.CRD.Kind {
				names = append(names, f.Name)
			}
		}
	}
	return names
}

// resolve lays the options over what the cluster remembers, and has the reporter hide the secrets among them.
func resolve(w *manifests.Workspace, addons []*addon.Addon, inv *inventory.Inventory, o Options, reporter *report.Reporter) scope.Workspace {
	settings := scope.ResolveSettings(w.Set, inv, o.given(w, reporter))
	for _, secret := range settings.Secrets {
		reporter.Hide(secret)
	}
	return scope.Workspace{Set: w.Set, Lock: w.Lock, Environment: w.Environment, All: addons, Settings: settings, Origin: o.originOf(w)}
}

// carryOut refuses, shows or executes a plan, as the plan and the options say.
func (c *connection) carryOut(ctx context.Context, p *plan.Plan, o Options) (*Result, error) {
	if err := announce(p, c.reporter); err != nil {
		return nil, err
	}
	view := view{reporter: c.reporter, dryRun: o.DryRun, context: o.Context, location: p.Found.Location}
	if o.DryRun != "" {
		return view.preview(p), nil
	}
	if !p.Writes() {
		return c.execute(ctx, p, o, view)
	}
	run := history.Planned(p, len(o.Names) > 0)
	return c.write(ctx, o, run, p.Consents, func(ctx context.Context) (*Result, error) { return c.execute(ctx, p, o, view) })
}

func (c *connection) execute(ctx context.Context, p *plan.Plan, o Options, view view) (*Result, error) {
	done, err := execute.Run(ctx, p, c.client, c.cluster.Cloud, c.reporter, o.execution(c.lease))
	if err != nil {
		return nil, err
	}
	result := view.result(p, done.Effects)
	result.NotRestored = redactAll(c.reporter, done.NotRestored)
	result.HelmReleases = view.helmReleases(done.Retirements)
	return result, failure(ctx, result, done.RolledBack)
}

// announce passes on the plan's warnings, and returns its refusals.
func announce(p *plan.Plan, reporter *report.Reporter) error {
	for _, secret := range p.Secrets {
		reporter.Hide(secret)
	}
	for _, warning := range p.Warnings {
		reporter.Warn("%s", warning)
	}
	return refused(p.Refusals, reporter)
}

func confirm(consents []string, ask func(string) error, reporter *report.Reporter) error {
	if len(consents) == 0 {
		return nil
	}
	statement := reporter.Redact(strings.Join(consents, "\n"))
	if ask == nil {
		return report.Refuse(report.ConsentNeeded, "", "%s\nThis needs consent, and Options.Confirm is not set", statement)
	}
	return ask(statement)
}

var errRolledBack = errors.New("the run was rolled back")

// failure returns the error that goes with a run's result, or nil.
func failure(ctx context.Context, result *Result, rolledBack bool) error {
	var failed []string
	finished := true
	for _, a := range result.Addons {
		if a.Outcome == Failed {
			failed = append(failed, a.Addon)
		}
		finished = finished && a.Outcome != Failed && a.Outcome != Skipped
	}
	if finished {
		return retirementFailure(result.HelmReleases)
	}
	err := fmt.Errorf("%s failed", strings.Join(failed, ", "))
	if ctx.Err() != nil {
		err = fmt.Errorf("stopped (%w); run it again to finish", context.Cause(ctx))
	}
	switch {
	case rolledBack && len(result.NotRestored) > 0:
		return fmt.Errorf("%w; %w, except for what is listed as not restored", err, errRolledBack)
	case rolledBack:
		return fmt.Errorf("%w; %w", err, errRolledBack)
	}
	return err
}
