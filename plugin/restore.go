package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// restore undoes the run, last addon first, and returns what it could not undo.
func (s *session) restore(ctx context.Context) []string {
	var left []string
	for _, t := range slices.Backward(s.tasks) {
		if _, written := s.saved.Load(t.ID()); !written {
			continue
		}
		s.emit(Event{Addon: t.ID(), Message: "restoring"})
		for _, line := range s.restoreTask(ctx, t) {
			left = append(left, s.redact(t.ID()+": "+line))
		}
		if t.outcome != Failed && t.outcome != Unchanged {
			t.outcome = Restored
		}
		s.emit(Event{Addon: t.ID(), Outcome: Restored})
	}
	if s.clusterChanged() {
		if err := inventory.SaveCluster(ctx, s.client, s.found.Cluster); err != nil {
			left = append(left, err.Error())
		}
	}
	slices.Sort(left)
	return left
}

func (s *session) restoreTask(ctx context.Context, t *task) (left []string) {
	ctx, cancel := s.deadline(ctx, false)
	defer cancel()
	if t.Managed && t.applies() {
		return []string{"the cloud runs it, and it stays as it is now"}
	}
	if t.missingNamespace {
		left = append(left, fmt.Sprintf("%s %v", namespaceID(t.Namespace), errHoldsData))
	}
	record := t.old.Clone()
	stuck := false
	var mu sync.Mutex
	for _, stage := range slices.Backward(apply.Staged(t.all())) {
		kube.Each(stage, func(it *item) {
			if !it.touched {
				return
			}
			err := s.restoreItem(ctx, it)
			mu.Lock()
			defer mu.Unlock()
			entry, recorded := record.Objects[it.ID]
			if err != nil {
				left = append(left, fmt.Sprintf("%s %v", it.ID, err))
				stuck = stuck || !errors.Is(err, errHoldsData) && !errors.Is(err, errHookRan)
				// It stays in the inventory, with no hash, so that a later run takes care of it.
				record.Objects[it.ID] = inventory.Entry{Secret: it.secret, Transient: it.transient()}
				return
			}
			if it.touched, it.applied = false, nil; recorded && it.live != nil {
				entry.UID = it.live.GetUID()
				record.Objects[it.ID] = entry
			}
		})
	}
	if t.old == nil && stuck {
		record.Addon, record.Set, record.State = t.ID(), s.set().Name, inventory.Failed
	} else if t.old == nil {
		record = nil
	}
	if err := s.save(ctx, t.ID(), record); err != nil {
		left = append(left, err.Error())
	}
	return left
}

var (
	errHoldsData = errors.New("was created and stays, since it may hold data")
	errHookRan   = errors.New("ran as a hook, and what it did stays")
)

func (s *session) restoreItem(ctx context.Context, it *item) error {
	current, err := s.client.Get(ctx, it.ref, kube.Metadata)
	if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	if it.unread {
		return errors.New("could not be read before the run, and stays as it is now")
	}
	hook := len(it.Hooks) > 0
	// Only what this run created may be deleted: a new object, or the stand-in for one that it deleted.
	created := current != nil && apply.Touched(current) && (it.live == nil || it.live.GetUID() != current.GetUID())
	if created && object.HoldsData(it.GroupKind()) {
		return errHoldsData
	}
	if created {
		if err := apply.Delete(ctx, s.client, it.ref, current, s.teller(it.task.ID())); err != nil {
			return fmt.Errorf("cannot be deleted: %w", err)
		}
	}
	switch {
	case hook && it.entry.UID != "" && object.PodSpec(it.Fields()) != nil:
		return errHookRan
	case hook || it.live == nil:
		return nil
	case current != nil && current.GetResourceVersion() == it.live.GetResourceVersion():
		return nil // the write failed, and putting it back might fail alike
	case it.action == Recreate && it.GroupKind() == object.Job:
		return errors.New("was replaced, and creating the old one again would run it again")
	}
	restored, err := apply.Restore(ctx, s.client, it.ref, it.live)
	if err != nil {
		return fmt.Errorf("cannot be put back: %w", err)
	}
	it.live = restored
	return nil
}
