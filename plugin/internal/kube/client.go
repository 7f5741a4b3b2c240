// Package kube is the connection to one API server: bounded, retrying, and untyped.
package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Manager is our name in managedFields.
const Manager = "kubectl-addons"

// Workers bounds the requests in flight, in place of client-go's rate limit.
// With fewer, small writes queue behind CRDs. Past 100 at once, a client has to open another connection.
const Workers = 96

// Client is safe for concurrent use.
type Client struct {
	rest      rest.Interface
	discovery *discovery.DiscoveryClient
	slots     chan struct{}
	guard     func(context.Context) error

	mu   sync.Mutex
	apis APIs
}

// New makes no request. The server's warnings go to warn.
func New(config *rest.Config, warn func(string)) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter = -1, nil
	// A server gives up after a minute, and a watch ends by then. This is for a proxy that never answers.
	config.Timeout = cmp.Or(config.Timeout, 75*time.Second)
	config.WarningHandler, config.WarningHandlerWithContext = nil, warnings(warn)
	http, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := &Client{slots: make(chan struct{}, Workers)}
	c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, http)
	if err != nil {
		return nil, err
	}
	c.rest, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), http)
	return c, err
}

type warnings func(string)

func (w warnings) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if ctx.Value(quiet{}) == nil {
		w("the API server says: " + text)
	}
}

type quiet struct{}

// Quietly is for requests whose warnings, such as that of a deprecated kind, are nothing that the user can act on.
func Quietly(ctx context.Context) context.Context { return context.WithValue(ctx, quiet{}, true) }

// Detail says how much of an object to ask for.
type Detail bool

const (
	// Whole is the entire object.
	Whole Detail = false
	// Metadata spares the transfer of, above all, CRD schemas.
	Metadata Detail = true
)

// Write holds the options of a write.
type Write struct {
	DryRun bool
	// Answer says how much of the stored object to return.
	Answer Detail
	// Unguarded sends the write without asking the guard. Only a precondition can make that safe.
	Unguarded bool
}

type request struct {
	verb, contentType string
	ref               Ref
	query             url.Values
	answer            Detail
	unguarded         bool
	// body is encoded only once the request has a worker, since thousands may wait for one.
	body any
}

func (r request) encode() ([]byte, error) {
	data, err := json.Marshal(r.body)
	if r.contentType == string(types.ApplyYAMLPatchType) {
		data = escapeForYAML(data)
	}
	return data, err
}

func (c *Client) do(ctx context.Context, r request) (*unstructured.Unstructured, error) {
	accept := "application/json"
	if r.answer == Metadata {
		as := "PartialObjectMetadata"
		if r.verb == "GET" && r.ref.Name == "" {
			as += "List"
		}
		accept = "application/json;as=" + as + ";g=meta.k8s.io;v=v1,application/json"
	}
	var raw []byte
	err := c.retry(ctx, func() error {
		req := c.rest.Verb(r.verb).AbsPath(r.ref.path()).SetHeader("Accept", accept).MaxRetries(0)
		for key := range r.query {
			req.Param(key, r.query.Get(key))
		}
		if r.body != nil {
			data, err := r.encode()
			if err != nil {
				return err
			}
			req.SetHeader("Content-Type", r.contentType).Body(data)
		}
		if r.verb != "GET" && !r.unguarded {
			if err := c.MayWrite(ctx); err != nil {
				return err
			}
		}
		result := req.Do(ctx)
		raw, _ = result.Raw()
		return result.Error()
	})
	if err != nil {
		return nil, err
	}
	u := &unstructured.Unstructured{}
	if err := json.Unmarshal(raw, &u.Object); err != nil {
		return nil, fmt.Errorf("reading the answer for %s: %w", r.ref.path(), err)
	}
	return u, nil
}

// Get returns nil for an object that does not exist.
func (c *Client) Get(ctx context.Context, ref Ref, detail Detail) (*unstructured.Unstructured, error) {
	u, err := c.do(ctx, request{verb: "GET", ref: ref, answer: detail})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return u, err
}

// Query narrows a list.
type Query struct {
	Labels, Fields string
	Detail         Detail
}

const pageSize = 500

// Lister lists objects: a Client does, and so does a snapshot.
type Lister interface {
	List(ctx context.Context, collection Ref, q Query) ([]*unstructured.Unstructured, error)
}

// List returns every matching object.
func (c *Client) List(ctx context.Context, collection Ref, q Query) ([]*unstructured.Unstructured, error) {
	var all []*unstructured.Unstructured
	for next := ""; ; {
		items, list, err := c.page(ctx, collection, q, next)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		next = list.GetContinue()
		if next == "" {
			return all, nil
		}
	}
}

func (c *Client) page(ctx context.Context, collection Ref, q Query, next string) (items []*unstructured.Unstructured, list *unstructured.Unstructured, err error) {
	query := url.Values{"limit": {strconv.Itoa(pageSize)}}
	for key, value := range map[string]string{"labelSelector": q.Labels, "fieldSelector": q.Fields, "continue": next} {
		if value != "" {
			query.Set(key, value)
		}
	}
	if list, err = c.do(ctx, request{verb: "GET", ref: collection, query: query, answer: q.Detail}); err != nil {
		return nil, nil, err
	}
	raw, _ := list.Object["items"].([]any)
	for _, item := range raw {
		m, _ := item.(map[string]any)
		u := &unstructured.Unstructured{Object: m}
		// Items of built-in lists carry no type of their own.
		if kind := list.GetKind(); u.GetKind() == "" && len(kind) > len("List") {
			u.SetAPIVersion(list.GetAPIVersion())
			u.SetKind(kind[:len(kind)-len("List")])
		}
		items = append(items, u)
	}
	return items, list, nil
}

func (c *Client) write(ctx context.Context, verb, contentType string, ref Ref, body any, w Write) (*unstructured.Unstructured, error) {
	query := url.Values{"fieldManager": {Manager}}
	if contentType == string(types.ApplyYAMLPatchType) {
		query.Set("force", "true")
		// Apply refuses unknown fields anyway. This only spares the server a second parse, for duplicate keys, which a map cannot have.
		query.Set("fieldValidation", metav1.FieldValidationIgnore)
	}
	if w.DryRun {
		query.Set("dryRun", metav1.DryRunAll)
	}
	return c.do(ctx, request{verb: verb, contentType: contentType, ref: ref, query: query, body: body, answer: w.Answer, unguarded: w.Unguarded})
}

// Apply is a forced server-side apply: callers have settled whose object it is.
func (c *Client) Apply(ctx context.Context, ref Ref, u *unstructured.Unstructured, w Write) (*unstructured.Unstructured, error) {
	return c.write(ctx, "PATCH", string(types.ApplyYAMLPatchType), ref, u.Object, w)
}

// Merge sends a JSON merge patch.
func (c *Client) Merge(ctx context.Context, ref Ref, patch map[string]any) (*unstructured.Unstructured, error) {
	return c.write(ctx, "PATCH", string(types.MergePatchType), ref, patch, Write{})
}

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// Patch sends a JSON patch.
func (c *Client) Patch(ctx context.Context, ref Ref, operations []Operation) (*unstructured.Unstructured, error) {
	return c.write(ctx, "PATCH", string(types.JSONPatchType), ref, operations, Write{})
}

// Create fails when the object exists.
func (c *Client) Create(ctx context.Context, ref Ref, u *unstructured.Unstructured, w Write) (*unstructured.Unstructured, error) {
	return c.write(ctx, "POST", "application/json", ref.In(ref.Namespace), u.Object, w)
}

// Replace fails unless u has the stored resourceVersion.
func (c *Client) Replace(ctx context.Context, ref Ref, u *unstructured.Unstructured, w Write) (*unstructured.Unstructured, error) {
	return c.write(ctx, "PUT", "application/json", ref, u.Object, w)
}

// Logs returns a container's last lines.
func (c *Client) Logs(ctx context.Context, namespace, pod, container string, previous bool) (string, error) {
	data, err := c.rest.Get().AbsPath(Pods.Ref(namespace, pod).path(), "log").Param("container", container).
		Param("previous", strconv.FormatBool(previous)).Param("tailLines", "10").Param("limitBytes", "4096").DoRaw(ctx)
	return string(data), err
}

// Unqueued returns a client for one request at a time that must not wait behind c's workers. It has no guard.
func (c *Client) Unqueued() *Client { return &Client{rest: c.rest, slots: make(chan struct{}, 1)} }
