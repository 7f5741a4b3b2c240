package plugin

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/kubectl-addons/plugin/internal/kube"
)

const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: NS}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`

func TestPruneDeletesOnlyWhatIsStillOursAndUnwanted(t *testing.T) {
	w := newWorld(t)
	dropped, moved, replaced, taken := configMap("dropped", ""), configMap("moved", ""), configMap("replaced", ""), configMap("taken", "")
	precious := []string{crd("v1"), namespace("NS-own"), claim, configMap("marked", "", "annotations: {helm.sh/resource-policy: keep}")}
	w.install(w.set(with("name: app", append(precious, dropped, moved, replaced, taken)...)), noWait)
	w.remove(replaced)
	copied := configMap("copied", "", "labels: {kubectl-addons/set: one, kubectl-addons/type: addon, kubectl-addons/name: app}")
	w.put("operator", replaced, copied)
	w.edit("helm", taken, "{metadata: {annotations: {meta.helm.sh/release-name: r, meta.helm.sh/release-namespace: x}}}")
	uid := w.field(moved, "metadata.uid")

	next := w.set(with("name: app", configMap("new", "")), with("name: other, weight: 1", moved))
	w.install(next, noWait)
	w.wantOrder("PATCH /new", "PATCH /moved", "DELETE /dropped")
	w.wantThere(false, dropped)
	w.wantThere(true, append(precious, replaced, taken, copied)...)
	w.wantField(moved, "metadata.uid", uid)
	w.settled(next, noWait)

	w.refused(next, Options{Purge: true}, "the CRD widgets.NS.test, with its 0 objects", "Namespace NS-own, with everything in it", "consent")
	w.install(next, Options{Purge: true, Confirm: yes})
	w.wantThere(false, precious...)
}

func TestNothingIsPrunedWhenTheUpgradeFails(t *testing.T) {
	w := newWorld(t)
	w.install(w.set(with("name: app", configMap("old", ""))), noWait)
	task := job("task", "a", "", "")
	_, err := w.try(w.set(with("name: app", task)), whenWaiting("Job", func() { w.endJob(task, false) }))
	w.wantError(err, "failed")
	w.wantThere(true, configMap("old", ""))
}

func TestAnAddonThatLeftIsRemovedOnlyByPruneAndOnlyInItsSet(t *testing.T) {
	w := newWorld(t)
	stays := with("name: stays", configMap("stays", ""))
	w.install(w.set(stays, with("name: leaves", configMap("leaves", ""))), noWait)
	w.install(w.setWith("name: two", with("name: neighbour", configMap("neighbour", ""))), noWait)
	w.wantText(fmt.Sprint(w.install(w.set(stays), noWait).Warnings), "addon/leaves is installed but no longer in the set")
	w.wantThere(true, configMap("leaves", ""))
	w.wantOutcomes(w.install(w.set(stays), Options{Prune: true}), "stays=unchanged leaves=removed")
	w.wantThere(false, configMap("leaves", ""))
	w.wantThere(true, configMap("neighbour", ""))
}

func TestARenamedAddonKeepsItsObjects(t *testing.T) {
	w := newWorld(t)
	conf := configMap("c", "")
	w.install(w.set(with("name: before", conf)), noWait)
	uid := w.field(conf, "metadata.uid")
	w.install(w.set(with("name: after", conf)), Options{Prune: true})
	w.wantField(conf, "metadata.uid", uid)
}

func TestReplicasUnderAnAutoscalerAreLeftAlone(t *testing.T) {
	w := newWorld(t)
	web := deployment("web", "replicas: 3")
	w.install(w.set(with("name: app", web)), noWait)
	w.put("someone", `{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: h, namespace: NS},
		spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`)
	w.install(w.set(with("name: app", deployment("web", ""))), noWait)
	w.wantField(web, "spec.replicas", "3")
	w.edit("kube-controller-manager", web, "{spec: {replicas: 7}}", "scale")
	next := w.set(with("name: app", deployment("web", "replicas: 2, minReadySeconds: 1")))
	w.install(next, noWait)
	w.wantField(web, "spec.replicas", "7")
	w.settled(next, noWait)
}

func TestWhatControllersFillStaysFilled(t *testing.T) {
	w := newWorld(t)
	role := `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS}, rules: [], aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}}`
	converted := strings.Replace(crd("v1"), "scope:", `conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1],
		clientConfig: {caBundle: Cg==, service: {name: hook, namespace: NS}}}}, scope:`, 1)
	empty := "{apiVersion: v1, kind: Secret, metadata: {name: empty, namespace: NS}}"
	blank := `{apiVersion: v1, kind: Secret, metadata: {name: blank, namespace: NS}, data: {cert: ""}}`
	w.install(w.set(with("name: app", role, converted, empty, blank)), Options{})
	ca := pemOf(server.Config.CAData)
	w.edit("aggregator", role, `{rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`)
	w.edit("injector", converted, "{spec: {conversion: {webhook: {clientConfig: {caBundle: "+ca+"}}}}}")
	w.edit("rotator", empty, "{data: {cert: YQ==}}")
	w.edit("rotator", blank, "{data: {cert: YQ==}}")
	w.settled(w.set(with("name: app", role, converted, empty, blank)), Options{})

	relabel := strings.NewReplacer("metadata: {", "metadata: {labels: {v: two}, ").Replace
	w.wantOutcomes(w.install(w.set(with("name: app", relabel(role), relabel(converted), relabel(empty), relabel(blank))), Options{}), "app=updated")
	w.wantText(w.field(role, "rules"), "pods")
	w.wantField(converted, "spec.conversion.webhook.clientConfig.caBundle", ca)
	w.wantField(empty, "data.cert", "YQ==")
	w.wantField(blank, "data.cert", "YQ==")
}

func TestLegalChangesGoThroughInPlaceWhateverWasDefaulted(t *testing.T) {
	service := func(spec string) string {
		return "{apiVersion: v1, kind: Service, metadata: {name: s, namespace: NS}, spec: {" + spec + "}}"
	}
	for name, c := range map[string]struct{ from, to, path, want string }{
		"Recreate":     {deployment("d", ""), deployment("d", "strategy: {type: Recreate}"), "spec.strategy", "map[type:Recreate]"},
		"OnDelete":     {workload("StatefulSet", "s", "", ""), workload("StatefulSet", "s", "", "updateStrategy: {type: OnDelete}"), "spec.updateStrategy", "map[type:OnDelete]"},
		"ClusterIP":    {service("type: LoadBalancer, ports: [{port: 1}]"), service("ports: [{port: 1}]"), "spec.type", "ClusterIP"},
		"ExternalName": {service("ports: [{port: 1}]"), service("type: ExternalName, externalName: a.test"), "spec.type", "ExternalName"},
		"port":         {service("ports: [{name: a, port: 1}]"), service("ports: [{name: a, port: 2}]"), "spec.ports", "[map[name:a port:2 protocol:TCP targetPort:2]]"},
		"account":      {workload("Deployment", "d", "serviceAccountName: old", ""), deployment("d", ""), "spec.template.spec.serviceAccountName", "<nil>"},
		"volume": {workload("Deployment", "d", "volumes: [{name: v, hostPath: {path: /a}}]", ""), workload("Deployment", "d", "volumes: [{name: v, emptyDir: {}}]", ""),
			"spec.template.spec.volumes", "[map[emptyDir:map[] name:v]]"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.install(w.set(with("name: app", c.from)), noWait)
			uid := w.field(c.from, "metadata.uid")
			w.install(w.set(with("name: app", c.to)), noWait)
			w.wantField(c.to, c.path, c.want)
			w.wantField(c.to, "metadata.uid", uid)
			w.settled(w.set(with("name: app", c.to)), noWait)
			w.install(w.set(with("name: app", c.from)), noWait)
			if got := w.field(c.from, c.path); got == c.want {
				t.Errorf("going back left %s", got)
			}
		})
	}
}

func TestImmutableChanges(t *testing.T) {
	w := newWorld(t)
	w.install(w.set(with("name: app", job("j", "a:1", "", ""), agent("d"), claim)), noWait)
	jobUID, agentUID := w.field(job("j", "", "", ""), "metadata.uid"), w.field(agent("d"), "metadata.uid")
	newJob, newAgent := job("j", "a:2", "", ""), strings.ReplaceAll(agent("d"), "app: d", "app: e")
	recreate := Options{NoWait: true, Recreate: true}

	w.install(w.set(with("name: app", newJob, agent("d"), claim)), noWait)
	if w.field(newJob, "metadata.uid") == jobUID {
		t.Error("the Job was not recreated")
	}
	w.refused(w.set(with("name: app", newJob, newAgent, claim)), noWait, "DaemonSet NS/d", "--recreate")
	w.refused(w.set(with("name: app", newJob, strings.Replace(newAgent, "name: c", "name: Not_Valid", 1), claim)), recreate, "the server refuses DaemonSet NS/d")
	w.refused(w.set(with("name: app", job("j", "a:3", "", "backoffLimit: -1"), agent("d"), claim)), noWait, "the server refuses Job NS/j")
	w.refused(w.set(with("name: app", newJob, agent("d"), strings.Replace(claim, "ReadWriteOnce", "ReadWriteMany", 1))), recreate, "never recreated")
	w.wantField(agent("d"), "metadata.uid", agentUID)

	next := w.set(with("name: app", newJob, newAgent, claim))
	w.install(next, recreate)
	w.wantField(newAgent, "spec.selector.matchLabels.app", "e")
	w.settled(next, noWait)
}

func TestACRDThatDropsAStoredVersion(t *testing.T) {
	w := newWorld(t)
	w.install(w.set(with("name: app", crd("v1"))), noWait)
	w.put("user", widget("a"), widget("b"))
	next := w.set(with("name: app", crd("v2")))
	named := Options{ReplaceCRDs: []string{w.expand("widgets.NS.test")}}
	w.refused(next, named, "lacks v1", "It has 2 objects", "To migrate")
	w.remove(widget("a"), widget("b"))
	w.refused(next, Options{Recreate: true}, "0 objects", "--replace-crd widgets.NS.test")
	w.install(next, named)
	w.wantField(crd("v2"), "status.storedVersions", "[v2]")
}

func TestACustomResourceMovesToAVersionThatItsCRDGains(t *testing.T) {
	w := newWorld(t)
	w.install(w.set(with("name: app", crd("v1"), widget("a"))), noWait)
	uid := w.field(widget("a"), "metadata.uid")
	next := w.set(with("name: app", crd("v1", "v2"), strings.Replace(widget("a", "labels: {v: two}"), "/v1", "/v2", 1)))
	w.install(next, noWait)
	w.wantField(widget("a"), "metadata.uid", uid)
	w.wantField(widget("a"), "metadata.labels.v", "two")
	w.settled(next, noWait)
}

func TestAJobThatDeletesItself(t *testing.T) {
	w := newWorld(t)
	once := job("once", "a", "", "ttlSecondsAfterFinished: 0")
	ws := w.set(with("name: app", once))
	_, err := w.try(ws, whenWaiting("Job", func() {
		w.endJob(once, false)
		w.remove(once)
	}))
	w.wantError(err, "failed")
	ran := false
	w.install(ws, whenWaiting("Job", func() {
		ran = true
		w.remove(once)
	}))
	w.settled(ws, Options{})
	if status, err := Status(t.Context(), w.config, ws, Options{}); err != nil || status.Differs() || !ran {
		t.Errorf("ran again after failing: %v; status: %+v, %v", ran, status, err)
	}
}

func TestHooksRunAsPhases(t *testing.T) {
	w := newWorld(t)
	hooks := []string{
		job("second", "a", `helm.sh/hook: pre-install, helm.sh/hook-weight: "5", helm.sh/hook-delete-policy: hook-succeeded`, ""),
		job("first", "a", `helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "-1"`, ""),
		job("after", "a", "helm.sh/hook: post-install", ""),
		job("migrate", "a", "helm.sh/hook: post-upgrade", ""),
		job("never", "a", "helm.sh/hook: pre-delete", ""),
	}
	var ran []string
	runJobs := Options{Progress: func(e Event) {
		if _, rest, ok := strings.Cut(e.Message, "Job "+w.ns+"/"); ok && strings.HasSuffix(rest, ": not complete") {
			name, _, _ := strings.Cut(rest, ":")
			ran = append(ran, name)
			w.endJob(job(name, "", "", ""), true)
		}
	}}
	first := w.set(with("name: app", append(hooks, configMap("main", "v: a"))...))
	w.install(first, runJobs)
	w.wantOrder("PATCH /first", "PATCH /second", "DELETE /second", "PATCH /main", "PATCH /after")
	w.settled(first, runJobs)
	w.remove(configMap("main", ""))
	w.install(first, runJobs)
	w.install(w.set(with("name: app", append(hooks, configMap("main", "v: b"))...)), runJobs)
	if got := strings.Join(ran, " "); got != "first second after first migrate" {
		t.Errorf("hooks ran: %s", got)
	}
}

func TestAtomicRestoresWhatItChanged(t *testing.T) {
	w := newWorld(t)
	conf, old := configMap("conf", "a: old, b: old"), configMap("old", "")
	before := w.set(with("name: base", conf, old, agent("d")))
	w.install(before, noWait)
	theirs := configMap("theirs", "a: theirs")
	w.put("kubectl-create", theirs)
	task, added := job("task", "a", "", ""), configMap("added", "")
	o := Options{Atomic: true, Adopt: true, Recreate: true, Mirrors: []string{"a.test=b.test"}, Timeout: time.Minute, Progress: func(e Event) {
		if strings.HasPrefix(e.Message, "DaemonSet") {
			w.edit("controller", agent("d"), "{status: {observedGeneration: 1}}", "status")
		} else if strings.HasSuffix(e.Message, "not complete") {
			w.endJob(task, false)
		}
	}}
	r, err := w.try(w.set(
		with("name: base", configMap("conf", "a: new, c: new"), configMap("theirs", "a: ours"), added, crd("v1"), strings.ReplaceAll(agent("d"), "app: d", "app: e")),
		with("name: bad, needs: [base]", task),
	), o)
	w.wantError(err, "addon/bad failed", "rolled back")
	w.wantOutcomes(r, "base=restored bad=failed")
	if objects := r.Addons[0].Objects; len(objects) != 1 {
		t.Errorf("only the CRD is still changed, not %+v", objects)
	}
	w.wantField(conf, "data", "map[a:old b:old]")
	w.wantField(theirs, "data", "map[a:theirs]")
	w.wantField(agent("d"), "spec.selector.matchLabels.app", "d")
	w.wantThere(false, added, task)
	w.wantThere(true, old, crd("v1"))
	if len(r.NotRestored) != 1 || !strings.Contains(r.NotRestored[0], "CustomResourceDefinition") {
		t.Errorf("not restored: %v", r.NotRestored)
	}
	w.settled(before, noWait)
	w.refused(w.set(with("name: other", theirs)), noWait, "kubectl-create")
}

// converting is crd with a conversion webhook that never answers.
func converting(versions ...string) string {
	return strings.Replace(crd(versions...), "scope:", "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: hook, namespace: NS}}}}, scope:", 1)
}

func TestACRDDropsAConversionWebhookWhoseCAWasInjected(t *testing.T) {
	for _, to := range []string{crd("v1"), strings.Replace(crd("v1"), "scope:", "conversion: {strategy: None}, scope:", 1)} {
		t.Run("", func(t *testing.T) {
			w := newWorld(t)
			w.install(w.set(with("name: app", converting("v1"))), noWait)
			w.edit("cainjector", to, "{spec: {conversion: {webhook: {clientConfig: {caBundle: "+pemOf(server.Config.CAData)+"}}}}}")
			w.install(w.set(with("name: app", to)), noWait)
			w.wantField(to, "spec.conversion", "map[strategy:None]")
			w.settled(w.set(with("name: app", to)), noWait)
		})
	}
}

func TestAtomicNeverDeletesWhatItCouldNotRead(t *testing.T) {
	w := newWorld(t)
	w.install(w.set(with("name: app", crd("v1"), widget("precious"))), noWait)
	var mended atomic.Bool
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, "/precious") && r.Method == http.MethodPatch {
			mended.Store(true)
		} else if strings.HasSuffix(r.URL.Path, "/precious") && !mended.Load() {
			return nil, errors.New("conversion webhook for Widget failed")
		}
		return next.RoundTrip(r)
	})
	r, err := w.try(w.set(with("name: app", crd("v1"), widget("precious"), deployment("never", ""))), Options{Atomic: true, Timeout: 3 * time.Second})
	w.wantError(err, "failed")
	w.wantThere(true, widget("precious"))
	w.wantText(fmt.Sprint(r.NotRestored), "Widget NS/precious")
}

func TestAnAddonsOwnPolicyIsNamedWithTheWayRoundIt(t *testing.T) {
	w := newWorld(t)
	const head = "{apiVersion: admissionregistration.k8s.io/v1, metadata: {name: NS}, kind: ValidatingAdmissionPolicy"
	binding := head + "Binding, spec: {policyName: NS, validationActions: [Deny]}}"
	w.install(w.set(with("name: app", binding, head+`, spec: {validations: [{expression: "false"}], matchConstraints: {resourceRules: [
		{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps], resourceNames: [NS-old]}]}}}`)), noWait)
	old := configMap("NS-old", "")
	w.eventually(func() bool {
		_, err := w.client.Create(t.Context(), w.ref(old), w.parse(old)[0], kube.Write{DryRun: true})
		return kube.IsDenied(err)
	})
	w.refused(w.set(with("name: app", old)), noWait, "kubectl delete validatingadmissionpolicybinding NS")
}
