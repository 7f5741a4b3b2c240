package gke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	container "google.golang.org/api/container/v1"
	"google.golang.org/api/googleapi"

	"example.com/kubectl-addons/plugin/internal/managed"
	"example.com/kubectl-addons/plugin/internal/managed/wording"
)

// Apply implements managed.Client.
func (c *Client) Apply(ctx context.Context, want managed.Addon, o managed.Options) error {
	var change managed.Change
	err := c.update(ctx, o, func(cluster *container.Cluster) (config *container.AddonsConfig, err error) {
		change, config, err = plan(cluster, want)
		return config, err
	})
	if err == nil && o.Wait && !change.Live.Healthy {
		return errors.New(change.Live.Detail)
	}
	return err
}

// Remove implements managed.Client.
func (c *Client) Remove(ctx context.Context, name string, o managed.Options) error {
	a, err := lookup(name)
	if err != nil {
		return err
	}
	return c.update(ctx, o, func(cluster *container.Cluster) (*container.AddonsConfig, error) {
		switch {
		case !a.enabled(cluster):
			return nil, nil
		case a.createFlags != "":
			return nil, managed.FixedCNIError(a.name)
		}
		return a.desired(cluster, nil, false)
	})
}

func (c *Client) update(ctx context.Context, o managed.Options, edit managed.Edit[container.Cluster, container.AddonsConfig]) error {
	updater := managed.Updater[container.Cluster, container.AddonsConfig]{Name: c.String(), Writer: c.writer, Read: c.get, Busy: busy, Write: c.write}
	return updater.Update(ctx, o, edit)
}

func (c *Client) write(ctx context.Context, cluster *container.Cluster, config *container.AddonsConfig) (*managed.Operation, managed.Conflict, error) {
	update := &container.UpdateClusterRequest{Update: &container.ClusterUpdate{DesiredAddonsConfig: config, Etag: cluster.Etag}}
	op, err := call(ctx, c.api.Clusters.Update(c.path("clusters", c.name), update).Context)
	if err != nil {
		return nil, conflictOf(err), explain(err)
	}
	return &managed.Operation{
		Progress: func(ctx context.Context) (string, error) { return c.progress(ctx, op.Name) },
		Finished: "GKE finished " + op.Name,
	}, managed.NoConflict, nil
}

func conflictOf(err error) managed.Conflict {
	api, answered := errors.AsType[*googleapi.Error](err)
	switch {
	case answered && wording.GKEIsBusy(api.Body):
		return managed.OtherOperation
	case answered && (api.Code == http.StatusConflict || api.Code == http.StatusPreconditionFailed):
		return managed.StaleRead
	}
	return managed.NoConflict
}

// progress looks beyond the status, because an operation that failed is DONE too.
func (c *Client) progress(ctx context.Context, name string) (string, error) {
	op, err := call(ctx, c.api.Operations.Get(c.path("operations", name)).Context)
	switch {
	case err != nil:
		return "", explain(err)
	case op.Status != "DONE":
		return fmt.Sprintf("GKE's %s is %s", name, op.Status), nil
	case op.Error != nil && (op.Error.Code != 0 || op.Error.Message != ""):
		return "", fmt.Errorf("GKE's %s failed: %s", name, cmp.Or(op.Error.Message, op.StatusMessage))
	case op.StatusMessage != "":
		return "", fmt.Errorf("GKE's %s failed: %s", name, op.StatusMessage)
	}
	return "", nil
}

// busy describes the operation that is running on the cluster, if any.
func busy(cluster *container.Cluster) string {
	if cluster.Status == "RECONCILING" || cluster.Status == "PROVISIONING" {
		return "the GKE cluster is " + cluster.Status
	}
	return ""
}
