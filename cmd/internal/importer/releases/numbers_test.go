package releases

import (
	"slices"
	"testing"

	"example.com/kubectl-addons/internal/testkit/testenv"
)

func TestLargeNumbers(t *testing.T) {
	objects := testenv.Objects(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: "--max=1073741824", b: "2e+06", c: "8080", d: "3000000"}}`)
	values := map[string]any{"cache": map[string]any{"bytes": 1073741824.0}, "fromFile": 2e6, "port": 8080.0, "text": "3000000"}
	if got := largeNumbers(values, objects); !slices.Equal(got, []string{"cache.bytes"}) {
		t.Errorf("got %v", got)
	}
}
