package setfile

import (
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/kubectl-addons/manifests"
)

func TestRandomEditsReachOnlyTheirEnvironment(t *testing.T) {
	const header = "apiVersion: kubectl-addons/v1\nkind: AddonSet\n"
	const block = header + "addons:\n- name: kured  # ours\nenvironments:\n- name: dev\n# a remark\n- addons:\n  - {name: kured, weight: 2}\n  name: prod"
	names, environments := []string{"kured", "metallb", "gateway-api"}, []string{"dev", "prod"}
	for seed, text := range []string{
		block,
		"\ufeff" + strings.ReplaceAll(block, "\n", "\r\n"),
		header + "# a remark\naddons: [{name: kured}]\nenvironments: [{name: dev, addons: []}, {name: prod}]\n",
	} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		dir, data := t.TempDir(), []byte(text)
		want := map[[2]string]bool{{"dev", "kured"}: true, {"prod", "kured"}: true}
		for range 30 {
			d, err := newDraft(dir, data)
			if err != nil {
				t.Fatal(err)
			}
			name, environment := names[random.IntN(len(names))], []string{"", "dev", "dev", "prod", "prod"}[random.IntN(5)]
			_, unlisted := d.Set.Find(name)
			adds := unlisted != nil || random.IntN(2) == 0
			if adds {
				_, err = d.AddNamed(name, Choices{Environment: environment})
			} else {
				_, err = d.Remove(environment, name)
			}
			for _, e := range environments {
				if e == environment || environment == "" && (!adds || unlisted != nil) {
					want[[2]string{e, name}] = adds
				}
			}
			maps.DeleteFunc(want, func(_ [2]string, has bool) bool { return !has })
			w, openErr := manifests.Open(overlay{dir, d.data})
			if err != nil || openErr != nil {
				t.Fatalf("adds=%t %s in %q: %v %v\n%s", adds, name, environment, err, openErr, data)
			}
			got := map[[2]string]bool{}
			for _, e := range environments {
				narrowed, _ := w.ForEnvironment(e)
				for _, a := range narrowed.Set.Addons {
					got[[2]string{e, a.Name}] = true
				}
			}
			if !maps.Equal(got, want) || !strings.Contains(string(d.data), "# a remark") {
				t.Fatalf("adds=%t %s in %q made\n%s\nof\n%s", adds, name, environment, d.data, data)
			}
			data = d.data
		}
	}
}
