package plugin

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/order"
	"example.com/kubectl-addons/plugin/internal/ready"
)

// classifier decides what to do with each lasting object.
type classifier struct {
	*session
	namespaces map[string]bool
	// autoscalers holds a lazy list for each namespace.
	autoscalers sync.Map
}

func (c *classifier) classify(ctx context.Context, it *item) {
	it.foreign = c.ownerOf(it)
	same := it.entry.Hash == it.hash
	if it.live == nil {
		if same && it.entry.Transient {
			return // a Job that ran, and deleted itself
		}
		it.drifted = it.entry.UID != "" && !it.entry.Transient && !it.unread
		if c.purpose != toReport && c.render(ctx, it) {
			it.action = Create
			c.validate(ctx, it)
		}
		return
	}
	intact := it.entry.UID == it.live.GetUID() && it.entry.Fields == apply.Fingerprint(it.live)
	failed := it.GroupKind() == object.Job && ready.Judge(ctx, c.client, it.live).Failed
	if same && intact && it.foreign == "" && !it.secret && !failed && !terminating(it.live) {
		return
	}
	// Where the server cannot be asked, the fingerprint has the last word.
	it.drifted = it.entry.Hash != "" && !intact
	if c.purpose == toReport && (!same || it.secret) {
		return
	}
	if !c.readWhole(ctx, it) || !c.render(ctx, it) {
		return
	}
	if it.action = Update; it.foreign != "" {
		it.action = Adopt
	}
	switch {
	case it.live == nil:
		it.action = Create
	case it.foreign != "" && it.GroupKind() == object.Namespace && covers(it.live, it.want) && (!c.Adopt || slices.Contains(systemNamespaces, it.Name)):
		it.borrowed, it.foreign, it.action, it.want = true, "", "", nil
	case failed && c.purpose != toReport:
		it.action, it.reason = Recreate, "its last run failed"
	case terminating(it.live):
		c.classifyTerminating(it)
	case it.GroupKind() == object.CRD && c.dropsStoredVersion(ctx, it):
	default:
		c.validate(ctx, it)
	}
}

func (c *classifier) classifyTerminating(it *item) {
	// These two are what an interrupted run may have been replacing.
	if it.foreign == "" && (it.GroupKind() == object.Job || it.GroupKind() == object.CRD && slices.Contains(c.ReplaceCRDs, it.Name)) {
		it.action, it.reason = Recreate, "it is being deleted"
		return
	}
	if it.drifted = true; it.GroupKind() != object.Namespace {
		c.refuse("%s: %s is being deleted (finalizers: %s): wait until it is gone, then install again", it.task.ID(), it.ID, strings.Join(it.live.GetFinalizers(), ", "))
	} else {
		c.refuse("the Namespace %s is being deleted: wait until it is gone, then install again", it.Name)
	}
}

// covers reports whether a Namespace has all the labels and annotations that another states.
func covers(live, want *unstructured.Unstructured) bool {
	for _, field := range []string{"labels", "annotations"} {
		for key, value := range object.Get[map[string]any](want.Object, "metadata", field) {
			if key != addon.SetLabel && object.Get[any](live.Object, "metadata", field, key) != value {
				return false
			}
		}
	}
	return true
}

func (s *session) readWhole(ctx context.Context, it *item) bool {
	if it.whole {
		return true
	}
	read := &kube.Read{Ref: it.ref}
	read.Object, read.Err = s.client.Get(ctx, it.ref, kube.Whole)
	it.whole = true
	return s.takeRead(it, read)
}

// render sets want, or says why it cannot.
func (s *session) render(it *item) bool {
	defer func() {
		if it.want == nil {
			it.task.unjudged.Store(true)
		}
	}()
	for _, name := range it.task.Variables(it.Object) {
		_, given := s.settings.Variables[name]
		if it.task.Addon.Addon.Variables[name].Secret && !given && slices.Contains(s.cluster.Sets[s.set().Name].Secrets, name) {
			s.refuse("%s: the secret variable %s was given last time and is not stored: give it again, or pass --reset-settings", it.task.ID(), name)
			return false
		}
	}
	want, err := it.task.Render(it.Object, s.settings)
	if err != nil {
		s.refuse("%v", err)
		return false
	}
	it.want = want
	return true
}

func (c *classifier) render(ctx context.Context, it *item) bool {
	if !c.session.render(it) {
		return false
	}
	apply.Cede(it.want, it.live, it.live != nil && c.autoscaled(ctx, it))
	return true
}

func (c *classifier) autoscaled(ctx context.Context, it *item) bool {
	if object.Get[any](it.live.Object, "spec", "replicas") == nil {
		return false
	}
	list, _ := c.autoscalers.LoadOrStore(it.ref.Namespace, sync.OnceValue(func() []*unstructured.Unstructured {
		// Without the right to list them, an autoscaler still shows as the owner of the field.
		all, _ := c.client.List(ctx, kube.Autoscalers.In(it.ref.Namespace), kube.Query{})
		return all
	}))
	return slices.ContainsFunc(list.(func() []*unstructured.Unstructured)(), func(hpa *unstructured.Unstructured) bool {
		target := object.Get[map[string]any](hpa.Object, "spec", "scaleTargetRef")
		return target["kind"] == it.Kind && target["name"] == it.Name
	})
}

// obstacle says why the server cannot judge a change yet, or returns "".
func (c *classifier) obstacle(it *item) string {
	_, served := c.client.Find(it.GroupVersionKind())
	switch {
	case it.reason != "":
		return it.reason
	case !served:
		return "its API is not served yet"
	case it.ref.Namespace != "" && !c.namespaces[it.ref.Namespace]:
		return "its Namespace does not exist yet"
	case it.crd != nil && it.crd.action != "" && it.entry.Hash != it.hash:
		return "its CRD changes in this run"
	case it.live == nil && !object.Builtin(it.Group) && slices.ContainsFunc(it.task.After, func(e order.Edge) bool {
		before := c.task(e.On.ID())
		return e.Cause == order.Needed && before != nil && before.changing()
	}):
		return "an addon that it needs changes in this run"
	}
	return ""
}

// validate has the server try the change, and turns its answer into an action or a refusal.
func (c *classifier) validate(ctx context.Context, it *item) {
	if it.reason = c.obstacle(it); it.reason != "" {
		it.notValidated = true
		return
	}
	// Validating a schema costs the server as much as storing it, and a new CRD that fails harms nothing.
	if it.live == nil && it.GroupKind() == object.CRD && c.purpose == toWrite {
		return
	}
	after, err := it.change().Preview(ctx, c.client)
	var immutable *apply.ImmutableError
	switch {
	case err == nil:
		it.after = after
		if it.action == Update && apply.Same(after, it.live) {
			if it.action, it.drifted = "", false; it.entry.Hash == it.hash {
				// The fingerprint stays: a field that was edited and put back is no longer ours, so a new one would miss its next edit.
				it.want, it.entry.UID, it.entry.Secret = nil, it.live.GetUID(), it.secret
			}
		}
	case errors.As(err, &immutable):
		c.classifyImmutable(ctx, it, immutable)
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) && !strings.Contains(err.Error(), "does not support dry run") ||
		kube.IsDenied(err) || kube.IsMalformed(err) || strings.Contains(err.Error(), "attempting to grant RBAC"):
		c.refuse("%s: the server refuses %s: %v%s", it.task.ID(), it.ID, err, it.task.policyAdvice(err))
	default:
		// It may lack what this run brings first, such as its ServiceAccount, its role or a working webhook.
		it.notValidated, it.reason = true, err.Error()
	}
}

// policyAdvice is for a release that an admission policy of the installed one forbids.
func (t *task) policyAdvice(denial error) string {
	for id := range t.last().Objects {
		if id.Kind == "ValidatingAdmissionPolicyBinding" && strings.Contains(denial.Error(), "binding '"+id.Name+"'") {
			return "\nThat policy came with the installed release. To overrule it: kubectl delete validatingadmissionpolicybinding " + id.Name
		}
	}
	return ""
}

func (c *classifier) classifyImmutable(ctx context.Context, it *item, err *apply.ImmutableError) {
	switch {
	case it.GroupKind() == object.CRD:
		c.replaceCRD(ctx, it, err.Error(), "Back up and delete them")
	case object.HoldsData(it.GroupKind()):
		c.refuse("%s: %s: %v, and it holds data, so it is never recreated: keep the old value with a patch, or move the data and delete it yourself", it.task.ID(), it.ID, err)
	case it.GroupKind() == object.Job || c.Recreate:
		it.action, it.reason = Recreate, err.Error()
	default:
		c.refuse("%s: %s: %v: pass --recreate to delete and create it, or keep the old value with a patch", it.task.ID(), it.ID, err)
	}
}

// checkVariables finds missing values even in hooks that do not run, and with no cluster.
func (s *session) checkVariables(t *task, report func(string, ...any)) {
	for _, it := range t.all() {
		if len(t.Variables(it.Object)) == 0 {
			continue
		}
		if _, err := t.Render(it.Object, s.settings); errors.As(err, new(*addon.MissingError)) {
			report("%v", err)
		}
	}
}
