package object

import (
	"testing"

	"k8s.io/client-go/kubernetes/scheme"
)

func TestBuiltinKnowsEveryGroupOfClientGo(t *testing.T) {
	for gvk := range scheme.Scheme.AllKnownTypes() {
		if !Builtin(gvk.Group) {
			t.Fatalf("%s is missing from builtinGroups", gvk.Group)
		}
	}
	for _, group := range []string{"gateway.networking.k8s.io", "snapshot.storage.k8s.io", "cert-manager.io"} {
		if Builtin(group) {
			t.Errorf("%s is defined by CRDs", group)
		}
	}
}
