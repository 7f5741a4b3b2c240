package render

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"maps"
	"slices"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"
)

// Files are a chart's files by path, with those of its dependencies.
type Files map[string][]byte

// FilesOf returns what Unpack needs to give c again, less its schemas. Call it before Prepare, which changes c.
func FilesOf(c *chart.Chart) (Files, error) {
	metadata, err := yaml.Marshal(c.Metadata)
	if err != nil {
		return nil, err
	}
	files := Files{"Chart.yaml": metadata}
	for _, f := range slices.Concat(c.Templates, c.Files) {
		files[f.Name] = f.Data
	}
	for _, f := range c.Raw {
		if f.Name == "values.yaml" {
			files[f.Name] = f.Data
		}
	}
	dependencies := slices.SortedFunc(slices.Values(c.Dependencies()), func(a, b *chart.Chart) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Metadata.Version, b.Metadata.Version))
	})
	for i, dependency := range dependencies {
		inner, err := FilesOf(dependency)
		if err != nil {
			return nil, err
		}
		for name, data := range inner {
			files[fmt.Sprintf("charts/%d-%s/%s", i, dependency.Name(), name)] = data
		}
	}
	return files, nil
}

// Pack returns the files as a chart's archive. Equal files give equal bytes.
func (files Files) Pack() ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: "chart/" + name, Mode: 0o644, Size: int64(len(files[name]))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	err := zipper.Close()
	return packed.Bytes(), err
}

// Unpack reads an archive, and prepares its chart.
func Unpack(archive []byte, r Release) (*Chart, error) {
	c, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	return Prepare(c, r)
}
