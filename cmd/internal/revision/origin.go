package revision

import (
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// Origin says where a folder is kept, in a way that holds for every clone: HOST/REPOSITORY//FOLDER, with no login.
// Where it has no remote called origin, that is its path.
func Origin(dir string) string {
	repo, below, err := locate(dir)
	if err != nil {
		return absolute(dir)
	}
	remote, err := repo.Remote(git.DefaultRemoteName)
	if err != nil || len(remote.Config().URLs) == 0 {
		return absolute(dir)
	}
	endpoint, err := transport.NewEndpoint(remote.Config().URLs[0])
	if err != nil {
		return absolute(dir)
	}
	repository, _, _ := strings.Cut(endpoint.Path, "?")
	return strings.ToLower(endpoint.Host) + "/" + strings.TrimSuffix(strings.Trim(repository, "/"), ".git") + "//" + below
}

func absolute(dir string) string {
	path, _ := filepath.Abs(dir) // the workspace was opened by the same path
	return path
}
