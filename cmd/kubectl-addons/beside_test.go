package main

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestManifestsBesideAChartWithHolesVariantsAndHooks(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.chart(`
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: {{ randAlphaNum 20 | quote }} }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: event}, data: {upgrade: "{{ .Release.IsUpgrade }}", size: "{{ .Values.size }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: early, annotations: {helm.sh/hook: pre-install}}}
`, "size: 1", "variables: {TEAM: blue}")
	extras := "{apiVersion: v1, kind: Namespace, metadata: {name: " + u.name + ", labels: {level: strict}}}\n---\n" +
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {team: '${TEAM}'}}\n"
	u.write(map[string]string{
		"extras.yaml": extras,
		"addons.yaml": strings.Replace(u.read("addons.yaml"), "source: {", "source: {manifests: [extras.yaml], ", 1),
	})
	level := func() string {
		namespace, err := u.client.CoreV1().Namespaces().Get(t.Context(), u.name, metav1.GetOptions{})
		must(t, err)
		return namespace.Labels["level"]
	}
	u.run(0, "vendor")
	u.install()
	password := u.secret("login")["password"]
	u.configMap("early")
	if len(password) != 20 || level() != "strict" || u.configMap("extra").Data["team"] != "blue" || u.configMap("event").Data["upgrade"] != "false" {
		t.Errorf("after the install: %s", &u.printed)
	}
	u.wantSettled()

	u.write(map[string]string{"extras.yaml": strings.Replace(extras, "strict", "lax", 1)})
	wantText(t, u.run(1, "vendor", "--check"), "extras.yaml changed")
	u.write(map[string]string{"values.yaml": "size: 2"})
	u.run(0, "vendor")
	u.install()
	if u.secret("login")["password"] != password || level() != "lax" || u.configMap("event").Data["upgrade"] != "true" {
		t.Errorf("after the upgrade: %s", &u.printed)
	}

	u.write(map[string]string{"extras.yaml": extras + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: event}}\n"})
	wantText(t, u.run(2, "vendor"), "extras.yaml and the chart both give ConfigMap")
}
