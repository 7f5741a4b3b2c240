package setfile

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-addons/manifests"
)

func TestAnEnvironmentsVersionChangesNothingElse(t *testing.T) {
	const start = header + "addons:\n  - name: web # ours\n    version: 1.0.0\nenvironments:\n"
	for before, after := range map[string]string{
		"  - name: dev # first\n  # last\n  - name: prod\n":                                 "  - name: dev # first\n    addons:\n      - name: web\n        version: 2.0.0\n  # last\n  - name: prod\n",
		"  - name: dev\n    addons:\n      - {name: web, version: 1.5.0} # why\n":           "  - name: dev\n    addons:\n      - {name: web, version: 2.0.0} # why\n",
		"  - name: dev\n    addons:\n      - name: web\n        # big\n        weight: 3\n": "  - name: dev\n    addons:\n      - name: web\n        version: 2.0.0\n        # big\n        weight: 3\n",
		"  - {name: dev}\n":             "  - {name: dev, addons: [{name: web, version: 2.0.0}]}\n",
		"  - {name: dev, addons: []}\n": "  - {name: dev, addons: [{name: web, version: 2.0.0}]}\n",
		"  - name: dev":                 "  - name: dev\n    addons:\n      - name: web\n        version: 2.0.0\n",
	} {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			got, err := SetVersionIn([]byte(strings.ReplaceAll(start+before, "\n", lineEnd)), "dev", manifests.Addon{Name: "web", Type: "addon"}, "2.0.0")
			if diff := cmp.Diff(strings.ReplaceAll(start+after, "\n", lineEnd), string(got)); diff != "" || err != nil {
				t.Errorf("%v\n%s", err, diff)
			}
		}
	}
}

func TestAVersionThatAnAliasWouldCarryToAnotherEnvironmentIsRefused(t *testing.T) {
	const set = header + "addons: [{name: web}]\nenvironments:\n- {name: dev, addons: &both [{name: web, version: 1.0.0}]}\n- {name: prod, addons: *both}\n"
	for _, name := range []string{"dev", "prod"} {
		if got, err := SetVersionIn([]byte(set), name, manifests.Addon{Name: "web"}, "2.0.0"); err == nil {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}
