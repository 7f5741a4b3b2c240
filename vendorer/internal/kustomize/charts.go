package kustomize

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/redact"
	"example.com/kubectl-addons/vendorer/internal/helm"
)

// charts turns helmCharts into resources.
func (w *walker) charts(v visit, k *types.Kustomization) error {
	var home string
	if k.HelmGlobals != nil {
		home = k.HelmGlobals.ChartHome
	}
	for _, chart := range k.HelmCharts {
		chart.Namespace = cmp.Or(chart.Namespace, v.namespace)
		if err := w.chart(v, k, home, chart); err != nil {
			return err
		}
	}
	k.HelmCharts, k.HelmGlobals = nil, nil
	return nil
}

func (w *walker) chart(v visit, k *types.Kustomization, home string, entry types.HelmChart) error {
	values, err := w.chartValues(v, entry)
	if err != nil {
		return fmt.Errorf("chart %s: %w", entry.Name, err)
	}
	objects, err := w.sources.Chart(Chart{HelmChart: entry, Home: v.Join(cmp.Or(home, types.HelmDefaultHome)), Values: values})
	if err != nil {
		return err
	}
	w.rendered++
	m := &manifest{name: "chart " + entry.Name}
	for _, u := range objects {
		// kustomize's mark for a chart's objects, whose namespaces it then leaves alone.
		if object.Get[map[string]any](u.Object, "metadata", "annotations") == nil {
			unstructured.RemoveNestedField(u.Object, "metadata", "annotations")
		}
		if err := unstructured.SetNestedField(u.Object, "true", "metadata", "annotations", konfig.HelmGeneratedAnnotation); err != nil {
			return err
		}
		data, err := object.Encode(u)
		if err != nil {
			return err
		}
		m.data = append(append(m.data, "---\n"...), data...)
	}
	name := fmt.Sprintf("./.chart-%d.yaml", w.nextName())
	m.inMemory = path.Join(v.inMemory(), name)
	w.manifests = append(w.manifests, m)
	k.Resources = append(k.Resources, name)
	return nil
}

func (w *walker) chartValues(v visit, entry types.HelmChart) (map[string]any, error) {
	if !slices.Contains([]string{"", "override", "merge", "replace"}, entry.ValuesMerge) {
		return nil, fmt.Errorf("valuesMerge %q must be override, merge or replace", entry.ValuesMerge)
	}
	var values map[string]any
	for i, file := range append([]string{entry.ValuesFile}, entry.AdditionalValuesFiles...) {
		if file != "" {
			data, _, err := w.load(v, file)
			if err != nil {
				return nil, err
			}
			if values, err = helm.MergeFile(values, redact.URL(file), data); err != nil {
				return nil, err
			}
		}
		switch {
		case i > 0 || len(entry.ValuesInline) == 0:
		case entry.ValuesMerge == "replace":
			values = entry.ValuesInline
		case entry.ValuesMerge == "merge":
			values = helm.Merge(entry.ValuesInline, values)
		default:
			values = helm.Merge(values, entry.ValuesInline)
		}
	}
	return values, nil
}
