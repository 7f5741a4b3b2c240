package helm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"example.com/kubectl-addons/vendorer/internal/apis"
)

// Since 1.24, a new beta API is off unless a cluster turns it on.
const betasOffSince = 24

// builtinAPIs describes a cluster of that version with default settings. `helm template` lists instead every
// group that its client library knows, whatever the version, and no kinds.
func builtinAPIs(kubernetesVersion string) (fullVersion string, _ []string, err error) {
	v, err := version.ParseGeneric(kubernetesVersion)
	if err != nil {
		return "", nil, fmt.Errorf("kubernetesVersion: %w", err)
	}
	served := map[string]bool{}
	minor := int(v.Minor())
	for gvk, life := range apis.Lifetimes() {
		off := strings.Contains(gvk.Version, "alpha") || strings.Contains(gvk.Version, "beta") && (life.Introduced >= betasOffSince || life.Removed == 0)
		if !off && life.Introduced <= minor && (life.Removed == 0 || minor < life.Removed) {
			served[gvk.GroupVersion().String()] = true
			served[gvk.GroupVersion().String()+"/"+gvk.Kind] = true
		}
	}
	return fmt.Sprintf("v%d.%d.%d", v.Major(), v.Minor(), v.Patch()), slices.Sorted(maps.Keys(served)), nil
}
