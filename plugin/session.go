package plugin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/cni"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/managed"
	"example.com/kubectl-addons/plugin/internal/order"
)

// purpose is what a session reads the cluster for.
type purpose int

const (
	toWrite purpose = iota
	toPreview
	toReport
)

// session is one run against one cluster: it reads and checks everything, and only then writes.
type session struct {
	reporter
	Options
	purpose purpose
	// diffing adds each object's YAML to the result.
	diffing   bool
	workspace *manifests.Workspace
	config    *rest.Config

	client        *kube.Client
	serverVersion string
	lease         *inventory.Lease
	// found is the inventory as it was read. It is never changed.
	found *inventory.Inventory
	// cluster is the inventory's cluster record as this run leaves it.
	cluster  inventory.Cluster
	settings addon.Settings

	// addons is the whole set, and active is that without the CNIs that were not chosen.
	addons, active []*addon.Addon
	apis           order.APIs
	cni            cni.Choice
	detectCNI      func() ([]cni.Found, error)
	provider       string
	openCloud      func() (managed.Client, error)

	tasks []*task
	// oldCNI goes before the tasks run, and departed after.
	oldCNI, departed []*removal

	// saved holds the records that this run has written; nil is a deleted one.
	saved sync.Map
}

func newSession(p purpose, config *rest.Config, w *manifests.Workspace, o Options) *session {
	return &session{reporter: reporter{progress: o.Progress}, Options: o, purpose: p, config: config, workspace: w, found: &inventory.Inventory{}}
}

func (s *session) set() manifests.Set { return s.workspace.Set }

func (s *session) loadFiles() {
	for _, a := range s.set().Addons {
		s.addons = append(s.addons, addon.Load(s.workspace, a))
	}
}

// connect makes the first requests side by side, and meanwhile calls local.
func (s *session) connect(ctx context.Context, local func()) (err error) {
	if s.client, err = kube.New(s.config, func(text string) { s.warn("%s", text) }); err != nil {
		return err
	}
	s.detectCNI = sync.OnceValues(func() ([]cni.Found, error) { return cni.Detect(ctx, s.client) })
	s.openCloud = sync.OnceValues(func() (managed.Client, error) { return s.Cloud.open(ctx, s.config) })
	// The first request goes alone, or each would open a connection of its own.
	done := make(chan struct{})
	go func() {
		defer close(done)
		local()
	}()
	defer func() { <-done }()
	first, cancel := context.WithTimeout(ctx, max(s.config.Timeout, 20*time.Second))
	defer cancel()
	if s.serverVersion, err = s.client.ServerVersion(first); err != nil {
		if ctx.Err() == nil && (first.Err() != nil || errors.As(err, new(*net.OpError))) {
			return fmt.Errorf("cannot reach the cluster at %s; check the kubeconfig and --context: %w", s.config.Host, err)
		}
		return fmt.Errorf("connecting to the cluster at %s: %w", s.config.Host, err)
	}
	waited := false
	var g errgroup.Group
	g.Go(func() error { return s.client.Discover(ctx) })
	g.Go(func() (err error) {
		s.found, err = inventory.Load(ctx, s.client)
		return err
	})
	if s.purpose == toWrite {
		g.Go(func() (err error) {
			s.lease, err = inventory.Vacancy(ctx, s.client, func(holder string) {
				waited = true
				s.emit(Event{Message: "the Lease is held by " + holder + "; waiting to see whether that run is alive"})
			})
			return err
		})
	}
	if err = g.Wait(); err == nil && waited {
		if s.found, err = inventory.Load(ctx, s.client); err == nil {
			err = s.client.Discover(ctx)
		}
	}
	return err
}

// checkOptions needs no cluster, and so comes first.
func (s *session) checkOptions() error {
	_, mirrorErr := mirror.Parse(s.Mirrors)
	var nameErr error
	if s.purpose != toReport {
		_, nameErr = s.set().Select(s.Names)
	}
	switch {
	case s.DryRun != "" && s.DryRun != DryRunClient && s.DryRun != DryRunServer:
		return fmt.Errorf("--dry-run takes client or server, not %q", s.DryRun)
	case s.Timeout < 0:
		return errors.New("--timeout cannot be negative")
	case s.Atomic && (s.ReplaceCNI || len(s.ReplaceCRDs) > 0):
		return errors.New("--atomic cannot undo --replace-cni or --replace-crd; run those on their own")
	}
	return errors.Join(nameErr, mirrorErr, variables.CheckNames(s.set().Addons, s.Variables))
}

// hold takes the Lease, and makes sure that what was checked is still what is there.
func (s *session) hold(ctx context.Context) (context.Context, func(), error) {
	ctx, release, err := s.lease.Hold(ctx)
	if err != nil {
		return nil, nil, err
	}
	now, err := inventory.Load(ctx, s.client)
	if err == nil && !now.Same(s.found) {
		err = errors.New("another run changed the cluster while this one was checking it; nothing was changed, so run it again")
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return ctx, release, nil
}

// save writes an addon's record or, for nil, deletes it.
func (s *session) save(ctx context.Context, id string, r *inventory.Record) (err error) {
	if r == nil {
		err = inventory.Forget(ctx, s.client, id)
	} else {
		err = inventory.Save(ctx, s.client, r)
		r = r.Clone()
	}
	if err == nil {
		s.saved.Store(id, r)
	}
	return err
}

// record returns an addon's record as it is on the cluster now, or nil.
func (s *session) record(id string) *inventory.Record {
	if r, ok := s.saved.Load(id); ok {
		return r.(*inventory.Record)
	}
	return s.found.Addons[id]
}

// deadline bounds the work on one addon.
func (s *session) deadline(ctx context.Context, managed bool) (context.Context, context.CancelFunc) {
	timeout := s.Timeout
	if timeout == 0 && managed {
		timeout = 30 * time.Minute
	} else if timeout == 0 {
		timeout = 5 * time.Minute
	}
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
}
