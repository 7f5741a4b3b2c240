package export

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const fluxPrefix = "kustomize.toolkit.fluxcd.io/"

var (
	commit = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)
	scpURL = regexp.MustCompile(`^([^/@:]+@[^/:]+):/?(.*)$`)
)

// Flux returns a Kustomization for each addon, and the Namespaces that none brings. They read
// the GitRepository called source, which is among the objects if the request has a Repo.
func Flux(r Request, source string) (*Result, error) {
	units, notes, err := r.units()
	if err != nil {
		return nil, err
	}
	out := &Result{Notes: notes}
	var namespaces []string
	for _, u := range units {
		namespaces = append(namespaces, u.namespaces...)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		out.Objects = append(out.Objects, newObject("v1", "Namespace", "", name, map[string]string{fluxPrefix + "prune": "disabled", fluxPrefix + "ssa": "IfNotPresent"}, nil))
	}
	if r.Repo != "" {
		out.Objects = append(out.Objects, newObject("source.toolkit.fluxcd.io/v1", "GitRepository", r.Namespace, source, nil, fields{
			"interval": "1m", "url": scpURL.ReplaceAllString(r.Repo, "ssh://$1/$2"), "ref": fluxRef(cmp.Or(r.Revision, "main")),
		}))
	}
	for _, u := range units {
		spec := fields{
			"sourceRef": fields{"kind": "GitRepository", "name": source}, "path": "./" + u.path,
			"interval": "10m", "retryInterval": "1m", "timeout": "10m", "wait": true,
			// Losing this object must not take an addon, perhaps the CNI, with it.
			"prune": true, "deletionPolicy": "Orphan",
			"patches": append(u.patchesKeeping(fluxPrefix+"prune", "disabled"), annotate(fields{"group": "batch", "kind": "Job"}, fluxPrefix+"force", "enabled")),
		}
		var after []any
		for _, before := range u.after {
			after = append(after, fields{"name": before.name})
		}
		if after != nil {
			spec["dependsOn"] = after
		}
		// The patches quote ${…}, which a Kustomization that applies this one must leave alone.
		out.Objects = append(out.Objects, newObject("kustomize.toolkit.fluxcd.io/v1", "Kustomization", r.Namespace, u.name, map[string]string{fluxPrefix + "substitute": "disabled"}, spec))
		out.Notes = append(out.Notes, u.jobNotes("Flux applies Helm hooks with the other objects, in no phase, and keeps them")...)
	}
	return out, nil
}

func fluxRef(revision string) fields {
	switch {
	case commit.MatchString(revision):
		return fields{"commit": revision}
	case strings.HasPrefix(revision, "refs/"):
		return fields{"name": revision}
	}
	return fields{"branch": revision}
}
