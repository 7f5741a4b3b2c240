// Package releases reads a cluster's Helm releases as the input of an import.
package releases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/cmd/internal/importer"
	"example.com/kubectl-addons/internal/helmrelease"
	"example.com/kubectl-addons/internal/suggest"
)

// Options say which releases to read, and where their charts may be.
type Options struct {
	// Names are NAME or NAMESPACE/NAME. None stands for all.
	Names []string
	// Namespace is "" for all.
	Namespace string
	// Environment is given to each release.
	Environment string
	Origins     Origins
}

// Found is what a cluster has.
type Found struct {
	Releases []importer.Release
	// Missed has a sentence for each release that runs, and is not among Releases.
	Missed []string
	// Notes are about what else is not carried over.
	Notes []string
}

// Read takes each release as it was last deployed.
func Read(ctx context.Context, cluster helmrelease.Source, o Options) (*Found, error) {
	all, err := helmrelease.Find(ctx, cluster, o.Namespace)
	if apierrors.IsForbidden(err) && o.Namespace == "" {
		return nil, fmt.Errorf("%w; with access to only some namespaces, import each with --namespace", err)
	} else if err != nil {
		return nil, err
	}
	histories, err := choose(all, o)
	if err != nil {
		return nil, err
	}
	found := &Found{}
	var deployed []*helmrelease.Release
	for _, h := range histories {
		if release := found.read(ctx, cluster, h); release != nil {
			deployed = append(deployed, release)
		}
	}
	finder, err := newFinder(o.Origins, deployed)
	if err != nil {
		return nil, err
	}
	for _, release := range deployed {
		if err := found.add(ctx, release, finder, o.Environment); err != nil {
			return nil, err
		}
	}
	return found, ctx.Err()
}

func choose(all []helmrelease.History, o Options) ([]helmrelease.History, error) {
	where := "this cluster"
	if o.Namespace != "" {
		where = "the namespace " + o.Namespace
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has no release of Helm 3 or 4 in its Secrets or ConfigMaps", where)
	}
	chosen := map[string]bool{}
	for _, name := range o.Names {
		var matches, names []string
		for _, h := range all {
			if h.Name == name || h.String() == name {
				matches = append(matches, h.String())
			}
			names = append(names, h.Name, h.String())
		}
		if len(matches) == 0 {
			return nil, fmt.Errorf("no release %q%s in %s; `helm list --all-namespaces` shows them", name, suggest.Hint(name, names), where)
		}
		if len(matches) > 1 {
			return nil, fmt.Errorf("the release %q is ambiguous: say %s", name, strings.Join(matches, " or "))
		}
		chosen[matches[0]] = true
	}
	return slices.DeleteFunc(all, func(h helmrelease.History) bool { return len(o.Names) > 0 && !chosen[h.String()] }), nil
}

// read returns nil for a release that it lists as left out.
func (f *Found) read(ctx context.Context, cluster helmrelease.Source, h helmrelease.History) *helmrelease.Release {
	latest := h.Latest()
	record, isDeployed := h.Deployed()
	switch {
	case latest.Status == helmrelease.Uninstalled:
		f.note("the release %s: it is uninstalled, and only its history is left", h)
		return nil
	case !isDeployed:
		f.miss("the release %s: no revision of it is deployed, and the last one is %s; mend it with Helm and import again, or write its entry with `kubectl addons add`", h, latest.Status)
		return nil
	case record.Revision != latest.Revision:
		f.note("revision %d of %s, which is %s; revision %d was taken, the last that was deployed, so adopting undoes whatever the later one changed", latest.Revision, h, latest.Status, record.Revision)
	}
	release, err := helmrelease.Read(ctx, cluster, record)
	if err != nil {
		f.miss("the release %s: %v", h, err)
		return nil
	}
	release.Namespace = cmp.Or(release.Namespace, h.Namespace)
	return release
}

func (f *Found) add(ctx context.Context, release *helmrelease.Release, finder *finder, environment string) error {
	imported, err := finder.find(ctx, release)
	if errors.As(err, new(*unknownOriginError)) {
		f.miss("the release %s: %v", idOf(release), err)
		return nil
	} else if err != nil {
		return err
	}
	objects, err := release.Objects()
	hooks, hookErr := release.HookObjects()
	if err := cmp.Or(err, hookErr); err != nil {
		f.note("%s: secrets in its values were told only by their names and forms, since %v", release.Name, err)
	}
	if engine := engineOf(objects); engine != "" {
		f.note("%s belongs to Flux's HelmRelease %s: suspend that before you adopt, and write any of its postRenderers as `patches`", release.Name, engine)
	}
	for _, path := range largeNumbers(release.Values, objects) {
		f.note("the integer %s of %s, if it was given with --set: %s", path, release.Name, importer.LargeNumberAdvice)
	}
	imported.Environment, imported.Name, imported.Namespace = environment, release.Name, release.Namespace
	imported.Values = markSecrets(release.Values, slices.Concat(objects, hooks))
	f.Releases = append(f.Releases, imported)
	return nil
}

func engineOf(objects []*unstructured.Unstructured) string {
	for _, u := range objects {
		if owner := helmrelease.FluxOwner(u); owner.Name != "" {
			return owner.Namespace + "/" + owner.Name
		}
	}
	return ""
}

func idOf(release *helmrelease.Release) string { return release.Namespace + "/" + release.Name }

func (f *Found) note(format string, args ...any) {
	f.Notes = append(f.Notes, fmt.Sprintf(format, args...))
}

func (f *Found) miss(format string, args ...any) {
	f.Missed = append(f.Missed, fmt.Sprintf(format, args...))
}
