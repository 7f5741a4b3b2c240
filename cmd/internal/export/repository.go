package export

import (
	"net/url"
	"path/filepath"

	"github.com/go-git/go-git/v5"
)

// Locate returns the origin of the git repository around dir, without credentials, and dir's path in it.
// What cannot be found is "" and ".".
func Locate(dir string) (origin, path string) {
	repo, err := git.PlainOpenWithOptions(dir, &git.PlainOpenOptions{DetectDotGit: true, EnableDotGitCommonDir: true})
	if err != nil {
		return "", "."
	}
	if remote, err := repo.Remote(git.DefaultRemoteName); err == nil && len(remote.Config().URLs) > 0 {
		origin = WithoutCredentials(remote.Config().URLs[0])
	}
	if tree, err := repo.Worktree(); err == nil {
		if path, err := filepath.Rel(tree.Filesystem.Root(), dir); err == nil && filepath.IsLocal(path) {
			return origin, filepath.ToSlash(path)
		}
	}
	return origin, "."
}

// WithoutCredentials keeps only an SSH URL's user: over HTTP, a token may stand in its place.
func WithoutCredentials(repo string) string {
	u, err := url.Parse(repo)
	if err != nil || u.User == nil {
		return repo
	}
	u.User = url.User(u.User.Username())
	if u.Scheme != "ssh" {
		u.User = nil
	}
	return u.String()
}
