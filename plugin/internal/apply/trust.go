package apply

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/pem"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// Callees returns, by webhook name, the parts of u that have a caBundle and tell the API server whom to call.
func Callees(u *unstructured.Unstructured) map[string]map[string]any {
	found := map[string]map[string]any{}
	add := func(name string, config map[string]any) {
		if object.Get[string](config, "caBundle") != "" {
			found[name] = config
		}
	}
	switch u.GroupVersionKind().GroupKind() {
	case object.CRD:
		add("", object.Get[map[string]any](u.Object, "spec", "conversion", "webhook", "clientConfig"))
	case object.APIService:
		add("", object.Get[map[string]any](u.Object, "spec"))
	case object.ValidatingWebhook, object.MutatingWebhook:
		for _, hook := range object.Items[map[string]any](u.Object, "webhooks") {
			add(object.Get[string](hook, "name"), object.Get[map[string]any](hook, "clientConfig"))
		}
	}
	return found
}

// Trusting returns a copy of u whose caBundles also have the authorities of other's, and whether it gained any.
// A webhook that other lacks may be an old one under a new name, so it gains the authorities of all.
func Trusting(u, other *unstructured.Unstructured) (both *unstructured.Unstructured, gained bool) {
	both = u.DeepCopy()
	theirs := Callees(other)
	for name, config := range Callees(both) {
		trusted := authorities(config)
		own := len(trusted)
		for _, otherName := range slices.Sorted(maps.Keys(theirs)) {
			for _, authority := range authorities(theirs[otherName]) {
				isKnown := slices.ContainsFunc(trusted, func(known []byte) bool { return bytes.Equal(known, authority) })
				if !isKnown && (otherName == name || theirs[name] == nil) {
					trusted = append(trusted, authority)
				}
			}
		}
		if len(trusted) > own {
			config["caBundle"] = base64.StdEncoding.EncodeToString(slices.Concat(trusted...))
			gained = true
		}
	}
	return both, gained
}

// authorities returns the certificates of a caBundle, each as PEM. What is no certificate is trusted by nobody.
func authorities(config map[string]any) [][]byte {
	data, _ := base64.StdEncoding.DecodeString(object.Get[string](config, "caBundle"))
	var found [][]byte
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			found = append(found, pem.EncodeToMemory(block))
		}
	}
	return found
}

// Trust adds want's authorities to the live object, and changes nothing else. It returns nil for one that does not exist.
func Trust(ctx context.Context, c *kube.Client, ref kube.Ref, want *unstructured.Unstructured, waiting func(string)) (*unstructured.Unstructured, error) {
	return pastWebhooks(ctx, waiting, func() (now *unstructured.Unstructured, err error) {
		err = retry.OnError(retry.DefaultBackoff, apierrors.IsConflict, func() error {
			now, err = c.Get(ctx, ref, kube.Whole)
			if now == nil {
				return err
			}
			if both, gained := Trusting(now, want); gained {
				now, err = c.Replace(ctx, ref, both, kube.Write{})
			}
			return err
		})
		return now, err
	})
}
