package sources

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer/internal/fetch"
	"example.com/kubectl-addons/vendorer/internal/helm"
	"example.com/kubectl-addons/vendorer/internal/kustomize"
	"example.com/kubectl-addons/vendorer/internal/tree"
)

const maxDependencyDepth = 10

func (s *session) helm(source manifests.HelmSource) ([]*unstructured.Unstructured, error) {
	values, err := s.values(source)
	if err != nil {
		return nil, err
	}
	c, _, err := s.packagedChart(source)
	if err != nil {
		return nil, err
	}
	s.version = cmp.Or(s.version, c.Metadata.Version)
	return s.renderChart(c, helm.Release{Name: source.ReleaseName, APIVersions: source.APIVersions, Values: values})
}

// packagedChart loads a chart with its dependencies, under the packageVersion that the source gives it.
func (s *session) packagedChart(source manifests.HelmSource) (*chart.Chart, helm.Folder, error) {
	folder, err := s.chartFolder(source)
	if err != nil {
		return nil, folder, err
	}
	c, err := s.loadChart(folder, 0)
	if err != nil {
		return nil, folder, err
	}
	if version := s.fill(source.PackageVersion); version != "" {
		c.Metadata.Version, c.Metadata.AppVersion = version, version
	}
	return c, folder, nil
}

func (s *session) values(source manifests.HelmSource) (values map[string]any, err error) {
	for _, layer := range source.Layers() {
		values, err = s.layValues(values, layer)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (s *session) layValues(values map[string]any, source manifests.HelmSource) (map[string]any, error) {
	for _, name := range source.ValuesFiles {
		file, err := s.open(s.fill(name), preferDownload)
		if err != nil {
			return nil, err
		}
		data, err := file.Read()
		if err != nil {
			return nil, fmt.Errorf("valuesFiles: %w", err)
		}
		if err := yamlfile.CheckDecrypted(file.String(), data); err != nil {
			return nil, fmt.Errorf("valuesFiles go into git as they are rendered, so write ${NAME} for each secret, and declare it under `variables`: %w", err)
		}
		if values, err = helm.MergeFile(values, file.String(), data); err != nil {
			return nil, err
		}
	}
	inline := runtime.DeepCopyJSON(source.Values)
	if _, isVariable := s.addon.Variables["version"]; !isVariable {
		object.MapStrings(inline, s.fill)
	}
	s.yieldFacts(inline, values)
	return helm.Merge(values, inline), nil
}

// yieldFacts drops an inline value that takes a fact from the cluster where a values file gives that value itself.
// Recipes have such values, and must not replace an address pool that their user has chosen.
func (s *session) yieldFacts(inline, fromFiles map[string]any) {
	isFact := func(use variables.Use) bool { return s.addon.Variables[use.Name].FromCluster != "" }
	for key, value := range inline {
		if inner, isMap := value.(map[string]any); isMap {
			s.yieldFacts(inner, object.Get[map[string]any](fromFiles, key))
		} else if fromFiles[key] != nil && slices.ContainsFunc(variables.Uses(map[string]any{key: value}), isFact) {
			delete(inline, key)
		}
	}
}

func (s *session) chartFolder(source manifests.HelmSource) (helm.Folder, error) {
	if source.Repo != "" || isArtifact(source.Chart) {
		return s.publishedChart(chartName{s.fill(source.Repo), s.fill(source.Chart)}, s.version)
	}
	place, err := s.open(s.fill(source.Chart), preferRepository)
	if err != nil {
		return helm.Folder{}, err
	}
	folder, err := chartAt(place)
	if errors.Is(err, fs.ErrNotExist) && place.Tree.Local() {
		err = fmt.Errorf("%w in the workspace; for a published chart, give its `repo`", err)
	}
	return folder, err
}

// chartAt opens a chart's folder or archive.
func chartAt(place tree.Place) (helm.Folder, error) {
	if _, isDir, err := place.Resolve(); err != nil || isDir {
		return helm.Folder{Place: place}, err
	}
	data, err := place.Read()
	if err != nil {
		return helm.Folder{}, err
	}
	return helm.Unpack(place.String(), data)
}

// loadChart reads a chart and fetches the dependencies that it does not carry.
func (s *session) loadChart(folder helm.Folder, depth int) (*chart.Chart, error) {
	if depth > maxDependencyDepth {
		return nil, fmt.Errorf("chart dependencies nest deeper than the limit of %d, at %s", maxDependencyDepth, folder.Place)
	}
	c, err := folder.Load()
	if err != nil {
		return nil, err
	}
	s.mayHoldLicenses(folder.Place)
	if folder.Tree.Local() {
		names, err := folder.Files()
		if err != nil {
			return nil, err
		}
		if slices.Contains(names, manifests.SetFile) {
			return nil, errors.New("the chart's folder is the workspace, so the vendored files would be part of the chart; move it to a subfolder")
		}
		s.recordListing(folder.Place, chartListing, names)
	}
	carried := slices.Clone(c.Dependencies())
	for _, d := range c.Metadata.Dependencies {
		if slices.ContainsFunc(carried, func(inner *chart.Chart) bool { return inner.Name() == d.Name }) {
			continue
		}
		inner, err := s.dependency(folder, c, d)
		if err != nil {
			return nil, fmt.Errorf("dependency %s of chart %s: %w", d.Name, c.Name(), err)
		}
		loaded, err := s.loadChart(inner, depth+1)
		if err != nil {
			return nil, err
		}
		// Helm would render it all the same, but drop its alias and its condition.
		if loaded.Name() != d.Name || d.Version != "" && !Satisfies(d.Version, loaded.Metadata.Version) {
			return nil, fmt.Errorf("chart %s needs %s %s, and %s is %s %s", c.Name(), d.Name, d.Version, inner.Place, loaded.Name(), loaded.Metadata.Version)
		}
		c.AddDependency(loaded)
	}
	return c, nil
}

func (s *session) dependency(parent helm.Folder, c *chart.Chart, d *chart.Dependency) (helm.Folder, error) {
	if relative, ok := strings.CutPrefix(d.Repository, "file://"); ok {
		return chartAt(parent.Join(relative))
	}
	if !fetch.IsRemote(d.Repository) {
		return helm.Folder{}, fmt.Errorf("it is not in charts/, and its repository %q is not a URL", d.Repository)
	}
	version := cmp.Or(d.Version, anyVersion)
	if c.Lock != nil {
		for _, locked := range c.Lock.Dependencies {
			if locked != nil && locked.Name == d.Name && locked.Repository == d.Repository && Satisfies(version, locked.Version) {
				version = locked.Version
			}
		}
	}
	return s.nestedChart(chartName{d.Repository, d.Name}, version)
}

// renderChart fills in what the release leaves open from the addon.
func (s *session) renderChart(c *chart.Chart, r helm.Release) ([]*unstructured.Unstructured, error) {
	r.Name, r.Namespace = cmp.Or(r.Name, s.addon.Name), cmp.Or(r.Namespace, s.addon.Namespace, "default")
	r.KubernetesVersion, r.Download = cmp.Or(r.KubernetesVersion, s.options.KubernetesVersion), s.download
	r.Timeout, r.Variables = s.options.Timeout, s.addon.Variables
	s.hasChart = true
	if s.varies() {
		r.Parsed = &s.kept.charts
	}
	stated := r.APIVersions
	r.APIVersions = slices.Concat(stated, s.apis)
	r.Asked = func(api string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !slices.Contains(stated, api) {
			s.asked[api] = true
		}
	}
	objects, notes, err := s.holes.Render(s.ctx, c, r)
	for _, note := range notes {
		s.note("%s", note)
	}
	return objects, err
}

// kustomizeSources is what a kustomization may ask of the session.
type kustomizeSources struct{ *session }

func (k kustomizeSources) Open(url string) (tree.Place, error) { return k.open(url, preferRepository) }

func (k kustomizeSources) Chart(entry kustomize.Chart) ([]*unstructured.Unstructured, error) {
	if entry.Name == "" || entry.NameTemplate != "" {
		return nil, errors.New("an entry of helmCharts needs a name, and a releaseName in place of a nameTemplate")
	}
	// An entry with a repository always comes from there: kustomize leaves downloads in its chart home, which git does not hold.
	var folder helm.Folder
	var err error
	if entry.Repo != "" {
		folder, err = k.nestedChart(chartName{entry.Repo, entry.Name}, cmp.Or(entry.Version, anyVersion))
	} else {
		folder, err = chartAt(entry.Home.Join(entry.Name))
	}
	if err != nil {
		return nil, err
	}
	c, err := k.loadChart(folder, 0)
	if err != nil {
		return nil, err
	}
	if !entry.IncludeCRDs && len(c.CRDObjects()) > 0 {
		k.note("the crds/ of chart %s are left out, as its helmCharts entry does not set includeCRDs", entry.Name)
	}
	objects, err := k.renderChart(c, helm.Release{
		Name: cmp.Or(entry.ReleaseName, "release-name"), Namespace: entry.Namespace, // the default of `helm template`
		KubernetesVersion: entry.KubeVersion, APIVersions: entry.ApiVersions, Values: entry.Values, SkipCRDs: !entry.IncludeCRDs,
		InstallOnly: true, // kustomize takes each object once
	})
	return slices.DeleteFunc(objects, func(u *unstructured.Unstructured) bool { return entry.SkipHooks && object.Hook(u.Object) != "" }), err
}
