package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"example.com/kubectl-addons/internal/redact"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer/internal/fetch"
	"example.com/kubectl-addons/vendorer/internal/helm"
)

func (b *Builder) lockedSession(ctx context.Context, addon manifests.Addon, locked *lock.Addon) *session {
	s := b.newSession(ctx, addon, locked, Locked)
	s.version = locked.Version
	return s
}

// LockedChart returns the very chart that an entry was built from, with its dependencies. The addon's source may have moved on since.
func (b *Builder) LockedChart(ctx context.Context, addon manifests.Addon, locked *lock.Addon) (*chart.Chart, error) {
	var first error
	for _, source := range b.lockedSession(ctx, addon, locked).chartSources() {
		c, err := b.lockedSession(ctx, addon, locked).lockedChart(source)
		if err == nil {
			return c, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, cmp.Or(first, errors.New("the lock does not say where it came from"))
}

func (s *session) lockedChart(source manifests.HelmSource) (*chart.Chart, error) {
	source.PackageVersion = s.addon.Source.Helm.PackageVersion
	c, folder, err := s.packagedChart(source)
	if err != nil {
		return nil, err
	}
	for read := range s.sources {
		if read.Kind == kindLocal && !slices.Contains(s.binding.Sources, read) {
			return nil, fmt.Errorf("the workspace no longer has %s as it was", folder.Place)
		}
	}
	return c, nil
}

// chartSources returns where the locked chart may be: at the addon's own address if the lock has that, or else at any that it has.
func (s *session) chartSources() []manifests.HelmSource {
	stated := *s.addon.Source.Helm
	url := chartName{s.fill(stated.Repo), s.fill(stated.Chart)}.url()
	inGit, _ := fetch.Parse(url)
	var own, others []manifests.HelmSource
	for _, source := range s.binding.Sources {
		address := s.withCredentials(source.URL)
		isRelease := strings.ReplaceAll(source.Ref, "_", "+") == s.version && source.Checksum != ""
		var found manifests.HelmSource
		switch {
		case source.Kind == kindChart && isRelease:
			found = manifests.HelmSource{Repo: chartNamed(address).repo, Chart: chartNamed(address).name}
		case source.Kind == kindOCI && strings.Contains(source.Ref, ":"):
			found.Chart = address + "@" + source.Ref
		case source.Kind == kindOCI && isRelease:
			found.Chart = address + ":" + source.Ref
		case source.Kind == kindHTTP && (address == inGit.File || strings.Contains(address, ".tgz") || strings.Contains(address, ".tar.gz")):
			found.Chart = address
		case source.Kind == kindGit && stated.Repo == "" && address == inGit.Repo:
			found.Chart = fetch.Location{Repo: address, Path: inGit.Path, Ref: source.Ref, NoSubmodules: inGit.NoSubmodules}.String()
		case source.Kind == kindLocal && strings.HasSuffix(source.URL, ".tgz") && !strings.Contains(source.URL, "/charts/"):
			others = append(others, manifests.HelmSource{Chart: source.URL})
			continue
		default:
			continue
		}
		// A dependency may have its parent's version.
		if strings.HasPrefix(url, address) || address == inGit.Repo {
			own = append(own, found)
		} else {
			others = append(others, found)
		}
	}
	switch {
	case len(own) > 0:
		return own
	case !fetch.IsRemote(url):
		return append([]manifests.HelmSource{stated}, others...)
	}
	return others
}

// ValuesFile is one of an addon's valuesFiles.
type ValuesFile struct {
	// Name has no credentials.
	Name   string
	Values map[string]any
}

// ValuesFiles reads the addon's valuesFiles as an entry locks them.
func (b *Builder) ValuesFiles(ctx context.Context, addon manifests.Addon, locked *lock.Addon) ([]ValuesFile, error) {
	s := b.lockedSession(ctx, addon, locked)
	var files []ValuesFile
	for _, name := range addon.Source.Helm.ValuesFiles {
		values, err := s.layValues(nil, manifests.HelmSource{ValuesFiles: []string{name}})
		if err != nil {
			return nil, err
		}
		files = append(files, ValuesFile{redact.URL(s.fill(name)), values})
	}
	return files, nil
}

// ChartIndex returns what the repository lists of the addon's chart: nothing, if it has no index or cannot be reached.
func (b *Builder) ChartIndex(ctx context.Context, addon manifests.Addon, locked *lock.Addon) []helm.IndexEntry {
	s := b.lockedSession(ctx, addon, locked)
	name := chartName{s.fill(addon.Source.Helm.Repo), s.fill(addon.Source.Helm.Chart)}
	if name.repo == "" || name.kind() != kindChart {
		return nil
	}
	entries, _ := s.indexEntries(name)
	return entries
}
