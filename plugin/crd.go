package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/order"
	"example.com/kubectl-addons/plugin/internal/ready"
)

// dropsStoredVersion deals with a CRD that lacks a version in which objects may still be stored.
func (c *classifier) dropsStoredVersion(ctx context.Context, it *item) bool {
	versions := object.Items[map[string]any](it.want.Object, "spec", "versions")
	lost := slices.DeleteFunc(object.Items[string](it.live.Object, "status", "storedVersions"), func(stored string) bool {
		return slices.ContainsFunc(versions, func(v map[string]any) bool { return v["name"] == stored })
	})
	if len(lost) == 0 {
		return false
	}
	c.replaceCRD(ctx, it, fmt.Sprintf("it lacks %s, which is in status.storedVersions", strings.Join(lost, ", ")), fmt.Sprintf(
		`To migrate: install a release that serves both versions and stores the new one; rewrite every object
(kubectl get %[1]s -A -o yaml | kubectl replace -f -); then remove %[2]s from status.storedVersions
(kubectl edit crd %[1]s --subresource=status).
Or back up and delete them`, it.Name, strings.Join(lost, ", ")))
	return true
}

// replaceCRD allows a CRD's deletion only when it was asked for by name and would take no object with it.
func (c *classifier) replaceCRD(ctx context.Context, it *item, why, advice string) {
	_, instances, err := c.instancesOf(ctx, it.live)
	switch {
	case err != nil:
		c.refuse("%s: the CRD %s cannot be updated: %s; and its objects cannot be counted: %v", it.task.ID(), it.Name, why, err)
	case len(instances) > 0:
		c.refuse("%s: the CRD %s cannot be updated: %s. It has %s.\n%s, and pass --replace-crd %[2]s", it.task.ID(), it.Name, why, count(len(instances), "object"), advice)
	case !slices.Contains(c.ReplaceCRDs, it.Name):
		c.refuse("%s: the CRD %s cannot be updated: %s. It has 0 objects, so there is nothing to migrate: pass --replace-crd %[2]s to delete and create it", it.task.ID(), it.Name, why)
	default:
		it.action, it.reason = Recreate, why
	}
}

// resourceOf returns where a CRD's objects are served in that version.
func resourceOf(crd map[string]any, version string) kube.Resource {
	spec := object.Get[map[string]any](crd, "spec")
	group := schema.GroupVersion{Group: object.Get[string](spec, "group"), Version: version}
	return kube.Resource{GroupVersionResource: group.WithResource(object.Get[string](spec, "names", "plural")), Namespaced: spec["scope"] != "Cluster"}
}

// instancesOf lists the objects of a whole, live CRD.
func (s *session) instancesOf(ctx context.Context, crd *unstructured.Unstructured) (kube.Resource, []*unstructured.Unstructured, error) {
	resource := resourceOf(crd.Object, "")
	for _, v := range object.Items[map[string]any](crd.Object, "spec", "versions") {
		// The stored version needs no conversion webhook.
		if v["served"] == true && (resource.Version == "" || v["storage"] == true) {
			resource.Version = object.Get[string](v, "name")
		}
	}
	if resource.Version == "" {
		return resource, nil, fmt.Errorf("the CRD %s serves no version", crd.GetName())
	}
	instances, err := s.client.List(ctx, resource.In(""), kube.Query{Detail: kube.Metadata})
	return resource, instances, err
}

// awaitCRD waits, once for all its users, until a CRD of this run is established.
func (s *session) awaitCRD(ctx context.Context, it *item) error {
	it.established.Do(func() {
		if it.applied == nil && s.client.ServesCRD(it.Name) {
			return
		}
		crd, err := s.client.Get(ctx, it.ref, kube.Whole)
		if crd != nil {
			_, err = ready.Wait(ctx, s.client, it.ref, crd, func(string) {})
		}
		it.establishErr = err
	})
	return it.establishErr
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// awaitEarlierCRDs is what is left of waiting for needs and weights when nothing waits for readiness.
func (s *session) awaitEarlierCRDs(ctx context.Context, t *task) error {
	if !s.NoWait {
		return nil
	}
	for _, e := range t.After {
		if before := s.task(e.On.ID()); before != nil && (e.Cause == order.Needed || e.Cause == order.Sequence) {
			if err := s.awaitCRDs(ctx, before); err != nil {
				return err
			}
		}
	}
	return nil
}

// manyCRDs is more than any one addon is likely to have. The server establishes CRDs one at a time,
// and for dozens that takes longer than all the rest of a run.
const manyCRDs = 32

// awaitsUnusedCRDs reports whether a run that does not wait for readiness still waits for the CRDs
// that nothing in it uses. If not, it says so.
func (s *session) awaitsUnusedCRDs() bool {
	n := len(slices.DeleteFunc(s.items(), func(it *item) bool { return it.GroupKind() != object.CRD || s.client.ServesCRD(it.Name) }))
	if n > manyCRDs {
		s.warn("of %d new CRDs, --wait=false waits only for those that the set uses; before using others, run `kubectl wait --for=condition=Established crd --all`", n)
	}
	return n <= manyCRDs
}
