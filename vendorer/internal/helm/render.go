package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/yamlfile"
)

// Release is what a chart is rendered for.
type Release struct {
	Name, Namespace   string
	KubernetesVersion string
	APIVersions       []string
	Values            map[string]any
	// SkipCRDs leaves out the crds/ folders.
	SkipCRDs bool
	// Download fetches a schema that values.schema.json refers to.
	Download func(url string) ([]byte, error)
	// Asked, if set, is told of each API that a template asks for and Kubernetes itself does not serve, or of AllAPIs.
	Asked func(api string)
	// Timeout bounds the templates' run. The default is five minutes.
	Timeout time.Duration
}

// Render returns the chart's objects, without the hooks that install never runs, and notes for the user. It changes c.
func Render(ctx context.Context, c *chart.Chart, r Release) (objects []*unstructured.Unstructured, notes []string, err error) {
	objects, notes, err = render(ctx, c, r, defaultLimits)
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("chart %s: %w", c.Name(), err)
	}
	return objects, notes, nil
}

func render(ctx context.Context, c *chart.Chart, r Release, l limits) ([]*unstructured.Unstructured, []string, error) {
	capabilities, err := r.prepare(c)
	if err != nil {
		return nil, nil, err
	}
	timeout := cmp.Or(r.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("its templates were still running after %s; raise the limit with --timeout", timeout))
	defer cancel()
	run := renderer{Release: r, chart: c, withSteps: chartWithSteps(c), capabilities: capabilities, limits: l}
	first, err := run.pass(ctx, &world{})
	if err != nil {
		return nil, nil, err
	}
	if len(first.world.unstable) > 0 {
		// Many charts make a random default and then do not use it, so a call alone proves nothing.
		second, err := run.pass(ctx, &world{other: true})
		if err != nil {
			return nil, nil, err
		}
		if err := sameOutput(first, second); err != nil {
			return nil, nil, err
		}
	}
	var objects []*unstructured.Unstructured
	if !r.SkipCRDs {
		if objects, err = crds(c); err != nil {
			return nil, nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(first.docs)) {
		parsed, err := object.FromDocuments(name, first.docs[name])
		if err != nil {
			return nil, nil, err
		}
		objects = append(objects, parsed...)
	}
	return objects, append(first.world.notes(), first.notes...), nil
}

func (r Release) prepare(c *chart.Chart) (*common.Capabilities, error) {
	capabilities, err := capabilitiesOf(r.KubernetesVersion, r.APIVersions)
	if err != nil {
		return nil, err
	}
	if c.Metadata.Type == "library" {
		return nil, errors.New("it is a library, which renders nothing")
	}
	if needs := c.Metadata.KubeVersion; needs != "" && !chartutil.IsCompatibleRange(needs, capabilities.KubeVersion.String()) {
		return nil, fmt.Errorf("it needs Kubernetes %s, and kubernetesVersion is %s", needs, r.KubernetesVersion)
	}
	values, err := asHelmReads(r.Values)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(c, values); err != nil {
		return nil, err
	}
	if values, err = commonutil.CoalesceValues(c, values); err != nil {
		return nil, err
	}
	return capabilities, validate(c, values, r.Download)
}

// output is one rendering: the documents of each template.
type output struct {
	world *world
	docs  map[string][]yamlfile.Document
	notes []string
}

// renderer holds what the passes over one chart share.
type renderer struct {
	Release
	chart, withSteps *chart.Chart
	capabilities     *common.Capabilities
	limits           limits
}

func (r renderer) execute(ctx context.Context, c *chart.Chart, w *world) (map[string]string, error) {
	values, err := asHelmReads(r.Values) // afresh, since templates can change them
	if err != nil {
		return nil, err
	}
	options := common.ReleaseOptions{Name: r.Name, Namespace: r.Namespace, Revision: 1, IsInstall: true}
	top, err := commonutil.ToRenderValuesWithSchemaValidation(c, values, options, r.capabilities, true)
	if err != nil {
		return nil, err
	}
	functions := w.functions()
	functions[askFunction] = func(api any) any {
		if text, ok := api.(string); ok {
			r.noteAsked(text)
		}
		return api
	}
	functions[listFunction] = func(list any) any {
		r.noteAsked(AllAPIs)
		return list
	}
	return r.limits.execute(ctx, c, top, functions)
}

// AllAPIs stands for a template that reads the whole list of APIs.
const AllAPIs = "*"

func (r renderer) noteAsked(api string) {
	if r.Asked != nil && (slices.Contains(r.APIVersions, api) || !r.capabilities.APIVersions.Has(api)) {
		r.Asked(api)
	}
}

func (r renderer) pass(ctx context.Context, w *world) (*output, error) {
	files, err := r.execute(ctx, r.withSteps, w)
	if err != nil && !errors.As(err, &stoppedError{}) {
		// The chart as it was written fails at the same point, with its own columns and text in the message.
		files, err = r.execute(ctx, r.chart, w)
	}
	if err != nil {
		return nil, err
	}
	out := &output{world: w, docs: map[string][]yamlfile.Document{}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		docs, err := documents(name, files[name])
		if err != nil {
			return nil, err
		}
		for _, doc := range docs {
			fields, _ := doc.Value.(map[string]any)
			if hook := object.Hook(fields); !object.NeverRun(hook) {
				out.docs[name] = append(out.docs[name], doc)
			} else if !object.IsTest(hook) {
				out.notes = append(out.notes, fmt.Sprintf("left out the %s hook in %s: install never runs it", hook, name))
			}
		}
	}
	return out, nil
}

// documents splits a template's output as Helm does, which takes a `---` that has the next line glued to it.
func documents(name, text string) ([]yamlfile.Document, error) {
	var docs []yamlfile.Document
	for part := range strings.SplitSeq("\n"+strings.TrimSpace(text), "\n---") {
		part = strings.TrimPrefix(strings.TrimLeft(part, " \t"), "\n")
		part = strings.TrimRightFunc(part, unicode.IsSpace) + "\n"
		parsed, err := yamlfile.Documents(name+" (rendered)", []byte(part), yamlfile.LastDuplicateWins)
		if err != nil {
			return nil, err
		}
		docs = append(docs, parsed...)
	}
	return docs, nil
}

func sameOutput(a, b *output) error {
	differ := map[string]bool{}
	for _, docs := range []map[string][]yamlfile.Document{a.docs, b.docs} {
		for name := range docs {
			if !slices.EqualFunc(a.docs[name], b.docs[name], func(x, y yamlfile.Document) bool { return reflect.DeepEqual(x.Value, y.Value) }) {
				differ[name] = true
			}
		}
	}
	if len(differ) == 0 {
		return nil
	}
	return fmt.Errorf("%s would differ on every run, since the chart calls %s, and no generated key may reach git. "+
		"Set `values` that turn that part off, name an existing Secret, or have the cluster issue it (a Job, cert-manager); "+
		"or give the value as a ${VARIABLE} declared under `variables`",
		strings.Join(slices.Sorted(maps.Keys(differ)), ", "), strings.Join(slices.Sorted(maps.Keys(a.world.unstable)), ", "))
}

func crds(c *chart.Chart) ([]*unstructured.Unstructured, error) {
	files := c.CRDObjects()
	slices.SortFunc(files, func(a, b chart.CRD) int { return strings.Compare(a.Filename, b.Filename) })
	var objects []*unstructured.Unstructured
	for _, file := range files {
		parsed, err := object.Parse(filepath.ToSlash(file.Filename), file.File.Data, yamlfile.LastDuplicateWins)
		if err != nil {
			return nil, err
		}
		objects = append(objects, parsed...)
	}
	return objects, nil
}
