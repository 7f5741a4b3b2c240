package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer"
)

// vendorTemporary vendors what upstream has now into a temporary workspace, and leaves w as it is.
// That is the named addons (or all) and their needs: as w lists them, or outside a workspace, as the catalog does.
// With a kustomizeURL it is that kustomization alone.
func (a *app) vendorTemporary(ctx context.Context, w *manifests.Workspace, names []string, kustomizeURL string, mirrors []string) (tmp *manifests.Workspace, cleanup func(), err error) {
	dir, err := os.MkdirTemp("", "kubectl-addons-")
	if err != nil {
		return nil, nil, err
	}
	remove := func() { _ = os.RemoveAll(dir) }
	defer func() {
		if err != nil {
			remove()
		}
	}()
	opts := a.connect(vendorer.Options{Update: true, Force: true, Mirrors: mirrors, Inputs: w.FS, Environment: a.environment})
	switch {
	case kustomizeURL != "" && len(names) > 0:
		err = errors.New("--kustomize installs one kustomization, and takes no names")
	case kustomizeURL != "":
		opts.Inputs, err = writeKustomizeSet(dir, kustomizeURL)
	case w.Dir == "":
		err = writeCatalogSet(dir, w, names)
	default:
		opts.Names, err = withNeeds(names, w.Set.Find)
		err = errors.Join(err, copyWorkspace(dir, w))
	}
	if err != nil {
		return nil, nil, err
	}
	a.warn("this is not hermetic: it installs what upstream has now, which nobody has reviewed and no lock records")
	report, err := vendorer.Vendor(ctx, dir, opts)
	if err != nil {
		return nil, nil, err
	}
	a.warnOf(report)
	tmp, err = manifests.OpenDir(dir)
	return tmp, remove, err
}

// withNeeds returns the named addons and all that they need, as TYPE/NAME.
func withNeeds(names []string, find func(name string) (manifests.Addon, error)) ([]string, error) {
	var ids []string
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		addon, err := find(queue[0])
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, addon.ID()) {
			ids, queue = append(ids, addon.ID()), append(queue, addon.Needs...)
		}
	}
	return ids, nil
}

// copyWorkspace takes the other addons' files along, since install plans with the whole set.
func copyWorkspace(dir string, w *manifests.Workspace) error {
	names := []string{manifests.SetFile, lock.FileName}
	if w.Set.Catalog != "" {
		names = append(names, path.Clean(w.Set.Catalog))
	}
	for _, entry := range w.Lock.Addons {
		for _, f := range entry.Files {
			names = append(names, f.Path)
		}
	}
	for _, name := range names {
		data, err := fs.ReadFile(w.FS, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		target := filepath.Join(dir, filepath.FromSlash(name))
		if err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.WriteFile(target, data, 0o600))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeCatalogSet keeps the embedded set's name, so that upstream's copy upgrades an embedded one in place.
func writeCatalogSet(dir string, w *manifests.Workspace, names []string) error {
	if len(names) == 0 {
		return errors.New("outside a workspace, --from-upstream needs names: see `kubectl addons list --catalog`")
	}
	catalog, err := w.Catalog()
	if err != nil {
		return err
	}
	ids, err := withNeeds(names, func(name string) (manifests.Addon, error) {
		recipe, err := catalog.Find(name)
		return recipe.Addon, err
	})
	if err != nil {
		return err
	}
	set := manifests.Set{Name: w.Set.Name, KubernetesVersion: w.Set.KubernetesVersion}
	for _, id := range ids {
		kind, name, _ := strings.Cut(id, "/")
		set.Addons = append(set.Addons, manifests.Addon{Type: kind, Name: name})
	}
	return writeTemporarySet(dir, set)
}

// writeKustomizeSet returns where local paths are read from: the current folder, as with kubectl's -k.
func writeKustomizeSet(dir, url string) (fs.FS, error) {
	here, err := os.OpenRoot(".")
	if err != nil {
		return nil, err
	}
	place, _, _ := strings.Cut(url, "?")
	if _, err := os.Stat(url); err == nil {
		place, err = filepath.Abs(url)
		if err != nil {
			return nil, err
		}
		url = filepath.ToSlash(url)
	}
	addon := manifests.Addon{Name: kustomizationName(place), Source: manifests.Source{Kustomize: url}}
	return here.FS(), writeTemporarySet(dir, manifests.Set{Name: "kustomize", Addons: []manifests.Addon{addon}})
}

var (
	urlCredentials = regexp.MustCompile(`^[a-z]+://([^/]*@)?`)
	notInLabel     = regexp.MustCompile(`[^a-z0-9]+`)
)

// kustomizationName depends on the place and not on the ref, so another ref upgrades the same addon,
// and another kustomization never prunes this one's objects.
func kustomizationName(place string) string {
	place = strings.TrimRight(urlCredentials.ReplaceAllString(filepath.ToSlash(place), ""), "/")
	repo, _, _ := strings.Cut(place, "//")
	base := notInLabel.ReplaceAllString(strings.ToLower(strings.TrimSuffix(path.Base(repo), ".git")), "-")
	sum := sha256.Sum256([]byte(strings.NewReplacer(".git//", "/", "//", "/").Replace(strings.TrimSuffix(place, ".git"))))
	return strings.TrimLeft(fmt.Sprintf("%.40s-%x", base, sum[:4]), "-")
}

func writeTemporarySet(dir string, set manifests.Set) error {
	set.APIVersion, set.Kind = yamlfile.APIVersion, "AddonSet"
	data, err := yaml.Marshal(set)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, manifests.SetFile), data, 0o600)
}
