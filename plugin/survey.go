package plugin

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/ready"
)

// survey reads the live objects and decides what to do with each. It writes nothing.
func (s *session) survey(ctx context.Context) {
	var g errgroup.Group
	g.Go(func() error {
		s.surveyManaged(ctx)
		return nil
	})
	defer func() { _ = g.Wait() }()

	items, namespaces := s.readLive(ctx)
	builtin := slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return len(it.Hooks) > 0 || !object.Builtin(it.Group) })
	custom := slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return len(it.Hooks) > 0 || object.Builtin(it.Group) })
	c := classifier{session: s, namespaces: namespaces}
	// What the server can say of a custom resource depends on what happens to its CRD.
	kube.Each(builtin, func(it *item) { c.classify(ctx, it) })
	kube.Each(custom, func(it *item) { c.classify(ctx, it) })
	for _, t := range s.tasks {
		s.chooseHooks(t)
		for _, it := range t.items {
			if it.want == nil && it.entry.Hash != "" && !it.borrowed {
				t.next.Objects[it.ID] = it.entry
			}
		}
	}
}

// readLive returns the items that could be read, and which of their namespaces exist.
func (s *session) readLive(ctx context.Context) ([]*item, map[string]bool) {
	all := s.items()
	byObject := map[*addon.Object]*item{}
	for _, it := range all {
		byObject[it.Object] = it
	}
	var reads []*kube.Read
	readOf, namespaceReads := map[*item]*kube.Read{}, map[string]*kube.Read{}
	readNamespace := func(name string) {
		if name != "" && namespaceReads[name] == nil {
			namespaceReads[name] = &kube.Read{Ref: kube.Namespaces.Ref("", name), Detail: kube.Metadata}
			reads = append(reads, namespaceReads[name])
		}
	}
	items := slices.DeleteFunc(all, func(it *item) bool {
		if s.locate(it, byObject) {
			return false
		}
		it.task.unjudged.Store(true)
		return true
	})
	for _, it := range items {
		readNamespace(it.ref.Namespace)
		// The object may be there under another version of its kind.
		if served := s.client.Versions(it.GroupKind()); len(served) > 0 {
			resource, ok := s.client.Find(it.GroupVersionKind())
			if !ok {
				resource = served[0]
			}
			it.whole = ready.Matters(it.GroupKind()) || it.GroupKind() == object.CRD && s.purpose == toReport && !s.client.ServesCRD(it.Name)
			readOf[it] = &kube.Read{Ref: resource.Ref(it.Namespace, it.Name), Detail: kube.Detail(!it.whole)}
			reads = append(reads, readOf[it])
		}
	}
	for _, t := range s.tasks {
		if !t.Managed {
			readNamespace(t.Namespace)
		}
	}
	s.client.ReadAll(ctx, reads)
	items = slices.DeleteFunc(items, func(it *item) bool { return readOf[it] != nil && !s.takeRead(it, readOf[it]) })
	return items, s.checkNamespaces(items, namespaceReads)
}

// locate finds the item's place in the API, now or once its provider is in. It refuses one that will have none.
func (s *session) locate(it *item, byObject map[*addon.Object]*item) bool {
	gvk := it.GroupVersionKind()
	provider := s.apis.Find(it.GroupKind())
	it.crd = byObject[provider.CRD]
	if provider.CRD != nil && !slices.ContainsFunc(object.Items[map[string]any](provider.CRD.Fields(), "spec", "versions"), func(v map[string]any) bool {
		return v["name"] == gvk.Version && v["served"] == true
	}) {
		s.refuse("%s: %s is written in %s, which %s of %s does not serve: update one of them", it.task.ID(), it.ID, gvk.GroupVersion(), provider, provider.Addon.ID())
		return false
	}
	resource, served := s.client.Find(gvk)
	switch {
	case served:
	case provider.CRD != nil:
		resource = resourceOf(provider.CRD.Fields(), gvk.Version)
	case provider.Addon != nil:
		it.unread = it.listed() && s.client.Down(gvk.Group)
		return true
	case s.client.Down(gvk.Group):
		s.refuse("%s: the API %s of %s is registered but does not answer; see `kubectl get apiservices`", it.task.ID(), gvk.GroupVersion(), it.ID)
		return false
	default:
		s.refuse("%s: this cluster (%s) does not serve %s %s, which %s needs: %s", it.task.ID(), s.serverVersion, gvk.GroupVersion(), gvk.Kind, it.ID, s.apiAdvice(it))
		return false
	}
	it.ref = resource.Ref(it.Namespace, it.Name)
	return true
}

func (s *session) apiAdvice(it *item) string {
	if served := s.client.Versions(it.GroupKind()); len(served) > 0 {
		return fmt.Sprintf("it serves %s; vendor a release that uses it", served[0].GroupVersion())
	}
	if object.Builtin(it.Group) {
		return "vendor a release that fits the cluster"
	}
	return fmt.Sprintf("add the addon that has its CRD, or give the one that registers it `provides: [%s]`", it.Group)
}

func (s *session) takeRead(it *item, r *kube.Read) bool {
	switch {
	case r.Err == nil:
		it.live = r.Object
		return true
	case kube.IsWebhookDown(r.Err) && it.listed() && s.purpose != toReport:
		// This very run may be what mends the conversion webhook.
		it.unread, it.reason = true, "it cannot be read until its conversion webhook answers"
		return true
	case apierrors.IsForbidden(r.Err):
		s.refuse("you may not get %s", describe(r.Ref))
	default:
		s.refuse("%s: reading %s: %v", it.task.ID(), it.ID, r.Err)
	}
	it.task.unjudged.Store(true)
	return false
}

func describe(ref kube.Ref) string {
	if ref.Namespace == "" {
		return ref.GroupResource().String()
	}
	return ref.GroupResource().String() + " in namespace " + ref.Namespace
}

// checkNamespaces refuses an object whose namespace is neither there nor on its way.
func (s *session) checkNamespaces(items []*item, reads map[string]*kube.Read) map[string]bool {
	exists, coming := map[string]bool{}, map[string]bool{}
	for name, r := range reads {
		// A user who may not read a Namespace may still work in it.
		exists[name] = r.Object != nil || r.Err != nil
		if terminating(r.Object) {
			s.refuse("the Namespace %s is being deleted: wait until it is gone, then install again", name)
		}
	}
	for _, t := range s.tasks {
		t.missingNamespace = t.Namespace != "" && !t.Managed && !exists[t.Namespace] && !t.Ships(namespaceID(t.Namespace))
		for _, it := range t.all() {
			coming[it.Name] = coming[it.Name] || it.GroupKind() == object.Namespace
		}
	}
	for _, it := range items {
		if ns := it.ref.Namespace; ns != "" && !exists[ns] && !coming[ns] && !s.getsNamespace(it.task, ns, map[*task]bool{}) {
			s.refuse("%s has objects in the Namespace %s, which does not exist and which no addon ships: create it, or give the addon `namespace: %s`", it.task.ID(), ns, ns)
		}
	}
	return exists
}

// getsNamespace reports whether t, or an addon before it, creates ns as its own namespace.
func (s *session) getsNamespace(t *task, ns string, seen map[*task]bool) bool {
	if t == nil || seen[t] {
		return false
	}
	seen[t] = true
	if t.Namespace == ns && !t.Managed {
		return true
	}
	for _, e := range t.After {
		if s.getsNamespace(s.task(e.On.ID()), ns, seen) {
			return true
		}
	}
	return false
}

func terminating(u *unstructured.Unstructured) bool {
	return u != nil && u.GetDeletionTimestamp() != nil
}
