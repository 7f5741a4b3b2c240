package login

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
)

// Registry is a transport for the registry client, which adds logins by itself. Left alone, that client
// falls back to plain HTTP for private addresses, and logs in wherever a redirect's target tells it to.
type Registry struct {
	Base http.RoundTripper
	// PlainHost is the one host name that the user lets a login go to without TLS. With it, requests
	// that carry none may use plain HTTP too, since such a registry may redirect to its storage.
	PlainHost string
}

// anonymous, as a URL's fragment, marks a token service that a redirect's target named. The client
// copies it into its request, and it is never sent.
const anonymous = "anonymous"

var realm = regexp.MustCompile(`(?i)(realm\s*=\s*"?[^"#,\s]*)(#[^",\s]*)?`)

// RoundTrip sends r, unless that would give a login away.
func (t Registry) RoundTrip(r *http.Request) (*http.Response, error) {
	foreign := r.URL.Fragment == anonymous
	if foreign {
		r = r.Clone(r.Context())
		r.Header.Del("Authorization")
	}
	if hasLoginInBody(r) && (foreign || redirectedAway(r)) {
		return nil, errors.New("the registry redirects to another host, and no login follows a redirect; name that host instead")
	}
	if !confidential(r.URL) && !t.allowsPlain(r) {
		return nil, errors.New("only a registry on loopback may speak plain HTTP, or one that `bundle push --plain-http` names")
	}
	response, err := t.Base.RoundTrip(r)
	if err == nil && redirectedAway(r) {
		challenges := response.Header.Values("WWW-Authenticate")
		for i := range challenges {
			challenges[i] = realm.ReplaceAllString(challenges[i], "${1}#"+anonymous)
		}
	}
	return response, err
}

func (t Registry) allowsPlain(r *http.Request) bool {
	if t.PlainHost == "" {
		return false
	}
	hasLogin := r.Header.Get("Authorization") != "" || hasLoginInBody(r)
	return !hasLogin || strings.EqualFold(r.URL.Hostname(), t.PlainHost)
}

// hasLoginInBody recognises the form in which an identity token is exchanged.
func hasLoginInBody(r *http.Request) bool {
	return r.Header.Get("Content-Type") == "application/x-www-form-urlencoded"
}

func redirectedAway(r *http.Request) bool {
	first := r
	for first.Response != nil && first.Response.Request != nil {
		first = first.Response.Request
	}
	return !SameOrigin(first.URL, r.URL)
}
