// Package fakecloud serves the addon APIs of EKS, AKS and GKE on loopback, for the real SDKs to talk to.
// The fakes follow the services' API references and use none of the SDKs' types.
package fakecloud

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Object is a JSON object.
type Object = map[string]any

// Request is one that the fake answered.
type Request struct {
	Method, Path string
	Body         Object
	Status       int
}

// Server is what the three fakes share. Set its fields, and a fake's, only while no request is under way, or in Before.
type Server struct {
	URL string
	// Env points the SDK at the fake, with credentials of its own and no metadata service.
	Env []string
	// Throttle answers that many further API requests with 429.
	Throttle int
	// Expired refuses the credentials.
	Expired bool
	// Slow is the number of reads that an operation outlasts.
	Slow int
	// FailWith makes the next operation fail with this message.
	FailWith string
	// Before runs ahead of each API request.
	Before func(r *http.Request)

	kube     *rest.Config
	mux      *http.ServeMux
	mu       sync.Mutex
	requests []Request
	running  []*operation
}

type operation struct {
	reads   int
	failure string
	finish  func(failure string)
}

type reply struct {
	status int
	body   Object
}

// A call is a request with its decoded body, and the headers of its answer.
type call struct {
	*http.Request
	body   Object
	answer http.Header
}

// A dialect is how a cloud authenticates and says no.
type dialect struct {
	authorized         func(header string) bool
	throttled, expired reply
}

func start(t testing.TB, kube *rest.Config) *Server {
	s := &Server{kube: kube, mux: http.NewServeMux(), Slow: 1}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the fake cloud has no %s %s", r.Method, r.URL)
		w.WriteHeader(http.StatusNotImplemented)
	})
	server := httptest.NewServer(s.mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// serve adds an endpoint as it is, such as one that gives out tokens.
func (s *Server) serve(pattern string, handler func(call) reply) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		c := call{Request: r, answer: w.Header()}
		data, _ := io.ReadAll(r.Body)
		_ = json.NewDecoder(bytes.NewReader(data)).Decode(&c.body) // reads have no body
		s.mu.Lock()
		defer s.mu.Unlock()
		out := handler(c)
		s.requests = append(s.requests, Request{r.Method, r.URL.Path, clone(c.body), out.status})
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(out.status)
		_ = json.NewEncoder(w).Encode(out.body)
	})
}

// route adds an API endpoint, with the faults that are switched on. Each read moves operations along.
func (s *Server) route(d dialect, pattern string, handler func(call) reply) {
	s.serve(pattern, func(c call) reply {
		if s.Before != nil {
			s.Before(c.Request)
		}
		switch {
		case s.Expired || !d.authorized(c.Header.Get("Authorization")):
			return d.expired
		case s.Throttle > 0:
			s.Throttle--
			return d.throttled
		case c.Method == http.MethodGet:
			s.running = slices.DeleteFunc(s.running, func(op *operation) bool {
				op.reads--
				if op.reads < 0 {
					op.finish(op.failure)
				}
				return op.reads < 0
			})
		}
		return handler(c)
	})
}

func (s *Server) begin(finish func(failure string)) {
	s.running = append(s.running, &operation{s.Slow, s.FailWith, finish})
	s.FailWith = ""
}

// Requests returns all that were answered, those for tokens too.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Writes returns the attempts to change something.
func (s *Server) Writes() []Request {
	return slices.DeleteFunc(s.Requests(), func(r Request) bool { return r.Method == http.MethodGet || r.Path == "/token" })
}

// Setenv puts Env into the test's own environment.
func (s *Server) Setenv(t testing.TB) {
	for _, pair := range s.Env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// Kubeconfig writes one for the API server, with the given names, and returns its path.
func (s *Server) Kubeconfig(t testing.TB, cluster, user string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(api.Config{
		CurrentContext: cluster,
		Contexts:       map[string]*api.Context{cluster: {Cluster: cluster, AuthInfo: user}},
		Clusters:       map[string]*api.Cluster{cluster: {Server: s.kube.Host, CertificateAuthorityData: s.kube.CAData}},
		AuthInfos:      map[string]*api.AuthInfo{user: {ClientCertificateData: s.kube.CertData, ClientKeyData: s.kube.KeyData}},
	}, path); err != nil {
		t.Fatal(err)
	}
	return path
}

func (s *Server) host() string {
	return strings.Trim(strings.TrimPrefix(s.kube.Host, "https://"), "/")
}

func (s *Server) ca() string { return base64.StdEncoding.EncodeToString(s.kube.CAData) }

// page returns one item and the token of the next, or "": short pages show up a client that reads only the first.
func page[T any](items []T, token string) ([]T, string) {
	i, _ := strconv.Atoi(token)
	if i+1 >= len(items) {
		return items[min(i, len(items)):], ""
	}
	return items[i : i+1], strconv.Itoa(i + 1)
}

func ok(body Object) reply { return reply{http.StatusOK, body} }

func clone(o Object) (out Object) {
	data, _ := json.Marshal(o)
	_ = json.Unmarshal(data, &out)
	return out
}
