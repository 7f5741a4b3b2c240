// Package kubetest holds objects in memory, for tables that test a decision rather than a server.
package kubetest

import (
	"context"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// Objects is a fixed set of live objects. It ignores selectors, and always gives whole objects.
type Objects []*unstructured.Unstructured

// Parse reads YAML documents.
func Parse(t testing.TB, docs ...string) Objects {
	t.Helper()
	objects, err := object.Parse("the test's YAML", []byte(strings.Join(docs, "\n---\n")), yamlfile.RefuseDuplicates)
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// One reads one YAML document, or gives nil for "".
func One(t testing.TB, doc string) *unstructured.Unstructured {
	t.Helper()
	if doc == "" {
		return nil
	}
	return Parse(t, doc)[0]
}

func resourceOf(u *unstructured.Unstructured) kube.Resource {
	plural, _ := meta.UnsafeGuessKindToResource(u.GroupVersionKind())
	return kube.Resource{GroupVersionResource: plural, Namespaced: u.GetNamespace() != ""}
}

// APIs returns a discovery that serves the kinds of the objects.
func (objects Objects) APIs() kube.APIs {
	apis := kube.APIs{Kinds: map[schema.GroupKind][]kube.Resource{}, Collected: map[schema.GroupKind]bool{}}
	for _, u := range objects {
		apis.Kinds[u.GroupVersionKind().GroupKind()] = []kube.Resource{resourceOf(u)}
		apis.Collected[u.GroupVersionKind().GroupKind()] = true
	}
	return apis
}

// List returns the objects of a collection.
func (objects Objects) List(_ context.Context, collection kube.Ref, _ kube.Query) ([]*unstructured.Unstructured, error) {
	var found []*unstructured.Unstructured
	for _, u := range objects {
		inNamespace := collection.Namespace == "" || collection.Namespace == u.GetNamespace()
		if inNamespace && resourceOf(u).GroupResource() == collection.GroupResource() {
			found = append(found, u)
		}
	}
	return found, nil
}

// ReadAll fills in every read.
func (objects Objects) ReadAll(ctx context.Context, reads []*kube.Read) {
	for _, read := range reads {
		candidates, _ := objects.List(ctx, read.Ref, kube.Query{})
		for _, u := range candidates {
			if u.GetName() == read.Ref.Name {
				read.Object = u
			}
		}
	}
}
