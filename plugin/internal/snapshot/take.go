package snapshot

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http/httptrace"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/internal/redact"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/report"
)

const connectTimeout = 20 * time.Second

// Request says what to take a snapshot with.
type Request struct {
	Cloud Cloud
	// Namespace is the one that the user named for the inventory, or "".
	Namespace string
	CRDs      EarlyCRDs
	// Beside, if set, runs at the same time. If it reports that it waited for another run, all is read again.
	Beside func(namespace string) (waited bool, err error)
}

// Take reads the server's version, its APIs and the inventory. Objects are read when they are asked for.
func Take(ctx context.Context, c *kube.Client, config *rest.Config, r Request) (*Snapshot, error) {
	var g errgroup.Group
	discovering, stop := context.WithCancel(ctx)
	defer stop()
	discover := sync.OnceFunc(func() { g.Go(func() error { return c.Discover(discovering) }) })
	// The first request goes alone, or each would open a connection of its own. It is the one that the others depend on.
	// Discovery takes two round trips, so it starts as soon as that connection stands.
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { discover() }})
	location, err := locate(traced, c, config, r.Namespace)
	discover()
	if err != nil {
		stop()
		_ = g.Wait()
		return nil, err
	}
	// Any sooner, another run could begin and end between this list and the look at its Lease.
	s := &Snapshot{Cloud: r.Cloud, Source: c, early: readCRDsEarly(ctx, c, r.CRDs)}
	var waited bool
	g.Go(func() (err error) {
		s.Version, err = c.ServerVersion(ctx)
		return err
	})
	g.Go(func() (err error) {
		s.Inventory, err = inventory.Load(ctx, c, location)
		return err
	})
	if r.Beside != nil {
		g.Go(func() (err error) {
			waited, err = r.Beside(location.Namespace)
			return err
		})
	}
	err = g.Wait()
	switch {
	case apierrors.IsForbidden(err):
		return nil, location.RefuseAccess(err, r.Beside != nil)
	case err != nil:
		return nil, err
	case r.Beside != nil && s.Inventory.Namespace != location.Namespace:
		r.Namespace = s.Inventory.Namespace
		return Take(ctx, c, config, r)
	case waited:
		r.Namespace, r.Beside = location.Namespace, nil
		return Take(ctx, c, config, r)
	}
	s.APIs = c.APIs()
	return s, nil
}

func locate(ctx context.Context, c *kube.Client, config *rest.Config, asked string) (inventory.Location, error) {
	limited, cancel := context.WithTimeout(ctx, max(config.Timeout, connectTimeout))
	defer cancel()
	location, err := inventory.Locate(limited, c, asked)
	if _, isRefusal := errors.AsType[*report.Refusal](err); err == nil || isRefusal {
		return location, err
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	if ctx.Err() == nil && (limited.Err() != nil || isNetwork) {
		return location, fmt.Errorf("cannot reach the cluster at %s; check the kubeconfig and --context: %w", redact.URL(config.Host), err)
	}
	return location, fmt.Errorf("connecting to the cluster at %s: %w", redact.URL(config.Host), err)
}
