package testenv

import (
	"encoding/json"
	"os/exec"
	"testing"
)

// Module returns the folder of a Go module, given as PATH@VERSION, whose files a test reads but the project does not link.
func Module(t testing.TB, module string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Tool(t, "go"), "mod", "download", "-json", module)
	cmd.Dir = t.TempDir() // outside the project, whose go.sum must not change
	out, err := cmd.Output()
	var result struct{ Dir, Error string }
	if json.Unmarshal(out, &result) != nil || err != nil {
		absent(t, "the Go module "+module+" "+result.Error)
	}
	return result.Dir
}
