package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Root returns the top folder of the project.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		dir = filepath.Dir(dir)
	}
	t.Fatal("no go.mod above the current folder")
	return ""
}

// Upstreams returns the folder of real upstream trees, which are not part of the project.
func Upstreams(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("UPSTREAMS")
	if dir == "" {
		dir = filepath.Join(Root(t), "..", "shared", "upstreams")
	}
	if _, err := os.Stat(filepath.Join(dir, "index.tsv")); err != nil {
		absent(t, "the upstream trees (set UPSTREAMS to their folder)")
	}
	return dir
}

// Tool returns the path of a program that the test compares with, such as kubectl or helm.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := Program(name)
	if err != nil {
		absent(t, name)
	}
	return path
}

// absent skips the test, except under .ci/run, where nothing may be skipped.
func absent(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("REQUIRE_ALL_TESTS") != "" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s", what)
}

// WriteFiles writes files, named with forward slashes, below dir.
func WriteFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
