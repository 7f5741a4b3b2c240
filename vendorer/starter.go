package vendorer

import (
	"context"
	"errors"
	"slices"

	"example.com/kubectl-addons/internal/images"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer/internal/sources"
)

// isStarter reports whether the addon is embedded and built from a base of its own. Its objects
// are not upstream's, so only its version and digests can be compared.
func (j *job) isStarter() bool {
	return j.workspace.Dir == "" && j.old != nil && len(j.old.Sources) > 0 &&
		!slices.ContainsFunc(j.old.Sources, func(s lock.Source) bool { return s.Kind != "local" })
}

func (j *job) compareStarter(ctx context.Context) error {
	drifts, imageErr := probeImages(ctx, j.registry, j.old.Images)
	j.report.Drift = append(j.report.Drift, drifts...)
	source, err := j.starterReleases()
	if err != nil || source.Vendored() == "" {
		return errors.Join(err, imageErr)
	}
	up, err := j.builder.Probe(ctx, manifests.Addon{Version: j.old.Version, Source: source}, nil, sources.Latest)
	if err == nil && !sources.Satisfies(j.old.Version, up.Version) {
		j.report.Newer = up.Version
	}
	return errors.Join(err, imageErr)
}

// starterReleases returns a source whose versions are the starter's: the recipe's, or since a chart
// has version numbers of its own, the repository of the image that is tagged with the starter's version.
func (j *job) starterReleases() (manifests.Source, error) {
	catalog, err := j.workspace.Catalog()
	if err != nil || j.old.Version == "" {
		return manifests.Source{}, err
	}
	if recipe, err := catalog.Find(j.addon.ID()); err == nil && recipe.Source.Helm == nil {
		return recipe.Source, nil
	}
	for _, m := range j.old.Images {
		if ref, _ := images.Parse(m.Name); ref.Tag == j.old.Version {
			return manifests.Source{OCI: "oci://" + ref.Name}, nil
		}
	}
	return manifests.Source{}, nil
}
