package snapshot

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/internal/redact"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
)

const connectTimeout = 20 * time.Second

// Take reads the server's version, its APIs and the inventory. Objects are read when they are asked for.
// beside, if not nil, runs at the same time; if it reports that it waited for another run, all is read again.
func Take(ctx context.Context, c *kube.Client, config *rest.Config, cloud Cloud, beside func() (waited bool, err error)) (*Snapshot, error) {
	// The first request goes alone, or each would open a connection of its own.
	version, err := serverVersion(ctx, c, config)
	if err != nil {
		return nil, err
	}
	var found *inventory.Inventory
	var waited bool
	var g errgroup.Group
	g.Go(func() error { return c.Discover(ctx) })
	g.Go(func() (err error) {
		found, err = inventory.Load(ctx, c)
		return err
	})
	if beside != nil {
		g.Go(func() (err error) {
			waited, err = beside()
			return err
		})
	}
	err = g.Wait()
	if apierrors.IsForbidden(err) {
		return nil, inventory.RefuseAccess(err, beside != nil)
	}
	if err != nil {
		return nil, err
	}
	if waited {
		return Take(ctx, c, config, cloud, nil)
	}
	return &Snapshot{Version: version, APIs: c.APIs(), Inventory: found, Cloud: cloud, Source: c}, nil
}

func serverVersion(ctx context.Context, c *kube.Client, config *rest.Config) (string, error) {
	limited, cancel := context.WithTimeout(ctx, max(config.Timeout, connectTimeout))
	defer cancel()
	version, err := c.ServerVersion(limited)
	if err == nil {
		return version, nil
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	if ctx.Err() == nil && (limited.Err() != nil || isNetwork) {
		return "", fmt.Errorf("cannot reach the cluster at %s; check the kubeconfig and --context: %w", redact.URL(config.Host), err)
	}
	return "", fmt.Errorf("connecting to the cluster at %s: %w", redact.URL(config.Host), err)
}
