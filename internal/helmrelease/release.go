package helmrelease

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/yamlfile"
)

// maxSize bounds a record once it is unpacked. Packed, it is at most 1 MiB.
const maxSize = 64 << 20

// Release is one revision of a release. Helm's own type would also decode every template of the chart.
type Release struct {
	Name string `json:"name"`
	// Namespace is where the objects that name none went. Flux can keep the record in another.
	Namespace string `json:"namespace"`
	Revision  int    `json:"version"`
	Status    Status `json:"-"`
	Chart     Chart  `json:"-"`
	// Values are those that the user gave, without the chart's own. Whole numbers are int64.
	Values map[string]any `json:"config"`
	// Manifest has the objects that are neither hooks nor in the chart's crds folder.
	Manifest string `json:"manifest"`
	Hooks    []Hook `json:"hooks"`
	// Files are the chart's, other than its templates.
	Files []File `json:"-"`
}

// File is one file of a chart.
type File struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// Chart is what a record has of Chart.yaml. It has no repository.
type Chart struct {
	Name       string   `json:"name"`
	Version    string   `json:"version"`
	AppVersion string   `json:"appVersion"`
	Home       string   `json:"home"`
	Sources    []string `json:"sources"`
}

// Hook is one hook object, whether or not it has run.
type Hook struct {
	Events   []string `json:"events"`
	Manifest string   `json:"manifest"`
}

// Read fetches and decodes one revision.
func Read(ctx context.Context, source Source, record Record) (*Release, error) {
	u, err := source.Get(ctx, record.Driver, record.Namespace, record.Name)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", record, err)
	}
	if u == nil {
		return nil, fmt.Errorf("%s was deleted just now; try again", record)
	}
	release, err := decode(record.Driver, object.Get[string](u.Object, "data", "release"))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read as a record of Helm 3 or 4: %w", record, err)
	}
	return release, nil
}

// decode drops the errors of the libraries, which may quote their input.
func decode(driver Driver, text string) (*Release, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	if err == nil && driver == Secrets {
		data, err = base64.StdEncoding.AppendDecode(nil, data) // once for the Secret, and once for Helm
	}
	if err != nil {
		return nil, errors.New("its key `release` is not in base64")
	}
	data, err = unpack(data)
	if err != nil {
		return nil, err
	}
	var stored struct {
		Release
		Info struct {
			Status Status `json:"status"`
		} `json:"info"`
		Chart struct {
			Metadata Chart  `json:"metadata"`
			Files    []File `json:"files"`
		} `json:"chart"`
	}
	if json.Unmarshal(data, &stored) != nil || stored.Name == "" {
		return nil, errors.New("its key `release` does not describe a release")
	}
	release := stored.Release
	release.Status = stored.Info.Status
	release.Chart = stored.Chart.Metadata
	release.Files = stored.Chart.Files
	return &release, nil
}

func unpack(data []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return data, nil // Helm, too, takes a record that is not packed
	}
	data, err = io.ReadAll(io.LimitReader(reader, maxSize+1))
	if err != nil {
		return nil, errors.New("its key `release` is cut off or damaged")
	}
	if len(data) > maxSize {
		return nil, fmt.Errorf("it unpacks to more than %d MiB", maxSize>>20)
	}
	return data, nil
}

// Objects parses the manifest. An object has a namespace only if its template gave it one.
func (r *Release) Objects() ([]*unstructured.Unstructured, error) {
	return r.parse("manifest", r.Manifest)
}

// HookObjects parses the hooks, those of `helm test` included.
func (r *Release) HookObjects() ([]*unstructured.Unstructured, error) {
	var all []*unstructured.Unstructured
	for _, hook := range r.Hooks {
		objects, err := r.parse("hooks", hook.Manifest)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

// CRDs parses the chart's crds folder, which Helm installs once and never deletes. A record lacks those of sub-charts.
func (r *Release) CRDs() []*unstructured.Unstructured {
	var all []*unstructured.Unstructured
	for _, f := range r.Files {
		if strings.HasPrefix(f.Name, "crds/") {
			objects, _ := object.Parse(f.Name, f.Data, yamlfile.LastDuplicateWins) // a README may be there too
			all = append(all, objects...)
		}
	}
	return all
}

func (r *Release) parse(part, text string) ([]*unstructured.Unstructured, error) {
	objects, err := object.Parse(part, []byte(text), yamlfile.LastDuplicateWins)
	if err != nil {
		return nil, fmt.Errorf("what `helm get %s %s -n %s --revision %d` prints cannot be read as Kubernetes objects", part, r.Name, r.Namespace, r.Revision)
	}
	return objects, nil
}

// FluxOwner reads the labels that Flux's helm-controller adds to every object of a release.
func FluxOwner(u *unstructured.Unstructured) object.ID {
	const group = "helm.toolkit.fluxcd.io"
	labels := u.GetLabels()
	if labels[group+"/name"] == "" {
		return object.ID{}
	}
	return object.ID{Group: group, Kind: "HelmRelease", Namespace: labels[group+"/namespace"], Name: labels[group+"/name"]}
}
