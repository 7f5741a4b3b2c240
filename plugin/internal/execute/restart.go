package execute

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/cascade"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/ready"
)

// restart is a workload's way to its new configuration. The tasks of several addons may take part.
type restart struct {
	labelling sync.Once
	// labelled is the workload just before its configuration changed, or nil.
	labelled atomic.Pointer[unstructured.Unstructured]
	// attempted says that the label may be there, and err why it may not.
	attempted bool
	err       error
	// lateDone counts the addons that have written their part after the workload.
	lateDone atomic.Int32
}

// labelReaders comes before the write of a ConfigMap or Secret, so that a run which ends in between leaves the restart to the next.
func (t *task) labelReaders(ctx context.Context, config *write) error {
	for _, reader := range config.Readers {
		state := &t.writes[reader.Object].restart
		state.labelling.Do(func() {
			state.attempted = true
			labelled, err := apply.SetRestartDue(ctx, t.client, reader.Ref, true, t.progress)
			state.labelled.Store(labelled)
			state.err = err
		})
		if state.err != nil {
			return fmt.Errorf("labelling %s for a restart, before %s changes: %w", reader.ID, config.ID, state.err)
		}
	}
	return nil
}

// restartIfDue follows the write of a workload, and returns it as it is then.
func (t *task) restartIfDue(ctx context.Context, w *write) (*unstructured.Unstructured, error) {
	if w.Restart == nil || w.Restart.Paused {
		return w.applied, nil
	}
	var now *unstructured.Unstructured
	var err error
	switch isNew := w.live == nil || w.live.GetUID() != w.applied.GetUID(); {
	case w.Restart.Late > 0 && isNew:
		now, err = apply.SetRestartDue(ctx, t.client, w.ref, true, t.progress)
	case w.Restart.Late > 0:
	case w.Restart.Always || w.keepsPods(isNew):
		now, err = apply.Restart(ctx, t.client, w.ref, w.live, t.progress)
	case !isNew:
		now, err = apply.SetRestartDue(ctx, t.client, w.ref, false, t.progress)
	}
	if err != nil {
		return nil, fmt.Errorf("restarting %s: %w", w.ID, err)
	}
	return cmp.Or(now, w.applied), nil
}

// keepsPods reports that the write of a workload replaces none of its pods. A new StatefulSet takes over those of the old.
func (w *write) keepsPods(isNew bool) bool {
	before := cmp.Or(w.restart.labelled.Load(), w.live)
	if isNew && w.GroupKind() != object.StatefulSet {
		return false
	}
	return before == nil || apply.SameTemplate(before.Object, w.applied.Object)
}

// restartLateReaders restarts the workloads that were written before the addon's ConfigMaps and Secrets, and waits for them.
// It does so only once all of the addon is written, since the new pods may need any of it.
func (t *task) restartLateReaders(ctx context.Context) error {
	if slices.ContainsFunc(t.all(), func(w *write) bool { return w.Want != nil && w.done == nil }) {
		return nil
	}
	var readers []*write
	for _, config := range t.all() {
		for _, reader := range config.Readers {
			w := t.writes[reader.Object]
			if reader.Late && !config.readersDone && !reader.Restart.Paused && !slices.Contains(readers, w) {
				readers = append(readers, w)
			}
		}
		config.readersDone = true
	}
	return kube.Try(readers, func(w *write) error {
		if int(w.restart.lateDone.Add(1)) < w.Restart.Late {
			return nil
		}
		now, err := apply.Restart(ctx, t.client, w.ref, w.live, t.progress)
		if err != nil {
			return fmt.Errorf("restarting %s: %w", w.ID, err)
		}
		w.place.now = now
		if t.NoWait || !w.Addon.Awaits(w.Object) {
			return nil
		}
		_, err = ready.Wait(ctx, t.client, w.ref, now, t.progress)
		return explain(ctx, t.client, err)
	})
}

// restoreConfigs goes before the rest of a rollback, so that the pods which come back start with the old data.
// It returns the workloads whose data is not back yet. Restoring their addon tries again, and reports a failure.
func (r *run) restoreConfigs(ctx context.Context, tasks []*task) (stale map[object.ID]bool) {
	ctx, cancel := r.deadline(ctx, false)
	defer cancel()
	stale = map[object.ID]bool{}
	for _, t := range slices.Backward(tasks) {
		configs := slices.DeleteFunc(t.sentPlaces(), func(w *write) bool {
			return !cascade.Configures(w.ID) || w.live == nil && len(w.Readers) == 0
		})
		for i, err := range kube.Map(configs, func(w *write) error { return t.restoreObject(ctx, w) }) {
			for _, reader := range configs[i].Readers {
				stale[reader.ID] = stale[reader.ID] || err != nil
			}
		}
	}
	return stale
}

// restoreLabels ends a rollback. Only the workloads whose pods may have the wrong data are left to the next run to restart.
func (r *run) restoreLabels(ctx context.Context, tasks []*task, stale map[object.ID]bool) (notRestored []string) {
	ctx, cancel := r.deadline(ctx, false)
	defer cancel()
	for _, t := range tasks {
		for _, w := range t.objects {
			if !w.restart.attempted || w.Live == nil {
				continue
			}
			now, err := r.client.Get(ctx, w.ref, kube.Metadata)
			if due := stale[w.ID] || apply.RestartDue(w.Live); err == nil && due != apply.RestartDue(now) {
				_, err = apply.SetRestartDue(ctx, r.client, w.ref, due, t.progress)
			}
			if err != nil {
				notRestored = append(notRestored, fmt.Sprintf("%s: the restart label of %s cannot be put back: %v", t.addon.ID(), w.ID, err))
			} else if stale[w.ID] {
				notRestored = append(notRestored, fmt.Sprintf("%s: the pods of %s may have the data of this run, so the next install restarts them", t.addon.ID(), w.ID))
			}
		}
	}
	return notRestored
}
