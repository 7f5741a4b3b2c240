package manifests

import (
	"strings"
	"testing"
)

func TestABadFactIsRefused(t *testing.T) {
	for variable, want := range map[string]string{
		"{fromCluster: podCidr}":               `did you mean "podCIDR"`,
		"{fromCluster: podCIDR, secret: true}": "cannot be secret",
		"{fromCluster: none}":                  "has no recipe",
	} {
		_, err := Open(setFS("addons: [{name: a, source: {manifests: [a.yaml]}, variables: {A: " + variable + "}}]"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", variable, err, want)
		}
	}
}

func TestARecipesFactGoesWithTheSettingThatUsedIt(t *testing.T) {
	for values, want := range map[string]bool{
		"{debug: {enabled: true}}":                                        true,
		"{ipam: {operator: {clusterPoolIPv4PodCIDRList: [10.1.0.0/16]}}}": false,
	} {
		w := mustOpen(t, setFS("addons: [{name: cilium, source: {helm: {values: "+values+"}}}]"))
		if _, declared := w.Set.Addons[0].Variables["POD_CIDR"]; declared != want {
			t.Errorf("%s: POD_CIDR is declared: %v", values, declared)
		}
	}
}
