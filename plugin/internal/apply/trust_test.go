package apply

import (
	"encoding/base64"
	"encoding/pem"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// bundleOf has one certificate for each letter.
func bundleOf(letters string) string {
	var data []byte
	for _, letter := range []byte(letters) {
		data = append(data, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte{letter}})...)
	}
	return base64.StdEncoding.EncodeToString(data)
}

func TestTrustingAddsEachAuthorityOnce(t *testing.T) {
	calling := func(kind, name, bundle string) *unstructured.Unstructured {
		config := map[string]any{"caBundle": bundle}
		u := &unstructured.Unstructured{Object: map[string]any{"kind": kind}}
		switch {
		case strings.HasSuffix(kind, "WebhookConfiguration"):
			u.SetAPIVersion("admissionregistration.k8s.io/v1")
			u.Object["webhooks"] = []any{map[string]any{"name": name, "clientConfig": config}}
		case kind == "APIService":
			u.SetAPIVersion("apiregistration.k8s.io/v1")
			u.Object["spec"] = config
		default:
			u.SetAPIVersion("apiextensions.k8s.io/v1")
			u.Object["spec"] = map[string]any{"conversion": map[string]any{"webhook": map[string]any{"clientConfig": config}}}
		}
		return u
	}
	for _, kind := range []string{"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "APIService", "CustomResourceDefinition"} {
		for _, c := range []struct{ what, otherName, other, want string }{
			{"another authority", "hook", bundleOf("b"), "ab"},
			{"the same one", "hook", bundleOf("a"), "a"},
			{"what a run that was cut off left", "hook", bundleOf("bac"), "abc"},
			{"a webhook of another name", "old", bundleOf("b"), "ab"},
			{"a placeholder", "hook", "Cg==", "a"},
			{"none", "hook", "", "a"},
		} {
			u := calling(kind, "hook", bundleOf("a"))
			got, gained := Trusting(u, calling(kind, c.otherName, c.other))
			if !Same(got, calling(kind, "hook", bundleOf(c.want))) || gained != (c.want != "a") {
				t.Errorf("%s with %s: gained is %t, with %v", kind, c.what, gained, got)
			}
			if !Same(u, calling(kind, "hook", bundleOf("a"))) {
				t.Errorf("%s with %s: the argument was changed", kind, c.what)
			}
		}
	}
}
