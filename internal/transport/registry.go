package transport

import (
	"net/http"

	"github.com/google/go-containerregistry/pkg/v1/remote"

	"example.com/kubectl-addons/internal/login"
)

// NewPuller returns a registry client that reads through base with the user's logins, and without
// retries of its own to multiply those of New.
func NewPuller(base http.RoundTripper, options ...remote.Option) (*remote.Puller, error) {
	return remote.NewPuller(append(options, remote.WithTransport(login.Registry{Base: base}), remote.WithAuthFromKeychain(login.Keychain()),
		remote.WithRetryStatusCodes(http.StatusRequestTimeout), remote.WithRetryPredicate(func(error) bool { return false }))...)
}
