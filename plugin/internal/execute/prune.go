package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/plan"
	"example.com/kubectl-addons/plugin/internal/report"
)

// cleanUp deletes what the addons that went in no longer ship, and removes the departed ones.
func (r *run) cleanUp(ctx context.Context, tasks []*task, departures []*plan.Removal) []plan.Effect {
	if !r.plan.Writes() {
		return nil
	}
	var departed []*remover
	for _, removal := range departures {
		departed = append(departed, newRemover(r, removal))
	}
	var stuck []*inventory.Record
	pruners := map[*task]*remover{}
	for _, t := range tasks {
		if t.err != nil {
			stuck = append(stuck, cmp.Or(r.store.Record(t.addon.ID()), t.addon.Next))
			// What replaces a departed addon may be among those that failed.
			for _, current := range departed {
				current.skip(errors.New("it is removed only after a run with no failure"))
			}
		} else if t.addon.Dropped != nil {
			pruners[t] = newRemover(r, t.addon.Dropped)
		}
	}
	all := slices.AppendSeq(slices.Clone(departed), maps.Values(pruners))
	noteStuck := func() {
		records := slices.Clone(stuck)
		for _, current := range all {
			if current.err != nil {
				records = append(records, current.removal.Record)
			}
		}
		for _, current := range all {
			current.stuck = records
		}
	}

	noteStuck()
	kube.Each(all[len(departed):], func(pruner *remover) { pruner.err = pruner.remove(ctx) })
	r.removeAddons(ctx, departed, noteStuck)
	noteStuck()
	kube.Each(all, func(current *remover) {
		if current.err == nil && current.hasNamespaces() {
			current.err = current.finish(ctx)
			current.announce()
		}
	})

	for t, pruner := range pruners {
		t.pruned = pruner.reported()
		t.err = pruner.err
		if t.err != nil {
			t.outcome = report.Failed
		}
	}
	var effects []plan.Effect
	for _, current := range departed {
		effects = append(effects, current.effect())
	}
	return effects
}

func (r *remover) skip(why error) {
	r.skipped = true
	r.err = why
}

// announce says that the removal of an entire addon has ended.
func (r *remover) announce() {
	if r.removal.Entire {
		r.reporter.Emit(report.Event{Addon: r.removal.Record.Addon, Outcome: r.effect().Outcome})
	}
}

// removeAddons removes entire addons in turn, but none that a failed one may still need. It calls before ahead of each.
func (r *run) removeAddons(ctx context.Context, removers []*remover, before func()) {
	removers = slices.DeleteFunc(slices.Clone(removers), func(current *remover) bool { return current.skipped })
	stuck, stuckErr := r.emptyCRDOnlyAddons(ctx, removers)
	for i, current := range removers {
		id := current.removal.Record.Addon
		blocker := slices.IndexFunc(removers[:i], func(earlier *remover) bool { return earlier.err != nil && earlier.removal.Record.Follows(id) })
		switch {
		case current == stuck:
			current.err = stuckErr
		case stuck != nil && stuck.hooks.beginErr != nil:
			current.skip(fmt.Errorf("the pre-delete hooks of %s must succeed first", stuck.removal.Record.Addon))
		case stuck != nil:
			current.skip(fmt.Errorf("the custom resources of %s must go first", stuck.removal.Record.Addon))
		case blocker >= 0:
			current.skip(fmt.Errorf("%s must go first", removers[blocker].removal.Record.Addon))
		default:
			before()
			current.err = current.remove(ctx)
		}
		if current.err != nil || !current.hasNamespaces() {
			current.announce()
		}
	}
}

// emptyCRDOnlyAddons deletes the custom resources of addons that run nothing. Their controller
// is in another addon, which needs the CRDs and so is removed earlier.
func (r *run) emptyCRDOnlyAddons(ctx context.Context, removers []*remover) (stuck *remover, err error) {
	ctx, cancel := r.deadline(ctx, false)
	defer cancel()
	for _, current := range removers {
		runsPods := slices.ContainsFunc(current.removal.Deletions, func(d *plan.Deletion) bool { return d.Group == object.DaemonSet.Group })
		if runsPods || len(current.instances()) == 0 {
			continue
		}
		// The pre-delete hooks of the addon, and of that controller's, expect to find them.
		for _, user := range removers {
			if user != current && !user.removal.Record.Follows(current.removal.Record.Addon) {
				continue
			}
			if err := user.hooks.begin(ctx); err != nil {
				return user, err
			}
		}
		if err := current.deleteAll(ctx, current.instances()); err != nil {
			return current, err
		}
	}
	return nil, nil
}
