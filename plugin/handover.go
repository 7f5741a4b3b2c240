package plugin

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/execute"
	"example.com/kubectl-addons/plugin/internal/history"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/plan"
)

// HandedOver is the outcome of an addon that was left to Flux.
const HandedOver Outcome = "handed over"

// FluxObject is an object as Flux will apply it.
type FluxObject struct {
	Object *unstructured.Unstructured
	// Ignored are the JSON pointers of the fields that Flux is told to leave as they are.
	Ignored []string
}

// HandOverRequest says what Flux is about to get.
type HandOverRequest struct {
	// Addons holds the objects of each, by TYPE/NAME.
	Addons map[string][]FluxObject
	// AllowChanges asks for consent to what Flux will change, in place of refusing it.
	AllowChanges bool
}

// HandOver prepares a cluster for Flux to take over addons, and has later installs leave them out. It deletes none of
// their objects, and refuses unless Flux will leave those as they are. Of o it reads DryRun, Origin, Source, Confirm and Progress.
func HandOver(ctx context.Context, config *rest.Config, w *manifests.Workspace, r HandOverRequest, o Options) (result *Result, err error) {
	defer func() { err = typed(err) }()
	if o.DryRun != "" && o.DryRun != DryRunServer {
		return nil, errors.New("a hand-over is checked against the cluster: pass --dry-run=server")
	}
	c, w, err := connectAndNarrow(ctx, config, w, o)
	if err != nil {
		return nil, err
	}
	exported := map[string][]plan.FluxObject{}
	for id, objects := range r.Addons {
		exported[id] = nil
		for _, o := range objects {
			exported[id] = append(exported[id], plan.FluxObject(o))
		}
	}
	p, err := plan.LeaveToFlux(ctx, w.Set, c.cluster, plan.Connected{Client: c.client}, exported, r.AllowChanges)
	if err != nil {
		return nil, err
	}
	if err := announce(&plan.Plan{Findings: p.Findings}, c.reporter); err != nil {
		return nil, err
	}
	result = &Result{Set: w.Set.Name, Environment: w.Environment, DryRun: o.DryRun, Context: o.Context, Addons: []AddonResult{}, Warnings: c.reporter.Warnings()}
	for _, a := range p.Addons {
		result.Addons = append(result.Addons, handedResult(a))
	}
	if o.DryRun != "" || len(p.Pending()) == 0 {
		return result, nil
	}
	return c.write(ctx, o, history.HandingOver(p, w.Set.Name, w.Environment), p.Consents, func(ctx context.Context) (*Result, error) {
		store := inventory.NewStore(c.client, c.cluster.Inventory)
		for i, a := range p.Addons {
			if a.Done {
				continue
			}
			if err := execute.HandOver(ctx, c.client, store, w.Set.Name, a); err != nil {
				result.Addons[i].Outcome, result.Addons[i].Error = Failed, err.Error()
			}
		}
		return result, failure(ctx, result, false)
	})
}

// handedResult lists what Flux will do to the objects. The hand-over itself changes none.
func handedResult(a plan.Handed) AddonResult {
	result := AddonResult{Step: Step{Addon: a.ID}, Version: a.Old.Clone().Version, Outcome: HandedOver}
	if a.Done {
		result.Outcome = Unchanged
	}
	add := func(id object.ID, action Action, reason string) {
		result.Objects = append(result.Objects, ObjectResult{Group: id.Group, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, Action: action, Reason: reason})
	}
	for _, o := range a.Objects {
		switch {
		case o.Runs:
			add(o.ID, RunHook, "by Flux")
		case o.Live == nil:
			add(o.ID, Create, "by Flux")
		case o.Change != "":
			add(o.ID, Update, "by Flux: "+o.Change)
		default:
			result.Unchanged++
		}
	}
	for _, id := range a.Left {
		add(id, Keep, "it is not in the export")
	}
	return result
}
