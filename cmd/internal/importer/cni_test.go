package importer

import (
	"strings"
	"testing"
)

func TestCNIIsTypedOnlyWhereItIsChosen(t *testing.T) {
	cni := func(environment, chart, text string) Release {
		r := release(environment, chart, values(t, text))
		r.Chart = chart
		return r
	}
	for name, c := range map[string]struct {
		imports           []Input
		environment       string
		id, chosen, notes string
	}{
		"a new set":             {imports: []Input{input(cni("", "cilium", "{}"))}, id: "cni/cilium", chosen: "cilium"},
		"chained":               {imports: []Input{input(cni("", "cilium", "cni: {chainingMode: aws-cni}"))}, id: "addon/cilium", chosen: "none"},
		"two in one cluster":    {imports: []Input{input(cni("", "cilium", "{}"), cni("", "flannel", "{}"))}, id: "addon/cilium", chosen: "none", notes: "`cni: cilium`"},
		"a set that has chosen": {imports: []Input{input(release("", "web", nil)), input(cni("", "cilium", "{}"))}, id: "addon/cilium", chosen: "none", notes: "`cni: cilium`"},
		"one for each environment": {
			imports: []Input{input(cni("dev", "flannel", "{}"), cni("prod", "cilium", "{}"))}, environment: "prod", id: "cni/cilium", chosen: "cilium",
		},
		"a later environment": {
			imports: []Input{input(cni("dev", "cilium", "{}")), input(cni("prod", "cilium", "a: 1"))}, environment: "prod", id: "cni/cilium", chosen: "cilium",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir, notes := t.TempDir(), ""
			for _, in := range c.imports {
				result, err := Import(in, Options{Dir: dir})
				must(t, err)
				notes = strings.Join(result.LeftOut, "\n")
			}
			set := addonsIn(t, dir, c.environment)
			_, err := set.Find(c.id)
			must(t, err)
			if set.CNI != c.chosen || !strings.Contains(notes, c.notes) || c.notes == "" && notes != "" {
				t.Errorf("the CNI is %q, with the notes %q", set.CNI, notes)
			}
		})
	}
}
