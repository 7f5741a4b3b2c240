package testenv

import (
	"fmt"
	"testing"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
)

// Vendor gives an addon of a workspace in memory its files and its entry in the lock. w.FS must be an fstest.MapFS.
func Vendor(t testing.TB, w *manifests.Workspace, a manifests.Addon, objects []*unstructured.Unstructured) {
	t.Helper()
	locked := w.Set.LockEntry(a)
	locked.Version = a.Version
	for _, u := range objects {
		data, err := object.Encode(u)
		if err != nil {
			t.Fatal(err)
		}
		hook := u.GetAnnotations()["helm.sh/hook"]
		name := fmt.Sprintf("manifests/%s/%s_%s%s.yaml", a.ID(), u.GetKind(), u.GetName(), hook)
		w.FS.(fstest.MapFS)[name] = &fstest.MapFile{Data: data}
		locked.Files = append(locked.Files, lock.File{
			Path: name, Hash: lock.Hash(data), Hook: hook,
			APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName(),
		})
	}
	w.Lock.Addons = append(w.Lock.Addons, locked)
}
