package upstream

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ServeCatalog publishes every tagged tree of index.tsv and Cilium's charts where the catalog's recipes look for them.
// Every image exists, except those of the registry that is gone. It takes over Intercept.
func (s *Server) ServeCatalog(upstreams string) error {
	rows, err := ReadTable(upstreams, "index.tsv")
	if err != nil {
		return err
	}
	s.InventImages()
	s.Cover("https://coredns.github.io", "gcr.io", "public.ecr.aws", "us-west1-docker.pkg.dev")
	s.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		gone := strings.HasPrefix(r.URL.Path, "/v2/gcr.io/kubebuilder/")
		if gone {
			http.NotFound(w, r)
		}
		return gone
	})
	var published []string
	for _, row := range rows {
		repo, ref := row["repo"], row["ref"]
		switch {
		case repo == "cilium/charts":
			err = s.PublishChart("https://helm.cilium.io", os.DirFS(filepath.Join(upstreams, repo, ref, row["path"])))
		case !strings.HasPrefix(row["commit"], ref) && !slices.Contains(published, repo+"@"+ref):
			published = append(published, repo+"@"+ref)
			err = s.PublishTree(upstreams, repo, ref)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
