package object

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-addons/lock"
)

// MaxPerAddon keeps an addon's compressed inventory within a ConfigMap's 1 MiB, at about 60 bytes an object.
const MaxPerAddon = 10_000

// IDOfFile returns the identity that the lock gives a file's object.
func IDOfFile(f lock.File) ID {
	return ID{Group: schema.FromAPIVersionAndKind(f.APIVersion, f.Kind).Group, Kind: f.Kind, Namespace: f.Namespace, Name: f.Name}
}
