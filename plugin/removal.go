package plugin

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// removal is what leaves one addon's record: the objects that a release dropped, or the entire addon.
type removal struct {
	record  *inventory.Record
	entire  bool
	victims []*victim

	outcome Outcome
	err     error
}

// fate is what becomes of an object that leaves a record.
type fate int

const (
	// forgotten is gone already, or no longer ours.
	forgotten fate = iota
	deleted
	kept
	// moved is shipped by another addon now, and leaves this record once it is in that one's.
	moved
	// unknown cannot be read, and so stays in the record.
	unknown
)

type victim struct {
	object.ID
	ref    kube.Ref
	live   *unstructured.Unstructured
	fate   fate
	reason string
	// heir is the addon that a moved object goes to.
	heir string
	// instances are the objects of a CRD, which go before their controller does.
	instances []*victim
	done      bool
}

func (r *removal) doomed() []*victim {
	if r == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.victims), func(v *victim) bool { return v.fate != deleted })
}

// instances are the custom resources that have yet to go with the doomed CRDs.
func (r *removal) instances() []*victim {
	var all []*victim
	for _, v := range r.doomed() {
		all = append(all, v.instances...)
	}
	return slices.DeleteFunc(all, func(v *victim) bool { return v.done })
}

func (r *removal) deletes() bool { return len(r.doomed()) > 0 }

// changes reports whether anything leaves the record.
func (r *removal) changes() bool {
	return r != nil && slices.ContainsFunc(r.victims, func(v *victim) bool { return v.fate == forgotten || v.fate == deleted })
}

// planRemovals finds the addons that left the set and the objects that left their addons.
func (s *session) planRemovals(ctx context.Context) {
	for _, r := range s.found.Records() {
		_, err := s.set().Find(r.Addon)
		if err == nil || r.Set != s.set().Name || slices.ContainsFunc(s.oldCNI, func(old *removal) bool { return old.record == r }) {
			continue
		}
		if s.Prune {
			s.departed = append(s.departed, &removal{record: r, entire: true})
		} else {
			s.warn("%s is installed but no longer in the set: remove it with `install --prune`", r.Addon)
		}
	}
	s.departed = inRemovalOrder(s.departed)
	s.checkDependants(s.departed)
	removals := slices.Concat(s.oldCNI, s.departed)
	for _, t := range s.tasks {
		// With a file missing, there is no telling what the addon still ships.
		if t.old != nil && t.Err == nil {
			t.dropped = &removal{record: t.old}
			removals = append(removals, t.dropped)
		}
	}
	s.findVictims(ctx, removals)
	for _, r := range s.departed {
		if strings.HasPrefix(r.record.Addon, manifests.TypeCNI+"/") {
			s.needConsent("This removes %s, the cluster's CNI, and pods lose their network.", r.record.Addon)
		}
	}
}

// wanted maps each object of the active addons to the addons that ship it, by the lock alone.
func (s *session) wanted() map[object.ID][]string {
	wanted := map[object.ID][]string{}
	for _, a := range s.active {
		if a.Managed {
			continue
		}
		id := namespaceID(a.Namespace)
		wanted[id] = append(wanted[id], a.ID())
		if locked := s.workspace.Lock.Find(a.ID()); locked != nil {
			for _, f := range locked.Files {
				wanted[object.IDOfFile(f)] = append(wanted[object.IDOfFile(f)], a.ID())
			}
		}
	}
	return wanted
}
