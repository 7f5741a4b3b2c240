package kube

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

// A watch is renewed this often, so that a connection that died silently costs no more.
const watchSeconds = 60

// Until calls done with each state of an object after resourceVersion, until it returns true or an error.
// With no resourceVersion it starts from the present state. A missing object is nil.
func (c *Client) Until(ctx context.Context, ref Ref, resourceVersion string, done func(*unstructured.Unstructured) (bool, error)) error {
	byName := fields.OneTermEqualSelector("metadata.name", ref.Name).String()
	for pause := time.Duration(0); ; pause = min(2*pause+firstBackoff, 2*time.Second) {
		if resourceVersion == "" {
			u, from, err := c.present(ctx, ref, byName)
			if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
				return err
			}
			if err == nil {
				if ok, err := done(u); ok || err != nil {
					return err
				}
				resourceVersion = from
			}
		}
		if resourceVersion != "" {
			if ok, err := c.follow(ctx, ref, byName, resourceVersion, done); ok || err != nil {
				return err
			}
		}
		resourceVersion = ""
		if !Sleep(ctx, pause) || ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

// present returns the object and where to watch from. That is "" for a user who may only get, and so must poll.
func (c *Client) present(ctx context.Context, ref Ref, selector string) (u *unstructured.Unstructured, resourceVersion string, err error) {
	items, list, err := c.page(ctx, ref.In(ref.Namespace), Query{Fields: selector}, "")
	if err == nil {
		if len(items) > 0 {
			u = items[0]
		}
		return u, list.GetResourceVersion(), nil
	}
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		u, err = c.Get(ctx, ref, Whole)
	}
	return u, "", err
}

// follow returns false and no error when the watch ends or breaks, which a new list mends.
func (c *Client) follow(ctx context.Context, ref Ref, selector, resourceVersion string, done func(*unstructured.Unstructured) (bool, error)) (bool, error) {
	w, err := dynamic.New(c.rest).Resource(ref.GroupVersionResource).Namespace(ref.Namespace).Watch(ctx, metav1.ListOptions{
		FieldSelector: selector, ResourceVersion: resourceVersion, TimeoutSeconds: new(int64(watchSeconds)),
	})
	if err != nil {
		return false, nil
	}
	defer w.Stop()
	for event := range w.ResultChan() {
		u, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			break
		}
		if event.Type == watch.Deleted {
			u = nil
		}
		if ok, err := done(u); ok || err != nil {
			return ok, err
		}
	}
	return false, nil
}
