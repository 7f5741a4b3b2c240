package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/plugin"
)

const identifyTimeout = 20 * time.Second

// refuseAliases fails the contexts that would give one cluster different environments. While it remembers none, the faster would win.
func refuseAliases[R any](ctx context.Context, entries []*fleetEntry[R], parallel int) {
	open := slices.DeleteFunc(slices.Clone(entries), func(e *fleetEntry[R]) bool { return e.Outcome != "" })
	if !slices.ContainsFunc(open, func(e *fleetEntry[R]) bool { return e.Environment != open[0].Environment }) {
		return
	}
	eachOpen(open, parallel, func(e *fleetEntry[R]) error {
		e.cluster = identify(ctx, e.target.config)
		return nil
	})
	eachOpen(open, parallel, func(e *fleetEntry[R]) error {
		for _, other := range open {
			if e.cluster != "" && e.cluster == other.cluster && e.Environment != other.Environment {
				message := fmt.Sprintf("the contexts %q of %s and %q of %s reach the same cluster: correct the kubeconfig, or leave one of them out",
					e.Context, e.Environment, other.Context, other.Environment)
				return &plugin.RefusedError{Problems: []string{message}, Refusals: []plugin.Refusal{{Code: "WrongEnvironment", Message: message}}}
			}
		}
		return nil
	})
}

// identify returns the UID of kube-system, or "" to a user who may not read it. One address may serve many clusters.
func identify(ctx context.Context, config *rest.Config) types.UID {
	ctx, cancel := context.WithTimeout(ctx, identifyTimeout)
	defer cancel()
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return ""
	}
	namespace, err := client.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return ""
	}
	return namespace.UID
}
