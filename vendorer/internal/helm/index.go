package helm

import (
	"fmt"
	"net/url"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"example.com/kubectl-addons/internal/login"
)

// Index is a Helm repository's index.yaml.
type Index struct {
	Entries map[string][]IndexEntry
}

// IndexEntry is one version of a chart.
type IndexEntry struct {
	Version, Digest string
	URLs            []string
}

// ParseIndex reads only the fields that we use.
func ParseIndex(name string, data []byte) (*Index, error) {
	var index Index
	if err := yaml.Unmarshal(data, &index); err != nil || index.Entries == nil {
		return nil, fmt.Errorf("%s is not a Helm repository's index", name)
	}
	return &index, nil
}

// ArchiveURL returns where the entry's chart is. The repository's credentials go along only to its own host.
func (e IndexEntry) ArchiveURL(repo string) (string, error) {
	if len(e.URLs) == 0 {
		return "", fmt.Errorf("the index gives no URL for version %s", e.Version)
	}
	base, baseErr := url.Parse(repo)
	archive, err := url.Parse(e.URLs[0])
	if baseErr != nil || err != nil {
		return "", fmt.Errorf("the index's URL for version %s is not valid", e.Version)
	}
	base.Path, base.RawPath = strings.TrimSuffix(base.Path, "/")+"/", ""
	resolved := base.ResolveReference(archive)
	if login.SameOrigin(resolved, base) {
		if resolved.User == nil {
			resolved.User = base.User
		}
		if resolved.RawQuery == "" {
			resolved.RawQuery = base.RawQuery
		}
	}
	return resolved.String(), nil
}
