package upstream

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"example.com/kubectl-addons/internal/mirror"
)

func TestGitClonesWhatWasPublished(t *testing.T) {
	up := New(t)
	first := up.Branch("o/r", "trunk", map[string]string{"old": "1"})
	second := up.Must(up.Publish("o/r", Commit{Files: Files(map[string]string{"a b/new": "2"}), Branch: "trunk", Tag: "v1", Annotated: true}))
	up.Tag("o/r", "v2", map[string]string{"x": "1"})
	moved := up.Tag("o/r", "v2", map[string]string{"x": "2"})
	rules, _ := mirror.Parse(up.Mirrors())
	dir := t.TempDir()
	up.Must(git(dir, nil, "clone", "--quiet", rules.URL("https://github.com/o/r"), "."))
	up.Must(git(dir, nil, "fetch", "--quiet", "--tags"))
	if got := up.Must(git(dir, nil, "rev-parse", "HEAD^", "v1^{}", "v2")); got != strings.Join([]string{first, second, moved}, "\n") {
		t.Errorf("commits: %s", got)
	}
	if data, err := os.ReadFile(filepath.Join(dir, "a b", "new")); string(data) != "2" {
		t.Errorf("got %q, %v", data, err)
	}
}

func TestRegistry(t *testing.T) {
	up := New(t)
	rules, _ := mirror.Parse(up.Mirrors())
	head := func(ref string) string {
		parsed, _ := name.ParseReference(rules.Image(ref))
		desc, err := remote.Head(parsed, remote.WithTransport(&http.Transport{}))
		if err != nil {
			return ""
		}
		return desc.Digest.String()
	}
	old, moved := up.Image("busybox:1", "linux/amd64", "linux/arm64"), up.Image("busybox:1")
	if len(up.Requests()) > 0 || old == moved || head("busybox:1") != moved || head("busybox@"+old) != old {
		t.Fatal("a second push must move the tag, keep the old digest and count no request")
	}
	up.Must("", up.DeleteImage("busybox@"+old))
	if head("busybox@"+old) != "" || head("quay.io/a/b:1") != "" {
		t.Fatal("found an image that is not there")
	}
	up.InventImages()
	if head("quay.io/a/b:1") == "" {
		t.Fatal("no image was invented")
	}
}
