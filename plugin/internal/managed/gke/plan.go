package gke

import (
	"context"
	"fmt"
	"strings"

	container "google.golang.org/api/container/v1"

	"example.com/kubectl-addons/plugin/internal/managed"
)

// Read implements managed.Client.
func (c *Client) Read(ctx context.Context, name string) (managed.State, error) {
	a, err := lookup(name)
	if err != nil {
		return managed.State{}, err
	}
	cluster, err := c.get(ctx)
	if err != nil {
		return managed.State{}, err
	}
	return a.state(cluster), nil
}

// state gives the cluster's health, since GKE reports none for an addon.
func (a addon) state(cluster *container.Cluster) managed.State {
	state := managed.State{Name: a.name, Fixed: a.createFlags != "", Installed: a.enabled(cluster)}
	state.Healthy = state.Installed && cluster.Status == "RUNNING"
	if state.Installed && !state.Healthy {
		state.Detail = "the GKE cluster is " + cluster.Status
		for _, condition := range cluster.Conditions {
			state.Detail += "; " + condition.Message
		}
	}
	return state
}

// Plan implements managed.Client.
func (c *Client) Plan(ctx context.Context, want managed.Addon) (managed.Change, error) {
	cluster, err := c.get(ctx)
	if err != nil {
		return managed.Change{}, err
	}
	change, _, err := plan(cluster, want)
	return change, err
}

// plan also returns what to send, or nil.
func plan(cluster *container.Cluster, want managed.Addon) (managed.Change, *container.AddonsConfig, error) {
	a, err := lookup(want.Name)
	if err != nil {
		return managed.Change{}, nil, err
	}
	configuration := want.Source.GKE.Configuration
	for key := range configuration {
		if a.createFlags != "" || strings.EqualFold(key, "enabled") || strings.EqualFold(key, "disabled") {
			return managed.Change{}, nil, fmt.Errorf("the configuration of %s cannot set %q; install and uninstall switch an addon on and off", a.name, key)
		}
	}
	if a.createFlags != "" {
		change, err := managed.PlanFixedCNI(a.state(cluster), cniOf(cluster), "gcloud container clusters create "+a.createFlags)
		return change, nil, err
	}
	from, err := a.desired(cluster, nil, true)
	if err != nil {
		return managed.Change{}, nil, err
	}
	to, err := a.desired(cluster, configuration, true)
	if err != nil {
		return managed.Change{}, nil, err
	}
	change := managed.Compare(a.state(cluster), from, to)
	if change.Action == managed.Unchanged {
		return change, nil, nil
	}
	if to.NetworkPolicyConfig != nil {
		change.Notes = []string{"nodes enforce policies only after `gcloud container clusters update --enable-network-policy`, which recreates them"}
	}
	return change, to, nil
}
