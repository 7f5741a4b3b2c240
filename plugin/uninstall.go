package plugin

import (
	"context"
	"errors"
	"slices"

	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/cni"
	"example.com/kubectl-addons/plugin/internal/inventory"
)

// Uninstall removes the addons in o.Names, in the reverse of the order of installing. It goes by the
// cluster's inventory, so an addon need not be in the set any more. It always needs consent.
func Uninstall(ctx context.Context, config *rest.Config, w *manifests.Workspace, o Options) (*Result, error) {
	if len(o.Names) == 0 {
		return nil, errors.New("name the addons to uninstall")
	}
	s := newSession(toWrite, config, w, o)
	if o.DryRun != "" {
		s.purpose = toPreview
	}
	if err := s.connect(ctx, func() {}); err != nil {
		return nil, err
	}
	s.cluster = s.found.Cluster
	if err := s.planUninstall(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(s.refusal(), context.Cause(ctx)); err != nil {
		return nil, err
	}
	if o.DryRun != "" || len(s.departed) == 0 {
		return s.preview(), nil
	}
	if err := s.confirm(s.Confirm); err != nil {
		return nil, err
	}
	ctx, release, err := s.hold(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	s.removeAll(ctx, s.departed)
	return s.finish(ctx)
}

func (s *session) planUninstall(ctx context.Context) error {
	seen := map[string]bool{}
	for _, name := range s.Names {
		id, err := s.findInstalled(name)
		if err != nil {
			return err
		}
		switch record := s.found.Addons[id]; {
		case seen[id]:
		case record == nil:
			s.departed = append(s.departed, &removal{record: s.leftovers(id), entire: true})
		case record.Set != s.set().Name:
			s.refuse("%s was installed by the set %q, and this is %q: uninstall it from that workspace, or move it here with `install --adopt`", id, record.Set, s.set().Name)
		default:
			s.departed = append(s.departed, &removal{record: record, entire: true})
			s.needConsent("This uninstalls %s.", id)
			if id == manifests.TypeCNI+"/"+s.recordedCNI().Name {
				s.needConsent("That is the cluster's CNI, so pods lose their network.\n%s", cni.Leftovers)
			}
		}
		seen[id] = true
	}
	s.findVictims(ctx, s.departed)
	s.departed = inRemovalOrder(slices.DeleteFunc(s.departed, func(r *removal) bool {
		id := r.record.Addon
		if s.found.Addons[id] != nil {
			return false
		}
		if r.deletes() {
			s.needConsent("This purges what is left of %s.", id)
			return false
		}
		s.warn("%s is not installed", id)
		return true
	}))
	if len(s.departed) > 0 {
		s.checkDependants(s.departed)
		s.checkManagedRemovals(ctx)
		s.checkPermissions(ctx)
	}
	return nil
}

// leftovers stands in for the record of an uninstalled addon, so that what was kept can still be purged.
// As always, only objects that we wrote are deleted.
func (s *session) leftovers(id string) *inventory.Record {
	a, err := s.set().Find(id)
	locked := s.workspace.Lock.Find(id)
	r := &inventory.Record{Addon: id, Set: s.set().Name, Objects: map[object.ID]inventory.Entry{}}
	if err != nil || locked == nil || !s.Purge {
		return r
	}
	if a.Namespace != "" {
		r.Objects[namespaceID(a.Namespace)] = inventory.Entry{}
	}
	for _, f := range locked.Files {
		if f.Kind != "" {
			r.Objects[object.IDOfFile(f)] = inventory.Entry{}
		}
	}
	return r
}
