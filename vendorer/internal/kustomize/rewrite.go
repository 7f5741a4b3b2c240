package kustomize

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"example.com/kubectl-addons/internal/yamlfile"
)

// rewriter changes the fields of one kustomization, and keeps the first error.
type rewriter struct {
	*walker
	v   visit
	err error
}

type copier func(visit, string) (string, error)

func (r *rewriter) one(field *string, f copier) {
	if r.err == nil && *field != "" {
		*field, r.err = f(r.v, *field)
	}
}

func (r *rewriter) each(list []string, f copier) {
	for i := range list {
		r.one(&list[i], f)
	}
}

// rewrite covers every field of a kustomization that can hold a path or a URL.
func (w *walker) rewrite(v visit, k *types.Kustomization) error {
	k.SortOptions = nil // each object gets a file of its own
	onlyResources := types.Kustomization{TypeMeta: k.TypeMeta, MetaData: k.MetaData, Resources: k.Resources}
	w.transforms = w.transforms || !reflect.DeepEqual(*k, onlyResources) || k.Kind != types.KustomizationKind || len(k.EnforceFields()) > 0
	w.ownOpenAPI = w.ownOpenAPI || len(k.OpenAPI) > 0
	if k.MetaData == nil {
		k.MetaData = &types.ObjectMeta{} // or `resources: []` would be written as an empty file
	}
	w.prefetch(v, slices.Concat(k.Resources, k.Components))

	r := &rewriter{walker: w, v: v}
	r.each(k.Resources, w.resource)
	r.each(k.Components, w.resource)
	r.each(k.Crds, w.yamlFile)
	r.each(k.Configurations, w.yamlFile)
	if schema := k.OpenAPI["path"]; schema != "" {
		r.one(&schema, w.yamlFile)
		k.OpenAPI["path"] = schema
	} else {
		delete(k.OpenAPI, "path")
	}
	for i := range k.ConfigMapGenerator {
		r.each(k.ConfigMapGenerator[i].FileSources, w.keyedFile)
		r.each(k.ConfigMapGenerator[i].EnvSources, w.file)
	}
	for i := range k.SecretGenerator {
		r.each(k.SecretGenerator[i].FileSources, w.keyedFile)
		r.each(k.SecretGenerator[i].EnvSources, w.file)
	}
	for _, patches := range [][]types.Patch{k.Patches, k.PatchesJson6902} { //nolint:staticcheck // upstreams still use it
		for i := range patches {
			r.one(&patches[i].Path, w.yamlFile)
			r.one(&patches[i].Patch, w.inline)
		}
	}
	for i := range k.Replacements {
		r.one(&k.Replacements[i].Path, w.yamlFile)
	}
	for _, plugins := range []*[]string{&k.Generators, &k.Transformers, &k.Validators} {
		if r.err == nil {
			*plugins, r.err = w.plugins(v, k, *plugins)
		}
	}
	if r.err != nil {
		return r.err
	}
	if err := w.charts(v, k); err != nil {
		return err
	}
	return w.modernize(v, k)
}

// keyedFile copies a generator's [KEY=]FILE.
func (w *walker) keyedFile(v visit, entry string) (string, error) {
	key, file, keyed := strings.Cut(entry, "=")
	if !keyed || strings.Contains(key, "://") {
		return w.file(v, entry)
	}
	name, err := w.file(v, file)
	return key + "=" + name, err
}

func (w *walker) inline(_ visit, text string) (string, error) {
	return text, checkAliases("an inline patch", []byte(text))
}

// modernize spells deprecated fields the new way where that means the same. For each that is left,
// kustomize writes advice to standard error, which nobody who vendors another's base can act on.
//
//nolint:staticcheck // the deprecated fields are its subject
func (w *walker) modernize(v visit, k *types.Kustomization) error {
	if len(k.CommonLabels) > 0 {
		k.Labels = append(k.Labels, types.Label{Pairs: k.CommonLabels, IncludeSelectors: true})
	}
	var merges []types.Patch
	for _, entry := range k.PatchesStrategicMerge {
		patches, err := w.mergePatches(v, string(entry))
		if err != nil {
			return err
		}
		merges = append(merges, patches...)
	}
	k.CommonLabels, k.PatchesStrategicMerge = nil, nil
	k.Patches = append(merges, k.Patches...)

	// Transformers run after these three fields, and patchesJson6902 before them.
	if len(k.Replicas)+len(k.Images)+len(k.Replacements) > 0 {
		return nil
	}
	var transformers []string
	for i, p := range k.PatchesJson6902 {
		config, err := json.Marshal(map[string]any{
			"apiVersion": builtin, "kind": "PatchJson6902Transformer", "metadata": map[string]string{"name": fmt.Sprint("patches-json-6902-", i)},
			"target": p.Target, "path": p.Path, "jsonOp": p.Patch,
		})
		if err != nil {
			return err
		}
		transformers = append(transformers, w.generated(v, config))
	}
	k.PatchesJson6902 = nil
	k.Transformers = append(transformers, k.Transformers...)
	return nil
}

// mergePatches gives each document a patch of its own, because `patches` fails on a file that deletes two objects.
func (w *walker) mergePatches(v visit, entry string) ([]types.Patch, error) {
	data, name := []byte(entry), "an inline patch"
	if !isInline(entry) {
		var err error
		if data, name, err = w.load(v, entry); err != nil {
			return nil, err
		}
		w.store(v, name, data)
	}
	if err := checkAliases(name, data); err != nil {
		return nil, err
	}
	nodes, err := yamlfile.Nodes(name, data)
	if err == nil && len(nodes) == 1 && !isInline(entry) {
		return []types.Patch{{Path: name}}, nil
	}
	var patches []types.Patch
	for _, node := range nodes {
		text, err := encode(node)
		if err != nil {
			return nil, err
		}
		patches = append(patches, types.Patch{Path: w.generated(v, text)})
	}
	return patches, err
}

// generated stores a file of our own making in the kustomization's folder, and returns its spelling.
func (w *walker) generated(v visit, data []byte) string {
	name := fmt.Sprintf("./.generated-%d.yaml", w.nextName())
	w.store(v, name, data)
	return name
}
