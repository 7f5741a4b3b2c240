package testenv

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/yamlfile"
)

// Objects parses a YAML stream, or fails the test.
func Objects(t testing.TB, stream string) []*unstructured.Unstructured {
	t.Helper()
	objects, err := object.Parse("the test's YAML", []byte(stream), yamlfile.LastDuplicateWins)
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// RenderUpstream builds OWNER/REPO/REF/PATH of the upstream trees with the real kustomize or helm,
// or for kind "yaml" reads it.
func RenderUpstream(t testing.TB, kind, path string) []*unstructured.Unstructured {
	t.Helper()
	path = filepath.Join(Upstreams(t), path)
	var stream []byte
	var err error
	switch kind {
	case "kustomize":
		stream, err = exec.CommandContext(t.Context(), Tool(t, kind), "build", path).Output()
	case "helm":
		stream, err = exec.CommandContext(t.Context(), Tool(t, kind), "template", "addon", path, "--include-crds", "--kube-version=1.34.0", "--namespace=kube-system").Output()
	default:
		err = filepath.WalkDir(path, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, ".yaml") && !strings.HasSuffix(name, ".yml") {
				return err
			}
			data, err := os.ReadFile(name)
			stream = append(append(stream, data...), "\n---\n"...)
			return err
		})
	}
	if err != nil {
		t.Fatalf("rendering %s: %v", path, err)
	}
	return Objects(t, string(stream))
}
