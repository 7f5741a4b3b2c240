package sources

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// storedLogins has the same login, in each place that is searched, for a server at address.
func storedLogins(address string) map[string]files {
	host, _, _ := strings.Cut(address, ":")
	return map[string]files{
		"netrc":      {".netrc": "machine " + host + " login me password " + password},
		"helm repo":  {"helm/repositories.yaml": "repositories: [{url: 'http://" + address + "', username: me, password: " + password + "}]"},
		"git helper": {".gitconfig": "[credential]\n\thelper = \"!f() { echo username=me; echo password=" + password + "; }; f\"\n"},
	}
}

// privateSources has one source of each kind that speaks HTTP, as publishPrivate serves it at address.
func privateSources(address string) []string {
	return []string{
		`source: {manifests: ["http://` + address + `/example.test/a.yaml"]}`,
		`source: {kustomize: "http://` + address + `/github.com/o/r//base?ref=v1"}`,
		`source: {helm: {repo: "http://` + address + `/example.test/charts", chart: app}}`,
	}
}

// publishPrivate returns the count of the logins that arrive. With openListing, git asks for one only at its second request.
func (b *bench) publishPrivate(openListing bool) *atomic.Int32 {
	b.PutFile("https://example.test/a.yaml", []byte(configMap("app")))
	b.Tag("o/r", "v1", base("app"))
	b.Chart(charts, chartOf("app", "1.0.0", nil))
	var logins atomic.Int32
	b.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if _, given, _ := r.BasicAuth(); given == password {
			logins.Add(1)
			return false
		}
		if openListing && strings.HasSuffix(r.URL.Path, "/info/refs") {
			return false
		}
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	return &logins
}

func TestNoStoredLoginGoesToARedirectsTarget(t *testing.T) {
	for _, openListing := range []bool{false, true} {
		b := newBench(t)
		logins := b.publishPrivate(openListing)
		otherPort := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "http://"+b.Web+r.URL.RequestURI(), http.StatusFound)
		}))
		defer otherPort.Close()
		for place, home := range storedLogins(b.Web) {
			newHome(t, home)
			for _, entry := range privateSources(otherPort.Listener.Addr().String()) {
				b.mirrors = nil
				b.dropCache()
				logins.Store(0)
				b.refuses(entry, "401", "no login follows a redirect", "http://"+b.Web, "--mirror")
				if logins.Load() > 0 {
					t.Errorf("%s: the login of the %s followed the redirect", entry, place)
				}
				b.mirrors = []string{otherPort.URL + "=http://" + b.Web}
				equal(t, names(b.build(entry)), "app")
			}
		}
	}
}

func TestNoStoredLoginGoesInTheClear(t *testing.T) {
	b := newBench(t)
	logins := b.publishPrivate(false)
	// The web server stands in for the proxy, so the host's name is never looked up.
	t.Setenv("HTTP_PROXY", "http://"+b.Web)
	for place, home := range storedLogins("behind.test") {
		newHome(t, home)
		for _, entry := range privateSources("behind.test") {
			b.refuses(entry, "401", "not sent over plain http", "USER:PASSWORD@")
		}
		if logins.Load() > 0 {
			t.Fatalf("the login of the %s was sent", place)
		}
	}
	for _, entry := range privateSources("me:" + password + "@behind.test") {
		equal(t, names(b.build(entry)), "app")
	}
}

func TestNetrcSyntax(t *testing.T) {
	b := newBench(t)
	b.publishPrivate(false)
	entry := privateSources(b.Web)[0]
	newHome(t, files{".netrc": fmt.Sprintf(`# machine 127.0.0.1 login old password old, and no default
machine other.test login default password machine
macdef init
cd pub

machine 127.0.0.1 # at home
  login me password %s
default login anonymous password none
`, password)})
	equal(t, names(b.build(entry)), "app")

	newHome(t, files{".netrc": "machine other.test\nlogin me " + password + "\n"})
	_, err := b.try(entry, nil, Reuse)
	wantError(t, err, "401", ".netrc:2 cannot be read")
	noSecret(t, err)
}
