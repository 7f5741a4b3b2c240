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

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
)

const (
	prefix = "kubectl-addons"
	label  = "kubectl-addons/inventory"
	format = "1"

	maxList = 64 << 20
)

type stored struct {
	object.ID
	Entry
}

// Load reads the whole inventory in one request.
func Load(ctx context.Context, c *kube.Client) (*Inventory, error) {
	items, err := kube.ListAs[corev1.ConfigMap](ctx, c, kube.ConfigMaps.In(Namespace), kube.Query{Labels: label})
	if err != nil {
		return nil, fmt.Errorf("reading the inventory: %w", err)
	}
	inv := &Inventory{Addons: map[string]*Record{}, versions: map[string]string{}}
	for _, cm := range items {
		if got := cm.Data["format"]; got != format {
			return nil, fmt.Errorf("the inventory in ConfigMap %s/%s has format %q, and this release reads only %q: upgrade kubectl-addons", Namespace, cm.Name, got, format)
		}
		inv.versions[cm.Name] = cm.ResourceVersion
		if err := inv.decode(cm); err != nil {
			return nil, fmt.Errorf("the inventory in ConfigMap %s/%s is damaged (%w): restore it, or delete it and install again", Namespace, cm.Name, err)
		}
	}
	return inv, nil
}

func (inv *Inventory) decode(cm *corev1.ConfigMap) error {
	if cm.Name == prefix {
		return json.Unmarshal([]byte(cm.Data["cluster"]), &inv.Cluster)
	}
	r := &Record{Objects: map[object.ID]Entry{}}
	if err := json.Unmarshal([]byte(cm.Data["addon"]), r); err != nil {
		return err
	}
	if cm.Name != nameOf(r.Addon) {
		return nil // somebody's backup copy
	}
	zr, err := gzip.NewReader(bytes.NewReader(cm.BinaryData["objects.json.gz"]))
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
	inv.Addons[r.Addon] = r
	return nil
}

func nameOf(addon string) string { return prefix + "." + strings.Replace(addon, "/", ".", 1) }

// Save writes one addon's record.
func Save(ctx context.Context, c *kube.Client, r *Record) error {
	list := make([]stored, 0, len(r.Objects))
	for id, e := range r.Objects {
		list = append(list, stored{id, e})
	}
	slices.SortFunc(list, func(a, b stored) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	var packed bytes.Buffer
	zw := gzip.NewWriter(&packed)
	if err := cmp.Or(json.NewEncoder(zw).Encode(list), zw.Close()); err != nil {
		return err
	}
	return save(ctx, c, nameOf(r.Addon), "addon", r, map[string][]byte{"objects.json.gz": packed.Bytes()})
}

// SaveCluster writes the CNI and the sets' settings.
func SaveCluster(ctx context.Context, c *kube.Client, cluster Cluster) error {
	return save(ctx, c, prefix, "cluster", cluster, nil)
}

func save[T *Record | Cluster](ctx context.Context, c *kube.Client, name, key string, value T, binary map[string][]byte) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		_, err = c.Apply(ctx, kube.ConfigMaps.Ref(Namespace, name), kube.From(&corev1.ConfigMap{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: Namespace, Labels: map[string]string{label: "true"}},
			Data:       map[string]string{"format": format, key: string(text)},
			BinaryData: binary,
		}), kube.Write{Answer: kube.Metadata})
	}
	if err != nil {
		return fmt.Errorf("writing the inventory: %w", err)
	}
	return nil
}

// Forget deletes one addon's record.
func Forget(ctx context.Context, c *kube.Client, addon string) error {
	if err := c.DeleteIf(ctx, kube.ConfigMaps.Ref(Namespace, nameOf(addon)), metav1.Preconditions{}); err != nil {
		return fmt.Errorf("writing the inventory: %w", err)
	}
	return nil
}
