package plugin

import (
	"context"
	"fmt"
	"strings"

	"example.com/kubectl-addons/plugin/internal/facts"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/report"
	"example.com/kubectl-addons/plugin/internal/scope"
)

// withFactsToInstall settles what the addons of an install take from the cluster, and says what is new.
func (c *connection) withFactsToInstall(ctx context.Context, w scope.Workspace, o Options) scope.Workspace {
	if !w.DeclaresFacts() {
		return w
	}
	w = c.withFacts(ctx, w, plan.Subjects(ctx, w, c.cluster, o.request()))
	for _, answer := range w.Settings.Answers {
		if answer.Source != "" {
			c.reporter.Emit(report.Event{Message: fmt.Sprintf("%s: %s is %s, from %s", answer.Addon, answer.Variable, answer.Value, answer.Source)})
		}
	}
	return w
}

// withFactsOfInstalled does the same for the addons that a status looks into.
func (c *connection) withFactsOfInstalled(ctx context.Context, w scope.Workspace, names []string) scope.Workspace {
	inv := c.cluster.Inventory
	named := map[string]bool{}
	for _, name := range names {
		id, _ := scope.FindInstalled(w.Set, inv, name) // the report refuses an unknown name
		named[id] = true
	}
	managed := map[string]bool{}
	for id, record := range inv.Addons {
		if record.Set == w.Set.Name && (len(names) == 0 || named[id]) {
			managed[id] = record.Managed != inventory.Managed{}
		}
	}
	return c.withFacts(ctx, w, managed)
}

func (c *connection) withFacts(ctx context.Context, w scope.Workspace, managed map[string]bool) scope.Workspace {
	read := func(names []string) map[string]facts.Fact { return facts.Read(ctx, c.cluster, c.client, names) }
	return w.WithFacts(managed, c.cluster.Inventory, read)
}

// addFacts counts an addon whose addresses contradict the cluster as unhealthy, however ready its pods look.
func (s *AddonStatus) addFacts(answers []scope.Answer, reporter *report.Reporter) {
	for _, answer := range answers {
		if answer.Addon != s.Addon {
			continue
		}
		for _, warning := range answer.Warnings {
			reporter.Warn("%s", warning)
		}
		for _, refusal := range answer.Refusals {
			if refusal.Code != report.ContradictsCluster {
				reporter.Warn("%s", refusal.Message)
				continue
			}
			s.Healthy = new(false)
			// It names the addon, since outside a workspace a bare install leaves out what is installed.
			s.Unhealthy = append(s.Unhealthy, "`install "+s.Addon+"` would refuse: "+reporter.Redact(strings.ReplaceAll(refusal.Message, "\n", " ")))
		}
	}
}
