package execute

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/cascade"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// recordOrphans adds to the addon's record what is about to lose its owner, so that a run that is cut off loses none of it.
func (d *deleter) recordOrphans(ctx context.Context, root object.ID, objects []snapshot.Found) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, found := range objects {
		if !isOurs(found) {
			d.orphans[found.ID] = inventory.Entry{UID: found.Live.GetUID(), Owner: root, Kept: cascade.IsData(found)}
		}
	}
	record := cmp.Or(d.store.Record(d.removal.Record.Addon), d.removal.Record).Clone()
	maps.Copy(record.Objects, d.orphans)
	return d.store.Save(ctx, record)
}

func (d *deleter) dropOrphan(id object.ID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.orphans, id)
	d.dropped[id] = true
}

// updateOrphans brings a record up to date with the orphans that are left.
func (d *deleter) updateOrphans(record *inventory.Record) {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(record.Objects, func(id object.ID, _ inventory.Entry) bool { return d.dropped[id] })
	maps.Copy(record.Objects, d.orphans)
}

// replace deletes an object so that next can take its name.
func (d *deleter) replace(ctx context.Context, old snapshot.Found, next *unstructured.Unstructured) error {
	graph, err := d.scan(ctx, old)
	if err != nil {
		return err
	}
	t := target{Found: old, replaced: true}
	if reason := d.objection(graph, t, old.Live); reason != "" {
		return errors.New(reason)
	}
	if old.GroupKind() == object.StatefulSet && next != nil {
		if err := d.relabel(ctx, graph.Dependents(old), next); err != nil {
			return err
		}
	}
	result, err := d.delete(ctx, graph, t)
	if result.keptBecause != "" {
		return errors.New(result.keptBecause)
	}
	return err
}
