package main

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/kubectl-addons/internal/testkit/testenv"
)

// The test binary stands in for the real one, which saves linking it a second time.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_KUBECTL_ADDONS") != "" {
		main()
	}
	code := m.Run()
	if shared != nil {
		shared.Stop()
	}
	os.Exit(code)
}

var (
	shared      *testenv.Cluster
	startShared = sync.OnceValue(func() (err error) {
		shared, err = testenv.Start()
		return err
	})
)

// sharedCluster serves tests that keep to names of their own and install no CNI.
func sharedCluster(t *testing.T) *testenv.Cluster {
	t.Helper()
	if err := startShared(); err != nil {
		t.Fatal(err)
	}
	return shared
}

// refusingProxy gets every request that is not for loopback.
var refusingProxy = sync.OnceValue(func() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "tests reach only loopback", http.StatusForbidden)
	}))
})

// user runs the plugin in a folder and a home of their own, with an empty PATH and no cluster.
type user struct {
	t   *testing.T
	dir string
	env []string
}

func newUser(t *testing.T, env ...string) *user {
	home := t.TempDir()
	return &user{t: t, dir: t.TempDir(), env: append([]string{
		"RUN_AS_KUBECTL_ADDONS=1", "PATH=", "HOME=" + home, "XDG_CACHE_HOME=" + filepath.Join(home, "cache"),
		"HTTPS_PROXY=" + refusingProxy().URL, "HTTP_PROXY=" + refusingProxy().URL,
	}, env...)}
}

type outcome struct {
	stdout, stderr string
	code           int
}

func (u *user) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		u.t.Fatal(err)
	}
	cmd := exec.CommandContext(u.t.Context(), self, args...)
	cmd.Dir, cmd.Env = u.dir, u.env
	return cmd
}

// run fails the test unless the plugin exits with code.
func (u *user) run(code int, args ...string) outcome {
	u.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := u.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		u.t.Fatal(err)
	}
	o := outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	if o.code != code {
		u.t.Fatalf("kubectl addons %s: exit %d, want %d\n%s%s", strings.Join(args, " "), o.code, code, o.stdout, o.stderr)
	}
	return o
}

func (u *user) write(files map[string]string) { testenv.WriteFiles(u.t, u.dir, files) }

func (u *user) read(name string) string {
	u.t.Helper()
	data, err := os.ReadFile(filepath.Join(u.dir, name))
	if err != nil {
		u.t.Fatal(err)
	}
	return string(data)
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("missing %q in:\n%s", part, got)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
