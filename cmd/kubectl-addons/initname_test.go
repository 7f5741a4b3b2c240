package main

import (
	"strings"
	"testing"
)

func TestInitGivesEachTeamItsOwnSetName(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(map[string]string{"own1/.git/HEAD": "", "own2/addons/.git/HEAD": "", "mono/.git/HEAD": ""})
	for dir, want := range map[string]string{
		"team1/addons":          "team1-addons",
		"team2/addons":          "team2-addons",
		"team1/k8s-addons/prod": "team1-k8s-addons-prod",
		"team1/clusters/ibiza":  "ibiza",
		"own1/monitoring":       "own1-monitoring",
		"own2/addons":           "own2-addons",
		"mono/team1/monitoring": "mono-team1-monitoring",
	} {
		u.run(0, "init", "--dir", dir, "--cni-plugin", "none")
		wantText(t, u.read(dir+"/addons.yaml"), "\nname: "+want+"\n")
	}

	names := map[string]bool{}
	long := strings.Repeat("x", 70)
	for _, dir := range []string{long + "1/addons", long + "2/addons", "северный/addons", "южный/addons"} {
		u.run(0, "init", "--dir", dir, "--cni-plugin", "none")
		_, rest, _ := strings.Cut(u.read(dir+"/addons.yaml"), "\nname: ")
		name, _, _ := strings.Cut(rest, "\n")
		if names[name] || len(name) > 63 {
			t.Errorf("%s got the name %s", dir, name)
		}
		names[name] = true
	}

	u.write(map[string]string{"team1/addons/addons.yaml": "apiVersion: kubectl-addons/v1\nkind: AddonSet\nname: addons\naddons: []\n"})
	u.run(0, "add", "--dir", "team1/addons", "kured")
	wantText(t, u.read("team1/addons/addons.yaml"), "\nname: addons\n")
}
