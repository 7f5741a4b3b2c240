package vendorer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer/internal/sources"
)

const ruleUntested = "untested"

// checkPromoted refuses an addon that its own settings keep from being what the source runs,
// and adds to its review what it gets although the source has not run it.
func (j *job) checkPromoted(context.Context) error {
	if j.promoted == nil {
		return nil
	}
	from := j.promotion.from.Environment
	if theirs, ours := j.difference(); theirs != ours {
		return fmt.Errorf("%s runs %s, but this environment's settings give %s. A promotion changes only `version`: give both the same source in %s, "+
			"with ${version} where they differ, or name the other addons to promote just those", from, theirs, ours, manifests.SetFile)
	}
	var findings []Finding
	untested := func(severity Severity, what, why string) {
		findings = append(findings, Finding{Severity: severity, Rule: ruleUntested, Message: fmt.Sprintf("%s is untested: %s %s", what, from, why)})
	}
	const (
		unused = "does not use it"
		kept   = unused + ", so it stays as it is locked"
	)
	old := cmp.Or(j.old, &lock.Addon{})
	for _, m := range j.entry.Images {
		what := fmt.Sprintf("image %s (%s)", m.Name, short(m.Digest))
		// The same digest under another name is a copy in another registry.
		if slices.ContainsFunc(j.promoted.Images, func(tested lock.Image) bool { return tested.Digest == m.Digest }) {
			continue
		}
		switch other, replaces := successor(m, without(j.promoted.Images, j.entry.Images)); {
		case replaces:
			untested(Medium, what, fmt.Sprintf("runs %s (%s) in its place, and this environment's own settings choose another", other.Name, short(other.Digest)))
		case len(without([]lock.Image{m}, old.Images)) > 0:
			untested(Medium, what, unused)
		default:
			untested(Low, what, kept)
		}
	}
	_, onlyHere := unsharedSources(j.promoted, &j.entry)
	for _, s := range onlyHere {
		if slices.Contains(old.Sources, s) {
			untested(Low, describe(s), kept)
		} else {
			untested(Medium, describe(s), unused)
		}
	}
	j.report.Findings = slices.Concat(j.report.Findings, findings)
	slices.SortStableFunc(j.report.Findings, func(a, b Finding) int { return gravity(b) - gravity(a) })
	return nil
}

func gravity(f Finding) int { return slices.Index([]Severity{Low, Medium, High}, f.Severity) }

// difference describes the first thing that the new entry has in place of the source's, or returns two equal texts.
func (j *job) difference() (theirs, ours string) {
	if j.promoted.Version != j.entry.Version {
		return "version " + cmp.Or(j.promoted.Version, "none"), "version " + cmp.Or(j.entry.Version, "none")
	}
	if eks, pinned := j.addon.Source.EKS, j.promoted.Managed["eks"]; eks != nil && pinned != "" && eks.Version != "" && !admitsEKS(eks.Version, pinned) {
		return "EKS version " + pinned, "EKS version " + eks.Version
	}
	onlySource, onlyHere := unsharedSources(j.promoted, &j.entry)
	for _, a := range onlySource {
		for _, b := range onlyHere {
			// Beside a chart, a download is a values file or an extra manifest, which each environment may have of its own.
			isExtra := a.Kind == "http" && j.addon.Source.Helm != nil
			if a.URL == b.URL || a.Kind == b.Kind && !isExtra {
				return describe(a), describe(b)
			}
		}
	}
	if j.addon.Source.Helm != nil {
		return j.chartDifference(onlySource, onlyHere)
	}
	switch {
	case len(onlySource) > 0 && len(onlySource) == len(remoteSources(j.promoted)):
		return describe(onlySource[0]), "another source"
	case len(onlyHere) > 0 && len(onlyHere) == len(remoteSources(&j.entry)):
		return "another source", describe(onlyHere[0])
	}
	return "", ""
}

// chartDifference lets two addresses pass only if they gave the same content.
func (j *job) chartDifference(onlySource, onlyHere []lock.Source) (theirs, ours string) {
	stated, _ := j.promotion.from.Set.Find(j.addon.ID()) // it was selected
	theirs, ours = chartOf(stated), chartOf(j.addon)
	isChart := func(s lock.Source) bool { return s.Kind == "chart" || s.Kind == "oci" }
	if slices.ContainsFunc(j.entry.Sources, isChart) && !slices.ContainsFunc(slices.Concat(onlySource, onlyHere), isChart) {
		return "", ""
	}
	return theirs, ours
}

func chartOf(a manifests.Addon) string {
	helm := a.Source.Redacted().Helm
	if helm == nil {
		return "no chart"
	}
	return strings.TrimSuffix("the chart "+strings.TrimPrefix(helm.Chart, "./")+" of "+helm.Repo, " of ")
}

func describe(s lock.Source) string {
	return fmt.Sprintf("%s (%s)", strings.TrimSpace(s.URL+" "+s.Ref), short(cmp.Or(s.Commit, s.Checksum)))
}

// remoteSources leaves out the workspace's files, and the ranges that led to other sources.
func remoteSources(entry *lock.Addon) []lock.Source {
	return slices.DeleteFunc(slices.Clone(entry.Sources), func(s lock.Source) bool { return s.Kind == "local" || s.Commit+s.Checksum == "" })
}

// unsharedSources compares content, since the same chart may come from two repositories.
func unsharedSources(a, b *lock.Addon) (onlyA, onlyB []lock.Source) {
	only := func(entry, other *lock.Addon) []lock.Source {
		return slices.DeleteFunc(remoteSources(entry), func(s lock.Source) bool {
			return slices.ContainsFunc(other.Sources, func(o lock.Source) bool { return o.Commit == s.Commit && o.Checksum == s.Checksum })
		})
	}
	return only(a, b), only(b, a)
}

// admitsEKS allows for the build number of an EKS version, which semver takes for a prerelease.
func admitsEKS(spec, version string) bool {
	release, _, _ := strings.Cut(version, "-")
	return sources.Satisfies(spec, version) || sources.Satisfies(spec, release)
}
