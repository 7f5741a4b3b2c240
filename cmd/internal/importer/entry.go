package importer

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"

	"example.com/kubectl-addons/internal/redact"
	"example.com/kubectl-addons/internal/setfile"
	"example.com/kubectl-addons/manifests"
)

// member is a release as it is to be written: its secrets are variables, and its needs are addons.
type member struct {
	Release
	secrets map[string]Secret
}

// base is what an environment's entry is laid over.
type base struct {
	manifests.Addon
	// values is nil where they cannot be read.
	values map[string]any
}

func (r *run) add(g *group, groups []*group) error {
	hider := r.newHider(g)
	var members []member
	hasValues := slices.ContainsFunc(g.releases, func(release Release) bool { return !release.isUnread() })
	for _, release := range g.releases {
		if release.isUnread() && hasValues {
			continue
		}
		m := member{Release: release}
		m.Values, m.secrets = hider.hide(release.Values)
		m.Needs = r.needsOf(release, groups)
		m.Repo, m.Chart = r.withoutLogin(g, m.Repo), r.withoutLogin(g, m.Chart)
		members = append(members, m)
	}
	if g.entry != nil {
		return r.extend(base{*g.entry, r.valuesOf(*g.entry)}, members, hider)
	}
	for i := range members {
		if err := r.placeChart(&members[i]); err != nil {
			return err
		}
	}
	b, err := r.newBase(g.name, members)
	if err != nil {
		return err
	}
	b.Type = r.typeOf(g)
	for _, m := range members {
		if err := r.addOverlay(b, m); err != nil {
			return err
		}
		r.record(g.name, m, hider, false)
	}
	return r.draft.AddEntry(b.Addon)
}

// extend brings an entry to environments that did not run it. Where it runs already, it stays as it is.
func (r *run) extend(b base, members []member, hider *hider) error {
	for _, m := range members {
		overlay := r.overlayBefore(m.Environment, b.Name)
		isOpen := m.Environment != "" && overlay == nil && (slices.Contains(r.fresh, m.Environment) || !setfile.IsEnabled(b.Addon))
		isSame := holds(b.Addon, m.Release) || overlay != nil && releaseName(b.Addon) == m.Name && overlay.Namespace == m.Namespace
		switch {
		case isOpen && releaseName(b.Addon) == m.Name:
			if err := r.placeChart(&m); err != nil {
				return err
			}
			if err := r.addOverlay(b, m); err != nil {
				return err
			}
			r.record(b.Name, m, hider, false)
			for name := range b.Variables {
				if hider.written[name] {
					return fmt.Errorf("its values have ${%s} as text, which `install` would fill in; rename that variable of the addon %s", name, b.Name)
				}
			}
		case isSame:
			// A second run may be for the secrets alone.
			maps.DeleteFunc(m.secrets, func(name string, _ Secret) bool {
				return !b.Variables[name].Secret && (overlay == nil || !overlay.Variables[name].Secret)
			})
			r.record(b.Name, m, hider, true)
			r.listDifferences(b, overlay, m)
		case releaseName(b.Addon) == b.Name:
			r.leaveOut("the release %s%s: the set has another addon called %s; remove that one, or rename it and write `releaseName: %[3]s` beside its `chart`, and import again",
				m.id(), inEnvironment(m.Environment), b.Name)
		default:
			r.leaveOut("the release %s%s: the set has another addon called %s; remove or rename that one, and import again", m.id(), inEnvironment(m.Environment), b.Name)
		}
	}
	return nil
}

func (r *run) overlayBefore(environment, name string) *manifests.Addon {
	for _, e := range r.before.Environments {
		if i := slices.IndexFunc(e.Addons, func(a manifests.Addon) bool { return a.Name == name }); i >= 0 && e.Name == environment {
			return &e.Addons[i]
		}
	}
	return nil
}

// newBase returns the entry with what all members share, and of the rest what most of them have.
func (r *run) newBase(name string, members []member) (base, error) {
	source := commonest(members, func(m member) [3]string { return [3]string{m.Repo, m.Chart, m.PackageVersion} })
	b := base{values: members[0].Values, Addon: manifests.Addon{
		Name:      name,
		Namespace: commonest(members, func(m member) string { return m.Namespace }),
		Version:   commonest(members, func(m member) string { return m.Version }),
		Needs:     members[0].Needs,
		Source:    manifests.Source{Helm: &manifests.HelmSource{Repo: source[0], Chart: source[1], PackageVersion: source[2], APIVersions: members[0].APIVersions}},
	}}
	helm := b.Source.Helm
	if members[0].Name != name {
		helm.ReleaseName = members[0].Name
	}
	isEverywhere := !r.Partial && len(members) >= len(r.Environments)
	for _, m := range members {
		b.values = shared(b.values, m.Values)
		b.Needs, helm.APIVersions = inBoth(b.Needs, m.Needs), inBoth(helm.APIVersions, m.APIVersions)
		isEverywhere = isEverywhere && !m.Disabled
		// An environment can give a version and needs, but cannot take them away.
		if m.Version == "" {
			b.Version = ""
		}
	}
	if r.Partial {
		b.Needs = nil
	}
	if !isEverywhere {
		b.Enabled = new(false)
	}
	b.Variables = declare(b.values, members[0].secrets)
	var err error
	helm.ValuesFiles, err = r.addValuesFile(name, b.values)
	return b, err
}

// addOverlay gives the member's environment what it takes to get from the base to the member.
func (r *run) addOverlay(b base, m member) error {
	if err := r.chooseCNI(b.Addon, m); err != nil {
		return err
	}
	if m.Environment == "" {
		return nil
	}
	overlay := manifests.Addon{Name: b.Name}
	if m.Disabled == setfile.IsEnabled(b.Addon) {
		overlay.Enabled = new(!m.Disabled)
	}
	if m.Namespace != cmp.Or(b.Namespace, "default") {
		overlay.Namespace = m.Namespace
	}
	if m.Version != b.Version {
		overlay.Version = cmp.Or(m.Version, "*")
	}
	if len(inBoth(m.Needs, b.Needs)) < len(m.Needs) {
		overlay.Needs = m.Needs
	}
	below := b.Source.Helm
	helm := manifests.HelmSource{APIVersions: slices.DeleteFunc(slices.Clone(m.APIVersions), func(api string) bool { return slices.Contains(below.APIVersions, api) })}
	values, canLay := difference(b.values, m.Values)
	canLay = canLay && b.values != nil
	// An entry that names a chart replaces the whole source, and so the values below it.
	if !canLay || m.Repo != below.Repo || m.Chart != below.Chart {
		helm = manifests.HelmSource{Repo: m.Repo, Chart: m.Chart, PackageVersion: m.PackageVersion, ReleaseName: below.ReleaseName, APIVersions: m.APIVersions}
		overlay.Source.Manifests = b.Source.Manifests
		if canLay && len(below.Values) == 0 {
			helm.ValuesFiles = below.ValuesFiles
		} else {
			values = m.Values
		}
	}
	own, err := r.addValuesFile(path.Join(m.Environment, b.Name), values)
	if err != nil {
		return err
	}
	helm.ValuesFiles = slices.Concat(helm.ValuesFiles, own)
	if helm.Chart != "" || len(helm.ValuesFiles)+len(helm.APIVersions) > 0 {
		overlay.Source.Helm = &helm
	}
	overlay.Variables = declare(m.Values, m.secrets)
	maps.DeleteFunc(overlay.Variables, func(name string, _ manifests.Variable) bool { return b.Variables[name].Secret })
	if len(overlay.Variables) == 0 {
		overlay.Variables = nil
	}
	if reflect.DeepEqual(overlay, manifests.Addon{Name: b.Name}) {
		return nil
	}
	if slices.ContainsFunc(r.before.Addons, func(a manifests.Addon) bool { return a.Name == b.Name && a.Type != b.Type }) {
		overlay.Type = b.Type
	}
	r.overlays[m.Environment] = append(r.overlays[m.Environment], overlay)
	return nil
}

// needsOf returns the addons that a release needs, and that its environment has.
func (r *run) needsOf(release Release, groups []*group) []string {
	var names []string
	for _, id := range release.Needs {
		i := slices.IndexFunc(groups, func(g *group) bool {
			other := g.in(release.Environment)
			return other != nil && other.id() == id
		})
		switch {
		case i < 0:
			r.leaveOut("%s needs %s, which is not among the imported releases%s", release.Name, id, inEnvironment(release.Environment))
		case groups[i].in(release.Environment).Disabled && !release.Disabled:
			r.leaveOut("%s needs %s, which is not installed%s", release.Name, id, inEnvironment(release.Environment))
		case !slices.Contains(names, groups[i].name):
			names = append(names, groups[i].name)
		}
	}
	return names
}

func (r *run) withoutLogin(g *group, url string) string {
	plain := redact.URL(url)
	if plain != url {
		r.leaveOut("%s: the login in the URL %s; give it with `helm repo add`, `helm registry login` or ~/.netrc", g.name, plain)
	}
	return plain
}

func (r *run) record(addon string, m member, hider *hider, present bool) {
	r.result.Addons = append(r.result.Addons, Imported{
		Name: addon, Environment: m.Environment, Release: m.Name, Namespace: m.Namespace,
		Chart: cmp.Or(m.Chart, m.LocalChart), Version: m.Version, Enabled: !m.Disabled, Present: present,
	})
	if !present {
		for _, note := range hider.notes {
			r.leaveOut("%s: %s", addon, note)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.secrets)) {
		if v := (Variable{Name: name, Addon: addon, Path: hider.paths[name]}); !slices.Contains(r.result.Variables, v) {
			r.result.Variables = append(r.result.Variables, v)
		}
		switch secret := m.secrets[name]; {
		case m.Disabled || r.SecretsDir == "":
		case secret.Unknown:
			r.leaveOut("%s: the value of %s%s could not be read; give it to `install` yourself", addon, name, inEnvironment(m.Environment))
		case r.secrets[m.Environment] == nil:
			r.secrets[m.Environment] = map[string]string{name: secret.Text}
		default:
			r.secrets[m.Environment][name] = secret.Text
		}
	}
}

// commonest returns the earliest of the values that most members have.
func commonest[T comparable](members []member, of func(member) T) T {
	counts := map[T]int{}
	for _, m := range members {
		counts[of(m)]++
	}
	return of(slices.MaxFunc(members, func(a, b member) int { return counts[of(a)] - counts[of(b)] }))
}

func inBoth(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool { return !slices.Contains(b, item) })
}
