package main

import (
	"regexp"
	"strings"
	"testing"
)

// adoptedChart has one of each thing that could make an adoption look like a change.
const adoptedChart = `
{{- $password := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {password: {{ $password | b64enc }} }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  {{- if .Release.IsInstall }}
  revisionHistoryLimit: 3
  {{- end }}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers:
        - {name: agent, image: "example.test/agent:1", envFrom: [{secretRef: {name: login}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: none}
rules: []
---
apiVersion: v1
kind: Secret
metadata: {name: hook, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
stringData: {token: from-the-chart}
{{- if .Values.extra }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: extra}
spec: {maxUnavailable: 1}
{{- end }}
`

func TestAdoptingAReleaseChangesOnlyDigestsAndLabels(t *testing.T) {
	ours := regexp.MustCompile(`^\+ +(labels:$|kubectl-addons/(set|type|name): )|^[+-] +image: example.test/agent:1|^(---|\+\+\+) `)
	for helm, driver := range map[string]string{"helm": "secret", "helm3": "configmap"} {
		u := newChartUser(t, sharedCluster(t))
		u.env = append(u.env, "HELM_DRIVER="+driver)
		u.chart(adoptedChart, "{}", "")
		u.mustTool(helm, "install", u.name, "chart", "-n", u.name, "--create-namespace", "--set=extra=true")
		password := u.secret("login")["password"]
		u.run(0, "vendor")

		diff := u.user.run(1, "diff", "--adopt").stdout
		for line := range strings.SplitSeq(diff, "\n") {
			if (strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-")) && !ours.MatchString(line) {
				t.Fatalf("%s: the diff has %q:\n%s", helm, line, diff)
			}
		}
		advice := "kubectl delete poddisruptionbudget.policy/extra -n " + u.name
		wantText(t, diff, "@sha256:", "the set lacks 1 of its objects", advice)

		wantText(t, u.run(2, "install", "--adopt", "--retire-helm-releases"), "--yes")
		wantText(t, u.install("--adopt", "--retire-helm-releases", "--yes"), "(demo 1.0.0): retired", advice)
		if u.secret("login")["password"] != password {
			t.Errorf("%s: the password changed", helm)
		}
		wantText(t, u.mustTool("kubectl", "get", "daemonset/agent", "-n", u.name, "-o=jsonpath={.spec.revisionHistoryLimit},{.metadata.generation}"), "3,2")
		u.mustTool("kubectl", strings.Fields(advice)[1:]...)
		u.wantSettled()
		u.wantHidden(password)
		if _, err := u.tool(helm, "upgrade", "--install", u.name, "chart", "-n", u.name); err == nil {
			t.Errorf("%s took the objects back", helm)
		}
	}
}

// Part of today's time can equal that of the clock's stand-in, as the century does here, and so pass for fixed text.
func TestAdoptionKeepsATimeThatTheChartHasCutUp(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: began}\ndata:\n  at: "
	u.chart(head+`"19 99 * * *"`, "{}", "")
	u.mustTool("helm", "install", u.name, "chart", "-n", u.name, "--create-namespace")
	u.chart(head+`"{{ now | date "2006" | trunc 2 }} {{ now | date "06" }} * * *"`, "{}", "")
	u.run(0, "vendor")
	u.install("--adopt")
	wantText(t, u.configMap("began").Data["at"], "19 99 * * *")
	u.wantSettled()
}
