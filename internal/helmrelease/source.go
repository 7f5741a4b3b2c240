package helmrelease

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// Source reads a cluster's Secrets and ConfigMaps.
type Source interface {
	// List needs to return only metadata. The namespace "" stands for all.
	List(ctx context.Context, driver Driver, namespace, selector string) ([]*unstructured.Unstructured, error)
	// Get returns nil for an object that does not exist.
	Get(ctx context.Context, driver Driver, namespace, name string) (*unstructured.Unstructured, error)
}

// Connect returns the Source for a cluster. It makes no request.
func Connect(config *rest.Config) (Source, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // the default of 5 a second would hold up the reading of many releases
	whole, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	partial, err := metadata.NewForConfig(config)
	return cluster{whole, partial}, err
}

type cluster struct {
	whole   dynamic.Interface
	partial metadata.Interface
}

func (d Driver) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Version: "v1", Resource: string(d)}
}

func (c cluster) List(ctx context.Context, driver Driver, namespace, selector string) ([]*unstructured.Unstructured, error) {
	list, err := c.partial.Resource(driver.resource()).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	var items []*unstructured.Unstructured
	for _, item := range list.Items {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&item)
		if err != nil {
			return nil, err
		}
		items = append(items, &unstructured.Unstructured{Object: fields})
	}
	return items, nil
}

func (c cluster) Get(ctx context.Context, driver Driver, namespace, name string) (*unstructured.Unstructured, error) {
	u, err := c.whole.Resource(driver.resource()).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return u, err
}
