package plan

import (
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/order"
)

func TestMirrorsWarnOnceOfWhatTheyCannotMove(t *testing.T) {
	digest := lock.Hash([]byte("an image"))
	w := workspace(t, "", app(
		conf("injector", `values: "{hub: r.test, tag: v1, proxy: {image: proxy}, init: {image: proxy}}"`),
		conf("others", `aImage: "r.test/a:1@`+digest+`", bImage: "m.test/b:1", cImage: "r.test/*", dImage: auto`),
		job("cleanup", `helm.sh/hook: pre-delete, note: "r.test/cleaner:v1"`),
	))
	w.All[0].Locked.Images = []lock.Image{{Name: "r.test/a:1", Digest: digest}}
	inv := &inventory.Inventory{Addons: map[string]*inventory.Record{}}
	install := func(mirrors mirror.Rules) []string {
		w.Settings.Rendering.Mirrors = mirrors
		a := newAddon(order.Step{Addon: w.All[0]}, inv, w)
		inv.Addons[a.ID()] = a.Next
		return checkUnmirrored([]*Addon{a}, w.Settings.Rendering).Warnings
	}
	if got := install(nil); got != nil {
		t.Errorf("with no mirror: %q", got)
	}
	mirrors := mirror.Rules{"r.test": "m.test"}
	got := install(mirrors)
	if len(got) != 2 || !strings.Contains(got[0], `"r.test/proxy:v1"`) || strings.Count(got[0], "{kind: ConfigMap") != 2 || !strings.Contains(got[1], "r.test/cleaner:v1") {
		t.Errorf("with a new mirror: %q", got)
	}
	if got := install(mirrors); got != nil {
		t.Errorf("a second time: %q", got)
	}
}
