package plugin

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/scope"
)

// Environment returns the environment that a verb would use on a cluster, or the *RefusedError that it would give for
// a wrong one. It writes nothing, so a fleet can be checked before its first install. A set without environments gives "".
func Environment(ctx context.Context, config *rest.Config, w *manifests.Workspace, o Options) (name string, err error) {
	defer func() { err = typed(err) }()
	request, err := o.environmentRequest(w)
	if err != nil {
		return "", err
	}
	if o.DryRun == DryRunClient {
		proposed, err := scope.ProposeEnvironment(w.Set, request)
		return proposed.Name, err
	}
	c, err := connect(ctx, config, o, false)
	if err != nil {
		return "", err
	}
	chosen, err := scope.ChooseEnvironment(w.Set, c.cluster.Inventory, request)
	return chosen.Name, err
}

func (o Options) environmentRequest(w *manifests.Workspace) (scope.EnvironmentRequest, error) {
	request := scope.EnvironmentRequest{Named: w.Environment, Switch: o.SwitchEnvironment != "", Context: o.Context, Adopt: o.Adopt}
	if !request.Switch || o.SwitchEnvironment == scope.NoEnvironment && len(w.Set.Environments) == 0 && w.Environment == "" {
		return request, nil
	}
	if _, err := w.ForEnvironment(o.SwitchEnvironment); err != nil {
		return request, fmt.Errorf("--switch-environment: %w", err)
	}
	if w.Environment != "" && w.Environment != o.SwitchEnvironment {
		return request, fmt.Errorf("this run is for the environment %s, and --switch-environment names %s: they must be the same", w.Environment, o.SwitchEnvironment)
	}
	request.Named = o.SwitchEnvironment
	return request, nil
}

// narrowOffline returns the workspace for the environment that is known without a cluster.
func narrowOffline(w *manifests.Workspace, o Options) (*manifests.Workspace, scope.Environment, error) {
	request, err := o.environmentRequest(w)
	if err != nil {
		return nil, scope.Environment{}, err
	}
	proposed, err := scope.ProposeEnvironment(w.Set, request)
	if err != nil {
		return nil, proposed, err
	}
	narrowed, err := w.ForEnvironment(proposed.Name)
	return narrowed, proposed, err
}

// narrow returns the workspace for the cluster's environment, and refuses a wrong one.
func (c *connection) narrow(w *manifests.Workspace, o Options) (*manifests.Workspace, error) {
	request, err := o.environmentRequest(w)
	if err != nil {
		return nil, err
	}
	c.origin = o.originOf(w)
	c.environment, err = scope.ChooseEnvironment(w.Set, c.cluster.Inventory, request)
	if err != nil {
		return nil, err
	}
	return w.ForEnvironment(c.environment.Name)
}

// originOf says where the workspace is kept.
func (o Options) originOf(w *manifests.Workspace) string { return cmp.Or(o.Origin, w.Dir) }

func announceEnvironment(e scope.Environment, reporter *report.Reporter) {
	if e.Name != "" {
		reporter.Emit(report.Event{Message: "Environment: " + e.Name + ", " + e.Reason})
	}
}

// variablesFor leaves out what only other environments declare. Such a value may be a secret there, and must not be remembered here.
func (o Options) variablesFor(set manifests.Set, reporter *report.Reporter) map[string]string {
	values, unused := variables.OnlyDeclared(set.Addons, o.Variables)
	if len(unused) > 0 {
		reporter.Emit(report.Event{Message: "left out, since only other environments or disabled addons declare it: " + strings.Join(unused, ", ")})
	}
	return values
}
