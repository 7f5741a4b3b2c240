package plugin

import (
	"context"

	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/status"
)

// Lacking returns those of the named addons that the cluster has in no form, and for each of the others what it has.
// Any CNI counts for a CNI, and any cluster DNS for one that ships the kube-dns Service.
func Lacking(ctx context.Context, config *rest.Config, w *manifests.Workspace, names []string) (lacking, present []string, err error) {
	w, err = w.ForEnvironment(w.Environment)
	if err != nil {
		return nil, nil, err
	}
	named, err := w.Set.Select(names)
	if err != nil {
		return nil, nil, err
	}
	c, err := connect(ctx, config, Options{}, false)
	if err != nil {
		return nil, nil, typed(err)
	}
	var addons []*addon.Addon
	for _, a := range named {
		addons = append(addons, addon.Load(w, a))
	}
	signs, err := status.Presence(ctx, c.cluster, w.Set.Name, addons)
	if err != nil {
		return nil, nil, err
	}
	for _, a := range addons {
		if sign := signs[a.ID()]; sign == "" {
			lacking = append(lacking, a.ID())
		} else {
			present = append(present, a.ID()+": "+sign)
		}
	}
	return lacking, present, context.Cause(ctx)
}
