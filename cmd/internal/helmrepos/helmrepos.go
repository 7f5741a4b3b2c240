// Package helmrepos reads the user's `helm repo` list, and the indexes that Helm has cached for it.
package helmrepos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	yaml "go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/helmpath"

	"example.com/kubectl-addons/internal/redact"
)

// Repository is one line of `helm repo list`. Its URL has no user or password.
type Repository struct {
	Name, URL string
}

// List is the user's repositories, in Helm's order.
type List []Repository

// Read returns the list, which is empty for a user who has none.
func Read() (List, error) {
	name := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var file struct{ Repositories List }
	if yaml.Unmarshal(data, &file) != nil {
		// The parser's own message may quote a password.
		return nil, fmt.Errorf("%s cannot be read as Helm's list of repositories: see what `helm repo list` says", name)
	}
	for i, r := range file.Repositories {
		file.Repositories[i].URL = redact.WithoutLogin(r.URL)
	}
	return file.Repositories, nil
}

// Find returns the repository of a name.
func (l List) Find(name string) (Repository, bool) {
	if i := slices.IndexFunc(l, func(r Repository) bool { return r.Name == name }); i >= 0 {
		return l[i], true
	}
	return Repository{}, false
}

// Names returns the repositories' names.
func (l List) Names() (names []string) {
	for _, r := range l {
		names = append(names, r.Name)
	}
	return names
}

// Index has the versions of each chart, by its name.
type Index map[string][]Version

// Version is what an index says of one version of a chart.
type Version struct {
	Version    string
	AppVersion string `yaml:"appVersion"`
	Home       string
	Digest     string
}

// CachedIndex returns what the last `helm repo update` fetched, or nil if that cannot be read.
func (r Repository) CachedIndex() Index {
	folder := cmp.Or(os.Getenv("HELM_REPOSITORY_CACHE"), helmpath.CachePath("repository"))
	data, err := os.ReadFile(filepath.Join(folder, helmpath.CacheIndexFile(r.Name)))
	var file struct{ Entries Index }
	if err != nil || yaml.Unmarshal(data, &file) != nil {
		return nil
	}
	return file.Entries
}
