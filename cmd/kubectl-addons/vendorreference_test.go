package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/internal/yamlfile"
)

func TestVendorGivesWhatKustomizeAndHelmGive(t *testing.T) {
	t.Parallel()
	trees, kustomize, s := testenv.Upstreams(t), testenv.Tool(t, "kustomize"), upstream.New(t)
	set := map[string]string{"addons.yaml": s.Must(s.ServeReferenceSet(trees))}
	u, elsewhere := vendorUser(t, s, ""), vendorUser(t, s, "")
	for _, each := range []*user{u, elsewhere} {
		each.write(set)
		each.run(0, "vendor")
	}
	vendorWantFiles(elsewhere, vendorFiles(u))
	s.Close()
	u.run(0, "vendor", "--check")

	rows, err := upstream.ReadTable(trees, "reference-set.tsv")
	if err != nil {
		t.Fatal(err)
	}
	total := 0
	for _, row := range rows {
		// The real kustomize reads our folder too, as kubectl and Flux would.
		built := vendorRun(t, kustomize, "build", filepath.Join(u.dir, "manifests", row["type"], row["name"]))
		if unpinned := regexp.MustCompile(`(?m)^[ -]*image: [^@\n]+$`).Find(built); unpinned != nil {
			t.Errorf("%s leaves %s", row["name"], unpinned)
		}
		got, want := vendorComparable(t, built), vendorComparable(t, vendorOriginal(t, trees, row))
		for key, original := range want {
			if ours := got[key]; ours != nil && original.GetNamespace() == "" && ours.GetNamespace() == row["namespace"] {
				original.SetNamespace(row["namespace"])
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %.3000s", row["name"], diff)
		}
		total += len(got)
	}
	if total != 200 {
		t.Errorf("%d objects, want 200", total)
	}
}

func vendorOriginal(t *testing.T, trees string, row upstream.Row) []byte {
	path := filepath.Join(trees, row["repo"], row["ref"], row["path"])
	switch row["kind"] {
	case "kustomize":
		return vendorRun(t, testenv.Tool(t, "kustomize"), "build", path)
	case "helm":
		args := []string{"template", row["name"], path, "--namespace", row["namespace"], "--kube-version", "1.34", "--include-crds"}
		if row["name"] == "cert-manager" {
			args = append(args, "--set", "crds.enabled=true,startupapicheck.enabled=false")
		}
		return vendorRun(t, testenv.Tool(t, "helm"), args...)
	}
	return vendorRun(t, "cat", path)
}

func vendorRun(t *testing.T, program string, args ...string) []byte {
	out, err := exec.CommandContext(t.Context(), program, args...).Output()
	if err != nil {
		t.Fatalf("%s %s: %v", program, strings.Join(args, " "), err)
	}
	return out
}

var vendorPinning = regexp.MustCompile(`(?m)(:latest)?@sha256:[0-9a-f]{64}|:latest$`)

// vendorComparable leaves out digests, and what normalising drops.
func vendorComparable(t *testing.T, stream []byte) map[string]*unstructured.Unstructured {
	objects, err := object.Parse("the output", stream, yamlfile.LastDuplicateWins)
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]*unstructured.Unstructured{}
	for _, u := range objects {
		object.MapStrings(u.Object, func(s string) string { return vendorPinning.ReplaceAllString(s, "") })
		delete(u.Object, "status")
		unstructured.RemoveNestedField(u.Object, "metadata", "creationTimestamp")
		if len(u.GetAnnotations()) == 0 {
			u.SetAnnotations(nil) // as `kustomize build` does to our folder
		}
		if strings.HasPrefix(u.GetKind(), "Cluster") {
			u.SetNamespace("")
		}
		key := u.GetKind() + " " + u.GetName()
		if byName[key] != nil {
			key += " " + u.GetNamespace()
		}
		byName[key] = u
	}
	return byName
}
