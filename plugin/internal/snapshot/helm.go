package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/kubectl-addons/internal/helmrelease"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// HelmSource lets the helmrelease package read through a Source.
type HelmSource struct{ Source Source }

// HelmResource is where a driver keeps its records.
func HelmResource(driver helmrelease.Driver) kube.Resource {
	resource := kube.ConfigMaps
	resource.Resource = string(driver)
	return resource
}

// List returns metadata.
func (h HelmSource) List(ctx context.Context, driver helmrelease.Driver, namespace, selector string) ([]*unstructured.Unstructured, error) {
	return h.Source.List(ctx, HelmResource(driver).In(namespace), kube.Query{Labels: selector, Detail: kube.Metadata})
}

// Get returns nil for a record that does not exist.
func (h HelmSource) Get(ctx context.Context, driver helmrelease.Driver, namespace, name string) (*unstructured.Unstructured, error) {
	read := &kube.Read{Ref: HelmResource(driver).Ref(namespace, name)}
	h.Source.ReadAll(ctx, []*kube.Read{read})
	return read.Object, read.Err
}

// HelmReleases are the releases that Helm can still act on, by NAMESPACE/NAME.
type HelmReleases struct {
	Listed map[string]helmrelease.History
	// Unread says, by namespace, why its releases are not known.
	Unread map[string]error
}

// HelmReleasesIn lists the releases of some namespaces. "" stands for all.
func (s *Snapshot) HelmReleasesIn(ctx context.Context, namespaces ...string) HelmReleases {
	type answer struct {
		histories []helmrelease.History
		err       error
	}
	namespaces = slices.Compact(slices.Sorted(slices.Values(namespaces)))
	answers := kube.Map(namespaces, func(namespace string) answer {
		if namespace != "" && !IsNamespaceName(namespace) {
			return answer{err: errors.New("no namespace can have that name")}
		}
		histories, err := helmrelease.Find(ctx, HelmSource{s.Source}, namespace)
		return answer{histories, err}
	})
	found := HelmReleases{Listed: map[string]helmrelease.History{}, Unread: map[string]error{}}
	for i, a := range answers {
		if a.err != nil {
			found.Unread[namespaces[i]] = a.err
		}
		for _, history := range a.histories {
			if history.Latest().Status != helmrelease.Uninstalled {
				found.Listed[history.String()] = history
			}
		}
	}
	return found
}

// IsNamespaceName checks a name that anybody may have written into an annotation, before it goes into a URL.
func IsNamespaceName(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

// RecheckHelmReleases warns of the adopted releases that Helm still lists, and names those that it does not.
// For records that remember no release, it makes no request.
func (s *Snapshot) RecheckHelmReleases(ctx context.Context, records []*inventory.Record) (warnings, gone []string) {
	releases := map[string]bool{}
	var namespaces []string
	for _, record := range records {
		for _, release := range record.HelmReleases {
			namespace, _, _ := strings.Cut(release, "/")
			namespaces = append(namespaces, namespace)
			releases[release] = true
		}
	}
	found := s.HelmReleasesIn(ctx, namespaces...)
	var stillListed []string
	for _, release := range slices.Sorted(maps.Keys(releases)) {
		namespace, _, _ := strings.Cut(release, "/")
		_, listed := found.Listed[release]
		switch {
		case found.Unread[namespace] != nil:
			warnings = append(warnings, HelmMayList(release, found.Unread[namespace]))
		case listed:
			stillListed = append(stillListed, release)
		default:
			gone = append(gone, release)
		}
	}
	if len(stillListed) > 0 {
		warnings = append(warnings, HelmStillLists(stillListed))
	}
	return warnings, gone
}

// HelmStillLists is the one warning about all adopted releases that are not retired.
func HelmStillLists(releases []string) string {
	noun := "release"
	if len(releases) > 1 {
		noun = "releases"
	}
	return fmt.Sprintf("Helm still lists the %s %s. `helm uninstall` would delete the adopted objects, and `helm upgrade` or `helmfile sync` would write over them. "+
		"To prevent that, run install with --retire-helm-releases", noun, strings.Join(releases, ", "))
}

// HelmMayList is the warning about a release whose record could not be read.
func HelmMayList(release string, err error) string {
	namespace, name, _ := strings.Cut(release, "/")
	return fmt.Sprintf("the Helm release %s could not be checked (%v). While Helm lists it, `helm uninstall` would delete what was adopted. After the install, this makes Helm forget it:\n  %s",
		release, err, shellescape.QuoteCommand([]string{"kubectl", "delete", "secret", "-n", namespace, "-l", "owner=helm,name=" + name}))
}
