package importer

import (
	"path/filepath"
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/testkit/testenv"
)

func TestCopiedChartBringsItsDependencies(t *testing.T) {
	outside, dir := t.TempDir(), t.TempDir()
	testenv.WriteFiles(t, outside, map[string]string{
		"a/Chart.yaml":      "dependencies: [{repository: file://../common}, {repository: file://./inner}]",
		"b/Chart.yaml":      "dependencies: [{repository: file://../common/}, {repository: file://../../../far}]",
		"common/Chart.yaml": "dependencies: [{repository: file://../a}]",
	})
	var releases []Release
	for _, name := range []string{"a", "b"} {
		releases = append(releases, Release{Name: name, Namespace: "apps", LocalChart: filepath.Join(outside, name)})
	}
	result, err := Import(input(releases...), Options{Dir: dir})
	must(t, err)
	if filesIn(t, dir)["addon-charts/common/Chart.yaml"] == "" {
		t.Errorf("it wrote only %v", result.Files)
	}
	if len(result.LeftOut) != 1 || !strings.Contains(result.LeftOut[0], "file://../../../far of addon-charts/b") {
		t.Errorf("it says %q", result.LeftOut)
	}
}
