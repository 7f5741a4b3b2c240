package execute

import (
	"context"
	"fmt"

	"example.com/kubectl-addons/plugin/internal/inventory"
)

// storeDeleteHooks comes before the objects, since an install that fails halfway needs its clean-up too.
// The record names the new hooks only once they are there.
func (t *task) storeDeleteHooks(ctx context.Context) error {
	if t.addon.StoredHooks == nil {
		return nil
	}
	t.sentDeleteHooks = true
	if err := t.store.SaveDeleteHooks(ctx, t.addon.ID(), t.addon.StoredHooks.After); err != nil {
		return fmt.Errorf("storing its delete hooks: %w", err)
	}
	t.storedDeleteHooks = true
	return t.store.Save(ctx, t.record(inventory.Installing))
}

// restoreDeleteHooks puts back the hooks that go with the restored records. It runs none, since nobody has agreed to that.
func restoreDeleteHooks(ctx context.Context, tasks []*task) (notRestored []string) {
	for _, t := range tasks {
		if !t.sentDeleteHooks {
			continue
		}
		id := t.addon.ID()
		if t.addon.Old == nil && t.storedDeleteHooks {
			notRestored = append(notRestored, id+": its delete hooks were not run, so what its pods have made by themselves stays")
		}
		if err := t.store.SaveDeleteHooks(ctx, id, t.addon.StoredHooks.Before); err != nil {
			notRestored = append(notRestored, fmt.Sprintf("%s: its stored delete hooks cannot be put back: %v", id, err))
		}
	}
	return notRestored
}
