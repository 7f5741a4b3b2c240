// Package helmrelease finds and reads the records that Helm 3 and 4 keep of their releases, in Secrets or ConfigMaps.
// A record holds the release's passwords, so no error quotes one.
package helmrelease

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// Driver is the resource that a record is kept in.
type Driver string

// The drivers. Helm's SQL driver keeps nothing on the cluster.
const (
	Secrets    Driver = "secrets"
	ConfigMaps Driver = "configmaps"
)

// Status is Helm's word for the state of a revision.
type Status string

// The statuses that callers tell apart. Helm has more.
const (
	Deployed    Status = "deployed"
	Failed      Status = "failed"
	Uninstalled Status = "uninstalled"
)

// Pending reports that Helm is at work on the release, or was cut off.
func (s Status) Pending() bool {
	return strings.HasPrefix(string(s), "pending-") || s == "uninstalling"
}

// Record is the object that holds one revision, as far as its metadata tells.
type Record struct {
	Driver Driver
	// Namespace, Name and UID are those of the Secret or ConfigMap.
	Namespace, Name string
	UID             types.UID
	Revision        int
	Status          Status
}

// String names the object: `Secret web/sh.helm.release.v1.web.v3`.
func (r Record) String() string {
	kind := "Secret"
	if r.Driver == ConfigMaps {
		kind = "ConfigMap"
	}
	return kind + " " + r.Namespace + "/" + r.Name
}

// History is all the records of one release.
type History struct {
	// Namespace is where the records are, which is what `helm -n` takes.
	Namespace, Name string
	// Records are never empty, and have the oldest first.
	Records []Record
}

// String is NAMESPACE/NAME.
func (h History) String() string { return h.Namespace + "/" + h.Name }

// Latest is the revision that `helm list` shows, and whose objects `helm uninstall` deletes.
func (h History) Latest() Record { return h.Records[len(h.Records)-1] }

// Deployed is the last revision that went in. There is none if the first install failed, or after `helm uninstall --keep-history`.
func (h History) Deployed() (Record, bool) {
	if h.Latest().Status == Uninstalled {
		return Record{}, false
	}
	for _, record := range slices.Backward(h.Records) {
		if record.Status == Deployed {
			return record, true
		}
	}
	return Record{}, false
}

// Find returns the releases in a namespace, or with "" in all, sorted by namespace and name. It reads only metadata.
func Find(ctx context.Context, source Source, namespace string) ([]History, error) {
	var histories []History
	places := map[types.NamespacedName]int{}
	for _, driver := range []Driver{Secrets, ConfigMaps} {
		items, err := source.List(ctx, driver, namespace, "owner=helm")
		if err != nil {
			return nil, fmt.Errorf("listing the %s that hold Helm's releases: %w", driver, err)
		}
		for _, u := range items {
			record, isRecord := recordOf(driver, u)
			if !isRecord {
				continue
			}
			key := types.NamespacedName{Namespace: record.Namespace, Name: u.GetLabels()["name"]}
			if _, known := places[key]; !known {
				places[key] = len(histories)
				histories = append(histories, History{Namespace: key.Namespace, Name: key.Name})
			}
			history := &histories[places[key]]
			history.Records = append(history.Records, record)
		}
	}
	for _, h := range histories {
		slices.SortStableFunc(h.Records, func(a, b Record) int { return cmp.Compare(a.Revision, b.Revision) })
	}
	slices.SortFunc(histories, func(a, b History) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return histories, nil
}

// recordOf goes by the name too, since anything may carry the label owner=helm.
func recordOf(driver Driver, u *unstructured.Unstructured) (Record, bool) {
	labels := u.GetLabels()
	revision, err := strconv.Atoi(labels["version"])
	if err != nil || u.GetName() != fmt.Sprintf("sh.helm.release.v1.%s.v%d", labels["name"], revision) {
		return Record{}, false
	}
	return Record{Driver: driver, Namespace: u.GetNamespace(), Name: u.GetName(), UID: u.GetUID(), Revision: revision, Status: Status(labels["status"])}, true
}
