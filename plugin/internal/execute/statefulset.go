package execute

import (
	"context"
	"fmt"
	"maps"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// memberKinds are what a StatefulSet creates, and adopts by its selector.
var memberKinds = map[schema.GroupKind]kube.Resource{object.Pod: kube.Pods, {Group: "apps", Kind: "ControllerRevision"}: kube.Revisions}

func selectorOf(workload *unstructured.Unstructured) (labels.Selector, error) {
	selector, err := kube.As[metav1.LabelSelector](&unstructured.Unstructured{Object: object.Get[map[string]any](workload.Object, "spec", "selector")})
	if err != nil {
		return nil, err
	}
	return metav1.LabelSelectorAsSelector(selector)
}

// relabel makes a StatefulSet's members match its successor's selector. That one would otherwise not adopt
// them, and could not create its own pods under their names.
func (d *deleter) relabel(ctx context.Context, dependents []snapshot.Found, next *unstructured.Unstructured) error {
	selector, err := selectorOf(next)
	if err != nil {
		return err
	}
	wanted := object.Get[map[string]any](next.Object, "spec", "template", "metadata", "labels")
	return kube.Try(dependents, func(found snapshot.Found) error {
		if _, isMember := memberKinds[found.GroupKind()]; !isMember || selector.Matches(labels.Set(found.Live.GetLabels())) {
			return nil
		}
		_, err := d.client.Merge(ctx, found.Ref, map[string]any{"metadata": map[string]any{"labels": wanted}})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("giving %s the new labels: %w", found.ID, err)
		}
		return nil
	})
}

// awaitAdoption waits until a new StatefulSet has the members of the one that it replaces, and takes them off the record.
func (d *deleter) awaitAdoption(ctx context.Context, successor object.ID) error {
	if successor.GroupKind() != object.StatefulSet {
		return nil
	}
	d.mu.Lock()
	orphans := maps.Clone(d.orphans)
	d.mu.Unlock()
	for id, entry := range orphans {
		resource, isMember := memberKinds[id.GroupKind()]
		if entry.Owner != successor || !isMember {
			continue
		}
		err := d.client.Until(ctx, resource.Ref(id.Namespace, id.Name), "", func(u *unstructured.Unstructured) (bool, error) {
			return u == nil || kube.Terminating(u) || len(u.GetOwnerReferences()) > 0, nil
		})
		if err != nil {
			return fmt.Errorf("%s has not adopted %s: %w", successor, id, err)
		}
		d.dropOrphan(id)
	}
	return nil
}

// strayMembers returns the members of an orphaning StatefulSet that has gone. It may have made some since the scan.
func (d *deleter) strayMembers(ctx context.Context, deleted snapshot.Found) ([]snapshot.Found, error) {
	if deleted.GroupKind() != object.StatefulSet {
		return nil, nil
	}
	selector, err := selectorOf(deleted.Live)
	if err != nil || selector.Empty() {
		return nil, err
	}
	d.mu.Lock()
	known := maps.Clone(d.orphans)
	d.mu.Unlock()
	var strays []snapshot.Found
	for kind, resource := range memberKinds {
		items, err := d.client.List(ctx, resource.In(deleted.Ref.Namespace), kube.Query{Labels: selector.String(), Detail: kube.Metadata})
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		for _, u := range items {
			id := object.ID{Group: kind.Group, Kind: kind.Kind, Namespace: u.GetNamespace(), Name: u.GetName()}
			if known[id].UID != u.GetUID() && strings.HasPrefix(id.Name, deleted.Name+"-") && len(u.GetOwnerReferences()) == 0 {
				strays = append(strays, snapshot.Found{ID: id, Ref: resource.Ref(id.Namespace, id.Name), Live: u})
			}
		}
	}
	return strays, nil
}
