package plugin

import (
	"context"
	"errors"

	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/scope"
)

// Uninstall removes the addons in o.Names, in the reverse of the order of installing. It goes by the
// cluster's inventory, so an addon need not be in the set any more. It always needs consent.
// Config may be nil for a client-side dry run, which then gives only the order and the vendored delete hooks.
func Uninstall(ctx context.Context, config *rest.Config, w *manifests.Workspace, o Options) (result *Result, err error) {
	defer func() { err = typed(err) }()
	if len(o.Names) == 0 {
		return nil, errors.New("name the addons to uninstall")
	}
	if err := o.checkManner(); err != nil {
		return nil, err
	}
	request := plan.Request{Names: o.Names, Purge: o.Purge, Adopt: o.Adopt, NoDeleteHooks: o.NoDeleteHooks}
	if o.DryRun == DryRunClient && config == nil {
		w, _, err := narrowOffline(w, o)
		if err != nil {
			return nil, err
		}
		p, err := plan.UninstallOffline(scope.Workspace{Set: w.Set, Lock: w.Lock, Environment: w.Environment}, request)
		if err != nil {
			return nil, err
		}
		return view{reporter: o.reporter(), dryRun: DryRunClient}.outline(p), nil
	}
	c, w, err := connectAndNarrow(ctx, config, w, o)
	if err != nil {
		return nil, err
	}
	p, err := plan.Uninstall(ctx, scope.Workspace{Set: w.Set, Lock: w.Lock, Environment: w.Environment}, c.cluster, plan.Connected{Client: c.client}, request)
	if err != nil {
		return nil, err
	}
	return c.carryOut(ctx, p, o)
}
