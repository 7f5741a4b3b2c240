package importer

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	yaml "go.yaml.in/yaml/v3"
)

// maxChartBytes is what `vendor` takes.
const maxChartBytes = 128 << 20

// placeChart gives a local chart its path in the workspace, which `vendor` reads nothing outside of.
func (r *run) placeChart(m *member) error {
	if m.LocalChart == "" {
		return nil
	}
	chart, err := realPath(m.LocalChart)
	if err != nil {
		return err
	}
	// A workspace that does not exist yet has no chart in it.
	if dir, err := realPath(r.Dir); err == nil {
		if inside, err := filepath.Rel(dir, chart); err == nil && filepath.IsLocal(inside) {
			m.Chart = "./" + filepath.ToSlash(inside)
			return nil
		}
	}
	if r.copied[chart] == "" {
		extension := filepath.Ext(chart)
		name := r.freePath(r.Dir, path.Join(chartsFolder, strings.TrimSuffix(filepath.Base(chart), extension)), extension)
		if err := r.copyChart(chart, name); err != nil {
			return fmt.Errorf("copying its chart into the workspace: %w", err)
		}
	}
	m.Chart = "./" + r.copied[chart]
	return nil
}

func realPath(name string) (string, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(name)
}

// copyChart copies a chart to name in the workspace, and the charts that it depends on to the same places beside it.
func (r *run) copyChart(chart, name string) error {
	r.copied[chart] = name
	r.result.Files = append(r.result.Files, name)
	if err := r.copyFiles(chart, name); err != nil {
		return err
	}
	for _, relative := range neighboursOf(chart) {
		from, err := realPath(filepath.Join(chart, relative))
		to := path.Join(name, relative)
		switch {
		case err == nil && r.copied[from] == to:
		case err != nil || path.IsAbs(relative) || !filepath.IsLocal(to) || r.freePath(r.Dir, to, "") != to:
			r.leaveOut("the dependency file://%s of %s: it could not be copied there; put it into the workspace, and write its path in that chart's Chart.yaml", relative, name)
		default:
			if err := r.copyChart(from, to); err != nil {
				return err
			}
		}
	}
	return nil
}

// neighboursOf returns the paths of a chart's dependencies that are on disk, and not inside it.
func neighboursOf(chart string) (paths []string) {
	var metadata struct{ Dependencies []struct{ Repository string } }
	data, _ := os.ReadFile(filepath.Join(chart, "Chart.yaml")) // an archive has its dependencies
	_ = yaml.Unmarshal(data, &metadata)                        // `vendor` reports what is wrong with it
	for _, d := range metadata.Dependencies {
		if relative, isOnDisk := strings.CutPrefix(d.Repository, "file://"); isOnDisk && !filepath.IsLocal(relative) {
			paths = append(paths, relative)
		}
	}
	return paths
}

func (r *run) copyFiles(chart, name string) error {
	var size int64
	return filepath.WalkDir(chart, func(from string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		info, err := os.Stat(from)
		if err != nil {
			return err
		}
		size += info.Size()
		if !info.Mode().IsRegular() || size > maxChartBytes {
			return fmt.Errorf("%s is not a plain file, or takes the chart past %d MiB; import into a workspace that has the chart inside it", from, maxChartBytes>>20)
		}
		data, err := os.ReadFile(from)
		r.files = append(r.files, newFile{path: filepath.Join(r.Dir, name, strings.TrimPrefix(from, chart)), data: data})
		return err
	})
}
