package vendorer

import (
	"fmt"
	"testing"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/manifests"
)

// BenchmarkReferenceSet is for profiles: the servers share the process, and there is no delay.
func BenchmarkReferenceSet(b *testing.B) {
	s := upstream.New(b)
	set := map[string]string{manifests.SetFile: s.Must(s.ServeReferenceSet(testenv.Upstreams(b)))}
	vendor := func(b *testing.B, dir string, update bool) {
		testenv.WriteFiles(b, dir, set)
		if _, err := Vendor(b.Context(), dir, Options{Update: update, Mirrors: s.Mirrors(), CacheDir: b.TempDir()}); err != nil {
			b.Fatal(err)
		}
	}
	vendored := b.TempDir()
	vendor(b, vendored, false)
	b.Run("cold", func(b *testing.B) {
		for b.Loop() {
			vendor(b, b.TempDir(), false)
		}
	})
	b.Run("update", func(b *testing.B) {
		for b.Loop() {
			vendor(b, vendored, true)
		}
	})
	alone := set[manifests.SetFile]
	for first := range 3 {
		set[manifests.SetFile] = alone + s.Must(upstream.ReferenceEnvironments(testenv.Upstreams(b), first))
		b.Run(fmt.Sprint("environments-", first), func(b *testing.B) {
			for b.Loop() {
				vendor(b, b.TempDir(), false)
			}
		})
	}
}
