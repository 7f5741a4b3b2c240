package export

import (
	"path/filepath"

	"github.com/go-git/go-git/v5"

	"example.com/kubectl-addons/internal/redact"
)

// Locate returns the origin of the git repository around dir, without credentials, and dir's path in it.
// What cannot be found is "" and ".".
func Locate(dir string) (origin, path string) {
	repo, err := git.PlainOpenWithOptions(dir, &git.PlainOpenOptions{DetectDotGit: true, EnableDotGitCommonDir: true})
	if err != nil {
		return "", "."
	}
	if remote, err := repo.Remote(git.DefaultRemoteName); err == nil && len(remote.Config().URLs) > 0 {
		origin = redact.URL(remote.Config().URLs[0])
	}
	if tree, err := repo.Worktree(); err == nil {
		if path, err := filepath.Rel(tree.Filesystem.Root(), dir); err == nil && filepath.IsLocal(path) {
			return origin, filepath.ToSlash(path)
		}
	}
	return origin, "."
}
