//go:build e2e

package e2e

import (
	"fmt"
	"testing"
)

// The hooks work on a file on the node, which the addon's pod makes and which outlives it.
func TestDeleteHooksCleanUpAndAFailureStopsTheRemoval(t *testing.T) {
	const volume = "volumes: [{name: node, hostPath: {path: /var/lib/e2e-leaving, type: DirectoryOrCreate}}]"
	container := func(script string) string {
		return fmt.Sprintf("containers: [{name: main, image: BUSYBOX, command: [sh, -c, %q], volumeMounts: [{name: node, mountPath: /node}]}]", script)
	}
	pod := func(name, script string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {terminationGracePeriodSeconds: 1, %s, %s}}", name, volume, container(script))
	}
	hook := func(name, event, account, script string) string {
		return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, annotations: {helm.sh/hook: %s}},
  spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, serviceAccountName: %s, %s, %s}}}}`, name, event, account, volume, container(script))
	}
	w := newWorkspace(t)
	w.vendor("leaving", "- {name: leaving, namespace: leaving, source: {helm: {chart: chart}}}\n", map[string]string{
		"chart/Chart.yaml":             "apiVersion: v2\nname: leaving\nversion: 1.0.0\n",
		"chart/templates/account.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: cleaner}}",
		"chart/templates/app.yaml":     pod("app", "touch /node/litter; sleep 600"),
		"chart/templates/before.yaml":  hook("before", "pre-delete", "cleaner", "test -e /node/agreed || { echo nobody has agreed; exit 3; }; rm /node/litter"),
		"chart/templates/after.yaml":   hook("after", "post-delete", "default", "touch /node/swept"),
		"reader.yaml":                  pod("reader", "sleep 600"),
	})
	w.addons(0, "install")
	w.run("kubectl", "apply", "-n", "leaving", "-f", "reader.yaml")
	w.eventually("litter", "exec", "-n", "leaving", "reader", "--", "ls", "/node")

	wantText(t, w.addons(2, "uninstall", "leaving", "--yes"), "pre-delete hook: Job leaving/before: failed", "| nobody has agreed", "--no-delete-hooks")
	w.run("kubectl", "exec", "-n", "leaving", "app", "--", "touch", "/node/agreed")
	w.addons(0, "uninstall", "leaving", "--yes")
	if got := w.run("kubectl", "exec", "-n", "leaving", "reader", "--", "ls", "/node"); got != "agreed\nswept\n" {
		t.Errorf("the node has:\n%s", got)
	}
	if got := w.run("kubectl", "get", "jobs", "-n", "leaving", "-o", "name"); got != "" {
		t.Errorf("hooks are left:\n%s", got)
	}
}
