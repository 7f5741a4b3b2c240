package execute

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/cascade"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// deleter deletes one addon's objects. Every deletion of a run goes through one, and is judged again as it is sent:
// data that the plan's consents do not name is never deleted, directly or by the garbage collector.
type deleter struct {
	*run
	// removal names the addon, and words the reasons.
	removal  *plan.Removal
	progress func(string)

	mu sync.Mutex
	// orphans are the entries of what lost its owner and is still there. dropped were once among them.
	orphans map[object.ID]inventory.Entry
	dropped map[object.ID]bool
	// going has all that was deleted, or is left to the garbage collector.
	going map[types.UID]bool
	// waited says that a deletion took its time, in which others may have changed the cluster.
	waited atomic.Bool
}

func newDeleter(r *run, removal *plan.Removal) *deleter {
	return &deleter{
		run: r, removal: removal, progress: r.reporter.Progress(removal.Record.Addon),
		orphans: map[object.ID]inventory.Entry{}, dropped: map[object.ID]bool{}, going: map[types.UID]bool{},
	}
}

// target is one object to delete, as it was last seen.
type target struct {
	snapshot.Found
	// root is the addon's object that the target depended on, if it is not one itself.
	root object.ID
	// replaced says that a new object will take the name, and with it a StatefulSet's pods.
	replaced bool
	// finished marks a hook's Job or Pod that must make way for the next, even if it is marked keep.
	finished bool
	// inBackground spares the wait until it is gone.
	inBackground bool
}

// verdict is what came of a target.
type verdict struct {
	// keptBecause is "" if the target was deleted.
	keptBecause string
	// spared is the data that was orphaned to save it.
	spared []snapshot.Found
}

func (d *deleter) scan(ctx context.Context, targets ...snapshot.Found) (*cascade.Graph, error) {
	graph, err := cascade.Scan(ctx, d.client, d.client.APIs(), targets)
	if err != nil {
		return nil, err
	}
	return graph, graph.Doubt
}

// deleteNow is delete with a look of its own at the cluster.
func (d *deleter) deleteNow(ctx context.Context, t target) (verdict, error) {
	graph, err := d.scan(ctx, t.Found)
	if err != nil {
		return verdict{}, err
	}
	return d.delete(ctx, graph, t)
}

// delete sends the deletion on condition that the object is as it was judged, and judges it again while it is not.
func (d *deleter) delete(ctx context.Context, graph *cascade.Graph, t target) (verdict, error) {
	planned := t.Live
	for attempt := 1; ; attempt++ {
		if reason := d.objection(graph, t, planned); reason != "" {
			return verdict{keptBecause: reason}, nil
		}
		spared, err := d.send(ctx, graph, t)
		if !apierrors.IsConflict(err) || attempt == kube.ConflictAttempts {
			return verdict{spared: spared}, err
		}
		t.Live, err = d.client.Get(ctx, t.Ref, kube.Whole)
		if t.Live == nil || t.Live.GetUID() != planned.GetUID() {
			return verdict{}, err
		}
	}
}

func (d *deleter) objection(graph *cascade.Graph, t target, planned *unstructured.Unstructured) string {
	switch {
	case cascade.IsData(t.Found) && !d.losses[t.ID] && !t.finished:
		return d.removal.ReasonToKeep(t.Found)
	case apply.Claimed(t.Live) && !apply.Claimed(planned):
		return plan.NoLongerOurs
	case t.root != object.ID{} && len(t.Live.GetOwnerReferences()) > len(planned.GetOwnerReferences()):
		return plan.NoLongerOurs
	}
	if unnamed := d.unnamedData(graph, t); len(unnamed) > 0 && cascade.IsContainer(t.ID) {
		return fmt.Sprintf("%s would go with it, and nobody has agreed to that; --purge asks again", unnamed[0].ID)
	}
	return ""
}

// unnamedData returns the data that would go with t, and that no consent names. What is replaced takes none with it.
func (d *deleter) unnamedData(graph *cascade.Graph, t target) []snapshot.Found {
	return slices.DeleteFunc(graph.Data(t.Found), func(found snapshot.Found) bool { return d.losses[found.ID] && !t.replaced })
}

// send deletes t, and returns the data that it spared.
func (d *deleter) send(ctx context.Context, graph *cascade.Graph, t target) ([]snapshot.Found, error) {
	spared := d.unnamedData(graph, t)
	handsOver := t.replaced && t.GroupKind() == object.StatefulSet && len(graph.Dependents(t.Found)) > 0
	takesOurs := !cascade.IsContainer(t.ID) && slices.ContainsFunc(graph.Takes(t.Found), d.staysOurs)
	if len(spared) == 0 && !handsOver && !takesOurs && !kube.Orphaning(t.Live) {
		return nil, d.sendCascading(ctx, graph, t)
	}
	// To take the owner off the data alone would race with the controller that puts it back. So all dependents
	// are orphaned, and those that hold none are deleted one by one. The record lists them first, as always.
	root := cmp.Or(t.root, t.ID)
	dependents := slices.DeleteFunc(graph.Dependents(t.Found), isOurs)
	if err := d.recordOrphans(ctx, root, slices.Concat(dependents, spared)); err != nil {
		return nil, err
	}
	if err := d.client.Remove(ctx, t.Ref, t.Live, metav1.DeletePropagationOrphan); err != nil {
		return nil, err
	}
	if err := d.awaitGone(ctx, graph, t.Found); err != nil || handsOver {
		return spared, err
	}
	d.markGoing(t.Found)
	latecomers, err := d.strayMembers(ctx, t.Found)
	if err != nil {
		return spared, err
	}
	return spared, kube.Try(slices.Concat(dependents, latecomers), func(found snapshot.Found) error { return d.deleteOrphan(ctx, graph, root, found) })
}

func (d *deleter) sendCascading(ctx context.Context, graph *cascade.Graph, t target) error {
	if err := d.client.Remove(ctx, t.Ref, t.Live, metav1.DeletePropagationBackground); err != nil {
		return err
	}
	data := graph.Data(t.Found)
	d.markGoing(append(graph.Takes(t.Found), t.Found)...)
	if t.inBackground {
		return nil
	}
	if err := d.awaitGone(ctx, graph, t.Found); err != nil || cascade.IsContainer(t.ID) {
		return err
	}
	// The run says that this data is deleted, so it does not leave that to the garbage collector.
	return kube.Try(data, func(found snapshot.Found) error {
		if err := d.client.DeleteIf(ctx, found.Ref, metav1.Preconditions{UID: new(found.Live.GetUID())}); err != nil {
			return err
		}
		if err := d.awaitGone(ctx, graph, found); err != nil {
			return fmt.Errorf("deleting its %s: %w", found.ID, err)
		}
		return nil
	})
}

// deleteOrphan does what the garbage collector would have done to a dependent, unless it holds data.
func (d *deleter) deleteOrphan(ctx context.Context, graph *cascade.Graph, root object.ID, found snapshot.Found) error {
	live, err := d.client.Get(ctx, found.Ref, kube.Whole)
	if err != nil {
		return err
	}
	isSame := live != nil && live.GetUID() == found.Live.GetUID()
	found.Live = live
	if isSame && cascade.IsData(found) && !d.losses[found.ID] {
		return nil
	}
	if isSame && len(live.GetOwnerReferences()) == 0 {
		result, err := d.delete(ctx, graph, target{Found: found, root: root, inBackground: !cascade.IsData(found)})
		if err != nil || result.keptBecause != "" {
			return err
		}
	}
	d.dropOrphan(found.ID)
	return nil
}

// isOurs reports an object that an addon has shipped, and that so has an entry of its own.
func isOurs(found snapshot.Found) bool {
	return addon.Writer(found.Live) != "" && apply.Touched(found.Live)
}

// staysOurs reports a shipped object that a controller has made a dependent, and that the plan does not delete.
func (d *deleter) staysOurs(found snapshot.Found) bool { return isOurs(found) && !d.doomed[found.ID] }

func (d *deleter) markGoing(objects ...snapshot.Found) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, found := range objects {
		d.going[found.Live.GetUID()] = true
	}
}

func (d *deleter) allGoing() map[types.UID]bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.going)
}
