package inventory

import (
	"context"
	"fmt"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-addons/plugin/internal/kube"
)

// Store writes the inventory, and knows it as this run has left it. It is safe for concurrent use.
type Store struct {
	client *kube.Client

	mu      sync.Mutex
	records map[string]*Record
	written map[string]bool
}

// NewStore starts from the inventory as it was read.
func NewStore(c *kube.Client, found *Inventory) *Store {
	return &Store{client: c, records: maps.Clone(found.Addons), written: map[string]bool{}}
}

// Record returns an addon's record as it is on the cluster now, or nil. It is shared: do not change it.
func (s *Store) Record(addon string) *Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.records[addon]
}

// Written reports whether this run has written or deleted an addon's record.
func (s *Store) Written(addon string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.written[addon]
}

// Save writes one addon's record.
func (s *Store) Save(ctx context.Context, r *Record) error {
	objects, err := packObjects(r)
	if err != nil {
		return err
	}
	if err := s.write(ctx, nameOf(r.Addon), "addon", indented(r), map[string][]byte{objectsKey: objects}); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records[r.Addon] = r.Clone()
	s.written[r.Addon] = true
	return nil
}

// SaveCluster writes the CNI and the sets' settings.
func (s *Store) SaveCluster(ctx context.Context, cluster Cluster) error {
	return s.write(ctx, prefix, "cluster", indented(cluster), nil)
}

// Forget deletes one addon's record.
func (s *Store) Forget(ctx context.Context, addon string) error {
	if err := s.client.DeleteIf(ctx, kube.ConfigMaps.Ref(Namespace, nameOf(addon)), metav1.Preconditions{}); err != nil {
		return fmt.Errorf("writing the inventory: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.records, addon)
	s.written[addon] = true
	return nil
}

func (s *Store) write(ctx context.Context, name, key, text string, binary map[string][]byte) error {
	configMap := kube.From(&corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: Namespace, Labels: map[string]string{label: "true"}},
		Data:       map[string]string{"format": format, key: text},
		BinaryData: binary,
	})
	if _, err := s.client.Apply(ctx, kube.ConfigMaps.Ref(Namespace, name), configMap, kube.Write{Answer: kube.Metadata}); err != nil {
		return fmt.Errorf("writing the inventory: %w", err)
	}
	return nil
}
