package plugin

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/cni"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/order"
	"example.com/kubectl-addons/plugin/internal/ready"
)

// StatusReport is a set's state on a cluster.
type StatusReport struct {
	Set string `json:"set"`
	// CNI is the one that the cluster has recorded.
	CNI      string        `json:"cni,omitempty"`
	Addons   []AddonStatus `json:"addons"`
	Warnings []string      `json:"warnings,omitempty"`
}

// State says how an addon on the cluster relates to the workspace.
type State string

// The states.
const (
	// Current is what the workspace holds, and what the cluster last got.
	Current State = "current"
	// Outdated differs from the workspace, if not in version then in content.
	Outdated     State = "outdated"
	NotInstalled State = "not installed"
	// NotChosen is a CNI that the set lists beside the one in use.
	NotChosen State = "not chosen"
	// Incomplete had an install that failed or was cut off.
	Incomplete State = "incomplete"
	// NotInSet is installed, but has left the set.
	NotInSet State = "not in set"
	// OtherSet was installed from another workspace.
	OtherSet State = "other set"
)

// AddonStatus is one addon's state.
type AddonStatus struct {
	Addon            string `json:"addon"`
	State            State  `json:"state"`
	InstalledVersion string `json:"installedVersion,omitempty"`
	VendoredVersion  string `json:"vendoredVersion,omitempty"`
	// ManagedBy names the cloud that runs the addon.
	ManagedBy string `json:"managedBy,omitempty"`
	// Healthy is nil where it was not judged. Unhealthy says what is not ready.
	Healthy   *bool    `json:"healthy,omitempty"`
	Unhealthy []string `json:"unhealthy,omitempty"`
	// Drift lists the objects that were edited or deleted on the cluster.
	Drift []string `json:"drift,omitempty"`
}

// Differs reports whether any addon is missing, out of date, unhealthy or changed on the cluster.
func (r *StatusReport) Differs() bool {
	return slices.ContainsFunc(r.Addons, func(a AddonStatus) bool {
		return a.State != Current && a.State != NotChosen || len(a.Unhealthy)+len(a.Drift) > 0
	})
}

// Status compares the cluster with the workspace. It writes nothing, and needs no secret variable.
func Status(ctx context.Context, config *rest.Config, w *manifests.Workspace, o Options) (*StatusReport, error) {
	s := newSession(toReport, config, w, o)
	if err := s.checkOptions(); err != nil {
		return nil, err
	}
	if err := s.connect(ctx, s.loadFiles); err != nil {
		return nil, err
	}
	s.resolveSettings()
	ids, err := s.statusSubjects()
	if err != nil {
		return nil, err
	}
	// What the cluster has is the choice that counts here.
	record := s.recordedCNI()
	if s.cni, err = cni.Choose(s.set(), s.CNI, nil, record, false); err != nil {
		return nil, err
	}
	chosen := s.cni.Name
	if s.found.Addons[manifests.TypeCNI+"/"+record.Name] != nil {
		s.cni.Name = record.Name
	}
	if err := s.activate(); err != nil {
		return nil, err
	}
	for _, a := range s.active {
		if r := s.found.Addons[a.ID()]; slices.Contains(ids, a.ID()) && (r != nil && r.Set == s.set().Name || a.Managed) {
			s.tasks = append(s.tasks, s.newTask(order.Step{Addon: a}))
		}
	}
	s.survey(ctx)
	report := &StatusReport{Set: s.set().Name, CNI: record.Name, Addons: []AddonStatus{}}
	for _, id := range ids {
		report.Addons = append(report.Addons, s.statusOf(ctx, id, chosen))
	}
	for _, problem := range s.problems {
		s.warn("%s", problem)
	}
	report.Warnings = s.warnings
	return report, context.Cause(ctx)
}

func (s *session) statusSubjects() ([]string, error) {
	var ids []string
	var errs []error
	for _, name := range s.Names {
		id, err := s.findInstalled(name)
		ids, errs = append(ids, id), append(errs, err)
	}
	if len(s.Names) > 0 {
		return ids, errors.Join(errs...)
	}
	for _, a := range s.addons {
		ids = append(ids, a.ID())
	}
	for _, r := range s.found.Records() {
		if r.Set == s.set().Name && !slices.Contains(ids, r.Addon) {
			ids = append(ids, r.Addon)
		}
	}
	return ids, nil
}

func (s *session) statusOf(ctx context.Context, id, chosenCNI string) AddonStatus {
	status := AddonStatus{Addon: id}
	if locked := s.workspace.Lock.Find(id); locked != nil {
		status.VendoredVersion = locked.Version
	}
	record, t := s.found.Addons[id], s.task(id)
	if record != nil {
		status.InstalledVersion = record.Version
	}
	name, isCNI := strings.CutPrefix(id, manifests.TypeCNI+"/")
	switch {
	case record == nil && isCNI && name != chosenCNI && chosenCNI != "":
		status.State = NotChosen
	case record == nil:
		status.State = NotInstalled
	case record.Set != s.set().Name:
		status.State = OtherSet
	case t == nil:
		status.State = NotInSet
	case record.State != inventory.Installed:
		status.State = Incomplete
	case t.Err != nil || t.changing() || record.Version != t.next.Version:
		status.State = Outdated
	default:
		status.State = Current
	}
	switch {
	case t == nil:
	case t.Managed:
		s.managedStatus(t, &status)
	default:
		s.inspect(ctx, t, &status)
	}
	return status
}

// inspect fills in health and drift.
func (s *session) inspect(ctx context.Context, t *task, status *AddonStatus) {
	if t.Err != nil {
		s.warn("%v", t.Err)
	}
	var mu sync.Mutex
	kube.Each(t.items, func(it *item) {
		verdict := ready.Verdict{Ready: !it.drifted || it.live != nil || !ready.Matters(it.GroupKind()), Message: "missing"}
		if it.unread {
			verdict = ready.Verdict{Message: "its API does not answer"}
		} else if it.live != nil && it.whole && (ready.Matters(it.GroupKind()) || it.GroupKind() == object.CRD) {
			if verdict = ready.Judge(ctx, s.client, it.live); verdict.Ready && verdict.Message != "" {
				s.warn("%s: %s", t.ID(), verdict.Message)
			}
		}
		mu.Lock()
		defer mu.Unlock()
		if !verdict.Ready {
			status.Unhealthy = append(status.Unhealthy, s.redact(it.String()+": "+verdict.Message))
		}
		if it.drifted && (it.live == nil || terminating(it.live)) {
			status.Drift = append(status.Drift, it.String()+" was deleted")
		} else if it.drifted {
			status.Drift = append(status.Drift, it.String()+" was edited")
		}
	})
	if t.unjudged.Load() {
		status.Unhealthy = append(status.Unhealthy, "some objects cannot be read; see the warnings")
	}
	slices.Sort(status.Unhealthy)
	slices.Sort(status.Drift)
	if t.Err == nil || len(status.Unhealthy) > 0 {
		status.Healthy = new(len(status.Unhealthy) == 0)
	}
}
