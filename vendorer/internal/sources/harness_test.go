package sources

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
)

// strayRequests counts uses of the default transport, which is what kustomize and Helm would fetch with.
var strayRequests atomic.Int32

type refusing struct{}

func (refusing) RoundTrip(*http.Request) (*http.Response, error) {
	strayRequests.Add(1)
	return nil, errors.New("the default transport is not to be used")
}

func TestMain(m *testing.M) {
	http.DefaultTransport = refusing{}
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		panic(err)
	}
	// Nobody's real credentials or proxy take part.
	for _, name := range strings.Fields(`DOCKER_CONFIG NETRC SSH_AUTH_SOCK SSH_KNOWN_HOSTS XDG_CONFIG_HOME XDG_RUNTIME_DIR REGISTRY_AUTH_FILE
		HELM_CONFIG_HOME HELM_REGISTRY_CONFIG HELM_REPOSITORY_CONFIG GIT_ASKPASS SSH_ASKPASS HTTPS_PROXY https_proxy HTTP_PROXY http_proxy ALL_PROXY all_proxy NO_PROXY no_proxy`) {
		os.Unsetenv(name)
	}
	os.Setenv("HOME", home)
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	code := m.Run()
	os.RemoveAll(home)
	if n := strayRequests.Load(); n > 0 {
		fmt.Println("FAIL:", n, "requests went through the default transport")
		code = 1
	}
	os.Exit(code)
}

type files = map[string]string

// bench is an upstream, a workspace and a cache. Each call is a run of its own, with a new Builder.
type bench struct {
	*upstream.Fixture
	t          testing.TB
	workspace  fs.FS
	cache      string
	mirrors    []string
	kubernetes string
	timeout    time.Duration
	cluster    *rest.Config
}

func newBench(t testing.TB) *bench {
	return &bench{Fixture: upstream.New(t), t: t, workspace: upstream.Files(nil), cache: t.TempDir(), kubernetes: "1.34"}
}

func (b *bench) local(tree files) { b.workspace = upstream.Files(tree) }

func (b *bench) dropCache() { b.cache = b.t.TempDir() }

func (b *bench) builder() *Builder {
	rules, err := mirror.Parse(append(b.Mirrors(), b.mirrors...))
	if err != nil {
		b.t.Fatal(err)
	}
	return New(Options{
		Workspace: b.workspace, Mirrors: rules, CacheDir: b.cache, KubernetesVersion: b.kubernetes, Timeout: b.timeout,
		RESTConfig: func() (*rest.Config, error) { return b.cluster, nil },
	})
}

func (b *bench) addon(entry string) manifests.Addon {
	b.t.Helper()
	a := manifests.Addon{Name: "demo", Type: "addon"}
	if err := yamlfile.Decode("addon", []byte(entry), &a); err != nil {
		b.t.Fatal(err)
	}
	return a
}

func lockOf(r *Result) *lock.Addon {
	if r == nil {
		return nil
	}
	return &lock.Addon{Version: r.Version, Sources: r.Sources}
}

func (b *bench) try(entry string, earlier *Result, mode Mode) (*Result, error) {
	b.t.Helper()
	return b.builder().Build(b.t.Context(), b.addon(entry), lockOf(earlier), mode)
}

func (b *bench) again(entry string, earlier *Result, mode Mode) *Result {
	b.t.Helper()
	r, err := b.try(entry, earlier, mode)
	if err != nil {
		b.t.Fatal(err)
	}
	return r
}

func (b *bench) build(entry string) *Result {
	b.t.Helper()
	return b.again(entry, nil, Reuse)
}

func (b *bench) refuses(entry string, parts ...string) {
	b.t.Helper()
	_, err := b.try(entry, nil, Reuse)
	wantError(b.t, err, parts...)
}

func (b *bench) probe(entry string, earlier *Result, mode Mode) Upstream {
	b.t.Helper()
	up, err := b.builder().Probe(b.t.Context(), b.addon(entry), lockOf(earlier), mode)
	if err != nil {
		b.t.Fatal(err)
	}
	return up
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error with %q, got: %v", part, err)
		}
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func wantNote(t testing.TB, r *Result, part string) {
	t.Helper()
	if !strings.Contains(strings.Join(r.Notes, "\n"), part) {
		t.Errorf("want a note with %q, got %q", part, r.Notes)
	}
}

// names returns the objects' names, sorted, with spaces between.
func names(r *Result) string {
	var all []string
	for _, u := range r.Objects {
		all = append(all, u.GetName())
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func named(t testing.TB, r *Result, name string) map[string]any {
	t.Helper()
	for _, u := range r.Objects {
		if u.GetName() == name {
			return u.Object
		}
	}
	t.Fatalf("no object %s among: %s", name, names(r))
	return nil
}

// sources returns `KIND URL REF` for each.
func sources(r *Result) []string {
	var all []string
	for _, source := range r.Sources {
		all = append(all, source.Kind+" "+describe(source))
	}
	return all
}

func configMap(name string, data ...string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata: {" + strings.Join(data, ", ") + "}\n"
}

// base is a repository whose folder `base` is a kustomization of one ConfigMap.
func base(name string) files {
	return files{"base/kustomization.yaml": "resources: [object.yaml]\n", "base/object.yaml": configMap(name)}
}

// chartOf is a chart whose one ConfigMap is named after the chart and holds its version.
func chartOf(name, version string, more files) files {
	tree := files{
		"Chart.yaml":            "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n" + more["Chart.yaml"],
		"templates/object.yaml": configMap("{{ .Chart.Name }}", `version: "{{ .Chart.Version }}"`),
	}
	for file, content := range more {
		if file != "Chart.yaml" {
			tree[file] = content
		}
	}
	return tree
}

func under(dir string, trees ...files) files {
	out := files{}
	for _, tree := range trees {
		for name, content := range tree {
			out[strings.TrimPrefix(dir+"/"+name, "./")] = content
		}
	}
	return out
}
