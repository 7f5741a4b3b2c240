package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"example.com/kubectl-addons/cmd/internal/bundle"
	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
)

var secretSeeds = flag.Int("secret-seeds", 1, "how many seeds TestNoSecretLeaks tries")

// TestNoSecretLeaks puts a marker in every position that can hold a secret, runs the verbs as they
// succeed and fail, and looks for the markers in all that they print and store.
func TestNoSecretLeaks(t *testing.T) {
	t.Parallel()
	cluster := testenv.New(t)
	for seed := range *secretSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newSecretWorld(t, uint64(seed), cluster)
			w.vendor()
			w.carry()
			w.install()
			w.failInCluster()
			w.uninstall()
			w.failUpstream()
			w.misspell()
		})
	}
}

// run runs a verb at the highest verbosity, and searches its output.
func (w *secretWorld) run(code int, args ...string) outcome {
	w.t.Helper()
	u := *w.user
	u.env = append(slices.Clone(u.env), "HOME="+w.homes[w.runs%len(w.homes)])
	w.runs++
	out := u.run(code, append(args, "-v=10")...)
	w.search("the output of "+args[0], out.stdout+out.stderr)
	return out
}

// runBoth runs a verb for text and for JSON, and returns the first.
func (w *secretWorld) runBoth(code int, args ...string) outcome {
	w.t.Helper()
	out := w.run(code, args...)
	w.run(code, append(args, "-o", "json")...)
	return out
}

func (w *secretWorld) search(where, text string) {
	w.t.Helper()
	for position, halves := range w.markers {
		wantNoSecret(w.t, where+", for "+position+",", text, halves...)
	}
}

// searchFiles searches the names and content of all files but the user's own.
func (w *secretWorld) searchFiles(where string, files fs.FS, own map[string]string) {
	w.t.Helper()
	found := 0
	must(w.t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if _, isOwn := own[name]; err != nil || entry.IsDir() || isOwn {
			return err
		}
		data, err := fs.ReadFile(files, name)
		w.search(where+"'s "+name, name+string(data))
		found++
		return err
	}))
	if found == 0 {
		w.t.Errorf("%s has no file to search", where)
	}
}

func (w *secretWorld) searchInventory() {
	w.t.Helper()
	configMaps := kubernetes.NewForConfigOrDie(w.cluster.Config).CoreV1().ConfigMaps("kube-system")
	list, err := configMaps.List(w.t.Context(), metav1.ListOptions{LabelSelector: "kubectl-addons/inventory"})
	must(w.t, err)
	if len(list.Items) == 0 {
		w.t.Error("there is no inventory to search")
	}
	for _, cm := range list.Items {
		text, err := json.Marshal(cm)
		must(w.t, err)
		for _, packed := range cm.BinaryData {
			r, err := gzip.NewReader(bytes.NewReader(packed))
			must(w.t, err)
			unpacked, err := io.ReadAll(r)
			must(w.t, err)
			text = append(text, unpacked...)
		}
		w.search("the inventory's "+cm.Name, string(text))
	}
}

func (w *secretWorld) vendor() {
	w.runBoth(0, "list")
	w.runBoth(1, "vendor", "--check")
	w.runBoth(0, "vendor", "--licenses")
	w.runBoth(0, "vendor", "--check", "--update")
	w.wantAllUsed()
	w.run(0, "vendor", "--locked", "--force", "-o", "markdown")
	w.runBoth(0, "list")
	w.runBoth(0, "list", "--catalog")
	w.run(0, "show", w.addons[w.random.IntN(len(w.addons))])
	w.run(0, "show", "variables", "--images")
	w.run(0, "__complete", "add", "")
	w.searchFiles("the workspace", os.DirFS(w.user.dir), w.files)
	w.searchFiles("the cache", os.DirFS(w.cache), nil)
}

func (w *secretWorld) carry() {
	w.runBoth(0, "bundle", "create", w.bundle)
	data, err := os.ReadFile(w.bundle)
	must(w.t, err)
	w.search("the bundle", string(data))
	b, err := bundle.Open(w.bundle)
	must(w.t, err)
	defer b.Close()
	w.searchFiles("the bundle", b.Workspace().FS, nil)
	w.runBoth(0, "bundle", "push", w.bundle, w.server.Registry+"/inside")
	w.run(2, "bundle", "push", w.bundle, w.login("a push's destination")+w.server.Registry)
	w.run(2, "export", "flux", "--repo", "https://"+w.login("an export's repository")+"example.test/r.git")
	w.run(2, append([]string{"export", "argocd", "--repo", "https://example.test/r.git"}, w.variableFlags...)...)
}

func (w *secretWorld) withVariables(args ...string) []string { return append(args, w.variableFlags...) }

func (w *secretWorld) install() {
	w.runBoth(0, w.withVariables("install", "--dry-run")...)
	w.runBoth(1, w.withVariables("diff")...)
	w.runBoth(0, w.withVariables("install", "--bundle", w.bundle, "--mirror", w.mirrors[0])...)
	w.searchInventory()
	// What came from the bundle is what the workspace has.
	w.run(0, w.withVariables("diff", "--context", "password")...)
	w.runBoth(0, "status", "--check", "--contexts", "*")

	w.variableFlags = append(w.variableFlags, "--set", "BY_SET="+w.secret("a changed variable"))
	w.runBoth(1, w.withVariables("diff", "variables", "--context", "url")...)
	w.run(0, w.withVariables("install", "variables", "--from-upstream")...)
	w.searchInventory()
}

func (w *secretWorld) failInCluster() {
	// No label may hold these characters, and the server quotes what it refuses.
	invalid := w.withVariables("variables", "--set", "LABEL="+w.secret("a refused variable")+" !")
	wantText(w.t, w.runBoth(2, append([]string{"install"}, invalid...)...).stderr, "Invalid value")
	w.runBoth(1, append([]string{"diff", "--contexts", "*"}, invalid...)...)
	w.run(2, "install", "--set", w.secret("a --set without a name"))
	w.run(2, w.withVariables("install", "--mirror", "example.test="+w.login("an image mirror")+"mirror.test")...)
	for _, syntax := range []string{"!", "*", "&", "{", "[", `"`} {
		w.user.write(map[string]string{"bad.yaml": "BY_FILE: " + syntax + w.markers["a variable in a file"][0]})
		wantText(w.t, w.run(2, "install", "--values", "bad.yaml").stderr, "bad.yaml:1")
	}
	w.runBoth(2, "status", "--token", w.secret("a wrong token"))

	stopped := upstream.New(w.t)
	stopped.Close()
	dead := &url.URL{Scheme: "https", Host: stopped.Web}
	kubeconfig := loginKubeconfig(w.t, dead, w.secret("a dead cluster's token"), w.secret("a dead cluster's password"))
	w.user.write(map[string]string{"dead": strings.Replace(kubeconfig, "//admin:", "//"+url.User(w.secret("a dead cluster's user")).String()+":", 1)})
	w.runBoth(2, "status", "--kubeconfig", "dead", "--contexts", "*")
	w.runBoth(2, w.withVariables("install", "--kubeconfig", "dead", "--context", "url")...)
	w.searchInventory()
}

func (w *secretWorld) uninstall() {
	w.run(0, append([]string{"uninstall", "--yes", "--wait=false"}, w.addons...)...)
}

func (w *secretWorld) failUpstream() {
	signed := "/elsewhere?X-Amz-Signature=" + url.QueryEscape(w.secret("a redirect's signature"))
	for _, fault := range []http.HandlerFunc{
		func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(http.StatusUnauthorized) },
		http.NotFound,
		func(rw http.ResponseWriter, _ *http.Request) { fmt.Fprint(rw, "{not what was asked for") },
		func(rw http.ResponseWriter, r *http.Request) { http.Redirect(rw, r, signed, http.StatusFound) },
	} {
		w.server.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
			fault(rw, r)
			return true
		})
		must(w.t, os.RemoveAll(w.cache))
		w.run(2, "vendor", "--update")
		w.run(2, "vendor", "--check", "--update", "-o", "json")
		w.run(2, "bundle", "create", w.bundle+".2")
		w.run(2, "bundle", "push", w.bundle, w.server.Registry+"/again")
	}
	w.server.Close()
	w.runBoth(2, "vendor", "--update")
}

// misspell writes URLs that are refused before any request.
func (w *secretWorld) misspell() {
	login, host := w.login("a misspelt URL"), w.server.Web
	halves := w.markers["a misspelt URL's password"]
	query := "?token=" + halves[0]
	var entries []string
	for _, address := range []string{
		"ftp://" + login + host + "/a.yaml" + query,
		"http://" + login + "/a.yaml" + query,
		"http://" + login + host + ":port/a.yaml" + query,
		"http://" + login + host + "/o/r//../a" + query,
		"http://" + login + host + "/%zz.yaml" + query,
		"oci://" + login + host + "/a",
		"oci://" + host + "/a" + query,
		"http://me:" + strings.Join(halves, "/") + "@" + host + "/a.yaml",
		"http://me:" + strings.Join(halves, "#") + "@" + host + "/a.yaml",
		"http://me:" + strings.Join(halves, "?") + "@" + host + "/a.yaml",
		"http://me:" + strings.Join(halves, " ") + "@" + host + "/a.yaml",
		"http://me:" + strings.Join(halves, "@") + "@" + host + "/a.yaml",
		"http://me:" + strings.Join(halves, "%") + "@" + host + "/a.yaml",
		"http:/me:" + halves[0] + "@" + host + "/a.yaml",
		"me:" + halves[0] + "@" + host + "/a.yaml",
	} {
		for _, source := range []string{"kustomize: %q", "manifests: [%q]", "oci: %q", "helm: {chart: %q}", "helm: {repo: %q, chart: app}"} {
			entries = append(entries, fmt.Sprintf("  - {name: a%d, source: {"+source+"}}\n", len(entries), address))
		}
	}
	w.user.dir = w.t.TempDir()
	w.user.write(map[string]string{"addons.yaml": vendorHeader + strings.Join(entries, "")})
	wantText(w.t, w.run(2, "vendor").stderr, "addon/a0:", fmt.Sprintf("addon/a%d:", len(entries)-1))
	w.runBoth(0, "list")
	w.run(2, "install", "--kustomize", "http://"+login+host+"/o/r//base"+query)
}
