package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/holes"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/render"
	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer/internal/fetch"
)

// AllAPIs stands for a template that reads the whole list of APIs.
const AllAPIs = render.AllAPIs

// Release is what a chart is rendered for.
type Release struct {
	Name, Namespace   string
	KubernetesVersion string
	APIVersions       []string
	Values            map[string]any
	// Variables are the addon's, which Values may mention.
	Variables map[string]manifests.Variable
	// SkipCRDs leaves out the crds/ folders.
	SkipCRDs bool
	// InstallOnly leaves out what the chart gives for an upgrade, as `helm template` does.
	InstallOnly bool
	// Download fetches a schema that values.schema.json refers to.
	Download func(url string) ([]byte, error)
	// Asked, if set, is told of each API that a template asks for and Kubernetes itself does not serve, or of AllAPIs.
	Asked func(api string)
	// Timeout bounds each run of the templates. The default is five minutes.
	Timeout time.Duration
	// Parsed, if set, is shared with renderings of the chart for other values.
	Parsed *Parsed
}

// Parsed holds what a chart's renderings have in common. The zero value is ready to use.
type Parsed struct {
	templates render.Parsed
	crds      fetch.Memo[[]*unstructured.Unstructured]
}

// Render returns the chart's objects, without the hooks that are never run, and notes for the user. It changes c.
// The objects may hold placeholders for holes, and must pass through Settle once they are patched.
func (h *Holes) Render(ctx context.Context, c *chart.Chart, r Release) (objects []*unstructured.Unstructured, notes []string, err error) {
	objects, notes, err = h.render(ctx, c, r)
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("chart %s: %w", c.Name(), err)
	}
	return objects, notes, nil
}

func (h *Holes) render(ctx context.Context, c *chart.Chart, r Release) (objects []*unstructured.Unstructured, notes []string, err error) {
	files, err := render.FilesOf(c)
	if err != nil {
		return nil, nil, err
	}
	prepared, err := r.prepare(c)
	if err != nil {
		return nil, nil, err
	}
	if !r.SkipCRDs {
		if objects, err = r.crds(c); err != nil {
			return nil, nil, err
		}
	}
	install := &survey{chart: prepared, declared: r.Variables}
	if err := install.take(ctx); err != nil {
		return nil, nil, err
	}
	var upgrade *survey
	if !r.InstallOnly && asksForEvent(files, r.Values) {
		upgrade, notes, err = surveyUpgrade(ctx, install)
		if err != nil {
			return nil, nil, err
		}
	}
	rendered := h.add(files, r.Values, install, upgrade)
	if r.Parsed != nil {
		rendered = object.Copies(rendered) // patches and pinning change them in place
	}
	return append(objects, rendered...), append(notes, install.notes()...), nil
}

func (r Release) prepare(c *chart.Chart) (*holes.Chart, error) {
	version, builtin, err := builtinAPIs(r.KubernetesVersion)
	if err != nil {
		return nil, err
	}
	if c.Metadata.Type == "library" {
		return nil, errors.New("it is a library, which renders nothing")
	}
	if needs := c.Metadata.KubeVersion; needs != "" && !chartutil.IsCompatibleRange(needs, version) {
		return nil, fmt.Errorf("it needs Kubernetes %s, and kubernetesVersion is %s", needs, r.KubernetesVersion)
	}
	runner, err := render.Prepare(c, render.Release{
		Name: r.Name, Namespace: r.Namespace, KubernetesVersion: version, HelmVersion: common.DefaultCapabilities.HelmVersion.Version,
		APIVersions: slices.Concat(builtin, r.APIVersions), Values: r.Values,
	})
	if err != nil {
		return nil, err
	}
	runner.Timeout = r.Timeout
	if r.Parsed != nil {
		runner.Parsed = &r.Parsed.templates
	}
	runner.Asked = func(api string) {
		if r.Asked != nil && !slices.Contains(builtin, api) {
			r.Asked(api)
		}
	}
	all, err := runner.AllValues(r.Values)
	if err != nil {
		return nil, err
	}
	prepared := &holes.Chart{Chart: runner}
	declared := holes.Kept{Variables: slices.Collect(maps.Keys(r.Variables))}
	runner.Values, prepared.Variables = withMentions(r.Values, all, declared)
	prepared.Kept.Release = runner.Release
	return prepared, validate(c, all, r.Download, declared)
}

// notes are about what the chart cannot have here, though it would with Helm.
func (s *survey) notes() []string {
	notes := slices.Clone(s.warnings)
	for _, question := range s.base.Unanswered {
		// A chart looks for its own Secret to keep what it once generated, which install does for it.
		isGenerated := slices.ContainsFunc(s.sortedHoles(), func(h *hole) bool {
			id := object.IDOf(s.base.Objects[h.Object].Unstructured)
			return id.Kind == question.Kind && id.Name == question.Name && cmp.Or(id.Namespace, s.chart.Namespace) == question.Namespace
		})
		if !isGenerated {
			notes = append(notes, "the chart calls "+question.String()+", which finds nothing when vendoring; if the answer matters, give it in `values`")
		}
	}
	for _, o := range s.base.LeftOut {
		notes = append(notes, fmt.Sprintf("left out the %s hook in %s: install never runs it", object.Hook(o.Object), o.Template))
	}
	return notes
}

func (r Release) crds(c *chart.Chart) ([]*unstructured.Unstructured, error) {
	files := c.CRDObjects()
	slices.SortFunc(files, func(a, b chart.CRD) int { return strings.Compare(a.Filename, b.Filename) })
	var objects []*unstructured.Unstructured
	for _, file := range files {
		parsed, err := r.parseCRDs(filepath.ToSlash(file.Filename), file.File.Data)
		if err != nil {
			return nil, err
		}
		objects = append(objects, parsed...)
	}
	return objects, nil
}

func (r Release) parseCRDs(name string, data []byte) ([]*unstructured.Unstructured, error) {
	parse := func() ([]*unstructured.Unstructured, error) {
		return object.Parse(name, data, yamlfile.LastDuplicateWins)
	}
	if r.Parsed == nil {
		return parse()
	}
	objects, err := r.Parsed.crds.Get(name+" "+string(data), parse)
	return object.Copies(objects), err
}
