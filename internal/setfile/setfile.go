// Package setfile edits addons.yaml as text, so that comments, layout and line ends stay as they are.
// An addon is named by its index in the list, which is also its index in manifests.Workspace.Listed.
package setfile

import (
	"fmt"
	"slices"

	"example.com/kubectl-addons/manifests"
)

// Add appends an entry to the list.
func Add(data []byte, a manifests.Addon) ([]byte, error) {
	d, err := parse(data)
	if err != nil {
		return nil, err
	}
	added, err := newItem(a)
	if err != nil {
		return nil, err
	}
	d.want["addons"] = append(d.wantAddons(), added.value)
	return d.apply("add "+a.Name, d.appendItem(d.root, "addons", added))
}

// Remove drops the addon at index. Comments above and below it stay, since they may be about its neighbours.
func Remove(data []byte, index int) ([]byte, error) {
	d, item, err := parseItem(data, index)
	if err != nil {
		return nil, err
	}
	d.want["addons"] = slices.Delete(d.wantAddons(), index, index+1)
	_, list := field(d.root, "addons")
	return d.apply(fmt.Sprintf("remove the addon on line %d", item.Line), d.removeItem(list, index))
}

// SetVersion writes the version of the addon at index, adding the field if it has none.
func SetVersion(data []byte, index int, version string) ([]byte, error) {
	d, item, err := parseItem(data, index)
	if err != nil {
		return nil, err
	}
	d.wantAddons()[index].(map[string]any)["version"] = version
	return d.apply(fmt.Sprintf("set version %s on line %d", version, item.Line), d.setField(item, "version", version, "name"))
}

// SetCNI writes the set's choice of CNI. An empty name drops the field.
func SetCNI(data []byte, name string) ([]byte, error) {
	d, err := parse(data)
	if err != nil {
		return nil, err
	}
	if name == "" {
		delete(d.want, "cni")
		return d.apply("remove the cni field", d.removeField(d.root, "cni"))
	}
	d.want["cni"] = name
	return d.apply("set cni to "+name, d.setField(d.root, "cni", name, "kubernetesVersion", "kind"))
}

func quote(s string) string {
	if isPlain(s) {
		return s
	}
	return fmt.Sprintf("%q", s)
}
