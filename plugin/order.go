package plugin

import "example.com/kubectl-addons/manifests"

// Order returns the whole set in the order of installing, with only the chosen CNI. It needs no cluster.
// cniName overrides the set's `cni` unless it is "".
func Order(w *manifests.Workspace, cniName string) ([]Step, error) {
	result, err := planOffline(nil, w, Options{CNI: cniName})
	if err != nil {
		return nil, typed(err)
	}
	steps := make([]Step, len(result.Addons))
	for i, a := range result.Addons {
		steps[i] = a.Step
	}
	return steps, nil
}
