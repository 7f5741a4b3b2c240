package inventory

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/plugin/internal/kube"
)

// Store writes the inventory, and knows it as this run has left it. It is safe for concurrent use.
type Store struct {
	client   *kube.Client
	location Location

	mu      sync.Mutex
	records map[string]*Record
	written map[string]bool
	stored  map[string]*unstructured.Unstructured
}

// NewStore starts from the inventory as it was read.
func NewStore(c *kube.Client, found *Inventory) *Store {
	s := &Store{client: c, location: found.Location, records: map[string]*Record{}, written: map[string]bool{}, stored: maps.Clone(found.stored)}
	maps.Copy(s.records, found.Addons)
	maps.Copy(s.records, found.Remains)
	return s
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
func (s *Store) Save(ctx context.Context, r *Record) error { return s.save(ctx, r, kube.Write{}) }

// SaveLast is Save for a record that tells only of what the run has done. Over the run's own earlier record, it is written
// while the Lease is read, and not after. If another run has changed the record since, the precondition stops the write.
func (s *Store) SaveLast(ctx context.Context, r *Record) error {
	if !s.Written(r.Addon) {
		return s.Save(ctx, r)
	}
	var leaseErr error
	var asking sync.WaitGroup
	asking.Go(func() { leaseErr = s.client.MayWrite(ctx) })
	err := s.save(ctx, r, kube.Write{Unguarded: true})
	asking.Wait()
	return cmp.Or(leaseErr, err)
}

func (s *Store) save(ctx context.Context, r *Record, w kube.Write) error {
	objects, err := packObjects(r)
	if err != nil {
		return err
	}
	if err := s.write(ctx, nameOf(r.Addon), map[string]string{"format": r.format(), "addon": indented(r)}, map[string][]byte{objectsKey: objects}, w); err != nil {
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
	return s.write(ctx, prefix, map[string]string{"cluster": indented(cluster)}, nil, kube.Write{})
}

// SaveEnvironments writes the cluster's environments.
func (s *Store) SaveEnvironments(ctx context.Context, environments Environments) error {
	// Earlier releases take any other ConfigMap for an addon's record, and pass over one that names no addon.
	return s.write(ctx, environmentsName, map[string]string{"environments": indented(environments), "addon": "{}"}, nil, kube.Write{})
}

// Retire ends an addon. Its record goes, unless it still lists something.
func (s *Store) Retire(ctx context.Context, r *Record) error {
	if r.IsHandedOver() {
		return s.Save(ctx, r)
	}
	if len(r.Objects) == 0 {
		return s.forget(ctx, r.Addon)
	}
	return s.Save(ctx, &Record{Addon: r.Addon, Set: r.Set, State: Removed, Workspace: r.Workspace, Formerly: r.Formerly, Objects: r.Objects})
}

func (s *Store) forget(ctx context.Context, addon string) error {
	if err := s.remove(ctx, kube.ConfigMaps.Ref(s.location.Namespace, nameOf(addon))); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.records, addon)
	s.written[addon] = true
	return nil
}

func (s *Store) write(ctx context.Context, name string, data map[string]string, binary map[string][]byte, w kube.Write) error {
	data["format"] = cmp.Or(data["format"], format)
	return s.apply(ctx, kube.ConfigMaps.Ref(s.location.Namespace, name), newConfigMap(s.location.Namespace, name, data, binary), w)
}

func (s *Store) apply(ctx context.Context, ref kube.Ref, want *unstructured.Unstructured, w kube.Write) error {
	w.Answer = kube.Metadata
	return s.change(ctx, ref, func(seen *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		stored, err := s.client.ApplyOver(ctx, ref, want, seen, w)
		// A second attempt may be over another run's record.
		w.Unguarded = false
		return stored, err
	})
}

func (s *Store) remove(ctx context.Context, ref kube.Ref) error {
	return s.change(ctx, ref, func(seen *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		if seen == nil {
			return nil, nil
		}
		return nil, s.client.Remove(ctx, ref, seen, metav1.DeletePropagationBackground)
	})
}

// change sends a write that holds only for the object as it was last seen. A conflict means that the answer to
// an earlier attempt was lost, or that another run has begun. The client's guard lets only the first go on.
func (s *Store) change(ctx context.Context, ref kube.Ref, send func(seen *unstructured.Unstructured) (*unstructured.Unstructured, error)) error {
	s.mu.Lock()
	seen := s.stored[ref.Name]
	s.mu.Unlock()
	result, err := send(seen)
	for attempt := 1; apierrors.IsConflict(err) && attempt < kube.ConflictAttempts; attempt++ {
		seen, err = s.client.Get(ctx, ref, kube.Metadata)
		if err == nil {
			result, err = send(seen)
		}
	}
	if err != nil {
		return fmt.Errorf("writing the inventory: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored[ref.Name] = result
	return nil
}
