package main

import (
	"os/exec"
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/testkit/testenv"
)

const mendSet = `apiVersion: kubectl-addons/v1
kind: AddonSet
name: mend
addons:
  - name: mend
    namespace: mend
    source: {manifests: [app.yaml]}
`

const mendImage = "images.test/app@sha256:0000000000000000000000000000000000000000000000000000000000000000"

const mendCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: services.mend.test}
spec:
  group: mend.test
  scope: Namespaced
  names: {kind: Service, plural: services}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}
---
`

// kubectl runs the real one against the shared cluster.
func (u *user) kubectl(args ...string) string {
	u.t.Helper()
	cmd := exec.CommandContext(u.t.Context(), testenv.Tool(u.t, "kubectl"), append([]string{"--kubeconfig", sharedCluster(u.t).Kubeconfig}, args...)...)
	cmd.Dir, cmd.Env = u.dir, u.env
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		u.t.Fatalf("kubectl %s: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

func TestThePrintedPatchMendsWhatOnlyClientSideApplyTakes(t *testing.T) {
	t.Parallel()
	u := newUser(t, "KUBECONFIG="+sharedCluster(t).Kubeconfig)
	u.write(map[string]string{"addons.yaml": mendSet, "app.yaml": mendCRD + `
{apiVersion: mend.test/v1, kind: Service, metadata: {name: web}, spec: {size: 1, "a/b~c: #\"\e": hunter2}}
---
{apiVersion: v1, kind: Secret, metadata: {name: "010"}, stray: hunter2}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a.b}, stray: 1}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a-b}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{name: a, port: 80}, {name: b, port: 80, protocol: TCP}, {name: c, port: 80, protocol: UDP}, {name: d, port: 81, targetPort: metrics}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      imagePullSecrets: [{name: pull}, null, {name: pull}]
      hostAliases: [{ip: 192.0.2.1, hostnames: [a.test]}, {ip: 192.0.2.1, hostnames: [b.test]}]
      containers:
        - name: web
          image: ` + mendImage + `
          readinessProbe: {httpGet: {port: metrics}}
          ports: [{containerPort: 8080}, {containerPort: 8080, name: http}, {containerPort: 8080, name: metrics, hostPort: 80}]
          env:
            - {name: "NO", value: hunter2}
            - {name: B, value: "1"}
            - {name: B, value: "2"}
            - {name: "NO", value: "off", stray: 1}
            - {name: C, value: same}
            - {name: D, value: $(C)}
            - {name: C, value: same}
`})
	refusal := u.run(2, "vendor").stderr
	wantText(t, refusal, "two items have name NO", "no port is called metrics", "imagePullSecrets: item 1 is null")
	if strings.Contains(refusal, "hunter2") || strings.Contains(refusal, "\x1b") {
		t.Errorf("it shows a value or a control character:\n%s", refusal)
	}
	u.write(map[string]string{"addons.yaml": mendSet + refusal[strings.Index(refusal, "    patches:"):]})
	u.run(0, "vendor")
	u.run(0, "install", "--wait=false")

	const pod = "{.spec.template.spec"
	for query, want := range map[string]string{
		"deployment " + pod + ".containers[0].env}":                         `[{"name":"B","value":"2"},{"name":"NO","value":"off"},{"name":"C","value":"same"},{"name":"D","value":"$(C)"}]`,
		"deployment " + pod + ".containers[0].ports}":                       `[{"containerPort":8080,"hostPort":80,"name":"http","protocol":"TCP"}]`,
		"deployment " + pod + ".containers[0].readinessProbe.httpGet.port}": "8080",
		"deployment " + pod + ".imagePullSecrets}":                          `[{"name":"pull"}]`,
		"deployment " + pod + ".hostAliases[*].hostnames}":                  `["a.test","b.test"]`,
		"service {.spec.ports[*].name}{.spec.ports[2].targetPort}":          "a c d8080",
		"services.mend.test {.spec}":                                        `{"size":1}`,
	} {
		kind, path, _ := strings.Cut(query, " ")
		if got := u.kubectl("get", kind, "web", "-n", "mend", "-o", "jsonpath="+path); got != want {
			t.Errorf("%s is %s, want %s", query, got, want)
		}
	}

	// A release that moves the items must not lose another variable to the old patch.
	u.write(map[string]string{"app.yaml": strings.Replace(u.read("app.yaml"), `"NO", value: hunter2`, "OTHER, value: x", 1)})
	wantText(t, u.run(2, "vendor").stderr, "on Deployment web", "env/0/name")
}

func TestThePrintedPatchPicksItsTwin(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(map[string]string{"addons.yaml": mendSet, "app.yaml": `
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, one: 1}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}, two: 1}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {helm.sh/hook: "post-install,post-upgrade"}}}
`})
	refusal := u.run(2, "vendor").stderr
	u.write(map[string]string{"addons.yaml": mendSet + refusal[strings.Index(refusal, "    patches:"):]})
	u.run(0, "vendor")
}

func TestNoPatchIsPrintedThatWouldChangeAValue(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(map[string]string{"addons.yaml": mendSet, "app.yaml": `{apiVersion: v1, kind: Pod, metadata: {name: a},
  spec: {containers: [{name: a, image: ` + mendImage + `, env: [{name: P, value: /a}, {name: P, value: "$(P):/b"}]}]}}`})
	refusal := u.run(2, "vendor").stderr
	wantText(t, refusal, "item 1 reads the earlier one as $(P)")
	if strings.Contains(refusal, "op: remove") {
		t.Error(refusal)
	}
}

func TestVendorTakesTheNullsThatKubectlApplyDrops(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const objects = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: nulls, namespace: default, labels: {"not valid": null}}, stray: null, data: {a/b: null}}
---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: nulls, namespace: default}, spec: {selector: {matchLabels: {a: b, gone: null}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: ` + mendImage + `, stray: null, env: null}]}}}}
`
	u.write(map[string]string{
		"addons.yaml": mendSet, "plain.yaml": objects,
		"app.yaml": mendCRD + "{apiVersion: mend.test/v1, kind: Service, metadata: {name: nulls}, spec: {size: null, stray: null}}\n---" + objects,
	})
	u.kubectl("apply", "--dry-run=server", "-f", "plain.yaml")
	u.run(0, "vendor")
	wantText(t, u.read("manifests/addon/mend/configmap_default_nulls.yaml"), "stray: null")
}

func TestVendorFailsOnAnUpdateThatDropsAClaimsOwner(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const other = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n"
	u.write(map[string]string{"addons.yaml": mendSet, "app.yaml": other + `---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {a: b}},
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, volumeClaimTemplates: [{metadata: {name: data}}],
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: ` + mendImage + `}]}}}}`})
	u.run(0, "vendor")
	u.write(map[string]string{"app.yaml": other})
	wantText(t, u.run(1, "vendor", "--fail-on", "high").stdout, "StatefulSet mend/db", "owns the claims data-db-*")
}
