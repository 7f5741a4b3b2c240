package login

import (
	"cmp"
	"fmt"
	"os"

	"github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"helm.sh/helm/v4/pkg/helmpath"
)

// Keychain finds registry credentials: Docker's and Podman's, with their helpers, then Helm's.
func Keychain() authn.Keychain { return authn.NewMultiKeychain(authn.DefaultKeychain, helmKeychain{}) }

// helmKeychain reads what `helm registry login` stored.
type helmKeychain struct{}

func (helmKeychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	f, err := os.Open(cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json")))
	if err != nil {
		return authn.Anonymous, nil
	}
	defer f.Close()
	file, err := config.LoadFromReader(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name(), err)
	}
	key := target.RegistryStr()
	if key == "index.docker.io" {
		key = authn.DefaultAuthKey
	}
	login, err := file.GetAuthConfig(key)
	if err != nil || login.Password == "" && login.IdentityToken == "" {
		return authn.Anonymous, err
	}
	return authn.FromConfig(authn.AuthConfig{Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken}), nil
}
