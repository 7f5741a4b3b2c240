package setfile

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	yaml "go.yaml.in/yaml/v3"

	"example.com/kubectl-addons/manifests"
)

// AddEnvironment appends an environment to the set's list.
func AddEnvironment(data []byte, e manifests.Environment) ([]byte, error) {
	d, err := parse(data)
	if err != nil {
		return nil, err
	}
	added, err := newItem(e)
	if err != nil {
		return nil, err
	}
	d.want["environments"] = append(listIn(d.want, "environments"), added.value)
	return d.apply("add the environment "+e.Name, d.appendItem(d.root, "environments", added))
}

// AddTo appends an entry to an environment's list of addons.
func AddTo(data []byte, environment string, a manifests.Addon) ([]byte, error) {
	d, e, err := parseEnvironment(data, environment)
	if err != nil {
		return nil, err
	}
	added, err := newItem(a)
	if err != nil {
		return nil, err
	}
	e.want["addons"] = append(listIn(e.want, "addons"), added.value)
	return d.apply(fmt.Sprintf("add %s to %s", a.Name, environment), d.appendItem(e.node, "addons", added))
}

// SetVersionIn writes an addon's version for one environment, which gets an entry for it if it has none.
func SetVersionIn(data []byte, environment string, a manifests.Addon, version string) ([]byte, error) {
	d, e, err := parseEnvironment(data, environment)
	if err != nil {
		return nil, err
	}
	data, err = d.setVersionIn(e, a, version)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: cannot give %s the version %s in %s alone, since a YAML alias or merge ties that environment's `addons` to another place. "+
			"Write them out in each environment, with what they share in the set's entry or in a values file", manifests.SetFile, e.node.Line, a.Name, version, environment)
	}
	return data, nil
}

func (d *document) setVersionIn(e environment, a manifests.Addon, version string) ([]byte, error) {
	index := e.indexOf(a)
	if index < 0 {
		entry := d.blankOverlay(a)
		entry.Version = version
		return AddTo([]byte(d.text), e.Name, entry)
	}
	listIn(e.want, "addons")[index].(map[string]any)["version"] = version
	var candidates []splice
	if _, list := field(e.node, "addons"); list != nil && index < len(list.Content) {
		candidates = d.setField(list.Content[index], "version", version, "name")
	}
	return d.apply(fmt.Sprintf("set version %s for %s in %s", version, a.Name, e.Name), candidates)
}

// WithoutVersionIn drops an environment's own version for an addon, and its entry if that says no more.
// It only tidies, so it changes nothing where a comment would be lost or the edit cannot be made.
func WithoutVersionIn(data []byte, environment string, a manifests.Addon) []byte {
	d, e, err := parseEnvironment(data, environment)
	if err != nil {
		return data
	}
	index := e.indexOf(a)
	_, list := field(e.node, "addons")
	if index < 0 || list == nil || index >= len(list.Content) {
		return data
	}
	var tidied []byte
	if entry := listIn(e.want, "addons")[index].(map[string]any); hasOnly(entry, "name", "type", "version") {
		tidied, err = RemoveFrom(data, environment, a)
	} else {
		delete(entry, "version")
		tidied, err = d.apply("remove a version", d.removeField(list.Content[index], "version"))
	}
	_, version := field(list.Content[index], "version")
	if err != nil || version == nil || version.LineComment != "" || bytes.Count(tidied, []byte("#")) < bytes.Count(data, []byte("#")) {
		return data
	}
	return tidied
}

// RemoveFrom drops an environment's entry for an addon, if it has one.
func RemoveFrom(data []byte, environment string, a manifests.Addon) ([]byte, error) {
	d, e, err := parseEnvironment(data, environment)
	if err != nil {
		return nil, err
	}
	index := e.indexOf(a)
	if index < 0 {
		return data, nil
	}
	e.want["addons"] = slices.Delete(listIn(e.want, "addons"), index, index+1)
	var candidates []splice
	if _, list := field(e.node, "addons"); list != nil && index < len(list.Content) {
		candidates = d.removeItem(list, index)
	}
	data, err = d.apply(fmt.Sprintf("remove %s from %s", a.Name, environment), candidates)
	if err != nil || len(e.Addons) > 1 {
		return data, err
	}
	// The empty list goes too, where that is simple.
	if tidied, err := removeFieldIn(data, environment, "addons"); err == nil {
		return tidied, nil
	}
	return data, nil
}

func removeFieldIn(data []byte, environment, name string) ([]byte, error) {
	d, e, err := parseEnvironment(data, environment)
	if err != nil {
		return nil, err
	}
	delete(e.want, name)
	return d.apply(fmt.Sprintf("remove the %s field of %s", name, environment), d.removeField(e.node, name))
}

func setCNIIn(data []byte, environment, name string) ([]byte, error) {
	d, e, err := parseEnvironment(data, environment)
	if err != nil {
		return nil, err
	}
	e.want["cni"] = name
	return d.apply(fmt.Sprintf("set cni to %s in %s", name, environment), d.setField(e.node, "cni", name, "kubernetesVersion", "name"))
}

// setEnabledIn says whether an environment has a listed addon. An entry that would then say nothing is dropped.
func setEnabledIn(data []byte, environment string, a manifests.Addon, enabled bool) ([]byte, error) {
	d, e, err := parseEnvironment(data, environment)
	if err != nil {
		return nil, err
	}
	index := e.indexOf(a)
	if index < 0 {
		entry := d.blankOverlay(a)
		entry.Enabled = &enabled
		return AddTo(data, environment, entry)
	}
	entry := listIn(e.want, "addons")[index].(map[string]any)
	if enabled == IsEnabled(a) && hasOnly(entry, "name", "type", "enabled") {
		return RemoveFrom(data, environment, a)
	}
	entry["enabled"] = enabled
	var candidates []splice
	if _, list := field(e.node, "addons"); list != nil && index < len(list.Content) {
		candidates = d.writeField(list.Content[index], "enabled", strconv.FormatBool(enabled), "name")
	}
	return d.apply(fmt.Sprintf("write `enabled: %t` for %s in %s", enabled, a.Name, environment), candidates)
}

// IsEnabled reads an entry's own `enabled`.
func IsEnabled(a manifests.Addon) bool { return a.Enabled == nil || *a.Enabled }

func hasOnly(mapping map[string]any, names ...string) bool {
	for name := range mapping {
		if !slices.Contains(names, name) {
			return false
		}
	}
	return true
}

// environment is an item of `environments`, and the value that it must have after the edit.
type environment struct {
	manifests.Environment
	node *yaml.Node
	want map[string]any
}

func parseEnvironment(data []byte, name string) (*document, environment, error) {
	d, err := parse(data)
	if err != nil {
		return nil, environment{}, err
	}
	index := slices.Index(d.set.EnvironmentNames(), name)
	_, list := field(d.root, "environments")
	if index < 0 || list == nil || index >= len(list.Content) {
		return nil, environment{}, fmt.Errorf("%s has no environment %q of its own to edit", manifests.SetFile, name)
	}
	return d, environment{d.set.Environments[index], list.Content[index], listIn(d.want, "environments")[index].(map[string]any)}, nil
}

func (e environment) indexOf(a manifests.Addon) int {
	return slices.IndexFunc(e.Addons, func(b manifests.Addon) bool {
		return b.Name == a.Name && (b.Type == a.Type || b.Type == "" || a.Type == "")
	})
}

// blankOverlay starts an environment's entry for an addon. It has the type only where the name is ambiguous.
func (d *document) blankOverlay(a manifests.Addon) manifests.Addon {
	if d.countNamed(a.Name) > 1 {
		return manifests.Addon{Name: a.Name, Type: a.Type}
	}
	return manifests.Addon{Name: a.Name}
}

func (d *document) countNamed(name string) int {
	count := 0
	for _, a := range d.set.Addons {
		if a.Name == name {
			count++
		}
	}
	return count
}
