package plugin

import (
	"context"
	"regexp"
	"slices"

	"github.com/Masterminds/semver/v3"

	"example.com/kubectl-addons/internal/object"
)

// prepare does everything that comes before the first write of an install. Refusals collect in the reporter.
func (s *session) prepare(ctx context.Context) error {
	if err := s.checkOptions(); err != nil {
		return err
	}
	if err := s.connect(ctx, s.loadFiles); err != nil {
		return err
	}
	s.resolveSettings()
	if err := s.order(); err != nil {
		return err
	}
	if t := s.cniTask(); t != nil && t.old == nil {
		go func() { _, _ = s.detectCNI() }() // checkCNI takes the answer
	}
	s.survey(ctx)
	s.checkCNI(ctx)
	s.planRemovals(ctx)
	s.checkManagedRemovals(ctx)
	for _, t := range s.tasks {
		s.checkOwnership(t)
		s.checkVariables(t, s.refuse)
		s.checkDowngrade(t)
		if n := len(t.Objects); n > object.MaxPerAddon {
			s.refuse("%s has %d objects, and an addon may have %d: split it", t.ID(), n, object.MaxPerAddon)
		}
	}
	s.checkReplacedCRDs()
	if s.settings.NoDigests {
		s.warn("images run by tag, not by digest, so nothing proves that they are what was reviewed; undo this with --no-digests=false")
	}
	if s.writes() {
		s.checkKubernetesVersion()
		s.checkPermissions(ctx)
	}
	return context.Cause(ctx)
}

// writes reports whether the run has anything to write, if only to the inventory.
func (s *session) writes() bool {
	return s.clusterChanged() || len(s.oldCNI)+len(s.departed) > 0 || slices.ContainsFunc(s.tasks, func(t *task) bool {
		return t.applies() || t.recordChanged() || t.dropped.changes()
	})
}

var versionInTag = regexp.MustCompile(`^(?:.*[-/])??v?(\d+(?:\.\d+){1,2}(?:[-+].*)?|\d{1,4})$`)

// versionOf reads 1.2.3, v1.2 and kured-5.6.2. A branch or a commit gives nil.
func versionOf(tag string) *semver.Version {
	if m := versionInTag.FindStringSubmatch(tag); m != nil {
		v, _ := semver.NewVersion(m[1])
		return v
	}
	return nil
}

func (s *session) checkDowngrade(t *task) {
	if t.old == nil || t.Managed {
		return
	}
	if from, to := versionOf(t.old.Version), versionOf(t.next.Version); from != nil && to != nil && to.LessThan(from) {
		s.needConsent("This downgrades %s from %s to %s.", t.ID(), t.old.Version, t.next.Version)
	}
}

// checkKubernetesVersion concerns what the check of served APIs cannot see: charts choose fields by version.
func (s *session) checkKubernetesVersion() {
	stated, actual := versionOf(s.set().KubernetesVersion), versionOf(s.serverVersion)
	if stated == nil || actual == nil || stated.Minor() == actual.Minor() {
		return
	}
	for _, t := range s.tasks {
		if t.Source.Helm != nil && !t.Managed && t.changing() && stated.Minor() > actual.Minor()+1 {
			s.needConsent("The chart of %s was rendered for Kubernetes %s, and the cluster runs %s: set kubernetesVersion and vendor again, or go on as it is.",
				t.ID(), s.set().KubernetesVersion, s.serverVersion)
		}
	}
	s.warn("the set was vendored for Kubernetes %s, and the cluster runs %s", s.set().KubernetesVersion, s.serverVersion)
}

func (s *session) checkReplacedCRDs() {
	for _, name := range s.ReplaceCRDs {
		id := object.ID{Group: object.CRD.Group, Kind: object.CRD.Kind, Name: name}
		if !slices.ContainsFunc(s.tasks, func(t *task) bool { return t.Ships(id) }) {
			s.refuse("--replace-crd %s: no addon of this run has that CRD; give its full name, PLURAL.GROUP", name)
		}
	}
}
