package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// pruneAll deletes what the addons that went in no longer ship.
func (s *session) pruneAll(ctx context.Context) {
	kube.Each(s.tasks, func(t *task) {
		if t.err != nil || t.dropped == nil {
			return
		}
		if t.err = s.remove(ctx, t.dropped); t.err != nil {
			t.outcome = Failed
		}
	})
}

// removeAll removes entire addons in turn, but none that a failed one may still need.
func (s *session) removeAll(ctx context.Context, removals []*removal) {
	if err := s.emptyCRDOnlyAddons(ctx, removals); err != nil {
		for _, r := range removals {
			if r.err == nil {
				r.outcome, r.err = Skipped, err
			}
			s.emit(Event{Addon: r.record.Addon, Outcome: r.outcome})
		}
		return
	}
	for i, r := range removals {
		id := r.record.Addon
		if stuck := slices.IndexFunc(removals[:i], func(other *removal) bool { return other.err != nil && follows(other.record, id) }); stuck >= 0 {
			r.outcome, r.err = Skipped, fmt.Errorf("%s must go first", removals[stuck].record.Addon)
		} else if r.outcome, r.err = Removed, s.remove(ctx, r); r.err != nil {
			r.outcome = Failed
		}
		s.emit(Event{Addon: id, Outcome: r.outcome})
	}
}

// emptyCRDOnlyAddons deletes the custom resources of addons that run nothing. Their controller
// is in another addon, which needs the CRDs and so is removed earlier.
func (s *session) emptyCRDOnlyAddons(ctx context.Context, removals []*removal) error {
	ctx, cancel := s.deadline(ctx, false)
	defer cancel()
	for _, r := range removals {
		if slices.ContainsFunc(r.victims, func(v *victim) bool { return v.Group == object.DaemonSet.Group }) {
			continue
		}
		if r.err = s.deleteAll(ctx, r, r.instances()); r.err != nil {
			r.outcome = Failed
			return fmt.Errorf("the custom resources of %s must go first", r.record.Addon)
		}
	}
	return nil
}

// remove deletes in the reverse of the order of applying, and only then shrinks the record.
func (s *session) remove(ctx context.Context, r *removal) error {
	ctx, cancel := s.deadline(ctx, r.record.Managed.Provider != "")
	defer cancel()
	id := r.record.Addon
	if r.entire {
		s.emit(Event{Addon: id, Message: "removing"})
		if err := s.removeManaged(ctx, r.record); err != nil {
			return err
		}
	}
	for _, stage := range slices.Backward(append(apply.Staged(r.doomed()), r.instances())) {
		if err := s.deleteAll(ctx, r, stage); err != nil {
			return err
		}
	}
	return s.shrink(ctx, r)
}

func (s *session) deleteAll(ctx context.Context, r *removal, victims []*victim) error {
	return kube.Try(victims, func(v *victim) error { return s.delete(ctx, r.record.Addon, v) })
}

func (s *session) delete(ctx context.Context, addon string, v *victim) (err error) {
	// A custom resource is waited for in any case, since its finalizers need the controller that goes next.
	if s.NoWait && object.Builtin(v.Group) {
		err = s.client.Delete(ctx, v.ref, v.live.GetUID())
	} else {
		err = apply.Delete(ctx, s.client, v.ref, v.live, s.teller(addon))
	}
	if v.done = err == nil; err != nil {
		return fmt.Errorf("deleting %s: %w", v.ID, err)
	}
	return nil
}

func (s *session) shrink(ctx context.Context, r *removal) error {
	id := r.record.Addon
	current := s.record(id)
	if current == nil {
		return nil
	}
	next := current.Clone()
	var unreadable []string
	for _, v := range r.victims {
		if v.fate == unknown {
			unreadable = append(unreadable, v.String())
		} else if r.entire || v.fate == forgotten || v.fate == deleted || v.fate == moved && s.inherited(v) {
			delete(next.Objects, v.ID)
		}
	}
	switch {
	case r.entire && len(unreadable) == 0:
		if err := s.save(ctx, id, nil); err != nil {
			return err
		}
		return s.noteRemovedCNI(ctx, r)
	case r.entire:
		next.State = inventory.Failed
		if err := s.save(ctx, id, next); err != nil {
			return err
		}
		return fmt.Errorf("these cannot be read, so they stay in the inventory; run it again when their API answers:%s", some(unreadable))
	case len(next.Objects) == len(current.Objects):
		return nil
	}
	return s.save(ctx, id, next)
}

func follows(r *inventory.Record, id string) bool {
	return slices.Contains(r.Needs, id) || slices.Contains(r.After, id)
}

// inRemovalOrder puts each addon before those that it came after. Where old weights contradict needs, needs win.
func inRemovalOrder(removals []*removal) []*removal {
	var ordered []*removal
	for left := slices.Clone(removals); len(left) > 0; {
		free := func(waits func(*inventory.Record, string) bool) int {
			return slices.IndexFunc(left, func(r *removal) bool {
				return !slices.ContainsFunc(left, func(other *removal) bool { return waits(other.record, r.record.Addon) })
			})
		}
		i := free(follows)
		if i < 0 {
			i = max(0, free(func(r *inventory.Record, id string) bool { return slices.Contains(r.Needs, id) }))
		}
		ordered = append(ordered, left[i])
		left = slices.Delete(left, i, i+1)
	}
	return ordered
}

// checkDependants refuses to remove an addon that one which stays needs.
func (s *session) checkDependants(removals []*removal) {
	for _, r := range removals {
		var dependants []string
		for _, other := range s.found.Records() {
			needs := other.Needs
			if t := s.task(other.Addon); t != nil {
				needs = t.next.Needs
			} else if a, err := s.set().Find(other.Addon); err == nil && other.Set == s.set().Name {
				needs = slices.Concat(needs, a.Needs)
			}
			if slices.Contains(needs, r.record.Addon) && !slices.ContainsFunc(removals, func(r *removal) bool { return r.record == other }) {
				dependants = append(dependants, other.Addon)
			}
		}
		if len(dependants) > 0 {
			s.refuse("%s is needed by %s: uninstall that first, or name it too", r.record.Addon, strings.Join(dependants, ", "))
		}
	}
}

func (s *session) removalResult(r *removal) AddonResult {
	a := AddonResult{Step: Step{Addon: r.record.Addon}, Version: r.record.Version, Outcome: r.outcome, Objects: s.victimResults(r)}
	if r.err != nil {
		a.Error = s.redact(r.err.Error())
	}
	return a
}

func (s *session) victimResults(r *removal) []ObjectResult {
	if r == nil {
		return nil
	}
	var out []ObjectResult
	for _, v := range r.victims {
		if v.fate == deleted && (v.done || s.purpose == toPreview) {
			o := objectResult(v.ID, Delete, "")
			if s.diffing {
				o.Before, _ = s.diffText(v.live, nil, r.record.Objects[v.ID].Secret)
			}
			out = append(out, o)
		} else if v.fate != deleted && v.reason != "" {
			out = append(out, objectResult(v.ID, Keep, s.redact(v.reason)))
		}
	}
	return out
}
