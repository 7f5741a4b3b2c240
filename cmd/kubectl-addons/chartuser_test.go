package main

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
)

// chartUser has a set of one local chart. The set, the addon and its namespace have one name, which no other test has.
type chartUser struct {
	*user
	name    string
	cluster *testenv.Cluster
	client  kubernetes.Interface
	// printed is all that the plugin has printed.
	printed strings.Builder
}

var chartUsers int

func newChartUser(t *testing.T, cluster *testenv.Cluster) *chartUser {
	server := upstream.New(t)
	server.InventImages()
	chartUsers++
	u := &chartUser{name: fmt.Sprintf("chart%d", chartUsers), cluster: cluster}
	u.user = newUser(t, "KUBECTL_ADDONS_MIRROR="+strings.Join(server.Mirrors(), ","))
	if cluster != nil {
		u.env = append(u.env, "KUBECONFIG="+cluster.Kubeconfig)
		u.client = kubernetes.NewForConfigOrDie(cluster.Config)
	}
	return u
}

// chart writes the one template, the values, and more fields of the addon in flow style.
func (u *chartUser) chart(template, values, fields string) {
	u.write(map[string]string{
		"chart/Chart.yaml":         "{apiVersion: v2, name: demo, version: 1.0.0}",
		"chart/templates/all.yaml": template,
		"values.yaml":              values,
		"addons.yaml": fmt.Sprintf("apiVersion: kubectl-addons/v1\nkind: AddonSet\nname: %s\ncni: none\naddons:\n"+
			"- {name: %[1]s, namespace: %[1]s, source: {helm: {chart: chart, valuesFiles: [values.yaml]}}, %s}\n", u.name, fields),
	})
}

func (u *chartUser) run(code int, args ...string) string {
	u.t.Helper()
	o := u.user.run(code, args...)
	u.printed.WriteString(o.stdout + o.stderr)
	return o.stdout + o.stderr
}

func (u *chartUser) install(args ...string) string {
	u.t.Helper()
	return u.run(0, append([]string{"install", "--wait=false"}, args...)...)
}

// wantSettled wants diff and install to find nothing to do, and the inventory to stay as it is.
func (u *chartUser) wantSettled(args ...string) {
	u.t.Helper()
	version := func() string {
		record, err := u.client.CoreV1().ConfigMaps("kube-system").Get(u.t.Context(), "kubectl-addons.addon."+u.name, metav1.GetOptions{})
		must(u.t, err)
		return record.ResourceVersion
	}
	before := version()
	u.run(0, append([]string{"diff"}, args...)...)
	wantText(u.t, u.install(args...), "unchanged")
	if version() != before {
		u.t.Error("an install with nothing to do wrote the inventory")
	}
}

func (u *chartUser) secret(name string) map[string]string {
	u.t.Helper()
	secret, err := u.client.CoreV1().Secrets(u.name).Get(u.t.Context(), name, metav1.GetOptions{})
	must(u.t, err)
	return textsOf(secret)
}

func textsOf(secret *corev1.Secret) map[string]string {
	texts := map[string]string{}
	for key, value := range secret.Data {
		texts[key] = string(value)
	}
	return texts
}

func (u *chartUser) configMap(name string) *corev1.ConfigMap {
	u.t.Helper()
	found, err := u.client.CoreV1().ConfigMaps(u.name).Get(u.t.Context(), name, metav1.GetOptions{})
	must(u.t, err)
	return found
}

func (u *chartUser) storeName() string { return "kubectl-addons.addon." + u.name + ".generated" }

func (u *chartUser) loseStore() {
	u.t.Helper()
	must(u.t, u.client.CoreV1().Secrets("kube-system").Delete(u.t.Context(), u.storeName(), metav1.DeleteOptions{}))
}

// tool runs the real helm or kubectl in the workspace.
func (u *chartUser) tool(name string, args ...string) (string, error) {
	cmd := exec.CommandContext(u.t.Context(), testenv.Tool(u.t, name), args...)
	cmd.Dir, cmd.Env = u.dir, u.env
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, &stderr)
	}
	return string(out), err
}

func (u *chartUser) mustTool(name string, args ...string) string {
	u.t.Helper()
	out, err := u.tool(name, args...)
	if err != nil {
		u.t.Fatalf("%s %v: %v\n%s", name, args, err, out)
	}
	return out
}

// vendoredFiles returns the lock and all below manifests/, by path.
func (u *user) vendoredFiles() map[string]string {
	files := map[string]string{"addons.lock": u.read("addons.lock")}
	must(u.t, fs.WalkDir(os.DirFS(u.dir), "manifests", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = u.read(name)
		}
		return err
	}))
	return files
}

func (u *user) forgetVendored() {
	must(u.t, os.RemoveAll(filepath.Join(u.dir, "manifests")))
	must(u.t, os.RemoveAll(filepath.Join(u.dir, "addons.lock")))
}

// wantHidden looks for secrets in all that was printed, in the vendored files and in the inventory.
func (u *chartUser) wantHidden(secrets ...string) {
	u.t.Helper()
	inventory, err := u.client.CoreV1().ConfigMaps("kube-system").List(u.t.Context(), metav1.ListOptions{})
	must(u.t, err)
	everything := u.printed.String() + fmt.Sprint(u.vendoredFiles(), inventory.Items)
	for _, secret := range secrets {
		if lines := strings.Split(secret, "\n"); len(lines) > 2 {
			secret = lines[1]
		}
		if strings.Contains(everything, secret) || strings.Contains(everything, base64.StdEncoding.EncodeToString([]byte(secret))) {
			u.t.Errorf("%q has been printed or stored", secret)
		}
	}
}
