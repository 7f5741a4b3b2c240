package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/kubectl-addons/manifests"
)

// group is the releases that make one addon: at most one for each environment.
type group struct {
	name     string
	releases []Release
	// entry is the set's entry for it, if it has one.
	entry *manifests.Addon
}

func (g *group) in(environment string) *Release {
	if i := slices.IndexFunc(g.releases, func(r Release) bool { return r.Environment == environment }); i >= 0 {
		return &g.releases[i]
	}
	return nil
}

// group goes by a release's name alone, since its namespace may differ by environment,
// unless an environment has that name in several namespaces.
func (r *run) group() ([]*group, error) {
	repeated := map[string]bool{}
	for i, release := range r.Releases {
		for _, other := range r.Releases[:i] {
			if other.Environment != release.Environment || other.Name != release.Name {
				continue
			}
			if other.Namespace == release.Namespace {
				return nil, fmt.Errorf("the release %s is there twice%s; keep one", release.id(), inEnvironment(release.Environment))
			}
			repeated[release.Name] = true
		}
	}
	var groups []*group
	byKey := map[string]*group{}
	for _, release := range r.Releases {
		key, name := release.Name, release.Name
		if repeated[key] {
			key, name = release.id(), release.Name+"-"+release.Namespace
		}
		if byKey[key] == nil {
			byKey[key] = &group{name: freeLabel(name, groups)}
			groups = append(groups, byKey[key])
		}
		byKey[key].releases = append(byKey[key].releases, release)
	}
	for _, g := range groups {
		g.entry = r.entryFor(g)
		if g.entry != nil {
			g.name = g.entry.Name
		}
	}
	return groups, nil
}

// entryFor returns the entry that has the release, whatever its name, or else the one that has the name.
func (r *run) entryFor(g *group) *manifests.Addon {
	i := slices.IndexFunc(r.before.Addons, func(a manifests.Addon) bool {
		return slices.ContainsFunc(g.releases, func(release Release) bool { return holds(a, release) })
	})
	if i < 0 {
		i = slices.IndexFunc(r.before.Addons, func(a manifests.Addon) bool { return a.Name == g.name })
	}
	if i < 0 {
		return nil
	}
	return &r.before.Addons[i]
}

func holds(a manifests.Addon, release Release) bool {
	return releaseName(a) == release.Name && cmp.Or(a.Namespace, "default") == release.Namespace
}

// releaseName is "" for an addon that is no chart.
func releaseName(a manifests.Addon) string {
	if a.Source.Helm == nil {
		return ""
	}
	return cmp.Or(a.Source.Helm.ReleaseName, a.Name)
}

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// Label makes a name fit for an addon or an environment.
func Label(name string) string {
	if len(validation.IsDNS1123Label(name)) == 0 {
		return name
	}
	const roomForNumber = 4
	name = notInLabel.ReplaceAllString(strings.ToLower(name), "-")
	return cmp.Or(strings.Trim(name[:min(len(name), validation.DNS1123LabelMaxLength-roomForNumber)], "-"), "unnamed")
}

func freeLabel(name string, groups []*group) string {
	return firstFree(Label(name), "-", func(name string) bool {
		return slices.ContainsFunc(groups, func(g *group) bool { return g.name == name })
	})
}

// firstFree numbers a name until it is not taken.
func firstFree(name, separator string, taken func(string) bool) string {
	free := name
	for n := 2; taken(free); n++ {
		free = fmt.Sprint(name, separator, n)
	}
	return free
}

func inEnvironment(name string) string {
	if name == "" {
		return ""
	}
	return " in " + name
}
