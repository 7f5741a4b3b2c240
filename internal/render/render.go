// Package render runs a chart's templates with Helm's engine: offline, within limits, and with chance and the clock
// in the caller's hands, so that the same input gives the same objects. Vendoring and installing both use it.
package render

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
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

// Release is all that templates see, apart from the chart.
type Release struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// KubernetesVersion and HelmVersion are written as v1.2.3.
	KubernetesVersion string         `json:"kubernetesVersion"`
	HelmVersion       string         `json:"helmVersion"`
	APIVersions       []string       `json:"apiVersions"`
	Values            map[string]any `json:"values,omitempty"`
}

// AllAPIs stands for a template that reads the whole list of APIs.
const AllAPIs = "*"

// Chart is a chart that is ready to be run many times, one run at a time.
type Chart struct {
	Release
	// Timeout bounds each run. The default is five minutes.
	Timeout time.Duration
	// Asked, if set, is told of each API that a template asks for, or of AllAPIs.
	Asked func(api string)

	// Parsed may be replaced by one that other Charts use too.
	Parsed *Parsed

	chart, withSteps *chart.Chart
	capabilities     *common.Capabilities
	limits           limits
}

// Parsed holds the objects of what templates have printed, since most print the same in every run. It is safe for concurrent use.
type Parsed struct{ objects sync.Map }

type printed struct{ template, text string }

// Prepare drops the dependencies that the values turn off. It changes c.
func Prepare(c *chart.Chart, r Release) (*Chart, error) {
	kube, err := common.ParseKubeVersion(r.KubernetesVersion)
	if err != nil {
		return nil, err
	}
	capabilities := &common.Capabilities{KubeVersion: *kube, APIVersions: r.APIVersions}
	capabilities.HelmVersion.Version = r.HelmVersion // the rest varies with the build
	values, err := asHelmReads(r.Values)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(c, values); err != nil {
		return nil, err
	}
	return &Chart{Release: r, chart: c, withSteps: chartWithSteps(c), capabilities: capabilities, limits: defaultLimits, Parsed: &Parsed{}}, nil
}

// AllValues returns values laid over the defaults of the chart and its dependencies.
func (c *Chart) AllValues(values map[string]any) (map[string]any, error) {
	values, err := asHelmReads(values)
	if err != nil {
		return nil, err
	}
	return commonutil.CoalesceValues(c.chart, values)
}

// asHelmReads returns a copy with every number a float64, which charts' type checks rely on.
func asHelmReads(values map[string]any) (map[string]any, error) {
	out := map[string]any{}
	if len(values) == 0 {
		return out, nil
	}
	data, err := json.Marshal(values)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &out)
	return out, err
}

// Input is what may differ between runs.
type Input struct {
	Values map[string]any
	Chance Chance
	// Upgrade sets .Release.IsUpgrade in place of IsInstall.
	Upgrade bool
	// Installed is the run that an upgrade follows. lookup finds its Secrets and ConfigMaps, and otherwise nothing.
	Installed *Output
	// Unseen are those of them that it does not find, as KIND NAME.
	Unseen []string
	// Tests is set where Values hold stand-ins for variables.
	Tests *Tests
}

// Object is one object that a template gave. Runs share it: copy it before changing it.
type Object struct {
	Template string
	*unstructured.Unstructured
}

// Output is one run.
type Output struct {
	// Objects are in the order of their templates, without the hooks that are never run.
	Objects []Object
	// Calls are those of this run, after those of the run that it follows.
	Calls []Answered
	// Unanswered are the questions for a cluster or DNS.
	Unanswered []Question
	// LeftOut are the hooks that are never run.
	LeftOut []Object
}

// Run renders the templates.
func (c *Chart) Run(ctx context.Context, in Input) (*Output, error) {
	timeout := cmp.Or(c.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("its templates were still running after %s; raise the limit with --timeout", timeout))
	defer cancel()
	w := newWorld(in, c.Asked)
	files, err := c.execute(ctx, c.withSteps, w)
	if err != nil && !Stopped(err) {
		// The chart as it was written fails at the same point, with its own columns and text in the message.
		w = newWorld(in, c.Asked)
		files, err = c.execute(ctx, c.chart, w)
	}
	if err != nil {
		return nil, err
	}
	out := &Output{Calls: w.calls, Unanswered: w.unanswered}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		objects, err := c.parse(printed{name, files[name]})
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			if object.NeverRun(object.Hook(o.Object)) {
				out.LeftOut = append(out.LeftOut, o)
			} else {
				out.Objects = append(out.Objects, o)
			}
		}
	}
	return out, nil
}

// Stopped reports a run that was ended by a limit or its context, and not by a fault that the engine found.
func Stopped(err error) bool { return errors.As(err, &stoppedError{}) }

func (c *Chart) execute(ctx context.Context, templates *chart.Chart, w *world) (map[string]string, error) {
	values, err := asHelmReads(w.Values) // afresh, since templates can change them
	if err != nil {
		return nil, err
	}
	// The revision is a count of one cluster's runs, which no reviewed file can hold.
	options := common.ReleaseOptions{Name: c.Name, Namespace: c.Namespace, Revision: 1, IsInstall: !w.Upgrade, IsUpgrade: w.Upgrade}
	top, err := commonutil.ToRenderValuesWithSchemaValidation(templates, values, options, c.capabilities, true)
	if err != nil {
		return nil, err
	}
	files, err := c.limits.execute(ctx, templates, top, w.functions())
	if !Stopped(err) { // otherwise the templates may still be running
		w.noteListed()
	}
	return files, err
}

func (c *Chart) parse(p printed) ([]Object, error) {
	once, _ := c.Parsed.objects.LoadOrStore(p, sync.OnceValues(p.parse))
	return once.(func() ([]Object, error))()
}

func (p printed) parse() ([]Object, error) {
	docs, err := documents(p.template, p.text)
	if err != nil {
		return nil, err
	}
	// A test need not be an object that could be applied.
	docs = slices.DeleteFunc(docs, func(doc yamlfile.Document) bool {
		fields, _ := doc.Value.(map[string]any)
		return object.IsTest(object.Hook(fields))
	})
	parsed, err := object.FromDocuments(p.template, docs)
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, u := range parsed {
		objects = append(objects, Object{Template: p.template, Unstructured: u})
	}
	return objects, nil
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
