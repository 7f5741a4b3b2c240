package main

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
)

// secretWorld is a workspace, its upstreams and a cluster, with another secret in each position that can hold one.
type secretWorld struct {
	t       *testing.T
	random  *rand.Rand
	user    *user
	server  *upstream.Fixture
	cluster *testenv.Cluster

	// markers has, for each position, the two halves of its secret. No encoding changes a half, except base64.
	markers map[string][]string
	// accepted has the position of each secret that the upstreams take, and used those that reached them.
	accepted map[string]string
	used     sync.Map

	// files are the user's own, which may hold secrets.
	files         map[string]string
	addons        []string
	mirrors       []string
	variableFlags []string
	cache, bundle string

	// homes hold the stored logins. One place hides the next, so the runs take turns.
	homes []string
	runs  int
}

func newSecretWorld(t *testing.T, seed uint64, cluster *testenv.Cluster) *secretWorld {
	w := &secretWorld{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), server: upstream.New(t), cluster: cluster,
		markers: map[string][]string{}, accepted: map[string]string{}, files: map[string]string{},
		cache: t.TempDir(), bundle: filepath.Join(t.TempDir(), "bundle.tar"),
	}
	w.publish()
	w.writeSet()
	token, password := w.secret("a kubeconfig's token"), w.secret("a kubeconfig's password")
	w.files["kubeconfig"] = loginKubeconfig(t, gateway(t, cluster, token, password), token, password)
	w.files["values.yaml"] = fmt.Sprintf("BY_FILE: %q\n", w.secret("a variable in a file"))
	w.variableFlags = []string{"--set", "BY_SET=" + w.secret("a variable in --set"), "--values", "values.yaml", "--from-env"}
	w.mirrors = []string{
		"https://mirrored.test=http://me:" + url.User(w.accept("a mirror's password")).String() + "@" + w.server.Web + "/example.test",
		"example.test=" + w.server.Registry + "/example.test",
	}
	w.storeLogins()
	w.user = newUser(t, "KUBECONFIG=kubeconfig", "XDG_CACHE_HOME="+w.cache,
		"KUBECTL_ADDONS_MIRROR="+strings.Join(w.mirrors, ","), "BY_ENV="+w.secret("a variable in the environment"))
	w.user.write(w.files)
	w.server.Intercept(w.demandLogin)
	return w
}

// secret makes up the secret for a position: two random halves, around characters that encodings treat differently.
func (w *secretWorld) secret(position string) string {
	halves := []string{fmt.Sprintf("s%011x", w.random.Uint64()>>20), fmt.Sprintf("S%011X", w.random.Uint64()>>20)}
	w.markers[position] = halves
	const awkward = `/+=@&%#?$"\<'~`
	return halves[0] + string(awkward[w.random.IntN(len(awkward))]) + string(awkward[w.random.IntN(len(awkward))]) + halves[1]
}

// accept makes up a secret that the upstreams take.
func (w *secretWorld) accept(position string) string {
	secret := w.secret(position)
	w.accepted[secret] = position
	return secret
}

// login returns USER:PASSWORD@ for a URL.
func (w *secretWorld) login(position string) string {
	return url.UserPassword(w.secret(position+"'s user"), w.secret(position+"'s password")).String() + "@"
}

func (w *secretWorld) demandLogin(rw http.ResponseWriter, r *http.Request) bool {
	user, password, _ := r.BasicAuth()
	given := []string{user, password}
	for _, values := range r.URL.Query() {
		given = append(given, values...)
	}
	for _, secret := range given {
		if position, ok := w.accepted[secret]; ok {
			w.used.Store(position, true)
			return false
		}
	}
	rw.Header().Set("WWW-Authenticate", `Basic realm="test"`)
	rw.WriteHeader(http.StatusUnauthorized)
	return true
}

// wantAllUsed shows that the secrets are in positions that the program reads.
func (w *secretWorld) wantAllUsed() {
	for _, position := range w.accepted {
		if _, ok := w.used.Load(position); !ok {
			w.t.Errorf("%s never reached its server", position)
		}
	}
}

func (w *secretWorld) storeLogins() {
	auths := func(position string) string {
		return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, w.server.Registry, base64.StdEncoding.EncodeToString([]byte("me:"+w.accept(position))))
	}
	for _, files := range []map[string]string{{
		".netrc":              "machine 127.0.0.1 login me password " + w.accept("netrc"),
		".docker/config.json": auths("Docker's login"),
	}, {
		".config/helm/repositories.yaml":    fmt.Sprintf("repositories: [{url: 'http://%s', username: me, password: %q}]", w.server.Web, w.accept("a Helm repository's login")),
		".config/helm/registry/config.json": auths("Helm's registry login"),
	}} {
		home := w.t.TempDir()
		testenv.WriteFiles(w.t, home, files)
		w.homes = append(w.homes, home)
	}
}

const secretWorldObject = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}\n"

func (w *secretWorld) publish() {
	chart := map[string]string{"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "templates/app.yaml": secretWorldObject}
	w.server.Chart("https://example.test/charts", chart)
	w.server.Chart("oci://example.test/charts", chart)
	w.server.PutFile("https://example.test/app.yaml", []byte(secretWorldObject))
	w.server.PutFile("https://example.test/values.yaml", []byte("a: b"))
	w.server.Image("example.test/app:v1")
	w.server.Tag("o/r", "v1", map[string]string{
		"LICENSE": "terms", "base/kustomization.yaml": "resources: [app.yaml]", "base/app.yaml": secretWorldObject,
		"chart/Chart.yaml": chart["Chart.yaml"], "chart/templates/app.yaml": secretWorldObject,
	})
}

// secretSource is a place for a URL. URL stands for it, and NAME for the addon's name, which is also its folder.
type secretSource struct {
	name, path, source, file, content string
}

var secretSources = []secretSource{
	{name: "base", path: "/github.com/o/r//base?ref=v1", source: "kustomize: 'URL'"},
	{name: "git-file", path: "/github.com/o/r//base/app.yaml?ref=v1", source: "manifests: ['URL']"},
	{name: "git-chart", path: "/github.com/o/r//chart?ref=v1", source: "helm: {chart: 'URL'}"},
	{name: "download", path: "/example.test/app.yaml", source: "manifests: ['URL']"},
	{name: "repo", path: "/example.test/charts", source: "helm: {repo: 'URL', chart: app}"},
	{name: "archive", path: "/example.test/charts/app-1.0.0.tgz", source: "helm: {chart: 'URL'}"},
	{name: "values", path: "/example.test/values.yaml", source: "helm: {chart: 'oci://example.test/charts/app', valuesFiles: ['URL']}"},
	{"resource", "/example.test/app.yaml", "kustomize: NAME", "kustomization.yaml", "resources: ['URL']"},
	{"inflated", "/example.test/charts", "kustomize: NAME", "kustomization.yaml", "helmCharts: [{name: app, repo: 'URL'}]"},
	{"dependency", "/example.test/charts", "helm: {chart: NAME}", "Chart.yaml", "{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{name: app, version: ^1, repository: 'URL'}]}"},
}

func (w *secretWorld) secretURL(position, part, path string) string {
	switch {
	case part == "user":
		return "http://" + url.User(w.accept(position)).String() + "@" + w.server.Web + path
	case part == "password":
		return "http://" + url.UserPassword("me", w.accept(position)).String() + "@" + w.server.Web + path
	case strings.Contains(path, "?ref="):
		// Git sends no query, and so falls back to the stored login.
		return "http://" + w.server.Web + path + "&token=" + url.QueryEscape(w.secret(position))
	}
	names := []string{"token", "private_token", "X-Amz-Signature", "sig", "api_key", "password", "auth"}
	return "http://" + w.server.Web + path + "?" + names[w.random.IntN(len(names))] + "=" + url.QueryEscape(w.accept(position))
}

func (w *secretWorld) writeSet() {
	set := "apiVersion: kubectl-addons/v1\nkind: AddonSet\nname: secrets\ncatalog: catalog.yaml\naddons:\n"
	catalog := "apiVersion: kubectl-addons/v1\nkind: AddonCatalog\nrecipes:\n"
	for _, s := range secretSources {
		for _, part := range []string{"user", "password", "query"} {
			for _, home := range []string{"set", "recipe"} {
				if home == "recipe" && s.file != "" {
					continue // the URL is in neither
				}
				name := s.name + "-" + part + "-" + home
				fill := strings.NewReplacer("URL", w.secretURL(name, part, s.path), "NAME", name)
				entry := fmt.Sprintf("  - {name: %s, namespace: %[1]s, source: {%s}}\n", name, fill.Replace(s.source))
				if home == "recipe" {
					catalog += entry
					entry = "  - {name: " + name + "}\n"
				}
				if s.file != "" {
					w.files[name+"/"+s.file] = fill.Replace(s.content)
				}
				set += entry
				w.addons = append(w.addons, name)
			}
		}
	}
	w.addons = append(w.addons, "mirrored", "variables")
	w.files["catalog.yaml"] = catalog + fmt.Sprintf("  - {name: unused, homepage: 'https://%sexample.test', source: {manifests: ['https://%sexample.test/a.yaml']}}\n",
		w.login("a homepage"), w.login("an unused recipe"))
	w.files["addons.yaml"] = set + "  # was https://" + w.login("a comment") + `example.test
  - {name: mirrored, namespace: mirrored, source: {manifests: ['https://mirrored.test/app.yaml']}}
  - name: variables
    namespace: variables
    source: {manifests: [variables.yaml]}
    variables: {BY_SET: {secret: true}, BY_FILE: {secret: true}, BY_ENV: {secret: true}, LABEL: {secret: true, default: none}}
`
	w.files["variables.yaml"] = `{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {a: '${BY_SET}', b: '${BY_FILE}', c: '${BY_ENV}'}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: app, labels: {a: '${LABEL}'}, annotations: {a: '${BY_SET}'}}, data: {a: 'is ${BY_FILE}'}}
---
{apiVersion: v1, kind: PodTemplate, metadata: {name: app}, template: {spec: {containers: [{name: app, image: 'example.test/app:v1', args: ['--key=${BY_ENV}']}]}}}
`
}
