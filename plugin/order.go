package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/cni"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/order"
)

// Order returns the whole set in the order of installing, with only the chosen CNI. It needs no cluster.
// cniName overrides the set's `cni` unless it is "".
func Order(w *manifests.Workspace, cniName string) ([]Step, error) {
	s := newSession(toPreview, nil, w, Options{CNI: cniName})
	s.loadFiles()
	if err := s.order(); err != nil {
		return nil, err
	}
	if err := s.refusal(); err != nil {
		return nil, err
	}
	steps := make([]Step, len(s.tasks))
	for i, t := range s.tasks {
		steps[i] = t.step()
	}
	return steps, nil
}

// order chooses the CNI and makes the tasks. An error means that there is no plan to check further.
func (s *session) order() error {
	var named []manifests.Addon
	request := order.Request{Listed: s.set().Order == manifests.OrderListed}
	if len(s.Names) > 0 {
		named, _ = s.set().Select(s.Names) // see checkOptions
		for _, a := range named {
			request.Named = append(request.Named, a.ID())
		}
	}
	var err error
	if s.cni, err = cni.Choose(s.set(), s.CNI, named, s.recordedCNI(), len(named) == 0); err != nil {
		return err
	}
	if err := s.activate(); err != nil {
		return err
	}
	request.Addons = s.active
	if chosen := manifests.TypeCNI + "/" + s.cni.Name; len(named) > 0 && s.cni.Explicit && s.cni.Name != manifests.NoCNI {
		if s.ReplaceCNI {
			request.Named = append(request.Named, chosen)
		}
		request.BringCNI = s.recordedCNI().Name == "" && !s.hasForeignCNI()
	}
	steps, err := order.Make(request)
	if err != nil {
		return errors.Join(append(s.fileErrors(), err)...)
	}
	for _, step := range steps {
		s.tasks = append(s.tasks, s.newTask(step))
	}
	for _, t := range s.tasks {
		s.checkNeeds(t)
	}
	for _, err := range s.fileErrors() {
		s.refuse("%v", err)
	}
	return nil
}

// activate settles which addons this cluster can get, and from which source.
func (s *session) activate() error {
	for _, a := range s.addons {
		if a.Type != manifests.TypeCNI || a.Name == s.cni.Name {
			s.active = append(s.active, a)
		}
	}
	err := s.chooseSources()
	s.apis = order.IndexAPIs(s.active)
	return err
}

// fileErrors covers the addons of the run and, when that is the whole set, an edited file of any CNI.
func (s *session) fileErrors() []error {
	var errs []error
	for _, a := range s.addons {
		if a.Err != nil && (s.task(a.ID()) != nil || len(s.Names) == 0 && errors.As(a.Err, new(*lock.MismatchError))) {
			errs = append(errs, a.Err)
		}
	}
	return errs
}

func (s *session) checkNeeds(t *task) {
	for _, need := range t.Needs {
		if name, isCNI := strings.CutPrefix(need, manifests.TypeCNI+"/"); isCNI && name != s.cni.Name && s.cni.Name != manifests.NoCNI {
			s.refuse("%s needs %s, which is not the chosen CNI: pass --cni-plugin %s, or drop that need", t.ID(), need, name)
		}
	}
}

func (s *session) task(id string) *task {
	if i := slices.IndexFunc(s.tasks, func(t *task) bool { return t.ID() == id }); i >= 0 {
		return s.tasks[i]
	}
	return nil
}

// recordedCNI falls back on the addons' records, in case the cluster's own was deleted.
func (s *session) recordedCNI() inventory.CNI {
	if s.found.Cluster.CNI.Name == "" {
		for _, r := range s.found.Records() {
			if name, ok := strings.CutPrefix(r.Addon, manifests.TypeCNI+"/"); ok {
				return inventory.CNI{Name: name, Set: r.Set}
			}
		}
	}
	return s.found.Cluster.CNI
}

// findInstalled resolves a name among the set's addons and those that it once installed.
func (s *session) findInstalled(name string) (string, error) {
	known := manifests.Set{Addons: slices.Clone(s.set().Addons)}
	for _, r := range s.found.Records() {
		if _, err := s.set().Find(r.Addon); err != nil {
			kind, bare, _ := strings.Cut(r.Addon, "/")
			known.Addons = append(known.Addons, manifests.Addon{Type: kind, Name: bare})
		}
	}
	a, err := known.Find(name)
	if err != nil && strings.HasPrefix(err.Error(), "no addon") {
		return "", fmt.Errorf("%w, and none is installed under that name", err)
	}
	return a.ID(), err
}
