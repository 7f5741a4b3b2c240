package kube

import (
	"context"
	"time"
)

// kubeletTimeout is short, since a firewall between the API server and a node drops requests unanswered.
const kubeletTimeout = 3 * time.Second

// KubeletConfig returns what a node's kubelet serves at /configz. It tries once.
func (c *Client) KubeletConfig(ctx context.Context, node string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, kubeletTimeout)
	defer cancel()
	return c.rest.Get().AbsPath(Nodes.Ref("", node).path(), "proxy", "configz").MaxRetries(0).DoRaw(ctx)
}
