package main

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestVariablesSurviveTemplates(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.chart(`apiVersion: v1
kind: Secret
metadata: {name: keys}
data:
  encoded: {{ .Values.password | b64enc }}
  config.yaml: {{ toYaml .Values.config | b64enc }}
  users: {{ bcrypt .Values.password | b64enc }}
stringData:
  plain: {{ .Values.password | quote }}
  app.ini: |
    password = {{ .Values.password | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: public
  annotations:
    checksum: {{ .Values.password | sha256sum }}
data:
  cluster: {{ .Values.config.cluster }}
  upper: {{ .Values.config.cluster | upper | quote }}
  agent.yaml: |
    image: example.test/agent:1.0
    cluster: {{ .Values.config.cluster | quote }}
`, "{password: '${PASSWORD}', config: {url: 'https://${PASSWORD}@example.test', cluster: '${CLUSTER:=one}'}}",
		"variables: {PASSWORD: {secret: true}, CLUSTER: null}")
	u.run(0, "vendor")
	wantText(t, u.run(2, "install"), "needs a value for PASSWORD")

	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{`"`, `'`, `\`, ": ", " #", "\n", "${CLUSTER}", "{{ 1 }}", "é", "&", "0", " "}
	for round := range 5 {
		password := fmt.Sprintf("marker%d", random.Uint32())
		for range 6 {
			password += pieces[random.IntN(len(pieces))]
		}
		password += "z"
		u.write(map[string]string{"secrets.json": fmt.Sprintf(`{"PASSWORD": %q}`, password)})
		u.run(1, "diff", "--values", "secrets.json")
		u.install("--values", "secrets.json")
		got := u.secret("keys")
		var config map[string]string
		must(t, yaml.Unmarshal([]byte(got["config.yaml"]), &config))
		if got["encoded"] != password || got["plain"] != password || config["url"] != "https://"+password+"@example.test" ||
			got["app.ini"] != "password = "+strconv.Quote(password)+"\n" || config["cluster"] != "one" {
			t.Errorf("round %d: %q gave %q", round, password, got)
		}
		must(t, bcrypt.CompareHashAndPassword([]byte(got["users"]), []byte(password)))
		checksum := fmt.Sprintf("%x", sha256.Sum256([]byte(password)))
		wantText(t, u.configMap("public").Annotations["checksum"], checksum)
		u.wantHidden(password[:12], checksum)
	}
	u.wantSettled("--values", "secrets.json")
	u.run(0, "status", "--check")
	wantText(t, u.run(2, "install"), "PASSWORD was given last time")

	u.install("--values", "secrets.json", "--set", "CLUSTER=007", "--mirror", "example.test=mirror.test")
	public := u.configMap("public").Data
	if public["cluster"] != "007" || public["upper"] != "007" {
		t.Errorf("got %v", public)
	}
	wantText(t, public["agent.yaml"], `cluster: "007"`, "image: mirror.test/agent:1.0@sha256:")
}

func TestAVariableThatSurvivesAsItIsKeepsNoChart(t *testing.T) {
	u := newChartUser(t, nil)
	u.chart(`{{ if not (regexMatch "^[a-z0-9]+$" .Values.name) }}{{ fail "a bad name" }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: public}
data:
  bare: {{ .Values.name }}
  quoted: {{ .Values.name | quote }}
  byHand: "x-{{ .Values.name }}"
  number: {{ .Values.number | quote }}
  {{- with .Values.name }}
  present: {{ . | toJson }}
  {{- end }}
  {{- if ne .Values.name "" }}
  compared: {{ tpl .Values.name . }}
  {{- end }}`, "{name: '${NAME}', number: '${NUMBER}'}", "variables: {NAME: null, NUMBER: '3'}")
	u.write(map[string]string{"chart/values.yaml": "number: 1", "chart/values.schema.json": `{"properties": {"name": {"type": "string", "pattern": "^[a-z0-9]+$"}}}`})
	u.run(0, "vendor")
	if strings.Contains(u.read("addons.lock"), "holes/") {
		t.Error("the chart is kept")
	}
	wantText(t, u.read("manifests/addon/"+u.name+"/configmap_"+u.name+"_public.yaml"), "byHand: x-${NAME}", "number: ${NUMBER}")
}

func TestAVariableThatIsMoreThanTextIsRefused(t *testing.T) {
	const start = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: public}\ndata:\n  other: {{ .Values.other | quote }}\n"
	for name, c := range map[string]struct{ template, defaults, schema string }{
		"only a condition":        {template: start + `{{ if .Values.x }}  on: "yes"{{ end }}`},
		"a boolean, also printed": {template: start + "  x: {{ quote .Values.x }}\n{{ if .Values.x }}  a: b{{ end }}", defaults: "x: false"},
		"only compared":           {template: start + `{{ if eq .Values.x "ha" }}  a: b{{ end }}`},
		"an object for a value":   {template: start + "{{ if .Values.x }}---\n{apiVersion: v1, kind: Secret, metadata: {name: a}}{{ end }}"},
		"a count":                 {template: start + "  x: {{ quote .Values.x }}\n{{ range until (min 3 (int .Values.x) | int) }}  a{{ . }}: b\n{{ end }}"},
		"a number":                {template: start + "---\napiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: {ports: [{port: {{ add1 .Values.x }} }]}"},
		"a number as it is":       {template: start + "---\napiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec:\n  ports:\n  - port: {{ .Values.x }}"},
		"a number in a file":      {template: start + "  file: {{ toYaml .Values | b64enc }}", defaults: "x: 1"},
		"a list":                  {template: start + `{{ range $i, $v := splitList "," .Values.x }}  a{{ $i }}: {{ quote $v }}` + "\n{{ end }}"},
		"a number to a function":  {template: start + "{{ if gt .Values.x 1.0 }}  a: b{{ end }}"},
		"a number to the schema":  {template: start, schema: `{"properties": {"x": {"type": "integer"}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			u := newChartUser(t, nil)
			// The variable is printed elsewhere too, so it is not refused merely for being unused.
			u.chart(c.template, "{x: '${X}', other: '${X}'}", "variables: {X: null}")
			if name == "only compared" {
				u.write(map[string]string{"values.yaml": "x: ${X}"})
			}
			u.write(map[string]string{"chart/values.yaml": c.defaults, "chart/values.schema.json": c.schema})
			wantText(t, u.run(2, "vendor"), "environment")
			u.write(map[string]string{"values.yaml": "{x: 2, other: '${X}'}"})
			if name != "a list" && name != "only compared" {
				u.run(0, "vendor")
			}
		})
	}
}

func TestAValueThatMeetsASpecialCaseIsRefusedAtInstall(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.chart(`apiVersion: v1
kind: ConfigMap
metadata: {name: public}
data:
  mode: {{ .Values.mode }}
  {{- if eq .Values.mode "ha" }}
  peers: "3"
  {{- end }}`, "mode: ${MODE}", "variables: {MODE: null}")
	wantText(t, u.run(0, "vendor"), "other objects for some values of the variable MODE")
	wantText(t, u.run(2, "install", "--set", "MODE=ha"), "ConfigMap public /data", "environment")
	u.install("--set", "MODE=single")
	wantText(t, u.configMap("public").Data["mode"], "single")
	u.wantSettled()
}

func TestAVariableInBase64IsFilledInFromAnySource(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.write(map[string]string{
		"base/kustomization.yaml": "secretGenerator: [{name: keys, literals: ['url=https://${CLUSTER}.test', 'shell=${HOME}'], options: {disableNameSuffixHash: true}}]",
		"addons.yaml": fmt.Sprintf("apiVersion: kubectl-addons/v1\nkind: AddonSet\nname: %s\ncni: none\n"+
			"addons: [{name: %[1]s, namespace: %[1]s, source: {kustomize: base}, variables: {CLUSTER: prod}}]", u.name),
	})
	u.run(0, "vendor")
	u.install()
	if got := u.secret("keys"); got["url"] != "https://prod.test" || got["shell"] != "${HOME}" {
		t.Errorf("got %v", got)
	}
}

func TestAChartInAKustomizationHasHolesToo(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.write(map[string]string{
		"base/kustomization.yaml":           "namePrefix: my-\nhelmCharts: [{name: demo, releaseName: inner}]",
		"base/charts/demo/Chart.yaml":       "{apiVersion: v2, name: demo, version: 1.0.0}",
		"base/charts/demo/values.yaml":      "token: ${TOKEN}",
		"base/charts/demo/templates/a.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: keys}\ndata:\n  a: {{ randAlpha 9 | b64enc }}\n  b: {{ b64enc .Values.token }}",
		"addons.yaml": fmt.Sprintf("apiVersion: kubectl-addons/v1\nkind: AddonSet\nname: %s\ncni: none\n"+
			"addons: [{name: %[1]s, namespace: %[1]s, source: {kustomize: base}, variables: {TOKEN: given}}]", u.name),
	})
	u.run(0, "vendor")
	u.install()
	if got := u.secret("my-keys"); len(got["a"]) != 9 || got["b"] != "given" {
		t.Errorf("got %v", got)
	}
	u.wantSettled()
}

func TestALiteralInASecretGetsAWarning(t *testing.T) {
	u := newChartUser(t, nil)
	const template = "{apiVersion: v1, kind: Secret, metadata: {name: keys}, data: {a: {{ .Values.admin.password | b64enc }} }}"
	u.chart(template, "{admin: {password: hunter2-marker}, other: unrelated}", "")
	out := u.run(0, "vendor")
	wantText(t, out, "Secret keys holds what your values give for admin.password,", "secret: true")
	if strings.Contains(out, "hunter2") {
		t.Errorf("the value is printed:\n%s", out)
	}
	u.chart(template, "admin: {password: '${PASSWORD}'}", "variables: {PASSWORD: {secret: true}}")
	if out := u.run(0, "vendor"); strings.Contains(out, "goes into git") {
		t.Errorf("following the advice does not help:\n%s", out)
	}

	u.write(map[string]string{"values.yaml": "-----BEGIN AGE ENCRYPTED FILE-----\nYQ==\n-----END AGE ENCRYPTED FILE-----\n"})
	wantText(t, u.run(2, "vendor"), "values.yaml is still encrypted", "${NAME}")
}

const byEvent = `apiVersion: v1
kind: ConfigMap
metadata: {name: public}
data:
  release: {{ .Values.release }}
  state: {{ ternary "new" (.Values.state | default "existing") .Release.IsInstall }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ ternary "only-upgrade" "only-install" .Release.IsUpgrade }} }}
---
{{- $old := lookup "v1" "Secret" .Release.Namespace "keys" }}
{{- if and .Release.IsUpgrade (not $old) }}{{ fail "give your current password" }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: keys}
data:
  password: {{ dig "data" "password" (randAlpha 20 | b64enc) $old }}
`

func (u *chartUser) wantVariant(state, event string) {
	u.t.Helper()
	list, err := u.client.CoreV1().ConfigMaps(u.name).List(u.t.Context(), metav1.ListOptions{})
	must(u.t, err)
	if len(list.Items) != 2 || list.Items[0].Name != "only-"+event || list.Items[1].Data["state"] != state {
		u.t.Errorf("want the objects for an %s, got %v", event, list.Items)
	}
	u.wantSettled()
	u.run(0, "status", "--check")
}

func TestAnUpgradeGetsWhatTheChartGivesForOne(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.chart(byEvent, "release: a", "")
	u.run(0, "vendor")
	folder := "manifests/addon/" + u.name
	wantText(t, u.read(folder+"/configmap_"+u.name+"_public__on-upgrade.yaml"), "state: existing")
	if built := u.mustTool("kubectl", "kustomize", folder); strings.Contains(built, "existing") || !strings.Contains(built, "only-install") {
		t.Errorf("kustomize gets more than an install:\n%s", built)
	}
	u.install()
	u.wantVariant("new", "install")
	password := u.secret("keys")

	u.chart(byEvent, "{release: a, state: joined}", "")
	wantText(t, u.run(0, "vendor"), "(on upgrade)", `"existing" -> "joined"`)
	u.install()
	u.wantVariant("joined", "upgrade")

	u.chart(byEvent, "release: a", "")
	u.run(0, "vendor")
	u.install()
	u.wantVariant("existing", "upgrade")
	wantChanged(t, password, u.secret("keys"))

	u.run(0, "uninstall", u.name, "--yes", "--wait=false")
	u.install()
	u.wantVariant("new", "install")
}

func TestAdoptionIsAnUpgrade(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.chart(byEvent, "release: a", "")
	for _, verb := range []string{"install", "upgrade"} {
		u.mustTool("helm", verb, u.name, "./chart", "-n", u.name, "--create-namespace", "-f", "values.yaml")
	}
	password := u.secret("keys")
	u.run(0, "vendor")
	u.install("--adopt")
	u.wantVariant("existing", "upgrade")
	wantChanged(t, password, u.secret("keys"))
}

func TestAVariableIsCutAsHelmCutsIt(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.chart(`{{ if ne (len .Values.key) 16 }}{{ fail "16 signs" }}{{ end }}
{{ if not (regexMatch "^[0-9a-f]+$" .Values.key) }}{{ fail "in hex" }}{{ end }}
`+keysSecret+`  host: {{ .Values.url | trimPrefix "https://" | trimSuffix "/" | quote }}
  scheme: {{ splitList ":" .Values.url | first | quote }}
  bare: {{ regexReplaceAll "^https?://" .Values.url "" | quote }}
  version: {{ .Values.version | replace "+" "_" | quote }}
  key: {{ .Values.key | b64enc }}`, "{url: '${URL}', version: '${VERSION}', key: '${KEY}'}", "variables: {URL: null, VERSION: null, KEY: {secret: true}}")
	u.run(0, "vendor")
	values := []string{"--set", "URL=https://a.test/", "--set", "VERSION=1+x"}
	wantText(t, u.run(2, append([]string{"install", "--set", "KEY=abc"}, values...)...), "16 signs")
	u.install(append(values, "--set", "KEY=0123456789abcdef")...)
	wantChanged(t, map[string]string{"host": "a.test", "scheme": "https", "bare": "a.test/", "version": "1_x", "key": "MDEyMzQ1Njc4OWFiY2RlZg=="}, u.secret("keys"))
}

func TestAnEmptyVariableIsNeverHalfFilled(t *testing.T) {
	for name, c := range map[string]struct{ field, want string }{
		"a default":         {`{{ .Values.x | default "standard" }}`, "X is empty"},
		"a condition":       {"a\n  {{- with .Values.x }}\n  other: {{ . }}\n  {{- end }}", "X is empty"},
		"a generated value": {`{{ .Values.x | default (randAlpha 9) | b64enc }}`, "would generate a value in the place of a variable"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newChartUser(t, sharedCluster(t))
			u.chart(keysSecret+"  field: "+c.field, "x: ${X}", "variables: {X: null}")
			u.run(0, "vendor")
			wantText(t, u.read("addons.lock"), "apiVersion: kubectl-addons/v1.1")
			wantText(t, u.run(2, "install", "--set", "X="), c.want)
			u.install("--set", "X=given")
		})
	}
	u := newChartUser(t, sharedCluster(t))
	u.chart(keysSecret+`  field: {{ .Values.x | default "standard" }}`, "x: ${X}", "variables: {X: ''}")
	u.run(0, "vendor")
	u.install()
	wantText(t, u.secret("keys")["field"], "standard")
}
