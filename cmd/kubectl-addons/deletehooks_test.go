package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/plugin"
)

func TestDeleteHooksAreNamedAndRunAfterTheAddonHasLeftTheSet(t *testing.T) {
	testenv.Tool(t, testenv.ControllerManager)
	cluster := testenv.New(t)
	must(t, cluster.StartControllers())
	u := newUser(t, "KUBECONFIG="+cluster.Kubeconfig)
	const header = "apiVersion: kubectl-addons/v1\nkind: AddonSet\nname: hooks\naddons:"
	hook := func(name, event string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", annotations: {helm.sh/hook: " + event + "}}}"
	}
	u.write(map[string]string{
		"addons.yaml":                 header + " [{name: app, namespace: hooks, source: {helm: {chart: chart}}}]",
		"chart/Chart.yaml":            "apiVersion: v2\nname: app\nversion: 1.0.0\n",
		"chart/templates/main.yaml":   "{apiVersion: v1, kind: ConfigMap, metadata: {name: main}}",
		"chart/templates/before.yaml": hook("before", "pre-delete"),
		"chart/templates/after.yaml":  hook("after", "post-delete"),
		"chart/templates/test.yaml":   hook("probe", "test"),
	})
	if vendored := u.run(0, "vendor"); strings.Contains(vendored.stdout+vendored.stderr, "hook in") {
		t.Errorf("a hook was warned of:\n%s%s", vendored.stdout, vendored.stderr)
	}
	u.run(0, "install")
	wantText(t, u.run(2, "uninstall", "app").stderr, "ConfigMap hooks/before (pre-delete)", "ConfigMap hooks/after (post-delete)", "--yes")
	wantText(t, u.run(0, "uninstall", "app", "--dry-run=server").stdout, "ConfigMap hooks/before: run (pre-delete hook)")
	wantText(t, u.run(0, "uninstall", "app", "--yes").stdout, "run ConfigMap hooks/before (pre-delete hook)", "run ConfigMap hooks/after (post-delete hook)")
	u.run(0, "install")
	if skipped := u.run(0, "uninstall", "app", "--yes", "--no-delete-hooks"); strings.Contains(skipped.stdout, "hooks/before") {
		t.Errorf("a hook ran:\n%s", skipped.stdout)
	}

	u.run(0, "install")
	u.write(map[string]string{"addons.yaml": header + " []"})
	u.run(0, "vendor")
	wantText(t, u.run(1, "diff", "--prune").stdout, "ConfigMap hooks/after: run (post-delete hook)", "+    helm.sh/hook: post-delete")
	wantText(t, u.run(2, "install", "--prune").stderr, "ConfigMap hooks/before (pre-delete)")
	var result plugin.Result
	must(t, json.Unmarshal([]byte(u.run(0, "install", "--prune", "--yes", "-o", "json").stdout), &result))
	var done []string
	for _, o := range result.Addons[0].Objects {
		done = append(done, string(o.Action)+" "+o.Name)
	}
	if got := strings.Join(done, ", "); got != "run before, delete main, keep hooks, run after" {
		t.Errorf("the result has: %s", got)
	}
}

func TestAGeneratedValueReachesADeleteHookAndNoOutput(t *testing.T) {
	cluster, up := testenv.New(t), upstream.New(t)
	up.Image("images.test/app:1")
	u := newUser(t, "KUBECONFIG="+cluster.Kubeconfig, "KUBECTL_ADDONS_MIRROR="+strings.Join(up.Mirrors(), ","))
	u.write(map[string]string{
		"addons.yaml":      "apiVersion: kubectl-addons/v1\nkind: AddonSet\nname: hooks\naddons: [{name: app, namespace: hooks, source: {helm: {chart: chart}}}]",
		"chart/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n",
		"chart/templates/all.yaml": `{{ $password := randAlphaNum 20 }}
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: "{{ $password }}"}}
---
{apiVersion: v1, kind: Pod, metadata: {name: logout, annotations: {helm.sh/hook: pre-delete}},
  spec: {containers: [{name: c, image: "images.test/app:1", args: ["{{ $password }}"]}]}}`,
	})
	u.run(0, "vendor")
	u.run(0, "install")
	wantText(t, u.run(0, "install").stdout, "unchanged")
	u.run(0, "diff")

	core := corev1.NewForConfigOrDie(cluster.Config)
	login, err := core.Secrets("hooks").Get(t.Context(), "login", metav1.GetOptions{})
	must(t, err)
	password := string(login.Data["password"])
	pods, err := core.Pods("hooks").Watch(t.Context(), metav1.ListOptions{ResourceVersion: login.ResourceVersion})
	must(t, err)
	defer pods.Stop()
	var output bytes.Buffer
	uninstall := u.command("uninstall", "app", "--yes")
	uninstall.Stdout, uninstall.Stderr = &output, &output
	must(t, uninstall.Start())
	pod, ok := (<-pods.ResultChan()).Object.(*v1.Pod)
	if !ok || pod.Spec.Containers[0].Args[0] != password {
		t.Fatalf("the hook does not have the installed password: %v", pod)
	}
	pod.Status.Phase = v1.PodFailed
	pod.Status.ContainerStatuses = []v1.ContainerStatus{{Name: "c", State: v1.ContainerState{Terminated: &v1.ContainerStateTerminated{ExitCode: 1, Reason: password + " is wrong"}}}}
	_, err = core.Pods("hooks").UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
	must(t, err)
	if uninstall.Wait() == nil || strings.Contains(output.String(), password) {
		t.Errorf("want a failure that hides the password:\n%s", &output)
	}
	wantText(t, output.String(), " is wrong")
}
