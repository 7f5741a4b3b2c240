package bundle

import (
	"fmt"
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/vendorer"
)

func TestCreateWarnsOfEachImageThatItCannotCarry(t *testing.T) {
	s := newSite(t)
	s.Image("r.test/proxy:v1")
	s.Image("r.test/tool:v1")
	create := func(rules string) *Created {
		testenv.WriteFiles(t, s.dir, map[string]string{
			"addons.yaml": "{apiVersion: kubectl-addons/v1, kind: AddonSet, addons: [{name: app, source: {manifests: [app.yaml]}, imageRules: {" + rules + "}}]}",
			"app.yaml":    `{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {values: "{hub: r.test, tag: v1, proxy: {image: proxy}}", script: "run r.test/tool:v1"}}`,
		})
		must(vendorer.Vendor(t.Context(), s.dir, vendorer.Options{Mirrors: s.Mirrors(), CacheDir: t.TempDir()}))
		return must(s.create(t.Context()))
	}
	warnings := create("").Warnings
	if len(warnings) != 2 || !strings.Contains(warnings[0], "imageRules.pin") || !strings.Contains(warnings[1], `"r.test/proxy:v1"`) {
		t.Fatalf("got %q", warnings)
	}
	_, rule, _ := strings.Cut(warnings[1], "imageRules.split: ")
	if created := create("pin: [r.test/tool], split: [" + rule + "]"); len(created.Warnings) > 0 || len(created.Images) != 2 {
		t.Errorf("after following the advice: %+v", created)
	}
	if got := create("ignore: [r.test/*]").Warnings; len(got) != 1 || !strings.Contains(fmt.Sprint(got), "ignore rule") {
		t.Errorf("with an ignored image and an ignored look-alike: %q", got)
	}
}
