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
	if j.old != nil && len(j.report.Drift)+len(j.report.Changes) == 0 {
		return nil
	}
	var findings []Finding
	untested := func(isNew bool, what string) {
		f := Finding{Severity: Medium, Rule: ruleUntested, Message: fmt.Sprintf("%s is untested: %s does not use it", what, from)}
		if !isNew {
			f.Severity = Low
			f.Message += ", so it stays as it is locked"
		}
		findings = append(findings, f)
	}
	old := cmp.Or(j.old, &lock.Addon{})
	for _, m := range without(j.entry.Images, j.promoted.Images) {
		untested(len(without([]lock.Image{m}, old.Images)) > 0, fmt.Sprintf("image %s (%s)", m.Name, short(m.Digest)))
	}
	_, onlyHere := unsharedSources(j.promoted, &j.entry)
	for _, s := range onlyHere {
		untested(!slices.Contains(old.Sources, s), describe(s))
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
	// A chart of the workspace may still come with each environment's own downloads.
	isLocalChart := j.addon.Source.Helm != nil && !slices.ContainsFunc(slices.Concat(onlySource, onlyHere), func(s lock.Source) bool { return s.Kind != "http" })
	if sharesNone := len(onlySource) == len(remoteSources(j.promoted)); sharesNone && len(onlySource) > 0 && !isLocalChart {
		return describe(onlySource[0]), "another source"
	}
	return "", ""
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
