//go:build e2e

package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/testkit/testenv"
)

const (
	tag     = "v1.2.3"
	archive = "kubectl-addons_" + tag + "_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"
)

// shell runs scripts in a folder, and fails the test when one fails.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s shell) run(script string, want ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = s.dir, s.env
	out, err := cmd.CombinedOutput()
	if err != nil || slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(string(out), part) }) {
		s.t.Fatalf("%s: %v, want %q\n%s", script, err, want, out)
	}
	return string(out)
}

const commitAll = "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm test"

// TestRelease works on a clone of the last commit, so that it needs nothing that git does not hold.
func TestRelease(t *testing.T) {
	tools := t.TempDir()
	clone := shell{t, t.TempDir(), append(os.Environ(), "GOBIN="+tools, "CGO_ENABLED=0", "MAKEFLAGS=", "ORIGIN=file://"+testenv.Root(t))}
	dist := filepath.Join(clone.dir, "dist")
	downloads := httptest.NewServer(http.FileServer(http.Dir(dist)))
	defer downloads.Close()
	clone.run(`git clone -q "$ORIGIN" . && git tag -f ` + tag)
	clone.run("make dist TAG=" + tag + " URL=" + downloads.URL + " && cd dist && shasum -a 256 -c checksums.txt")
	clone.run("go install sigs.k8s.io/krew/cmd/krew@v0.4.3")
	cluster := testenv.New(t)

	// A user has krew and kubectl, and no way to any index but a local one.
	newUser := func(t *testing.T) shell {
		home := t.TempDir()
		path := []string{filepath.Join(home, ".krew", "bin"), tools, filepath.Dir(testenv.Tool(t, "kubectl")), os.Getenv("PATH")}
		return shell{t, home, []string{
			"HOME=" + home, "PATH=" + strings.Join(path, ":"), "KUBECONFIG=" + cluster.Kubeconfig, "DIST=" + dist,
			"KREW_NO_UPGRADE_CHECK=1", "KREW_DEFAULT_INDEX_URI=" + filepath.Join(home, "no-index"),
		}}
	}
	t.Run("krew installs the archive", func(t *testing.T) {
		user := newUser(t)
		user.run(`krew install --manifest "$DIST/addons.yaml" --archive "$DIST/` + archive + `"`)
		user.run("kubectl addons version", tag)
		user.run("cat .krew/store/addons/"+tag+"/THIRD_PARTY_LICENSES", "==== k8s.io/client-go ", "==== Go: LICENSE")
		user.run("kubectl addons install coredns --wait=false")
		user.run("kubectl get deployment -n kube-system coredns -o jsonpath={..image}", "@sha256:")
		user.run("kubectl addons completion install", ".krew/bin/kubectl_complete-addons")
		user.run("kubectl __complete addons install core", "coredns")
	})
	t.Run("the layout serves as a custom index", func(t *testing.T) {
		user := newUser(t)
		user.run(`mkdir index && cd index && cp -r "$DIST/../plugins" . && cp "$DIST/addons.yaml" plugins/ && ` + commitAll)
		user.run(`krew index add mine "$HOME/index" && krew install mine/addons && kubectl addons version`, tag)
	})
	t.Run("make install works from a clone", func(t *testing.T) {
		user := newUser(t)
		shell{t, clone.dir, append(clone.env, "GOBIN="+filepath.Join(user.dir, ".krew", "bin"))}.run("make install VERSION=" + tag)
		user.run("kubectl addons install local-path-provisioner --wait=false && kubectl get storageclass", "local-path")
	})
	t.Run("GoReleaser packs the same files", func(t *testing.T) {
		builder := shell{t, clone.dir, append(clone.env, "GORELEASER="+testenv.Tool(t, "goreleaser"), "CONFIG="+thisPlatformOnly(t, clone.dir))}
		list := "tar -tzf dist/" + archive + " | sort"
		ours := builder.run(list)
		builder.run(`"$GORELEASER" release --config "$CONFIG" --snapshot --clean`)
		if theirs := builder.run(list); theirs != ours {
			t.Errorf("GoReleaser packs\n%sand make dist\n%s", theirs, ours)
		}
		builder.run("go run ./hack/dist manifest -tag "+tag+" && tar -xzf dist/"+archive+" -C dist && dist/kubectl-addons version", "kubectl-addons "+tag+" ")
	})
}

// thisPlatformOnly copies GoReleaser's configuration without the cross-builds, which take minutes each.
func thisPlatformOnly(t *testing.T, project string) string {
	var config map[string]any
	readYAML(t, filepath.Join(project, ".goreleaser.yaml"), &config)
	build := object.Items[map[string]any](config, "builds")[0]
	build["goos"], build["goarch"] = []string{runtime.GOOS}, []string{runtime.GOARCH}
	data, err := yaml.Marshal(config)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"config.yaml": string(data)})
	return filepath.Join(dir, "config.yaml")
}
