package execute

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/cascade"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// hold is what keeps a deleted object from going.
type hold struct {
	what, advice string
	// routine says that only Kubernetes's own controllers have work left.
	routine bool
	// brief spares a line of progress for what nearly always passes at once.
	brief bool
}

// awaitGone waits until that very object is gone. At the deadline it names what holds it.
func (d *deleter) awaitGone(ctx context.Context, graph *cascade.Graph, deleted snapshot.Found) error {
	var last hold
	err := d.client.Until(ctx, deleted.Ref, "", func(u *unstructured.Unstructured) (bool, error) {
		if u == nil || u.GetUID() != deleted.Live.GetUID() {
			return true, nil
		}
		last = d.holdOf(ctx, graph, deleted, u)
		if last.routine && !d.hasControllers() {
			return true, nil
		}
		d.waited.Store(true)
		if last.what != "" && !last.brief {
			d.progress(deleted.String() + ": waiting for " + last.what)
		}
		return false, nil
	})
	if err != nil && last.what != "" {
		return fmt.Errorf("it is held by %s: %s (%w)", last.what, last.advice, err)
	}
	return err
}

const finalizerAdvice = "see that its controller runs, or remove the finalizer"

func (d *deleter) holdOf(ctx context.Context, graph *cascade.Graph, deleted snapshot.Found, u *unstructured.Unstructured) hold {
	if kube.Orphaning(u) {
		return hold{what: "the garbage collector, which is to release its dependents", advice: "see that the controller manager runs"}
	}
	if slices.Equal(u.GetFinalizers(), []string{apiextensionsv1.CustomResourceCleanupFinalizer}) {
		return hold{what: "its objects", advice: "see what holds them with `kubectl get -A " + deleted.Name + "`", brief: true}
	}
	if finalizers := foreignFinalizers(u); len(finalizers) > 0 {
		return hold{what: "the finalizer " + strings.Join(finalizers, ", "), advice: finalizerAdvice}
	}
	switch deleted.GroupKind() {
	case object.Namespace:
		return d.holdOfNamespace(ctx, graph.Takes(deleted), u)
	case object.Volume:
		claim := object.Get[map[string]any](u.Object, "spec", "claimRef")
		if claim == nil {
			return hold{routine: true}
		}
		return hold{what: fmt.Sprintf("the claim %v/%v", claim["namespace"], claim["name"]), advice: "delete that, or see that the volume's driver runs", routine: true}
	case object.Claim:
		if pod, _ := cascade.UsingPod(ctx, d.client, deleted.ID, d.allGoing()); pod != "" {
			return hold{what: "the pod " + pod + ", which uses it", advice: "it goes when that pod does"}
		}
		return hold{what: "the finalizer kubernetes.io/pvc-protection", advice: "it goes when its last pod has ended", routine: true}
	}
	return hold{}
}

// foreignFinalizers leaves out those with which Kubernetes protects a volume that is in use.
func foreignFinalizers(u *unstructured.Unstructured) []string {
	return slices.DeleteFunc(u.GetFinalizers(), func(f string) bool { return strings.HasPrefix(f, "kubernetes.io/pv") })
}

func (d *deleter) holdOfNamespace(ctx context.Context, contents []snapshot.Found, namespace *unstructured.Unstructured) hold {
	for _, found := range contents {
		if len(foreignFinalizers(found.Live)) == 0 {
			continue
		}
		if live, _ := d.client.Get(ctx, found.Ref, kube.Metadata); live != nil && len(foreignFinalizers(live)) > 0 {
			return hold{what: fmt.Sprintf("the finalizer %s of %s", strings.Join(foreignFinalizers(live), ", "), found.ID), advice: finalizerAdvice}
		}
	}
	var messages []string
	for _, condition := range object.Items[map[string]any](namespace.Object, "status", "conditions") {
		if condition["status"] == "True" {
			messages = append(messages, object.Get[string](condition, "message"))
		}
	}
	if len(messages) == 0 {
		return hold{routine: true}
	}
	return hold{what: "its contents (" + strings.Join(messages, "; ") + ")", advice: "it goes when they have"}
}

// findControllers reports whether anything finishes the deletion of a Namespace or volume. A bare API server has no
// controller manager, which shows in the lack of default ServiceAccounts.
func findControllers(ctx context.Context, c *kube.Client) bool {
	account, err := c.Get(ctx, kube.Accounts.Ref(metav1.NamespaceSystem, "default"), kube.Metadata)
	return account != nil || err != nil
}
