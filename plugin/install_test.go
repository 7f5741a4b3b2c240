package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/internal/object"
)

func TestInstallAppliesInStagesAndThenWritesNothing(t *testing.T) {
	w := newWorld(t)
	service := "{apiVersion: v1, kind: Service, metadata: {name: web, namespace: NS}, spec: {ports: [{port: 80}]}}"
	ws := w.set(with("name: app, namespace: NS-new", widget("one"), deployment("web", ""), service, configMap("conf", "a: b"), crd("v1")))
	w.wantOutcomes(w.install(ws, noWait), "app=installed")
	w.wantOrder("POST /leases", "PATCH /kubectl-addons.addon.app", "POST /namespaces", "PATCH /widgets.NS.test", "PATCH /conf",
		"PATCH /services/web", "PATCH /deployments/web", "PATCH /widgets/one", "DELETE /leases/kubectl-addons")
	w.wantThere(true, namespace("NS-new"))

	w.install(ws, noWait)
	for _, r := range w.takeRequests() {
		if !strings.HasPrefix(r, "GET") {
			t.Errorf("an install with nothing changed sent %s", r)
		}
	}
}

func TestLiveDriftIsReportedAndRepaired(t *testing.T) {
	w := newWorld(t)
	edited, trimmed, gone, annotated := configMap("edited", "a: b"), configMap("trimmed", "a: b, c: d"), configMap("gone", ""), configMap("annotated", "a: b")
	service := "{apiVersion: v1, kind: Service, metadata: {name: web, namespace: NS}, spec: {selector: {app: web}, ports: [{port: 80}]}}"
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: NS}, stringData: {key: right}}"
	web := deployment("web", "replicas: 2")
	ws := w.set(with("name: app", edited, trimmed, gone, annotated, service, secret, web))
	w.install(ws, noWait)

	w.edit("kubectl-edit", edited, "{data: {a: wrong}}")
	w.edit("kubectl-edit", trimmed, "{data: {c: null}}")
	w.edit("kubectl-annotate", annotated, "{metadata: {annotations: {note: mine}}}")
	w.edit("some-tool", service, "{spec: {selector: {extra: x}}}")
	w.edit("kubectl-edit", secret, "{data: {key: d3Jvbmc=}}")
	w.edit("kubectl", web, "{spec: {replicas: 5}}", "scale")
	w.remove(gone)

	status, err := Status(t.Context(), w.config, ws, Options{})
	w.check(err)
	want := w.expand("[ConfigMap NS/edited was edited ConfigMap NS/gone was deleted ConfigMap NS/trimmed was edited Deployment NS/web was edited Secret NS/s was edited Service NS/web was edited]")
	if got := fmt.Sprint(status.Addons[0].Drift); got != want || !status.Differs() {
		t.Errorf("drift is %s, want %s", got, want)
	}
	w.wantOutcomes(w.install(ws, noWait), "app=updated")
	w.wantField(edited, "data.a", "b")
	w.wantField(trimmed, "data.c", "d")
	w.wantField(annotated, "metadata.annotations.note", "mine")
	w.wantField(service, "spec.selector", "map[app:web]")
	w.wantField(secret, "data.key", "cmlnaHQ=")
	w.wantField(web, "spec.replicas", "2")
	w.wantThere(true, gone)
	w.settled(ws, noWait)
}

func TestAHandEditThatClashesWithOursIsUndone(t *testing.T) {
	w := newWorld(t)
	web := workload("Deployment", "web", "volumes: [{name: v, emptyDir: {medium: Memory}}]", "")
	ws := w.set(with("name: app", web))
	w.install(ws, noWait)
	w.edit("kubectl-edit", web, "{spec: {template: {spec: {volumes: [{name: v, hostPath: {path: /tmp}}]}}}}")
	w.install(ws, noWait)
	w.wantField(web, "spec.template.spec.volumes", "[map[emptyDir:map[medium:Memory] name:v]]")
}

func TestEveryRefusalComesTogetherBeforeAnyWrite(t *testing.T) {
	w := newWorld(t)
	w.install(w.set(with("name: old", agent("fixed"), crd("v1alpha1"))), noWait)
	w.put("kubectl-create", configMap("theirs", "a: b"), agent("aws-node"))
	ws := w.set(
		with("name: net, type: cni", agent("net")),
		with("name: old", strings.ReplaceAll(agent("fixed"), "app: fixed", "app: moved"), crd("v1")),
		with("name: edited", configMap("edited", "")),
		with("name: clash", configMap("theirs", "")),
		with("name: ancient", "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: p, namespace: NS}}"),
		with("name: homeless", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: nowhere}}"),
		with("name: invalid, variables: {IP: 1.2.3.4}", `{apiVersion: v1, kind: Service, metadata: {name: s, namespace: NS}, spec: {clusterIP: "${IP}", ports: [{port: 1}]}}`),
		with("name: blank, variables: {TOKEN: null}", configMap("blank", `a: "${TOKEN}"`)),
	)
	ws.FS.(fstest.MapFS)["manifests/addon/edited/ConfigMap_edited.yaml"].Data[0] = '#'
	w.refused(ws, noWait, "the Amazon VPC CNI", "spec.selector cannot be changed", "status.storedVersions", "ConfigMap_edited.yaml differs from addons.lock",
		`belong to "kubectl-create"`, "does not serve policy/v1beta1", "Namespace nowhere", "the server refuses Service NS/s", "needs a value for TOKEN")
}

func TestMissingPermissionsAreRefused(t *testing.T) {
	w := newWorld(t)
	w.put("admin", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS}, rules: [
		{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}, {apiGroups: ["", coordination.k8s.io], resources: [configmaps, leases], verbs: ["*"]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: NS},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: NS}, subjects: [{kind: User, name: NS}]}`)
	w.config.Impersonate = rest.ImpersonationConfig{UserName: w.ns}
	small := w.set(with("name: app", configMap("c", "")))
	w.eventually(func() bool {
		_, err := w.try(small, noWait)
		return err == nil
	})
	w.refused(w.set(with("name: app", configMap("c", "a: b"), deployment("web", ""), crd("v1"))), noWait,
		"you may not create, patch deployments.apps in namespace NS", "you may not create, patch customresourcedefinitions")
}

func TestNeedsWaitForReadinessOnUpgradesToo(t *testing.T) {
	w := newWorld(t)
	for i, version := range []string{"1", "2"} {
		base, conf := deployment("base", "minReadySeconds: "+version), configMap("top", "v: '"+version+"'")
		ws := w.set(with("name: top, needs: [base]", conf), with("name: base", base))
		w.install(ws, whenWaiting("Deployment", func() {
			if u := w.get(conf); u != nil && object.Get[string](u.Object, "data", "v") == version {
				t.Error("top went in before base was ready")
			}
			w.makeReady(base)
		}))
		w.wantField(conf, "data.v", version)
		if watches := slices.DeleteFunc(w.takeRequests(), func(r string) bool { return !strings.HasPrefix(r, "WATCH") }); len(watches) != 1 {
			t.Errorf("round %d: watches are %v, want one", i, watches)
		}
	}
}

func TestAFailureSaysWhySkipsDependantsAndLetsOthersFinish(t *testing.T) {
	w := newWorld(t)
	pod := `{apiVersion: v1, kind: Pod, metadata: {name: bad-1, namespace: NS, labels: {app: bad}}, spec: {containers: [{name: c, image: "app:1"}]}}`
	w.put("controller", pod, `{apiVersion: v1, kind: Event, metadata: {name: e, namespace: NS}, type: Warning, reason: Failed, message: manifest unknown,
		involvedObject: {kind: Pod, name: bad-1, namespace: NS}}`)
	w.edit("kubelet", pod, `{status: {containerStatuses: [{name: c, image: "app:1", state: {waiting: {reason: ImagePullBackOff, message: backing off}}}]}}`, "status")
	r, err := w.try(w.set(with("name: bad", deployment("bad", "")), with("name: after, needs: [bad]", configMap("after", "")), with("name: fine", configMap("fine", ""))),
		Options{Timeout: 2 * time.Second})
	w.wantError(err, "addon/bad failed")
	w.wantOutcomes(r, "bad=failed after=skipped fine=installed")
	w.wantText(r.Addons[0].Error, "Deployment NS/bad is not ready (timed out after 2s)", "pod NS/bad-1", "ImagePullBackOff", "event Failed: manifest unknown")
	w.wantThere(false, configMap("after", ""))
}

func TestADaemonSetIgnoresUnreachableNodesAndNamesThem(t *testing.T) {
	w := newWorld(t)
	ws := w.set(with("name: agent", agent("agent")))
	w.install(ws, noWait)
	w.node("alive", "True")
	w.node("sick", "False")
	w.edit("controller", agent("agent"), "{status: {observedGeneration: 1, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1}}", "status")
	status, err := Status(t.Context(), w.config, ws, Options{})
	w.check(err)
	w.wantText(fmt.Sprint(status.Addons[0].Unhealthy), "1 of 2 pods")

	w.edit("controller", "{apiVersion: v1, kind: Node, metadata: {name: sick}}", "{status: {conditions: [{type: Ready, status: Unknown}]}}", "status")
	w.wantText(fmt.Sprint(w.install(ws, Options{}).Warnings), "unreachable nodes: sick")

	w.edit("controller", agent("agent"), "{status: {desiredNumberScheduled: 3}}", "status")
	status, err = Status(t.Context(), w.config, ws, Options{})
	w.check(err)
	w.wantText(fmt.Sprint(status.Addons[0].Unhealthy), "1 of 3 pods", "unreachable nodes: sick")
}

func TestSettingsAreRememberedAndSecretsAreNot(t *testing.T) {
	w := newWorld(t)
	digest := "@sha256:" + strings.Repeat("0", 64)
	conf := configMap("c", `level: "${LEVEL}", inline: "${INLINE:=fallback}", shell: "${HOME:=/root}", token: "x-${TOKEN}"`)
	web := strings.Replace(deployment("web", ""), "app:1", "app:1"+digest, 1)
	ws := w.set(with("name: app, variables: {LEVEL: info, INLINE: null, TOKEN: {default: unset, secret: true}}", conf, web))
	hostile := "a\"\n---\nkind: Secret: ${TOKEN} \u0085\x7f"
	w.install(ws, Options{NoWait: true, NoDigests: new(true), Mirrors: []string{"docker.io=mirror.test/hub"}, Variables: map[string]string{"LEVEL": hostile, "TOKEN": "hunter2"}})
	w.wantField(conf, "data", "map[inline:fallback level:"+hostile+" shell:${HOME:=/root} token:x-hunter2]")
	w.wantText(w.field(web, "spec.template.spec.containers"), "image:mirror.test/hub/library/app:1 ")

	w.refused(ws, noWait, "the secret variable TOKEN was given last time")
	w.refused(ws, Options{Variables: map[string]string{"LEVELL": "x"}}, `did you mean "LEVEL"`)
	w.settled(ws, Options{NoWait: true, Variables: map[string]string{"TOKEN": "hunter2"}})
	diff, err := Diff(t.Context(), w.config, ws, Options{Variables: map[string]string{"TOKEN": "swordfish"}})
	w.check(err)
	status, err := Status(t.Context(), w.config, ws, Options{})
	w.check(err)
	said, _ := json.Marshal([]any{diff, status, w.inventory().Cluster})
	if !diff.Differs() || strings.Contains(string(said), "hunter2") || strings.Contains(string(said), "swordfish") || len(status.Addons[0].Drift) > 0 {
		t.Errorf("want a difference, no drift and no secret in %s", said)
	}

	w.install(ws, Options{NoWait: true, ResetSettings: true})
	w.wantField(conf, "data.level", "info")
	w.wantText(w.field(web, "spec.template.spec.containers"), "image:app:1"+digest)
}

func TestADowngradeNeedsConsent(t *testing.T) {
	w := newWorld(t)
	w.install(w.set(with("name: app, version: app-1.10.0", configMap("c", "v: new"))), noWait)
	older := w.set(with("name: app, version: app-1.9.3", configMap("c", "v: old")))
	w.refused(older, noWait, "downgrades addon/app from app-1.10.0 to app-1.9.3")
	w.install(older, Options{Confirm: yes})
	w.wantField(configMap("c", ""), "data.v", "old")
}

func TestDryRunAndDiffOnAnEmptyCluster(t *testing.T) {
	w := newWorld(t)
	inside := "{apiVersion: v1, kind: ConfigMap, metadata: {name: inside, namespace: NS-new}}"
	ws := w.set(with("name: user", widget("one"), inside), with("name: base", crd("v1"), namespace("NS-new")))
	for _, run := range []func() (*Result, error){
		func() (*Result, error) { return w.try(ws, Options{DryRun: DryRunServer}) },
		func() (*Result, error) { return Diff(t.Context(), w.config, ws, Options{}) },
	} {
		r, err := run()
		w.check(err)
		w.wantNoWrites()
		w.wantOutcomes(r, "base=installed user=installed")
		for i, a := range r.Addons {
			for _, o := range a.Objects {
				if o.Action != Create || o.NotValidated != (i == 1) {
					t.Errorf("%+v", o)
				}
			}
		}
	}
}

func TestDiffMasksSecretsAndShowsPrunes(t *testing.T) {
	w := newWorld(t)
	secret := func(value string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: NS}, data: {same: c2FtZQ==, key: " + value + "}}"
	}
	old := w.set(with("name: app", secret("b2xk"), configMap("dropped", "a: b")))
	w.install(old, noWait)
	if r, err := Diff(t.Context(), w.config, old, Options{}); err != nil || r.Differs() {
		t.Fatalf("%v: %+v", err, r)
	}
	r, err := Diff(t.Context(), w.config, w.set(with("name: app", secret("bmV3"))), Options{})
	w.check(err)
	changed, pruned := r.Addons[0].Objects[0], r.Addons[0].Objects[1]
	w.wantText(changed.Before, "key: '*** (before)'", "same: '***'")
	w.wantText(changed.After, "key: '*** (after)'", "same: '***'")
	if pruned.Action != Delete || !strings.Contains(pruned.Before, "a: b") || pruned.After != "" {
		t.Errorf("%+v", pruned)
	}
}

func TestStatusTellsStatesApart(t *testing.T) {
	w := newWorld(t)
	net, same := with("name: net, type: cni", configMap("net", "")), with("name: same, version: v1", configMap("same", ""))
	w.install(w.set(net, same, with("name: old, version: v1", deployment("old", "")), with("name: left", configMap("left", ""))), noWait)
	r, err := Status(t.Context(), w.config, w.set(net, with("name: spare, type: cni", configMap("spare", "")), same,
		with("name: old, version: v2", deployment("old", "replicas: 2")), with("name: new", configMap("new", ""))), Options{})
	w.check(err)
	var got []string
	for _, a := range r.Addons {
		got = append(got, fmt.Sprintf("%s %s>%s %s %d %d", a.Addon, a.InstalledVersion, a.VendoredVersion, a.State, len(a.Unhealthy), len(a.Drift)))
	}
	want := []string{"cni/net > current 0 0", "cni/spare > not chosen 0 0", "addon/same v1>v1 current 0 0", "addon/old v1>v2 outdated 1 0",
		"addon/new > not installed 0 0", "addon/left > not in set 0 0"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestInterruptStopsCleanly(t *testing.T) {
	w := newWorld(t)
	ws := w.set(with("name: slow", deployment("slow", "")), with("name: later, weight: 1", configMap("later", "")))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r, err := Install(ctx, w.config, ws, whenWaiting("Deployment", cancel))
	w.wantError(err, "run it again")
	w.wantOutcomes(r, "slow=failed later=skipped")
	w.wantThere(false, lease)
	w.makeReady(deployment("slow", ""))
	w.wantOutcomes(w.install(ws, Options{}), "slow=installed later=installed")
}

func TestALargeAddonFitsItsInventory(t *testing.T) {
	if testing.Short() {
		t.Skip("5,000 objects take minutes under the race detector")
	}
	w := newWorld(t)
	var objects []string
	for i := range 5000 {
		objects = append(objects, fmt.Sprintf("{apiVersion: v1, kind: PodTemplate, metadata: {name: a-rather-long-generated-name-%x, namespace: NS}, template: {spec: {containers: [{name: c, image: i}]}}}", i*2654435761))
	}
	ws := w.set(with("name: big", objects...))
	w.install(ws, Options{Timeout: 5 * time.Minute})
	if n := len(w.inventory().Addons["addon/big"].Objects); n != 5000 {
		t.Errorf("the inventory lists %d objects", n)
	}
	t.Logf("inventory: %d bytes in base64", len(w.field("{apiVersion: v1, kind: ConfigMap, metadata: {name: kubectl-addons.addon.big, namespace: kube-system}}", "binaryData")))
	w.settled(ws, Options{})
}

func TestAFieldThatWasEditedAndPutBackIsStillWatched(t *testing.T) {
	w := newWorld(t)
	conf := configMap("conf", "a: ours")
	w.install(w.set(with("name: app", conf)), noWait)
	w.edit("kubectl-edit", conf, "{data: {a: theirs}}")
	w.edit("kubectl-edit", conf, "{data: {a: ours}}")
	ws := w.set(with("name: app", conf, configMap("more", "")))
	w.install(ws, noWait)
	w.settled(ws, noWait)
	w.edit("kubectl-edit", conf, "{data: {a: theirs}}")
	w.install(ws, noWait)
	w.wantField(conf, "data.a", "ours")
}

func TestEveryRequestHasATimeLimit(t *testing.T) {
	w := newWorld(t)
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if _, limited := r.Context().Deadline(); !limited {
			t.Errorf("%s %s could hang for ever", r.Method, r.URL.Path)
		}
		return next.RoundTrip(r)
	})
	w.install(w.set(with("name: app", configMap("conf", ""))), noWait)
}
