//go:build e2e

package e2e

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// gateChart has no checksum, so only the install's own restart brings a new Secret to the pod.
const gateChart = `{{- $ca := genCA "gate-ca" 365 }}
{{- $host := printf "gate.%s.svc" .Release.Namespace }}
{{- $cert := genSignedCert $host nil (list $host) 365 $ca }}
apiVersion: v1
kind: Secret
metadata: {name: gate{{ if .Values.hooks }}, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}{{ end }}}
data:
  ca.crt: {{ $ca.Cert | b64enc }}
  tls.crt: {{ $cert.Cert | b64enc }}
  tls.key: {{ $cert.Key | b64enc }}
  password: {{ randAlphaNum 24 | b64enc }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: release}, data: {version: "{{ .Chart.Version }}"}}
---
{apiVersion: v1, kind: Service, metadata: {name: gate}, spec: {selector: {app: gate}, ports: [{port: 443, targetPort: 8443}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate}
spec:
  selector: {matchLabels: {app: gate}}
  template:
    metadata: {labels: {app: gate, version: "{{ .Chart.Version }}"}}
    spec:
      terminationGracePeriodSeconds: 2
      volumes: [{name: tls, secret: {secretName: gate}}]
      containers:
        - name: main
          image: {{ .Values.image }}
          env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: gate, key: password}}}]
          volumeMounts: [{name: tls, mountPath: /tls}]
          readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 1}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: {{ .Release.Namespace }}{{ if .Values.hooks }}, annotations: {helm.sh/hook: "post-install,post-upgrade"}{{ end }}}
webhooks:
  - name: gate.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 3
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace }}}}
    rules: [{apiGroups: ["", apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: {{ toJson .Values.resources }}}]
    clientConfig:
      service: {name: gate, namespace: {{ .Release.Namespace }}}
      caBundle: {{ $ca.Cert | b64enc }}
`

func TestGeneratedValuesSurviveAnUpgradeAndWorkAfterARotation(t *testing.T) {
	needNetwork(t)
	program := filepath.Join(t.TempDir(), "gate")
	build := exec.CommandContext(t.Context(), "go", "build", "-tags", "e2e", "-ldflags", "-s", "-o", program, "example.com/kubectl-addons/hack/e2e/gate")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	pushImage(t, registry+"/gate:1", "/gate", must(os.ReadFile(program))(t))

	t.Run("the webhook is for other objects", func(t *testing.T) {
		newGate(t, "gate", "resources: [podtemplates]").upgradeAndRotate()
	})
	const ownObjects = "resources: [podtemplates, configmaps, secrets, deployments, replicasets, pods]"
	t.Run("the Secret and the webhook are hooks", func(t *testing.T) {
		g := newGate(t, "hook-gate", ownObjects+"\nhooks: true")
		g.rotate(g.settled())
		g.rotateWithoutWaiting()
	})
	t.Run("the webhook intercepts its own addon", func(t *testing.T) {
		g := newGate(t, "own-gate", ownObjects)
		g.upgradeAndRotate()
		g.rotateWithoutWaiting()

		// No new pod can start on a cordoned node, so the rotation is still under way when it is cut off.
		before := g.settled()
		g.run("kubectl", "cordon", "-l", "kubernetes.io/os")
		uncordon := sync.OnceFunc(func() {
			_ = exec.Command("kubectl", "--kubeconfig", kubeconfig, "uncordon", "-l", "kubernetes.io/os").Run()
		})
		defer uncordon()
		g.interruptRotation()
		g.wantAnswer(before)
		uncordon()
		g.watched("mending a rotation", 0, "install")
		mended := g.settled()
		mended.wantAllNew(t, before)

		// The pod has the new certificate by the time that a later addon fails.
		g.release("2.0.0", "- {name: late, namespace: late, needs: ["+g.name+"], source: {manifests: [job.yaml]}}\n")
		wantText(t, g.watched("a rotation that is rolled back", 2, "install", "--rotate", g.name, "--atomic", "--timeout", "60s"), "rolled back")
		if got := g.settled(); got != mended {
			t.Errorf("the rollback left %v in place of %v", got, mended)
		}
	})
}

// gate is a workspace with gateChart, whose addon, namespace and webhook have one name.
type gate struct {
	*workspace
	name, values string
}

// credentials are a password, and the hash of a certificate.
type credentials struct{ password, certificate string }

func (c credentials) wantAllNew(t *testing.T, old credentials) {
	t.Helper()
	if c.password == old.password || c.certificate == old.certificate {
		t.Errorf("a rotation turned %v into %v", old, c)
	}
}

func newGate(t *testing.T, name, values string) gate {
	g := gate{newWorkspace(t), name, values}
	g.release("1.0.0", "")
	g.addons(0, "install", "--timeout", "60s")
	g.write(map[string]string{"allowed.json": podTemplate("allowed"), "forbidden.json": podTemplate("forbidden")})
	// The API server learns of a new webhook, and of its first endpoint, a moment late.
	g.eventually("created", "create", "-n", g.name, "-f", "allowed.json")
	return g
}

func (g gate) release(version, otherAddons string) {
	g.t.Helper()
	g.vendor(g.name, fmt.Sprintf("- {name: %[1]s, namespace: %[1]s, source: {helm: {chart: chart}}}\n", g.name)+otherAddons, map[string]string{
		"chart/Chart.yaml":          "apiVersion: v2\nname: gate\nversion: " + version + "\n",
		"chart/values.yaml":         "image: " + registry + "/gate:1\n" + g.values + "\n",
		"chart/templates/gate.yaml": gateChart,
		"job.yaml": `{apiVersion: batch/v1, kind: Job, metadata: {name: fails},
  spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: main, image: BUSYBOX, command: ["false"]}]}}}}`,
	})
}

func (g gate) upgradeAndRotate() {
	g.t.Helper()
	first := g.settled()
	g.wantNoWrites()

	g.release("2.0.0", "")
	g.watched("an upgrade", 0, "install", "--timeout", "60s")
	wantText(g.t, g.run("kubectl", "get", "pods", "-n", g.name, "-l", "version=2.0.0"), "Running")
	if got := g.settled(); got != first {
		g.t.Errorf("an upgrade turned %v into %v", first, got)
	}
	g.rotate(first)
}

func (g gate) rotate(first credentials) {
	g.t.Helper()
	out := g.watched("a rotation", 0, "install", "--rotate", g.name, "--timeout", "60s")
	rotated := g.settled()
	rotated.wantAllNew(g.t, first)
	if strings.Contains(out, first.password) || strings.Contains(out, rotated.password) {
		g.t.Errorf("a password was printed:\n%s", out)
	}
	g.wantNoWrites()
}

func (g gate) rotateWithoutWaiting() {
	g.t.Helper()
	before := g.settled()
	wantText(g.t, g.addons(0, "install", "--rotate", g.name, "--wait=false"), "trusts the old certificate authority too", "install again")
	g.watched("ending a rotation that did not wait", 0, "install", "--timeout", "60s")
	g.settled().wantAllNew(g.t, before)
}

func podTemplate(name string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": %q}, "template": {"spec": {"containers": [{"name": "main", "image": "none"}]}}}`, name)
}

// settled returns what the Secret has. The pod must have read just that, and the webhook must trust no other authority.
func (g gate) settled() credentials {
	g.t.Helper()
	fields := strings.Fields(g.run("kubectl", "get", "secret", "gate", "-n", g.name, "-o", `jsonpath={.data.password} {.data.tls\.crt} {.data.ca\.crt}`))
	decode := func(text string) []byte { return must(base64.StdEncoding.DecodeString(text))(g.t) }
	stored := credentials{string(decode(fields[0])), fmt.Sprintf("%x", sha256.Sum256(decode(fields[1])))}
	g.wantAnswer(stored)
	if got := g.run("kubectl", "get", "validatingwebhookconfiguration", g.name, "-o", "jsonpath={..caBundle}"); got != fields[2] {
		g.t.Errorf("the webhook trusts:\n%s\nand not only:\n%s", decode(got), decode(fields[2]))
	}
	return stored
}

// wantAnswer asks once, with no second try.
func (g gate) wantAnswer(c credentials) {
	g.t.Helper()
	out, _ := g.try("kubectl", "create", "-n", g.name, "-f", "forbidden.json")
	wantText(g.t, out, "denied the request: <"+c.password+" "+c.certificate+">")
}

func (g gate) wantNoWrites() {
	g.t.Helper()
	versions := func() string {
		return g.run("kubectl", "get", "secrets,configmaps,services,validatingwebhookconfigurations", "-A", "-o", "jsonpath={.items[*].metadata.resourceVersion}") +
			g.run("kubectl", "get", "deployments", "-n", g.name, "-o", "jsonpath={.items[*].metadata.generation}")
	}
	before := versions()
	wantText(g.t, g.addons(0, "install"), "unchanged")
	if after := versions(); after != before {
		g.t.Errorf("a second install changed the versions %s to %s", before, after)
	}
}

// watched runs the plugin while the API server is made to call the webhook over and over. Every call must be answered.
func (g gate) watched(what string, code int, args ...string) string {
	g.t.Helper()
	config := must(clientcmd.BuildConfigFromFlags("", kubeconfig))(g.t)
	client := must(rest.HTTPClientFor(config))(g.t)
	url := config.Host + "/api/v1/namespaces/" + g.name + "/podtemplates?dryRun=All"
	ctx, stop := context.WithCancel(g.t.Context())
	var probing sync.WaitGroup
	probing.Go(func() {
		var calls, failed int
		var down time.Duration
		var failure error
		start := time.Now()
		for ; ctx.Err() == nil; calls++ {
			asked := time.Now()
			err := probe(client, url)
			time.Sleep(50 * time.Millisecond)
			if err != nil {
				failure = err
				failed++
				down += time.Since(asked)
			}
		}
		g.t.Logf("%s took %.1fs; %d of %d calls failed, and the webhook was unusable for %.1fs", what, time.Since(start).Seconds(), failed, calls, down.Seconds())
		if failure != nil {
			g.t.Errorf("the webhook did not answer throughout %s: %v", what, failure)
		}
	})
	defer probing.Wait()
	defer stop()
	return g.addons(code, args...)
}

func probe(client *http.Client, url string) error {
	response, err := client.Post(url, "application/json", strings.NewReader(podTemplate("probe")))
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusCreated {
		return fmt.Errorf("%s: %s", response.Status, body)
	}
	return err
}

// interruptRotation ends a rotation once its new pod is waiting for a node.
func (g gate) interruptRotation() {
	g.t.Helper()
	cmd := exec.CommandContext(g.t.Context(), pluginPath, "install", "--rotate", g.name)
	cmd.Dir, cmd.Env = g.dir, []string{"HOME=" + g.home, "KUBECONFIG=" + kubeconfig}
	if err := cmd.Start(); err != nil {
		g.t.Fatal(err)
	}
	g.eventually("Pending", "get", "pods", "-n", g.name)
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		g.t.Fatal(err)
	}
	if cmd.Wait() == nil {
		g.t.Fatal("a rotation that was cut off exited with 0")
	}
}
