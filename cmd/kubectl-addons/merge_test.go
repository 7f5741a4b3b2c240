package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/lock"
)

func TestNoVerbTrustsALockThatLostAnEntry(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster(t)
	u := newUser(t, "KUBECONFIG="+cluster.Kubeconfig)
	u.write(map[string]string{
		"addons.yaml":                      "{apiVersion: kubectl-addons/v1, kind: AddonSet, name: merged, addons: [{name: merged, namespace: merged, source: {manifests: [app.yaml]}}]}",
		"app.yaml":                         "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}",
		"manifests/addon/merged/README.md": "ours",
	})
	u.run(0, "vendor")
	u.run(0, "install")
	whole := u.read(lock.FileName)

	damaged, err := lock.Decode([]byte(whole))
	if err != nil {
		t.Fatal(err)
	}
	damaged.Addons[0].Files = slices.Delete(damaged.Addons[0].Files, 0, 1)
	data, err := damaged.Encode()
	if err != nil {
		t.Fatal(err)
	}
	u.write(map[string]string{lock.FileName: string(data)})
	for _, args := range []string{"init", "add --all", "-c user.name=t -c user.email=t@example.test commit -m merge"} {
		git := exec.CommandContext(t.Context(), testenv.Tool(t, "git"), strings.Fields(args)...)
		git.Dir, git.Env = u.dir, u.env
		if out, err := git.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, out)
		}
	}

	const problem = "addons.lock has lost its entry for manifests/addon/merged/configmap_merged_a.yaml"
	wantText(t, u.run(1, "vendor", "--check").stdout, problem)
	for _, verb := range []string{"install", "install --revision HEAD", "diff", "bundle create b.tar", "export flux"} {
		wantText(t, u.run(2, strings.Fields(verb)...).stderr, problem, "run `kubectl addons vendor`")
	}
	if _, err := kubernetes.NewForConfigOrDie(cluster.Config).CoreV1().ConfigMaps("merged").Get(t.Context(), "a", metav1.GetOptions{}); err != nil {
		t.Error(err)
	}
	u.run(0, "vendor")
	if u.read(lock.FileName) != whole {
		t.Error("vendor did not restore the lock")
	}
	u.run(0, "diff")
}
