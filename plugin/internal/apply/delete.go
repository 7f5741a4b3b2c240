package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// Delete removes that very object and waits until it is gone. At the deadline it names what holds it.
func Delete(ctx context.Context, c *kube.Client, ref kube.Ref, live *unstructured.Unstructured, waiting func(string)) error {
	if err := c.Delete(ctx, ref, live.GetUID()); err != nil {
		return err
	}
	var blockers []string
	err := c.Until(ctx, ref, "", func(u *unstructured.Unstructured) (bool, error) {
		if u == nil || u.GetUID() != live.GetUID() {
			return true, nil
		}
		// Kubernetes itself finishes a Namespace, and a volume once no pod uses it.
		blockers = slices.DeleteFunc(u.GetFinalizers(), func(f string) bool { return strings.HasPrefix(f, "kubernetes.io/pv") })
		if len(blockers) > 0 {
			waiting(fmt.Sprintf("%s %s: waiting for finalizer %s", u.GetKind(), u.GetName(), blockers[0]))
		}
		return len(blockers) == 0 && object.HoldsData(u.GroupVersionKind().GroupKind()) && ref.Resource != kube.CRDs, nil
	})
	if err != nil && len(blockers) > 0 {
		return fmt.Errorf("it is held by the finalizer %s: see that its controller runs, or remove the finalizer (%w)", strings.Join(blockers, ", "), err)
	}
	return err
}
