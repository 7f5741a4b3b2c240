package main

import (
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/testkit/testenv"
)

func TestTheExampleInstallsOnce(t *testing.T) {
	cluster := testenv.New(t)
	for _, want := range []string{"addon/greeter installed\n", "addon/greeter unchanged\n"} {
		var out strings.Builder
		if err := install(t.Context(), cluster.Config, &out); err != nil || out.String() != want {
			t.Fatalf("got %q, %v; want %q", out.String(), err, want)
		}
	}
}
