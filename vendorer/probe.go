package vendorer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/kubectl-addons/internal/images"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/vendorer/internal/image"
	"example.com/kubectl-addons/vendorer/internal/sources"
)

// probe asks the sources and the registries, all at once, whether a build could give anything new.
func (j *job) probe(ctx context.Context) error {
	var drifts []Drift
	var notes []string
	var imageErr error
	var group sync.WaitGroup
	if j.old != nil {
		lookedUp := slices.DeleteFunc(slices.Clone(j.old.Images), func(m lock.Image) bool { return !image.LookedUp(m) })
		group.Go(func() { drifts, imageErr = probeImages(ctx, j.registry, lookedUp) })
		if !j.writes {
			group.Go(func() { notes = j.probeGiven(ctx) })
		}
	}
	err := j.probeSources(ctx)
	group.Wait()
	// An image that fails here may no longer be in use. If it is, the build meets the same error.
	j.stale = j.stale || len(drifts) > 0 || imageErr != nil
	j.report.Drift = append(j.report.Drift, drifts...)
	j.report.Warnings = append(j.report.Warnings, notes...)
	return err
}

// probeGiven looks at the images whose digests came with the source. No update changes those, and no
// run depends on their registries, so what it learns is neither drift nor an error.
func (j *job) probeGiven(ctx context.Context) (notes []string) {
	drifts, err := probeImages(ctx, j.optionalRegistry, slices.DeleteFunc(slices.Clone(j.old.Images), image.LookedUp))
	for _, d := range drifts {
		notes = append(notes, d.Message+"; the source gives the digest, so only another version or `images` can change it")
	}
	if err != nil {
		notes = append(notes, "not all digests that the source gives were checked: "+firstLine(err))
	}
	return notes
}

func (j *job) probeSources(ctx context.Context) error {
	if j.Latest && j.addon.Version != "" {
		newest, err := j.builder.Probe(ctx, j.addon, nil, sources.Latest)
		if err != nil {
			return err
		}
		if spec := j.addon.Version; !sources.Satisfies(spec, newest.Version) {
			j.addon.Version = inStyleOf(spec, newest.Version)
			j.bumped, j.stale = true, true
		}
	}
	locked := j.old
	if j.stale {
		locked = nil // the build will ask about the sources that it still has
	}
	up, err := j.builder.Probe(ctx, j.addon, locked, sources.Update)
	if err != nil {
		return err
	}
	j.stale = j.stale || up.Version != j.old.Version || len(up.Changed) > 0
	j.report.Newer = up.Newer
	if j.Latest && up.Newer != "" {
		j.warn("--latest cannot move a ref that is written into the source; write ${version} there, and give `version`")
	}
	return nil
}

func probeImages(ctx context.Context, registry *image.Resolver, locked []lock.Image) ([]Drift, error) {
	drifts, errs := make([][]Drift, len(locked)), make([]error, len(locked))
	var group sync.WaitGroup
	for i, m := range locked {
		group.Go(func() { drifts[i], errs[i] = probeImage(ctx, registry, m) })
	}
	group.Wait()
	return slices.Concat(drifts...), errors.Join(errs...)
}

// A tag that still points at the digest proves that the digest is there, so most images take one request.
func probeImage(ctx context.Context, registry *image.Resolver, m lock.Image) ([]Drift, error) {
	var drifts []Drift
	ref, _ := images.Parse(m.Name)
	if ref.Tag != "" {
		switch now, err := registry.Digest(ctx, m.Name); {
		case errors.Is(err, image.ErrNotFound):
			drifts = append(drifts, Drift{Kind: TagGone, Subject: m.Name, From: m.Digest, Message: fmt.Sprintf("image tag %s is gone from its registry", m.Name)})
		case err != nil:
			return nil, fmt.Errorf("image %s: %w", m.Name, err)
		case now == m.Digest:
			return nil, nil
		default:
			drifts = append(drifts, tagMoved(m.Name, m.Digest, now))
		}
	}
	switch _, err := registry.Digest(ctx, ref.Name+"@"+m.Digest); {
	case errors.Is(err, image.ErrNotFound):
		message := fmt.Sprintf("the locked digest of %s (%s) is gone from its registry, so nodes cannot pull it", m.Name, short(m.Digest))
		drifts = append(drifts, Drift{Kind: DigestGone, Subject: m.Name, From: m.Digest, Message: message})
	case err != nil:
		return drifts, fmt.Errorf("image %s: %w", m.Name, err)
	}
	return drifts, nil
}

// lookUp returns the digest for NAME:TAG, from the lock where the run allows it.
func (j *job) lookUp(ctx context.Context, name string) (lock.Image, error) {
	locked, found := j.lockedImage(name)
	switch {
	case found && !j.Update:
		return locked, nil
	case j.Locked:
		return locked, fmt.Errorf("%s has no digest for it; run it without --locked", lock.FileName)
	case !found:
		return j.registry.Image(ctx, name)
	}
	switch now, err := j.registry.Digest(ctx, name); {
	case !j.writes && errors.Is(err, image.ErrNotFound) && j.hasDrift(TagGone, name):
		return locked, nil // for a check, that is a finding and no failure
	case err != nil || now == locked.Digest:
		return locked, err
	}
	return j.registry.Image(ctx, name)
}
