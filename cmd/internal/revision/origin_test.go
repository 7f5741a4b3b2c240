package revision

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
)

func TestEveryCloneHasTheSameOrigin(t *testing.T) {
	for _, url := range []string{"https://user:hunter2@git.test/corp/infra.git", "git@git.test:corp/infra.git", "ssh://git@Git.test:22/corp/infra/", ""} {
		top := t.TempDir()
		dir := filepath.Join(top, "team", "addons")
		repo, err := git.PlainInit(top, false)
		want := dir
		if err == nil && url != "" {
			_, err = repo.CreateRemote(&config.RemoteConfig{Name: "origin", URLs: []string{url}})
			want = "git.test/corp/infra//team/addons"
		}
		if err != nil || os.MkdirAll(dir, 0o755) != nil {
			t.Fatal(err)
		}
		if got := Origin(dir); got != want {
			t.Errorf("%q: got %s, want %s", url, got, want)
		}
	}
}
