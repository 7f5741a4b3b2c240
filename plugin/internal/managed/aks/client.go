// Package aks runs addons through Azure Kubernetes Service.
package aks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/plugin/internal/managed"
	"example.com/kubectl-addons/plugin/internal/managed/wording"
)

// Client is a managed.Client for one AKS cluster.
type Client struct {
	api         *aks.ManagedClustersClient
	group, name string
	// AKS runs one operation on a cluster at a time.
	writer *semaphore.Weighted
}

// Open finds the cluster and verifies that kube talks to it. A kubeconfig never holds the subscription,
// so without one it looks in each that the credentials can see.
func Open(ctx context.Context, id managed.Identity, kube *rest.Config) (*Client, error) {
	options, credential, err := connect(kube)
	if err != nil {
		return nil, err
	}
	subscriptions := []string{cmp.Or(id.Account, os.Getenv("AZURE_SUBSCRIPTION_ID"))}
	if subscriptions[0] == "" {
		subscriptions, err = listSubscriptions(ctx, credential, options)
		if err != nil {
			return nil, fmt.Errorf("listing Azure subscriptions: %w", explain(err))
		}
	}
	var problems []error
	for _, subscription := range subscriptions {
		api, err := aks.NewManagedClustersClient(subscription, credential, options)
		if err != nil {
			return nil, err
		}
		c := &Client{api: api, group: id.Group, name: id.Name, writer: semaphore.NewWeighted(1)}
		err = c.find(ctx, kube)
		if err == nil {
			return c, nil
		}
		problems = append(problems, fmt.Errorf("subscription %s: %w", subscription, err))
	}
	if len(problems) == 1 {
		return nil, problems[0]
	}
	return nil, errors.Join(append([]error{fmt.Errorf("none of %d Azure subscriptions has the current context's cluster: name it with --cloud-cluster RESOURCE-ID", len(problems))}, problems[:min(3, len(problems))]...)...)
}

func connect(kube *rest.Config) (*arm.ClientOptions, azcore.TokenCredential, error) {
	base := cloud.AzurePublic
	switch {
	case strings.Contains(kube.Host, ".azk8s.cn"):
		base = cloud.AzureChina
	case strings.Contains(kube.Host, ".containerservice.azure.us"):
		base = cloud.AzureGovernment
	}
	service := base.Services[cloud.ResourceManager]
	custom := os.Getenv("AZURE_RESOURCE_MANAGER_ENDPOINT")
	service.Endpoint = cmp.Or(custom, service.Endpoint)
	service.Audience = cmp.Or(os.Getenv("AZURE_RESOURCE_MANAGER_AUDIENCE"), service.Audience)
	options := azcore.ClientOptions{
		Cloud: cloud.Configuration{
			ActiveDirectoryAuthorityHost: cmp.Or(os.Getenv("AZURE_AUTHORITY_HOST"), base.ActiveDirectoryAuthorityHost),
			Services:                     map[cloud.ServiceName]cloud.ServiceConfiguration{cloud.ResourceManager: service},
		},
	}
	// Instance discovery asks the public cloud, which does not know a private one's authority.
	credential, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: custom != ""})
	if err != nil {
		return nil, nil, fmt.Errorf("reading the Azure credentials: %w", err)
	}
	options.Retry = policy.RetryOptions{MaxRetries: managed.Attempts - 1, RetryDelay: managed.Backoff(0), TryTimeout: managed.RequestTimeout}
	options.InsecureAllowCredentialWithHTTP = isLoopback(custom)
	// The SDK would otherwise register resource providers in the subscription unasked.
	return &arm.ClientOptions{ClientOptions: options, DisableRPRegistration: true}, credential, nil
}

func isLoopback(endpoint string) bool {
	u, err := url.Parse(endpoint)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return ip.IsLoopback() || u.Hostname() == "localhost"
}

// listSubscriptions makes the one request for which the SDK has a further module.
func listSubscriptions(ctx context.Context, credential azcore.TokenCredential, options *arm.ClientOptions) ([]string, error) {
	client, err := arm.NewClient("kubectl-addons", "v1.0.0", credential, options)
	if err != nil {
		return nil, err
	}
	var ids []string
	for next := runtime.JoinPaths(client.Endpoint(), "subscriptions") + "?api-version=2022-12-01"; next != ""; {
		var page struct {
			Value    []struct{ SubscriptionID string }
			NextLink string
		}
		response, err := runtime.FetcherForNextLink(ctx, client.Pipeline(), next, nil, nil) //nolint:bodyclose // the pipeline has read and closed it
		if err == nil {
			err = runtime.UnmarshalAsJSON(response, &page)
		}
		if err != nil {
			return nil, err
		}
		for _, s := range page.Value {
			ids = append(ids, s.SubscriptionID)
		}
		next = page.NextLink
	}
	return ids, nil
}

// find verifies the named cluster. Where a part of its name is unknown, it looks for the one at kube's address.
func (c *Client) find(ctx context.Context, kube *rest.Config) error {
	if c.group != "" && c.name != "" {
		cluster, err := c.get(ctx)
		if err != nil {
			return err
		}
		return c.server(cluster).Verify(kube)
	}
	for pager := c.api.NewListPager(nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return explain(err)
		}
		for _, cluster := range page.Value {
			id, err := arm.ParseResourceID(value(cluster.ID))
			if err == nil && cluster.Properties != nil && c.server(cluster).Verify(kube) == nil &&
				strings.EqualFold(cmp.Or(c.name, id.Name), id.Name) && strings.EqualFold(cmp.Or(c.group, id.ResourceGroupName), id.ResourceGroupName) {
				c.group, c.name = id.ResourceGroupName, id.Name
				return nil
			}
		}
	}
	return errors.New("no AKS cluster there fits both the current context and the --cloud flags")
}

func (c *Client) server(cluster *aks.ManagedCluster) managed.Server {
	p := cluster.Properties
	return managed.Server{Cluster: c.String(), Addresses: []string{value(p.Fqdn), value(p.PrivateFQDN), value(p.AzurePortalFQDN)}}
}

func (c *Client) String() string { return fmt.Sprintf("AKS cluster %s in %s", c.name, c.group) }

func (c *Client) get(ctx context.Context) (*aks.ManagedCluster, error) {
	out, err := c.api.Get(ctx, c.group, c.name, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c, explain(err))
	}
	if out.Properties == nil {
		return nil, fmt.Errorf("%s: Azure returned no properties", c)
	}
	return &out.ManagedCluster, nil
}

// explain replaces the SDK's dump of the response with its message, and says what to do about credentials.
func explain(err error) error {
	const renew = "log in to Azure again (for example `az login`)"
	response, answered := errors.AsType[*azcore.ResponseError](err)
	if !answered {
		if wording.AzureLoginFailed(err) {
			return fmt.Errorf("%w\n%s", err, renew)
		}
		return err
	}
	// AKS's own errors lack Resource Manager's envelope.
	var body struct {
		Message string
		Error   struct{ Message string }
	}
	_ = runtime.UnmarshalAsJSON(response.RawResponse, &body)
	text := cmp.Or(response.ErrorCode, response.RawResponse.Status) + ": " + cmp.Or(body.Error.Message, body.Message, "the request failed")
	if response.StatusCode == http.StatusUnauthorized {
		text += "; " + renew
	}
	return errors.New(text)
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
