package lock

import (
	"slices"
	"strings"
	"testing"
)

func TestEnvironmentsHaveAFormatOfTheirOwn(t *testing.T) {
	both := &Lock{Addons: []Addon{
		{Type: "addon", Name: "web", Version: "2", Environments: []string{"dev"}, Subfolder: "@dev"},
		{Type: "addon", Name: "web", Version: "1", Environments: []string{"staging", "prod"}},
		{Type: "addon", Name: "dns"},
	}}
	data, err := both.Encode()
	if err != nil || !strings.Contains(string(data), "apiVersion: kubectl-addons/v1.2\n") {
		t.Fatalf("%v\n%s", err, data)
	}
	decoded, err := Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	if dev, prod, qa := decoded.For("dev"), decoded.For("prod"), decoded.For("qa"); dev.Find("addon/web").Version != "2" ||
		prod.Find("addon/web").Version != "1" || qa.Find("addon/web") != nil || qa.Find("addon/dns") == nil {
		t.Errorf("dev %v, prod %v, qa %v", dev, prod, qa)
	}
	for want, damage := range map[string]func(*Addon){
		"lists addon/web twice":    func(a *Addon) { a.Environments = []string{"dev", "prod"} },
		"addon/web twice; restore": func(a *Addon) { a.Environments = nil },
		"is no subfolder":          func(a *Addon) { a.Subfolder = "../dev" },
		"not inside":               func(a *Addon) { a.Files = []File{{Path: "manifests/addon/web/a.yaml"}} },
	} {
		damaged := &Lock{Addons: slices.Clone(both.Addons)}
		damage(&damaged.Addons[0])
		data, _ := damaged.Encode()
		if _, err := Decode(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
