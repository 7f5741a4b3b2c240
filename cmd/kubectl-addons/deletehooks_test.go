package main

import (
	"encoding/json"
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/testkit/testenv"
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
