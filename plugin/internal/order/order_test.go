package order

import (
	"fmt"
	"testing"

	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
)

func TestAChartFollowsTheAddonWhoseAPIItWasRenderedFor(t *testing.T) {
	for _, c := range []struct {
		name                 string
		from, named, reverse []string
		want                 string
	}{
		{name: "an answer that changed nothing", named: []string{"addon/app"}, want: "[app]"},
		{name: "the whole set", from: []string{"addon/crds"}, want: "[crds app]"},
		{name: "by name", from: []string{"addon/crds"}, named: []string{"addon/app"}, want: "[crds app]"},
		{name: "a cycle", from: []string{"addon/crds"}, named: []string{"addon/app"}, reverse: []string{"addon/app"}, want: "[app crds]"},
		{name: "a CNI that was not chosen", from: []string{"cni/other"}, want: "[app crds]"},
	} {
		app := &addon.Addon{Addon: manifests.Addon{Type: "addon", Name: "app"}}
		app.Locked.APIs = []lock.API{{Name: "a.test/v1", Found: true, From: c.from}}
		crds := &addon.Addon{Addon: manifests.Addon{Type: "addon", Name: "crds", Needs: c.reverse}}
		steps, err := Make(Request{Addons: []*addon.Addon{app, crds}, Named: c.named})
		var got []string
		for _, step := range steps {
			got = append(got, step.Name)
		}
		if err != nil || fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, %v; want %s", c.name, got, err, c.want)
		}
	}
}

func TestWhatTheCNINeedsMayUseANetworkThatIsThere(t *testing.T) {
	cni := &addon.Addon{Addon: manifests.Addon{Type: manifests.TypeCNI, Name: "net", Needs: []string{"addon/multus"}}}
	chained := &addon.Addon{Addon: manifests.Addon{Type: "addon", Name: "multus"}}
	r := Request{Addons: []*addon.Addon{cni, chained}, HasNetwork: func() bool { return false }}
	if _, err := Make(r); err == nil {
		t.Error("a cluster with no network got an order")
	}
	r.HasNetwork = func() bool { return true }
	if steps, err := Make(r); err != nil || steps[0].Addon != chained {
		t.Errorf("got %v, %v", steps, err)
	}
}
