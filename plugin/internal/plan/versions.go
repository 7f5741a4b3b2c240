package plan

import (
	"regexp"

	"github.com/Masterminds/semver/v3"

	"example.com/kubectl-addons/plugin/internal/report"
)

var versionInTag = regexp.MustCompile(`^(?:.*[-/])??v?(\d+(?:\.\d+){1,2}(?:[-+].*)?|\d{1,4})$`)

// versionOf reads 1.2.3, v1.2 and kured-5.6.2. A branch or a commit gives nil.
func versionOf(tag string) *semver.Version {
	m := versionInTag.FindStringSubmatch(tag)
	if m == nil {
		return nil
	}
	version, _ := semver.NewVersion(m[1])
	return version
}

func checkDowngrade(a *Addon) (f report.Findings) {
	if a.Old == nil || a.Managed {
		return f
	}
	from, to := versionOf(a.Old.Version), versionOf(a.Next.Version)
	if from != nil && to != nil && to.LessThan(from) {
		f.Ask("This downgrades %s from %s to %s.", a.ID(), a.Old.Version, a.Next.Version)
	}
	return f
}

// checkKubernetesVersion concerns what the check of served APIs cannot see: charts choose fields by version.
func checkKubernetesVersion(vendoredFor, running string, addons []*Addon) (f report.Findings) {
	stated, actual := versionOf(vendoredFor), versionOf(running)
	if stated == nil || actual == nil || stated.Minor() == actual.Minor() {
		return f
	}
	for _, a := range addons {
		if a.Source.Helm != nil && !a.Managed && a.changing() && stated.Minor() > actual.Minor()+1 {
			f.Ask("The chart of %s was rendered for Kubernetes %s, and the cluster runs %s: set kubernetesVersion and vendor again, or go on as it is.",
				a.ID(), vendoredFor, running)
		}
	}
	f.Warn("the set was vendored for Kubernetes %s, and the cluster runs %s", vendoredFor, running)
	return f
}
