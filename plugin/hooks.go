package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/ready"
)

// adopted stands for the revision of what another tool installed, which makes the first run an upgrade.
const adopted = "adopted"

// chooseHooks marks the hooks that run: those for install until one has completed, then those
// for upgrade whenever the addon's content changes. Repairing drift runs none.
func (s *session) chooseHooks(t *task) {
	switch {
	case s.purpose == toReport || !t.changing():
		return
	case t.last().Revision != "" || t.adopts():
		t.event = "upgrade"
	default:
		t.event = "install"
	}
	for _, it := range t.hooks {
		if (it.runsAt("pre") || it.runsAt("post")) && s.render(it) {
			apply.Cede(it.want, nil, false)
			it.action, it.reason, it.foreign = RunHook, strings.Join(it.Hooks, ", ")+" hook", s.ownerOf(it)
		}
	}
}

func (t *task) adopts() bool {
	return slices.ContainsFunc(t.items, func(it *item) bool { return it.foreign != "" && !object.HoldsData(it.GroupKind()) })
}

func (it *item) runsAt(phase string) bool { return slices.Contains(it.Hooks, phase+"-"+it.task.event) }

func (it *item) annotation(name string) string {
	return object.Get[string](it.Fields(), "metadata", "annotations", name)
}

// deletedWhen reads helm.sh/hook-delete-policy. What holds data is never deleted as a hook.
func (it *item) deletedWhen(policy string) bool {
	return strings.Contains(it.annotation("helm.sh/hook-delete-policy"), policy) && !object.HoldsData(it.GroupKind())
}

// runHooks applies one phase's hooks, one at a time and by weight, as Helm does.
func (s *session) runHooks(ctx context.Context, t *task, phase string) error {
	hooks := slices.DeleteFunc(slices.Clone(t.hooks), func(it *item) bool { return it.action != RunHook || !it.runsAt(phase) })
	weight := func(it *item) int {
		n, _ := strconv.Atoi(strings.TrimSpace(it.annotation("helm.sh/hook-weight")))
		return n
	}
	slices.SortFunc(hooks, func(a, b *item) int {
		return cmp.Or(cmp.Compare(weight(a), weight(b)), cmp.Compare(apply.Stage(a.GroupKind()), apply.Stage(b.GroupKind())), cmp.Compare(a.Name, b.Name))
	})
	for _, it := range hooks {
		if err := s.runHook(ctx, it); err != nil {
			return fmt.Errorf("%s-%s hook: %w", phase, t.event, err)
		}
	}
	for _, it := range slices.Backward(hooks) {
		// Without waiting, nothing says that a hook has ended, or that its helpers are no longer used.
		if !s.NoWait && it.deletedWhen("hook-succeeded") {
			if err := apply.Delete(ctx, s.client, it.ref, it.applied, s.teller(t.ID())); err != nil {
				return fmt.Errorf("deleting the hook %s: %w", it.ID, err)
			}
			it.applied, it.live = nil, nil
		}
	}
	return nil
}

func (s *session) runHook(ctx context.Context, it *item) error {
	s.emit(Event{Addon: it.task.ID(), Message: "running the hook " + it.String()})
	runs := it.GroupKind() == object.Job || it.GroupKind() == object.Pod
	if it.applied != nil {
		it.live = it.applied
	}
	fresh := runs || !object.HoldsData(it.GroupKind()) && (it.deletedWhen("before-hook-creation") || it.annotation("helm.sh/hook-delete-policy") == "")
	if err := s.write(ctx, it, fresh); err != nil || s.NoWait || !runs {
		return err
	}
	_, err := ready.Wait(ctx, s.client, it.ref, it.applied, s.teller(it.task.ID()))
	if err == nil {
		return nil
	}
	err = s.explain(ctx, err)
	if it.deletedWhen("hook-failed") && ctx.Err() == nil {
		// If this fails too, the next run deletes it.
		_ = s.client.Delete(ctx, it.ref, it.applied.GetUID())
	}
	return err
}
