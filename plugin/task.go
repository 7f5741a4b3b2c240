package plugin

import (
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/managed"
	"example.com/kubectl-addons/plugin/internal/order"
	"example.com/kubectl-addons/plugin/internal/ready"
)

// task is the work on one addon.
type task struct {
	order.Step
	// old is the record that was found, or nil; next is the one that a good run leaves, before pruning.
	old, next *inventory.Record
	// items last, and hooks come and go.
	items, hooks []*item
	// event is the Helm event whose hooks run: "install", "upgrade" or none.
	event string
	// missingNamespace says that the addon's namespace must be created.
	missingNamespace bool
	dropped          *removal
	cloud            managed.Change
	// unjudged says that an object could not be read or rendered.
	unjudged atomic.Bool

	// passed is closed when dependants may start, or know from blocked that they must not.
	passed  chan struct{}
	blocked bool
	outcome Outcome
	err     error
}

// item is one object, with what the survey found out about it.
type item struct {
	*addon.Object
	task *task
	// ref is zero until the kind is known to be served, or about to be.
	ref  kube.Ref
	crd  *item
	hash string
	// secret says that the object holds a secret variable.
	secret bool
	entry  inventory.Entry

	// live is nil if the object does not exist, and may be only its metadata.
	live  *unstructured.Unstructured
	whole bool
	// unread says that the object is ours and may well exist, but its API or conversion webhook is down.
	unread bool
	// want is set when the object is to be applied; after is the server's preview of that.
	want, after *unstructured.Unstructured
	// action is "" for no visible change. want may still be set, to bring field ownership up to date.
	action       Action
	reason       string
	notValidated bool
	// foreign names the owner of a live object that is not ours.
	foreign string
	// borrowed is somebody else's Namespace that is already as we need it.
	borrowed bool
	drifted  bool

	// touched says that a write was sent, and applied is the answer to it.
	touched      bool
	applied      *unstructured.Unstructured
	established  sync.Once
	establishErr error
}

func (s *session) newTask(step order.Step) *task {
	t := &task{Step: step, old: s.found.Addons[step.ID()], passed: make(chan struct{})}
	t.next = t.old.Clone()
	t.next.Addon, t.next.Set, t.next.Version, t.next.State = t.ID(), s.set().Name, t.Locked.Version, inventory.Installed
	t.next.Managed = inventory.Managed{}
	t.recordEdges()
	var hashes []string
	for _, o := range t.Objects {
		it := &item{Object: o, task: t, entry: t.next.Objects[o.ID]}
		it.hash, it.secret = t.Hash(o, s.settings)
		hashes = append(hashes, it.hash)
		if len(o.Hooks) > 0 {
			t.hooks = append(t.hooks, it)
		} else {
			t.items = append(t.items, it)
		}
	}
	t.next.Revision = addon.Digest(hashes...)
	return t
}

// recordEdges keeps what uninstall must know. Weights among a part of the set are only part of the story, so After never shrinks.
func (t *task) recordEdges() {
	needs, after := map[string]bool{}, map[string]bool{}
	for _, id := range t.next.After {
		after[id] = true
	}
	for _, e := range t.After {
		if e.Cause == order.Needed || e.Cause == order.Network {
			needs[e.On.ID()] = true
		} else {
			after[e.On.ID()] = true
		}
	}
	t.next.Needs, t.next.After = slices.Sorted(maps.Keys(needs)), slices.Sorted(maps.Keys(after))
}

func (t *task) step() Step {
	step := Step{Addon: t.ID()}
	for _, e := range t.After {
		step.After = append(step.After, Edge{e.On.ID(), e.Reason})
	}
	return step
}

// last returns the record that was found, or an empty one. Its Objects are shared: do not change them.
func (t *task) last() inventory.Record {
	if t.old == nil {
		return inventory.Record{}
	}
	return *t.old
}

func (t *task) all() []*item { return slices.Concat(t.items, t.hooks) }

// changing reports, without the survey, that the addon's content differs from what was last installed.
func (t *task) changing() bool { return t.old == nil || t.old.Revision != t.next.Revision }

// applies reports whether any object is to be written.
func (t *task) applies() bool {
	return t.missingNamespace || t.Managed && t.cloud.Action != managed.Unchanged ||
		slices.ContainsFunc(t.all(), func(it *item) bool { return it.want != nil })
}

// recordChanged overlooks fingerprints: a stale one costs a dry run, which is better than a write on every run.
func (t *task) recordChanged() bool {
	if t.old == nil {
		return true
	}
	a, b := *t.old, *t.next
	a.Objects, b.Objects = nil, nil
	return !reflect.DeepEqual(a, b) || !maps.EqualFunc(t.old.Objects, t.next.Objects, func(x, y inventory.Entry) bool {
		x.Fields = y.Fields
		return x == y
	})
}

// plannedOutcome is what the task comes to if nothing fails.
func (t *task) plannedOutcome() Outcome {
	switch {
	case t.Managed && t.cloud.Action == managed.Unchanged:
		return Unchanged
	case t.Managed && t.cloud.Action == managed.Update:
		return Updated
	case t.Managed || t.last().Revision == "":
		return Installed
	case t.missingNamespace || t.dropped.deletes() || slices.ContainsFunc(t.all(), func(it *item) bool { return it.action != "" }):
		return Updated
	}
	return Unchanged
}

func namespaceID(name string) object.ID { return object.ID{Kind: object.Namespace.Kind, Name: name} }

// listed reports whether the addon's last run had, or was about to have, the object.
func (it *item) listed() bool {
	_, ok := it.task.last().Objects[it.ID]
	return ok
}

// written reports whether the server took the object. A hook may have been deleted since.
func (it *item) written() bool { return it.applied != nil || it.touched && len(it.Hooks) > 0 }

func (it *item) change() apply.Change {
	return apply.Change{Ref: it.ref, Want: it.want, Live: it.live, Adopt: it.foreign != ""}
}

// settle records that u is the item as we want it.
func (it *item) settle(u *unstructured.Unstructured) {
	it.entry = inventory.Entry{UID: u.GetUID(), Hash: it.hash, Fields: apply.Fingerprint(u), Secret: it.secret, Transient: it.transient()}
}

func (it *item) transient() bool {
	return len(it.Hooks) > 0 || it.GroupKind() == object.Job && ready.DeletesItself(it.Fields())
}

func (s *session) items() []*item {
	var all []*item
	for _, t := range s.tasks {
		all = append(all, t.all()...)
	}
	return all
}
