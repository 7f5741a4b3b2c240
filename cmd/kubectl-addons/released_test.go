package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/lock"
)

const released = "testdata/e54b281"

func releasedFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(released, name))
	must(t, err)
	return string(data)
}

// releasedImage returns the one image of the released workspace.
func releasedImage(t *testing.T) lock.Image {
	l, err := lock.Decode([]byte(releasedFile(t, "workspace/addons.lock")))
	must(t, err)
	return l.Find("addon/app").Images[0]
}

func releasedUser(t *testing.T, env ...string) *user {
	u := newUser(t, env...)
	must(t, os.CopyFS(u.dir, os.DirFS(filepath.Join(released, "workspace"))))
	return u
}

// restoreReleased fills a cluster with what the released program left in one. Only the UIDs differ.
func restoreReleased(t *testing.T, cluster *testenv.Cluster) {
	c, err := client.New(cluster.Config, client.Options{})
	must(t, err)
	create := func(o client.Object) {
		// The server credits a create to its sender, but lets an update set the owners.
		owners := o.GetManagedFields()
		o.SetUID("")
		o.SetResourceVersion("")
		must(t, c.Create(t.Context(), o))
		o.SetManagedFields(owners)
		must(t, c.Update(t.Context(), o))
	}
	var uids []string
	for document := range strings.SplitSeq(releasedFile(t, "objects.yaml"), "\n---\n") {
		o := &unstructured.Unstructured{}
		must(t, yaml.Unmarshal([]byte(document), o))
		old := o.GetUID()
		create(o)
		uids = append(uids, string(old), string(o.GetUID()))
	}
	var inventory corev1.ConfigMapList
	must(t, yaml.Unmarshal([]byte(releasedFile(t, "inventory.yaml")), &inventory))
	for _, cm := range inventory.Items {
		for key, packed := range cm.BinaryData {
			cm.BinaryData[key] = replaceInGzip(t, packed, strings.NewReplacer(uids...))
		}
		create(&cm)
	}
}

func replaceInGzip(t *testing.T, packed []byte, replacer *strings.Replacer) []byte {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	text, err := io.ReadAll(r)
	must(t, err)
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err = replacer.WriteString(w, string(text))
	must(t, err)
	must(t, w.Close())
	return out.Bytes()
}

func TestAReleasedWorkspaceStaysAsItIs(t *testing.T) {
	t.Parallel()
	u := releasedUser(t)
	before := vendorFiles(u)
	u.run(0, "vendor", "--check")
	u.run(0, "vendor")
	vendorWantFiles(u, before)
}

func TestAReleasedBundleOpens(t *testing.T) {
	t.Parallel()
	private, cluster, image := upstream.New(t), sharedCluster(t), releasedImage(t)
	u := newUser(t, "KUBECONFIG="+cluster.Kubeconfig)
	u.write(map[string]string{"bundle.tar": releasedFile(t, "bundle.tar")})
	var pushed struct{ Install string }
	must(t, json.Unmarshal([]byte(u.run(0, "bundle", "push", "bundle.tar", private.Registry+"/in", "-o", "json").stdout), &pushed))
	ref, err := name.ParseReference(private.Registry + "/in/" + image.Name)
	must(t, err)
	stored, err := remote.Head(ref)
	must(t, err)
	wantText(t, stored.Digest.String(), image.Digest)

	u.run(0, append(strings.Fields(pushed.Install)[2:], "app", "--cni-plugin", "none")...)
	live, err := kubernetes.NewForConfigOrDie(cluster.Config).CoreV1().PodTemplates("released").Get(t.Context(), "app", metav1.GetOptions{})
	must(t, err)
	wantText(t, live.Template.Spec.Containers[0].Image, private.Registry+"/in/"+image.Name+"@"+image.Digest)
}

func TestAReleasedInventoryOpens(t *testing.T) {
	t.Parallel()
	cluster := testenv.New(t)
	restoreReleased(t, cluster)
	core := kubernetes.NewForConfigOrDie(cluster.Config).CoreV1()
	exists := func(namespace, name string) bool {
		_, err := core.ConfigMaps(namespace).Get(t.Context(), name, metav1.GetOptions{})
		if !apierrors.IsNotFound(err) {
			must(t, err)
		}
		return err == nil
	}
	u := releasedUser(t, "KUBECONFIG="+cluster.Kubeconfig)

	status := strings.Join(strings.Fields(u.run(0, "status", "--check").stdout), " ")
	wantText(t, status, "cni/stated - - not chosen", "cni/chosen - - current ready none", "addon/app - - current ready none")
	// The variable has a default, so only the inventory knows that it must be given again.
	wantText(t, u.run(2, "install").stderr, "TOKEN")
	u.run(0, "diff", "--set", "TOKEN=made-up")

	u.write(map[string]string{
		"addons.yaml": strings.Replace(u.read("addons.yaml"), ", dropped.yaml", "", 1),
		"app.yaml":    strings.NewReplacer("version: one", "version: two", "name: app, image", "name: renamed, image").Replace(u.read("app.yaml")),
	})
	u.run(0, "vendor")
	wantText(t, u.run(1, "status", "--check").stdout, "outdated")
	wantText(t, u.run(0, "install", "--set", "TOKEN=made-up").stdout, "updated ConfigMap released/app", "deleted ConfigMap released/dropped")
	u.run(0, "status", "--check")

	app, err := core.ConfigMaps("released").Get(t.Context(), "app", metav1.GetOptions{})
	must(t, err)
	if app.Data["version"] != "two" || app.Data["region"] != "south" {
		t.Errorf("the upgrade gave %v, want version two and the remembered region", app.Data)
	}
	template, err := core.PodTemplates("released").Get(t.Context(), "app", metav1.GetOptions{})
	must(t, err)
	container := template.Template.Spec.Containers[0]
	wantText(t, container.Name+" "+container.Image, "renamed mirror.test/cache/team/app:v1@"+releasedImage(t).Digest)
	if exists("released", "dropped") || exists("kube-system", "stated") || !exists("kube-system", "chosen") {
		t.Error("want the dropped object gone, and only the remembered CNI")
	}
	wantText(t, u.run(2, "install").stderr, "TOKEN")

	// The CNI's record is still the released one, since the upgrade had no reason to write it.
	u.run(0, "uninstall", "app", "chosen", "--yes")
	if exists("released", "app") || exists("kube-system", "chosen") || exists("kube-system", "kubectl-addons.cni.chosen") {
		t.Error("uninstall left an object or its record")
	}
}

func TestAStoredWorkspaceWithHolesStillInstalls(t *testing.T) {
	const stored = "testdata/holes-v1"
	u := newChartUser(t, sharedCluster(t))
	u.name = "frozen"
	must(t, os.CopyFS(u.dir, os.DirFS(filepath.Join(stored, "workspace"))))
	u.run(0, "vendor", "--check")
	u.install()
	values, err := os.ReadFile(filepath.Join(stored, "values.json"))
	must(t, err)
	u.mustTool("kubectl", "patch", "secret", u.storeName(), "-n", "kube-system", "-p", fmt.Sprintf(`{"stringData": {"values.json": %q}}`, values))
	must(t, u.client.CoreV1().Secrets(u.name).Delete(t.Context(), "keys", metav1.DeleteOptions{}))
	u.install("--set", "TOKEN=second")
	if got := u.secret("keys"); got["password"] != "made-up" || got["token"] != "second" || u.configMap("public").Data["upgrade"] != "true" {
		t.Errorf("got the password %q and the token %q", got["password"], got["token"])
	}
	u.wantSettled()
}
