package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestImportingAPlainHelmfileAndFollowingItsAdvice(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.write(map[string]string{
		"chart/Chart.yaml":       "{apiVersion: v2, name: demo, version: 1.0.0}",
		"chart/templates/a.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: {{ .Release.Name }} }, data: {url: {{ b64enc .Values.url }}, script: {{ b64enc .Values.script }} } }",
		"values.yaml":            "url: 'postgres://app:w0rd#1@db/app'\nscript: echo ${HOME} ${version}\nunread: {password: no-template-reads-it}\n",
		"helmfile.yaml":          fmt.Sprintf("releases: [{name: %s, namespace: %[1]s, chart: ./chart, values: [values.yaml], hooks: [{command: a}]}]", u.name),
	})
	wantText(t, u.run(0, "import", "helmfile", "helmfile.yaml"), "imported "+u.name, "`hooks` of "+u.name, "run this again with --secrets-dir")
	_, steps, _ := strings.Cut(u.run(0, "import", "helmfile", "helmfile.yaml", "--secrets-dir", "secrets"), "Then:\n")
	for line := range strings.Lines(steps) {
		args, code := strings.Fields(line)[2:], 0
		if args[0] == "diff" {
			code = 1
		}
		u.run(code, args...)
	}
	if got := u.secret(u.name); got["url"] != "postgres://app:w0rd#1@db/app" || got["script"] != "echo ${HOME} ${version}" {
		t.Errorf("the Secret has %q", got)
	}
	u.printed.WriteString(u.read("addons.yaml") + u.read("addon-values/"+u.name+".yaml"))
	u.wantHidden("w0rd#1", "no-template-reads-it")

	u.write(map[string]string{"addons.yaml": strings.ReplaceAll(u.read("addons.yaml"), "mayBeUnused: true", "")})
	u.forgetVendored()
	wantText(t, u.run(2, "vendor"), "UNREAD_PASSWORD} is in no rendered object")
}
