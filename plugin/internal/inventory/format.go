package inventory

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
)

const (
	prefix = "kubectl-addons"
	label  = "kubectl-addons/inventory"
	format = "1"

	// The environments have a ConfigMap of their own, since earlier releases drop what they do not know from the cluster's.
	environmentsName = prefix + ".environments"

	// The pointer is in the default namespace, and names the one that is used in its place.
	pointerName   = prefix + ".namespace"
	pointerFormat = "pointer-1"

	objectsKey = "objects.json.gz"

	maxList = 64 << 20
)

type stored struct {
	object.ID
	Entry
}

func read(ctx context.Context, c kube.Lister, namespace string) (*Inventory, error) {
	items, err := kube.ListAs[corev1.ConfigMap](ctx, c, kube.ConfigMaps.In(namespace), kube.Query{Labels: label})
	if err != nil {
		return nil, fmt.Errorf("reading the inventory: %w", err)
	}
	inv := &Inventory{Addons: map[string]*Record{}, Remains: map[string]*Record{}, stored: map[string]*unstructured.Unstructured{}}
	for _, cm := range items {
		if cm.Name == pointerName && cm.Data["format"] == pointerFormat && CheckNamespace(cm.Data["namespace"]) == nil {
			inv.pointsTo = cm.Data["namespace"]
			continue
		}
		if got := cm.Data["format"]; got != format && got != handedOverFormat {
			return nil, fmt.Errorf("the inventory in ConfigMap %s/%s has format %q, and this release reads only %q: upgrade kubectl-addons", namespace, cm.Name, got, format)
		}
		inv.stored[cm.Name] = kube.From(&metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{UID: cm.UID, ResourceVersion: cm.ResourceVersion}})
		if err := inv.decode(cm); err != nil {
			return nil, fmt.Errorf("the inventory in ConfigMap %s/%s is damaged (%w): restore it, or delete it and install again", namespace, cm.Name, err)
		}
	}
	return inv, nil
}

func (inv *Inventory) decode(cm *corev1.ConfigMap) error {
	if cm.Name == prefix {
		return json.Unmarshal([]byte(cm.Data["cluster"]), &inv.Cluster)
	}
	if cm.Name == environmentsName {
		return json.Unmarshal([]byte(cm.Data["environments"]), &inv.Environments)
	}
	r := &Record{Objects: map[object.ID]Entry{}}
	if err := json.Unmarshal([]byte(cm.Data["addon"]), r); err != nil {
		return err
	}
	if cm.Name != nameOf(r.Addon) {
		return nil // somebody's backup copy
	}
	zr, err := gzip.NewReader(bytes.NewReader(cm.BinaryData[objectsKey]))
	if err != nil {
		return err
	}
	var list []stored
	if err := json.NewDecoder(io.LimitReader(zr, maxList)).Decode(&list); err != nil {
		return err
	}
	for _, s := range list {
		r.Objects[s.ID] = s.Entry
	}
	if r.State == Removed {
		inv.Remains[r.Addon] = r
	} else {
		inv.Addons[r.Addon] = r
	}
	return nil
}

func nameOf(addon string) string { return prefix + "." + strings.Replace(addon, "/", ".", 1) }

// A new writer takes a megabyte, and far longer than a record's compression.
var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	zw := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(zw)
	zw.Reset(&packed)
	_, _ = zw.Write(data) // it writes to memory
	_ = zw.Close()
	return packed.Bytes()
}

func packObjects(r *Record) ([]byte, error) {
	list := make([]stored, 0, len(r.Objects))
	for id, e := range r.Objects {
		list = append(list, stored{id, e})
	}
	slices.SortFunc(list, func(a, b stored) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	var text bytes.Buffer
	if err := json.NewEncoder(&text).Encode(list); err != nil {
		return nil, err
	}
	return gzipped(text.Bytes()), nil
}

func indented[T *Record | Cluster | Environments](value T) string {
	text, _ := json.MarshalIndent(value, "", "  ") // all hold only strings, and always encode
	return string(text)
}
