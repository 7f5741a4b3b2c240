package inventory

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// Removing is the state of an addon with delete hooks once its objects may have begun to go. Its pre-delete hooks
// never run again, since what they need may be gone. To an older release it is an install that was not completed.
const Removing State = "removing"

const (
	deleteHooksFormat = "1"
	deleteHooksKey    = "hooks.json.gz"
)

// ErrNewerDeleteHooks says that stored hooks must be neither run nor overwritten.
var ErrNewerDeleteHooks = errors.New("has a format that this release does not read")

// DeleteHooks are what the removal of an addon runs. They may hold secrets, so they are kept in a Secret beside
// the record, where an older release does not look.
type DeleteHooks struct {
	// Revision is what the record's DeleteHooks says of these.
	Revision string       `json:"revision"`
	Hooks    []DeleteHook `json:"hooks"`
	// Secrets are the secret values in the hooks. A removal is given none, and must still keep them out of its output.
	Secrets []string `json:"secrets,omitempty"`
}

// DeleteHook is one hook, ready to be applied.
type DeleteHook struct {
	Object *unstructured.Unstructured `json:"object"`
	// Secret says that the object holds a value that must not be shown.
	Secret bool `json:"secret,omitempty"`
}

// MayHaveDeleteHooks reports whether hooks may be stored for the addon. A nil record has none.
func (r *Record) MayHaveDeleteHooks() bool {
	return r != nil && (r.DeleteHooks != "" || r.State == Removing)
}

// DeleteHooksID names the Secret that holds an addon's delete hooks.
func (l Location) DeleteHooksID(addon string) object.ID {
	return object.ID{Kind: object.Secret.Kind, Namespace: l.Namespace, Name: nameOf(addon) + ".delete-hooks"}
}

// DeleteHooksRef is DeleteHooksID's place in the API.
func (l Location) DeleteHooksRef(addon string) kube.Ref {
	resource := kube.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespaced: true}
	return resource.Ref(l.Namespace, l.DeleteHooksID(addon).Name)
}

// DecodeDeleteHooks reads a whole Secret. Its error completes a sentence about that Secret.
func DecodeDeleteHooks(u *unstructured.Unstructured) (*DeleteHooks, error) {
	if u == nil {
		return nil, errors.New("is gone")
	}
	errDamaged := errors.New("is damaged") // the cause could quote a secret
	secret, err := kube.As[corev1.Secret](u)
	if err != nil {
		return nil, errDamaged
	}
	if got := string(secret.Data["format"]); got != "" && got != deleteHooksFormat {
		return nil, fmt.Errorf("%w (%q)", ErrNewerDeleteHooks, got)
	}
	zr, err := gzip.NewReader(bytes.NewReader(secret.Data[deleteHooksKey]))
	if err != nil {
		return nil, errDamaged
	}
	data, err := io.ReadAll(io.LimitReader(zr, maxList))
	hooks := &DeleteHooks{}
	if err != nil || json.Unmarshal(data, hooks) != nil {
		return nil, errDamaged
	}
	for _, hook := range hooks.Hooks {
		if hook.Object == nil {
			return nil, errDamaged
		}
	}
	return hooks, nil
}

// DeleteHooksIn is DecodeDeleteHooks, and fails for hooks other than those that the record names.
func (r *Record) DeleteHooksIn(secret *unstructured.Unstructured) (*DeleteHooks, error) {
	stored, err := DecodeDeleteHooks(secret)
	// An install that did not end may have stored its hooks, and not yet said so.
	if err == nil && r.State == Installed && stored.Revision != r.DeleteHooks {
		return nil, errors.New("is not the one that the last install left")
	}
	return stored, err
}

// Equal reports whether storing one in place of the other would change nothing. Either may be nil.
func (h *DeleteHooks) Equal(other *DeleteHooks) bool { return bytes.Equal(h.encode(), other.encode()) }

// Fits reports whether a Secret can hold the hooks.
func (h *DeleteHooks) Fits() bool {
	return len(h.encode()) <= maxList && len(h.pack())+len(deleteHooksFormat) <= corev1.MaxSecretSize
}

func (h *DeleteHooks) encode() []byte {
	data, _ := json.Marshal(h) // the objects hold only JSON values
	return data
}

func (h *DeleteHooks) pack() []byte { return gzipped(h.encode()) }

// SaveDeleteHooks stores the hooks of an addon that has a record, or with nil deletes those that are stored.
func (s *Store) SaveDeleteHooks(ctx context.Context, addon string, hooks *DeleteHooks) error {
	ref := s.location.DeleteHooksRef(addon)
	live, err := s.client.Get(ctx, ref, kube.Metadata)
	if err != nil {
		return fmt.Errorf("reading %s: %w", s.location.DeleteHooksID(addon), err)
	}
	s.mu.Lock()
	s.stored[ref.Name] = live
	record := s.stored[nameOf(addon)]
	s.mu.Unlock()
	if hooks == nil || record == nil {
		return s.remove(ctx, ref)
	}
	// With the record as its owner, the Secret goes even if an older release removes the addon.
	owner := metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: nameOf(addon), UID: record.GetUID()}
	return s.apply(ctx, ref, kube.From(&corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Name: ref.Name, Namespace: s.location.Namespace, OwnerReferences: []metav1.OwnerReference{owner}},
		Data:       map[string][]byte{"format": []byte(deleteHooksFormat), deleteHooksKey: hooks.pack()},
	}), kube.Write{})
}
