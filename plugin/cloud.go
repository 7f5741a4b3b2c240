package plugin

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/managed"
	"example.com/kubectl-addons/plugin/internal/managed/aks"
	"example.com/kubectl-addons/plugin/internal/managed/eks"
	"example.com/kubectl-addons/plugin/internal/managed/gke"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// lookupTimeout bounds a question to a cloud, with its retries.
const lookupTimeout = 2 * time.Minute

// Cloud says how a cloud names the cluster. What is left empty is taken from the kubeconfig.
// Credentials and endpoints come from where each cloud's SDK looks for them.
type Cloud struct {
	// Provider is eks, aks or gke. With none, the cluster is treated as no cloud's.
	Provider string
	// Cluster is a name, or the full ID: an ARN, an Azure resource ID or projects/P/locations/L/clusters/C.
	Cluster string
	// Region is an AWS region, or a Google Cloud region or zone.
	Region string
	// Account is an AWS profile, an Azure subscription or a Google Cloud project.
	Account string
	// ResourceGroup is an Azure resource group.
	ResourceGroup string
	// KubeconfigNames are what the kubeconfig calls the context's cluster, its user and the context.
	KubeconfigNames []string
}

// CloudAddon is an addon that a cloud can run.
type CloudAddon struct {
	Provider    string `json:"provider"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Versions fit the cluster, newest first. There are none where the cloud chooses the version.
	Versions       []string `json:"versions,omitempty"`
	DefaultVersion string   `json:"defaultVersion,omitempty"`
	// CNI marks a primary CNI.
	CNI bool `json:"cni,omitempty"`
}

// identify asks nobody. The identity's Provider is "" for a cluster of no known cloud.
func (c Cloud) identify(config *rest.Config) (managed.Identity, error) {
	if c.Provider == "none" {
		return managed.Identity{}, nil
	}
	given := managed.Identity{Provider: c.Provider, Name: c.Cluster, Region: c.Region, Account: c.Account, Group: c.ResourceGroup}
	return managed.Identify(given, config, c.KubeconfigNames)
}

// provider is "" where there is no cluster, or no known cloud.
func (c Cloud) provider(config *rest.Config) (string, error) {
	if config == nil {
		return "", nil
	}
	id, err := c.identify(config)
	return id.Provider, err
}

// lazily returns the way to the cloud, which asks nobody until it is opened.
func (c Cloud) lazily(ctx context.Context, config *rest.Config) snapshot.Cloud {
	return snapshot.Cloud{
		Provider: func() (string, error) { return c.provider(config) },
		Open:     sync.OnceValues(func() (managed.Client, error) { return c.open(ctx, config) }),
	}
}

// open asks the cloud for the cluster, and refuses one that is not the server of config.
// Call it only for a run that has a managed addon: finding credentials may reach a metadata service.
func (c Cloud) open(ctx context.Context, config *rest.Config) (managed.Client, error) {
	id, err := c.identify(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	switch id.Provider {
	case managed.EKS:
		return eks.Open(ctx, id, config)
	case managed.AKS:
		return aks.Open(ctx, id, config)
	case managed.GKE:
		return gke.Open(ctx, id, config)
	}
	return nil, errors.New("the kubeconfig does not tell which cloud runs this cluster: add --cloud and --cloud-cluster")
}

// Catalog lists the addons that the cluster's cloud offers. For a cluster of no known cloud it asks nobody.
func (c Cloud) Catalog(ctx context.Context, config *rest.Config) ([]CloudAddon, error) {
	id, err := c.identify(config)
	if err != nil || id.Provider == "" {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	client, err := c.open(ctx, config)
	if err != nil {
		return nil, err
	}
	offers, err := client.Catalog(ctx)
	var addons []CloudAddon
	for _, o := range offers {
		addons = append(addons, CloudAddon{id.Provider, o.Name, o.Description, o.Versions, o.Default, o.CNI})
	}
	return addons, err
}

// Pin returns the version to lock for each of the addon's clouds that lets one be chosen.
// An exact version needs no request. Config may be nil: it only helps to find a region and a profile.
func (c Cloud) Pin(ctx context.Context, config *rest.Config, a manifests.Addon, kubernetesVersion string) (map[string]string, error) {
	if a.Source.EKS == nil {
		return nil, nil
	}
	id := managed.Identity{}
	if c.Provider == "" || c.Provider == managed.EKS {
		// A context of another cloud says nothing of AWS, but a region or profile that was given still counts.
		id = managed.Identity{Region: c.Region, Account: c.Account}
		if found, err := c.identify(cmp.Or(config, &rest.Config{})); err == nil && found.Provider == managed.EKS {
			id = found
		}
	}
	version := a.Source.EKS.Version
	if a.Source.Vendored() == "" {
		version = cmp.Or(version, a.Version)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	pinned, err := eks.Pin(ctx, id, cmp.Or(a.Source.EKS.Name, a.Name), version, kubernetesVersion)
	if err != nil {
		return nil, err
	}
	return map[string]string{managed.EKS: pinned}, nil
}
