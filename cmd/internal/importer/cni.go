package importer

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
)

// cniChart matches the charts that have a primary CNI's own DaemonSet. One that has only its operator is left out,
// since `install` would take the DaemonSet that the operator makes for somebody else's CNI.
var cniChart = regexp.MustCompile(`^(rke2-)?(antrea|aws-vpc-cni|canal|cilium|flannel|kube-ovn(-v2)?|kube-router|weave-net)(-v?\d.*\.tgz|[:@].*)?$`)

// isCNI reports a release that gives its cluster the pod network, and is not chained to another that does.
func (r Release) isCNI() bool {
	chart, _, _ := strings.Cut(cmp.Or(r.Chart, r.LocalChart), "?")
	mode := cmp.Or(object.Get[string](r.Values, "cni", "chainingMode"), "none")
	return cniChart.MatchString(path.Base(chart)) && (mode == "none" || mode == "portmap")
}

// typeOf returns the type for a new entry. A CNI that is not chosen is not installed, so it gets
// its type only where the import may also write the choice.
func (r *run) typeOf(g *group) string {
	canChoose, isCNI := true, false
	for _, release := range g.releases {
		if release.Disabled {
			continue
		}
		if !release.isCNI() {
			return ""
		}
		hasRival := slices.ContainsFunc(r.Releases, func(other Release) bool {
			return other.Environment == release.Environment && other.id() != release.id() && !other.Disabled && other.isCNI()
		})
		canChoose, isCNI = canChoose && !hasRival && r.isNew(release.Environment), true
	}
	if isCNI && canChoose {
		return manifests.TypeCNI
	}
	if isCNI {
		r.leaveOut("%s as the primary CNI: it is an ordinary addon, which others do not wait for. "+
			"If it is the cluster's only CNI, write `type: cni` in its entry and `cni: %[1]s` in the set or the environment, before you vendor", g.name)
	}
	return ""
}

// isNew reports an environment, or with "" a set, that this import starts.
func (r *run) isNew(environment string) bool {
	return slices.Contains(r.fresh, environment) || environment == "" && r.isStarted
}

// chooseCNI makes an entry of that type the CNI of the member's environment.
func (r *run) chooseCNI(entry manifests.Addon, m member) error {
	switch {
	case entry.Type != manifests.TypeCNI || m.Disabled:
	case !r.isNew(m.Environment):
		r.leaveOut("%s as the primary CNI%s: it is installed only if it is chosen, so write `cni: %[1]s` in that environment", entry.Name, inEnvironment(m.Environment))
	case m.Environment == "":
		return r.draft.ChooseCNI(entry.Name)
	default:
		r.cnis[m.Environment] = entry.Name
	}
	return nil
}
