package sources

import (
	"path"
	"slices"
	"strings"

	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/vendorer/internal/fetch"
	"example.com/kubectl-addons/vendorer/internal/helm"
	"example.com/kubectl-addons/vendorer/internal/tree"
)

// A folder's list of files is locked beside the files, as FOLDER/* or FOLDER/**, so that a new one is noticed.
const (
	manifestListing = "*"
	chartListing    = "**"
)

func (s *session) recordListing(folder tree.Place, kind string, names []string) {
	if folder.Tree.Local() {
		s.record(lock.Source{Kind: kindLocal, URL: path.Join(folder.Path, kind), Checksum: fetch.Checksum(listing(names))})
	}
}

func listing(names []string) []byte { return []byte(strings.Join(names, "\n")) }

// LocalChanges returns the files and folders of the workspace that an addon was built from, and that
// have changed or gone since. It uses no network.
func (b *Builder) LocalChanges(locked *lock.Addon) ([]string, error) {
	if locked == nil {
		return nil, nil
	}
	workspace := tree.Workspace(b.options.Workspace, func(string, []byte) {})
	var changed []string
	for _, source := range locked.Sources {
		if source.Kind != kindLocal {
			continue
		}
		// What can no longer be read has changed; the build says why.
		if data, err := b.readLocal(workspace, source.URL); err != nil || fetch.Checksum(data) != source.Checksum {
			changed = append(changed, source.URL)
		}
	}
	slices.Sort(changed)
	return changed, nil
}

func (b *Builder) readLocal(workspace *tree.Tree, name string) ([]byte, error) {
	switch folder := (tree.Place{Tree: workspace, Path: path.Dir(name)}); path.Base(name) {
	case manifestListing:
		names, _, err := manifestFiles(folder, false)
		return listing(names), err
	case chartListing:
		names, err := helm.Folder{Place: folder}.Files()
		return listing(names), err
	}
	return tree.ReadLocal(b.options.Workspace, name)
}
