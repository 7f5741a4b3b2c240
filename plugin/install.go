package plugin

import (
	"context"

	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/plan"
)

// Install installs or upgrades the workspace's addons, and repairs what was changed on the cluster.
// Every check runs before the first write; a *RefusedError lists all that failed. Once writing has
// begun, the Result comes back even with an error. Config may be nil for a client-side dry run.
func Install(ctx context.Context, config *rest.Config, w *manifests.Workspace, o Options) (result *Result, err error) {
	defer func() { err = typed(err) }()
	if err := o.checkForInstall(w); err != nil {
		return nil, err
	}
	if o.DryRun == DryRunClient {
		return planOffline(config, w, o)
	}
	c, workspace, err := connectAndLoad(ctx, config, w, o, o.DryRun == "")
	if err != nil {
		return nil, err
	}
	p, err := plan.Install(ctx, workspace, c.cluster, plan.Connected{Client: c.client}, o.request())
	if err != nil {
		return nil, err
	}
	return c.carryOut(ctx, p, o)
}

func planOffline(config *rest.Config, w *manifests.Workspace, o Options) (*Result, error) {
	w, environment, err := narrowOffline(w, o)
	if err != nil {
		return nil, err
	}
	reporter := o.reporter()
	announceEnvironment(environment, reporter)
	workspace := resolve(w, addon.LoadAll(w), &inventory.Inventory{}, o, reporter).WithoutCluster()
	p, err := plan.Offline(workspace, func() (string, error) { return o.Cloud.provider(config) }, o.request())
	if err != nil {
		return nil, err
	}
	if err := announce(p, reporter); err != nil {
		return nil, err
	}
	return view{reporter: reporter, dryRun: DryRunClient}.outline(p), nil
}
