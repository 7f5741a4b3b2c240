package vendorer

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/kubectl-addons/vendorer/internal/apis"
	"example.com/kubectl-addons/vendorer/internal/image"
	"example.com/kubectl-addons/vendorer/internal/review"
)

var previewVersion = regexp.MustCompile(`^v?1\.\d{1,3}(\.\d+)?$`)

func checkPreview(version string, writes bool) error {
	switch {
	case version == "":
		return nil
	case writes:
		return errors.New("--kubernetes-version only previews an upgrade: add --check, or to vendor for that version, write `kubernetesVersion` in addons.yaml")
	case !previewVersion.MatchString(version):
		return fmt.Errorf("--kubernetes-version %q must look like 1.36", version)
	}
	return nil
}

func (c *call) previews() bool { return c.KubernetesVersion != "" }

// startPreview has the addon built for the previewed version. Plain manifests give the same objects for any, so their files are read.
func (j *job) startPreview() {
	if clouds := j.addon.Source.Clouds(); len(clouds) > 0 {
		j.warn("where the cloud runs it (%s), only the cloud can say whether it supports Kubernetes %s", strings.Join(clouds, ", "), j.KubernetesVersion)
	}
	if j.addon.Source.Vendored() == "" {
		return
	}
	if apis.Minor(j.KubernetesVersion) > apis.NewestKnown {
		j.warn("this release knows Kubernetes up to 1.%d, and not which APIs later versions remove", apis.NewestKnown)
	}
	j.stale = j.stale || len(j.report.Drift) > 0 || j.member.mayHaveChart() || j.addon.Source.OCI != ""
	if j.stale {
		return
	}
	var vendored review.Release
	for _, f := range j.old.Files {
		if f.Kind != "" {
			vendored.Add(f, j.onDisk(f)...)
		}
	}
	j.report.Findings = review.CompareReleases(vendored, vendored, j.kubernetesVersion).Findings
	j.endPreview()
}

func (j *job) endPreview() {
	d := Drift{Kind: KubernetesChanged, To: j.KubernetesVersion}
	switch {
	case slices.ContainsFunc(j.report.Findings, func(f Finding) bool { return f.Rule == "removed-api" || f.Rule == ruleBreaks }):
		j.drift(d, "it would break on Kubernetes %s", d.To)
	case len(j.report.Changes) > 0 && len(j.report.Drift) == 0:
		j.drift(d, "it would render differently for Kubernetes %s", d.To)
	}
}

const ruleBreaks = "kubernetes-version"

func (j *job) wouldBreak(cause error) {
	j.report.Findings = []Finding{{Severity: High, Rule: ruleBreaks, Message: strings.Join(strings.Fields(cause.Error()), " ")}}
	j.endPreview()
}

// previewFailedRendering blames the version only if the addon can be built for its own.
func (j *job) previewFailedRendering(ctx context.Context) error {
	defer j.occupy()()
	m := j.member
	if _, err := j.sources.For(j.workspace.Set.KubernetesVersion).Build(ctx, j.addon, m.binding(), m.mode(), m.shown...); err != nil {
		return err
	}
	j.wouldBreak(m.err)
	return nil
}

// rejection is an error of the checks on objects.
type rejection struct{ error }

func (r rejection) Unwrap() error { return r.error }

// isRejection tells what is wrong with a rendering from what kept it from being finished, such as a registry that is down.
func isRejection(err error) bool {
	return errors.As(err, &rejection{}) || errors.Is(err, image.ErrNotFound)
}
