package kustomize

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"

	"example.com/kubectl-addons/internal/object"
)

const builtin = "builtin"

// plugins rewrites generators, transformers or validators. Their configuration can name files and URLs too,
// and can itself come out of a kustomization, so it is built first and then read.
func (w *walker) plugins(v visit, k *types.Kustomization, entries []string) ([]string, error) {
	var rewritten []string
	for _, entry := range entries {
		configs, err := w.pluginConfigs(v, entry)
		if err != nil {
			return nil, err
		}
		for _, config := range configs {
			if config.GetAPIVersion() != builtin {
				return nil, fmt.Errorf("%s is an exec or container plugin, and those are never run; build it yourself and vendor the output with `manifests`", object.IDOf(config))
			}
			if config.GetKind() == "HelmChartInflationGenerator" {
				if err := w.chartPlugin(v, k, config); err != nil {
					return nil, err
				}
				continue
			}
			r := &rewriter{walker: w, v: v}
			if r.pluginFields(config.Object); r.err != nil {
				return nil, r.err
			}
			data, err := object.Encode(config)
			if err != nil {
				return nil, err
			}
			rewritten = append(rewritten, w.generated(v, data))
		}
	}
	return rewritten, nil
}

func (w *walker) pluginConfigs(v visit, entry string) ([]*unstructured.Unstructured, error) {
	m := &manifest{name: "an inline plugin", data: []byte(entry)}
	if !isInline(entry) {
		next, isDir, err := w.locate(v, entry)
		if err != nil {
			return nil, err
		}
		if isDir {
			inner := newWalker(w.sources, w.visits)
			inner.forPlugins, inner.names = true, w.names
			return inner.build(next)
		}
		m.name = next.String()
		m.data, err = next.Read()
		if err != nil {
			return nil, err
		}
	}
	if err := m.parse(); err != nil {
		return nil, err
	}
	return object.FromDocuments(m.name, m.docs)
}

// pluginFields covers the path fields of all built-in plugins, which read their names in any case.
func (r *rewriter) pluginFields(config map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(config)) {
		is := func(names ...string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
		}
		switch {
		case is("path", "targetFilePath"):
			config[key] = r.strings(config[key], r.yamlFile)
		case is("env", "envs"):
			config[key] = r.strings(config[key], r.file)
		case is("files"):
			config[key] = r.strings(config[key], r.keyedFile)
		case is("patch", "patches", "jsonOp"):
			config[key] = r.strings(config[key], r.inline)
		case is("paths"):
			config[key] = r.strings(config[key], r.inlineOrFile)
		case is("replacements"):
			for _, replacement := range object.Items[map[string]any](config, key) {
				r.pluginFields(replacement)
			}
		}
	}
}

func (r *rewriter) strings(v any, f copier) any {
	return object.MapStrings(v, func(s string) string {
		r.one(&s, f)
		return s
	})
}

func (w *walker) inlineOrFile(v visit, entry string) (string, error) {
	if isInline(entry) {
		return w.generated(v, []byte(entry)), checkAliases("an inline patch", []byte(entry))
	}
	return w.yamlFile(v, entry)
}

func (w *walker) chartPlugin(v visit, k *types.Kustomization, config *unstructured.Unstructured) error {
	var plugin struct {
		types.HelmGlobals
		types.HelmChart
	}
	data, err := json.Marshal(config.Object)
	if err == nil {
		err = json.Unmarshal(data, &plugin)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", object.IDOf(config), err)
	}
	return w.chart(v, k, plugin.ChartHome, plugin.HelmChart)
}
