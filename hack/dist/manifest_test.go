package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"example.com/kubectl-addons/internal/testkit/testenv"
)

func readYAML(t *testing.T, path string, into any) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestManifestCoversEveryPlatformThatGoReleaserBuilds(t *testing.T) {
	t.Chdir(testenv.Root(t))
	var config struct {
		Builds []struct{ Goos, Goarch []string }
	}
	readYAML(t, ".goreleaser.yaml", &config)
	dir, archives := t.TempDir(), map[string]string{}
	for _, goos := range config.Builds[0].Goos {
		for _, goarch := range config.Builds[0].Goarch {
			archives[fmt.Sprintf("kubectl-addons_v1.2.3_%s_%s.tar.gz", goos, goarch)] = goos + goarch
		}
	}
	testenv.WriteFiles(t, dir, archives)
	if err := run([]string{"manifest", "-tag=v1.2.3", "-repository=owner/name", "-dir", dir}); err != nil {
		t.Fatal(err)
	}
	var manifest struct {
		Spec struct {
			Platforms []struct {
				URI, Sha256, Bin string
				Selector         struct{ MatchLabels struct{ OS, Arch string } }
			}
		}
	}
	readYAML(t, filepath.Join(dir, "addons.yaml"), &manifest)
	if len(manifest.Spec.Platforms) != len(archives) {
		t.Errorf("%d platforms for %d archives", len(manifest.Spec.Platforms), len(archives))
	}
	for _, p := range manifest.Spec.Platforms {
		goos, goarch := p.Selector.MatchLabels.OS, p.Selector.MatchLabels.Arch
		name := strings.TrimPrefix(p.URI, "https://github.com/owner/name/releases/download/v1.2.3/")
		if archives[name] != goos+goarch || p.Sha256 != fmt.Sprintf("%x", sha256.Sum256([]byte(goos+goarch))) || strings.HasSuffix(p.Bin, ".exe") != (goos == "windows") {
			t.Errorf("wrong entry: %+v", p)
		}
	}
	for _, tag := range []string{"", "1.2.3", "v1.2", "v9.9.9"} {
		if run([]string{"manifest", "-tag", tag, "-dir", dir}) == nil {
			t.Errorf("rendered a manifest for %q", tag)
		}
	}
}
