package login

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// answering stands in for the network, so that no host's name is looked up.
type answering struct{}

func (answering) RoundTrip(*http.Request) (*http.Response, error) {
	return httptest.NewRecorder().Result(), nil
}

func TestPlainHTTPToARegistry(t *testing.T) {
	for _, c := range []struct {
		url, plainHost   string
		hasLogin, wanted bool
	}{
		{"https://registry.test/v2/", "", true, true},
		{"http://127.0.0.1:5000/v2/", "", true, true},
		{"http://[::1]:5000/v2/", "", true, true},
		{"http://localhost:5000/v2/", "", true, true},
		{"http://10.0.0.1/v2/", "", false, false},
		{"http://registry.local/v2/", "", false, false},
		{"http://registry.test:5000/v2/", "registry.test", true, true},
		{"http://storage.test/blob", "registry.test", false, true},
		{"http://tokens.test/token", "registry.test", true, false},
	} {
		r := httptest.NewRequest(http.MethodGet, c.url, nil)
		if c.hasLogin {
			r.SetBasicAuth("me", "s3cret")
		}
		response, err := Registry{Base: answering{}, PlainHost: c.plainHost}.RoundTrip(r)
		if err == nil {
			response.Body.Close()
		}
		if (err == nil) != c.wanted {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestARegistrysLoginDoesNotFollowARedirect(t *testing.T) {
	var logins, tokens atomic.Int32
	target := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if _, password, _ := r.BasicAuth(); password == "s3cret" || strings.Contains(string(body), "s3cret") {
			logins.Add(1)
		}
		switch r.URL.Path {
		case "/v2/":
			w.Header().Set("WWW-Authenticate", `Bearer realm="https://example.com/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case "/token":
			tokens.Add(1)
			fmt.Fprint(w, `{"token": "public"}`)
		default:
			fmt.Fprint(w, `{"tags": ["v1"]}`)
		}
	}))
	defer target.Close()
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "https://example.com"+r.URL.Path, http.StatusTemporaryRedirect)
	}))
	defer front.Close()
	// The client refuses a token service at a private address, so the target has the name in its certificate.
	list := func(registry string, auth authn.AuthConfig) error {
		repo, err := name.NewRepository(registry + "/app")
		if err != nil {
			t.Fatal(err)
		}
		_, err = remote.List(repo, remote.WithAuth(authn.FromConfig(auth)), remote.WithTransport(Registry{Base: onLoopback(target)}))
		return err
	}
	password := authn.AuthConfig{Username: "me", Password: "s3cret"}

	if err := list(front.Listener.Addr().String(), password); err != nil || tokens.Load() == 0 {
		t.Errorf("a public repository behind a redirect must still be read: %v", err)
	}
	if err := list(front.Listener.Addr().String(), authn.AuthConfig{IdentityToken: "s3cret"}); err == nil || !strings.Contains(err.Error(), "name that host") {
		t.Errorf("got %v", err)
	}
	if logins.Load() > 0 {
		t.Error("the redirect's target got the login")
	}
	if err := list("example.com", password); err != nil || logins.Load() == 0 {
		t.Errorf("the host that was named must get its login: %v", err)
	}
}

// onLoopback reaches the TLS server under any name, and otherwise only loopback.
func onLoopback(server *httptest.Server) http.RoundTripper {
	transport := server.Client().Transport.(*http.Transport).Clone()
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if !strings.HasPrefix(address, "127.0.0.1:") {
			address = server.Listener.Addr().String()
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return transport
}
