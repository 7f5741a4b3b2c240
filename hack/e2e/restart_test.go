//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

func TestAChangedSettingReachesThePod(t *testing.T) {
	w := newWorkspace(t)
	app := strings.Replace(deployment("greeter", "BUSYBOX", `[ "$GREETING" != broken ] && exec sleep 600`),
		"name: main,", "name: main, envFrom: [{configMapRef: {name: settings}}],", 1)
	// Recreate leaves no old pod to fall back on, so a rollback has to start one.
	app = strings.Replace(app, "spec:\n", "spec:\n  strategy: {type: Recreate}\n", 1)
	w.vendor("restart", "- {name: greeter, namespace: greeter, variables: {WORD: {default: hello}}, source: {manifests: [app.yaml]}}\n", map[string]string{
		"app.yaml": app + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {GREETING: \"${WORD}\"}}\n",
	})
	greeting := []string{"exec", "-n", "greeter", "deployment/greeter", "--", "sh", "-c", "echo $GREETING"}
	pods := []string{"get", "pods", "-n", "greeter", "-o", "name"}
	w.addons(0, "install")
	wantText(t, w.run("kubectl", greeting...), "hello")

	const reason = "its pods restart, since ConfigMap greeter/settings changes"
	wantText(t, w.addons(1, "diff", "--set", "WORD=goodbye"), reason)
	wantText(t, w.addons(0, "install", "--set", "WORD=goodbye"), reason)
	wantText(t, w.run("kubectl", greeting...), "goodbye")
	running := w.run("kubectl", pods...)
	w.addons(0, "install")
	w.addons(0, "status", "--check")
	if got := w.run("kubectl", pods...); got != running {
		t.Errorf("an unchanged install replaced %s with %s", running, got)
	}

	out := w.addons(2, "install", "--set", "WORD=broken", "--atomic", "--timeout", "20s")
	wantText(t, out, "Deployment greeter/greeter is not ready", "rolled back")
	w.eventually("goodbye", greeting...)
	w.addons(0, "diff")
}
