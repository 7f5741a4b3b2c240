package plugin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// judge decides the fates of the objects that leave records.
type judge struct {
	*session
	wanted map[object.ID][]string
	// inUse guards an object that the set still ships under another spelling of its identity.
	inUse map[types.UID]bool
	// staying are the records that outlive the run.
	staying []*inventory.Record
}

func (s *session) findVictims(ctx context.Context, removals []*removal) {
	j := judge{session: s, wanted: s.wanted(), inUse: map[types.UID]bool{}}
	j.staying = slices.DeleteFunc(s.found.Records(), func(record *inventory.Record) bool {
		return slices.ContainsFunc(removals, func(r *removal) bool { return r.entire && r.record == record })
	})
	for _, it := range s.items() {
		if it.live != nil {
			j.inUse[it.live.GetUID()] = true
		}
	}
	reads := map[*victim]*kube.Read{}
	for _, r := range removals {
		for id := range r.record.Objects {
			if !r.entire && slices.Contains(j.wanted[id], r.record.Addon) {
				continue
			}
			v := &victim{ID: id}
			r.victims = append(r.victims, v)
			if served := s.client.Versions(id.GroupKind()); len(served) > 0 {
				v.ref = served[0].Ref(id.Namespace, id.Name)
				reads[v] = &kube.Read{Ref: v.ref, Detail: kube.Detail(!s.diffing && (!s.Purge || id.GroupKind() != object.CRD))}
			}
		}
		slices.SortFunc(r.victims, func(a, b *victim) int { return strings.Compare(a.String(), b.String()) })
	}
	s.client.ReadAll(ctx, slices.Collect(maps.Values(reads)))
	for _, r := range removals {
		kube.Each(r.victims, func(v *victim) { j.decide(ctx, r, v, reads[v]) })
		j.announce(r)
	}
}

func (j *judge) decide(ctx context.Context, r *removal, v *victim, read *kube.Read) {
	if read != nil {
		v.live = read.Object
	}
	switch heirs := j.wanted[v.ID]; {
	case read == nil && j.client.Down(v.Group):
		v.fate, v.reason = unknown, "its API does not answer"
	case read != nil && read.Err != nil:
		v.fate, v.reason = unknown, read.Err.Error()
	case v.live == nil:
	case len(heirs) > 0:
		if v.heir = heirs[0]; !j.inherited(v) {
			v.fate = moved
		}
	case j.inUse[v.live.GetUID()]:
	case !j.stillOurs(r.record, v):
		v.reason = "it is no longer ours"
	default:
		if v.fate, v.reason = kept, j.reasonToKeep(r, v); v.reason == "" {
			v.fate = deleted
		}
	}
	if v.fate == deleted && v.GroupKind() == object.CRD {
		resource, instances, err := j.instancesOf(ctx, v.live)
		if err != nil {
			j.refuse("%s: the objects of the CRD %s cannot be counted: %v", r.record.Addon, v.Name, err)
		}
		for _, u := range instances {
			id := object.ID{Group: resource.Group, Kind: object.Get[string](v.live.Object, "spec", "names", "kind"), Namespace: u.GetNamespace(), Name: u.GetName()}
			v.instances = append(v.instances, &victim{ID: id, ref: resource.Ref(id.Namespace, id.Name), live: u})
		}
	}
}

func (s *session) inherited(v *victim) bool {
	record := s.record(v.heir)
	if record == nil {
		return false
	}
	_, ok := record.Objects[v.ID]
	return ok
}

func (j *judge) stillOurs(record *inventory.Record, v *victim) bool {
	if uid := record.Objects[v.ID].UID; uid != "" && uid != v.live.GetUID() || !apply.Touched(v.live) || apply.Claimed(v.live) {
		return false
	}
	labels := v.live.GetLabels()
	if set := labels[addon.SetLabel]; set != "" && set != record.Set && set != j.set().Name {
		return false
	}
	writer := labels[addon.TypeLabel] + "/" + labels[addon.NameLabel]
	return !slices.ContainsFunc(j.staying, func(other *inventory.Record) bool {
		_, claims := other.Objects[v.ID]
		return claims && other.Addon != record.Addon && writer != record.Addon
	})
}

var systemNamespaces = []string{"default", "kube-node-lease", "kube-public", "kube-system"}

func (j *judge) reasonToKeep(r *removal, v *victim) string {
	switch gk := v.GroupKind(); {
	case gk == object.Namespace && slices.Contains(systemNamespaces, v.Name):
		return "it is part of Kubernetes"
	case !j.Purge && v.live.GetAnnotations()["helm.sh/resource-policy"] == "keep":
		return "it is marked keep; --purge deletes it"
	case !j.Purge && object.HoldsData(gk):
		return "it may hold data; --purge deletes it"
	case gk == object.Namespace:
		return j.userOf(r, func(id object.ID) bool { return id.Namespace == v.Name })
	case gk == object.CRD:
		spec := object.Get[map[string]any](v.live.Object, "spec")
		return j.userOf(r, func(id object.ID) bool {
			return id.Group == spec["group"] && id.Kind == object.Get[string](spec, "names", "kind")
		})
	}
	return ""
}

// userOf says which remaining addon has an object that a deletion would take with it, or returns "".
func (j *judge) userOf(r *removal, uses func(object.ID) bool) string {
	for id, addons := range j.wanted {
		if uses(id) {
			return addons[0] + " uses it"
		}
	}
	for _, record := range j.staying {
		if record != r.record && slices.ContainsFunc(slices.Collect(maps.Keys(record.Objects)), uses) {
			return record.Addon + " uses it"
		}
	}
	return ""
}

// announce asks consent for every deletion that destroys data, and warns of what could not be judged.
func (j *judge) announce(r *removal) {
	var losses []string
	for _, v := range r.victims {
		switch {
		case v.fate == unknown:
			j.warn("%s: %s is not deleted for now, since %s", r.record.Addon, v.ID, v.reason)
		case v.fate != deleted:
		case v.GroupKind() == object.CRD:
			losses = append(losses, fmt.Sprintf("the CRD %s, with its %s", v.Name, count(len(v.instances), "object")))
		case v.GroupKind() == object.Namespace:
			losses = append(losses, v.String()+", with everything in it")
		case object.HoldsData(v.GroupKind()):
			losses = append(losses, v.String())
		}
	}
	if n := len(r.instances()); n > 0 {
		losses = slices.Insert(losses, 0, count(n, "custom resource")+" in all")
	}
	if len(losses) > 0 {
		j.needConsent("Purging %s deletes these for good:\n  %s", r.record.Addon, strings.Join(losses, "\n  "))
	}
}
