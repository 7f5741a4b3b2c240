package plugin

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/kube"
)

const mountsConf = "volumes: [{name: v, configMap: {name: conf}}]"

var confReader = workload("Deployment", "web", mountsConf, "")

func confWith(value string, metadata ...string) string {
	return configMap("conf", "v: "+value, metadata...)
}

func (w *world) appOf(objects ...string) *manifests.Workspace {
	return w.set(with("name: app", objects...))
}

func (w *world) template(doc string) string { return w.field(doc, "spec.template") }

// wantRolled wants f to change the pod templates of exactly the named ones among the workloads.
func (w *world) wantRolled(names string, workloads []string, f func()) {
	w.Helper()
	var before, rolled []string
	for _, doc := range workloads {
		before = append(before, w.template(doc))
	}
	f()
	for i, doc := range workloads {
		if w.template(doc) != before[i] {
			rolled = append(rolled, w.ref(doc).Name)
		}
	}
	if got := strings.Join(rolled, " "); got != names {
		w.Errorf("these rolled: %q, want %q", got, names)
	}
}

// installRolls installs, wants web to roll or not, and a second install to write nothing.
func (w *world) installRolls(rolls bool, ws *manifests.Workspace, o Options) (r *Result) {
	w.Helper()
	w.wantRolled(map[bool]string{true: "web"}[rolls], []string{confReader}, func() { r = w.install(ws, o) })
	w.settled(ws, o)
	return r
}

func (w *world) wantRestarted(want bool, doc string) {
	w.Helper()
	if got := strings.Contains(w.template(doc), "kubectl-addons/restart:"); got != want {
		w.Errorf("restarted is %v, want %v: %s", got, want, w.template(doc))
	}
	if apply.RestartDue(w.get(doc)) {
		w.Error("a restart is still due")
	}
}

func reasonsOf(r *Result) string {
	var lines []string
	for _, a := range r.Addons {
		for _, o := range a.Objects {
			lines = append(lines, fmt.Sprintf("%s %s: %s", o.Action, o, o.Reason))
		}
	}
	return strings.Join(lines, "\n")
}

func TestEveryUseOfChangedDataRollsItsWorkload(t *testing.T) {
	w := newWorld(t)
	inContainer := func(fields string) string { return "initContainers: [{name: i, image: i, " + fields + "}]" }
	specs := map[string]string{
		"yes-volume":       mountsConf,
		"yes-secret":       "volumes: [{name: v, secret: {secretName: conf}}]",
		"yes-item":         "volumes: [{name: v, configMap: {name: conf, items: [{key: v, path: p}]}}]",
		"yes-binary":       "volumes: [{name: v, configMap: {name: conf, items: [{key: bin, path: p}]}}]",
		"yes-projected":    "volumes: [{name: v, projected: {sources: [{secret: {name: conf}}]}}]",
		"yes-env-from":     inContainer("envFrom: [{configMapRef: {name: conf}}]"),
		"yes-secret-from":  inContainer("envFrom: [{secretRef: {name: conf}}]"),
		"yes-env":          inContainer("env: [{name: V, valueFrom: {secretKeyRef: {name: conf, key: v}}}]"),
		"yes-dropped-key":  inContainer("env: [{name: V, valueFrom: {configMapKeyRef: {name: conf, key: a, optional: true}}}]"),
		"no-other-key":     inContainer("env: [{name: V, valueFrom: {configMapKeyRef: {name: conf, key: same}}}]"),
		"no-other-item":    "volumes: [{name: v, projected: {sources: [{configMap: {name: conf, items: [{key: same, path: p}]}}]}}]",
		"no-only-labels":   "volumes: [{name: v, configMap: {name: labelled}}]",
		"no-other-kind":    "volumes: [{name: v, secret: {secretName: plain}}]",
		"no-pull-password": "imagePullSecrets: [{name: conf}]",
	}
	var workloads, want []string
	for i, name := range slices.Sorted(maps.Keys(specs)) {
		doc := workload([]string{"Deployment", "DaemonSet", "StatefulSet"}[i%3], name, specs[name], "")
		workloads = append(workloads, doc)
		if strings.HasPrefix(name, "yes") {
			want = append(want, name)
		}
	}
	workloads = append(workloads, strings.Replace(deployment("main", ""), "name: c,", "name: c, envFrom: [{configMapRef: {name: conf}}],", 1))
	version := func(v string) *manifests.Workspace {
		return w.appOf(append(slices.Clone(workloads),
			fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: conf, namespace: NS}, data: {v: %s, %[1]s: x, same: x}, binaryData: {bin: %[1]sAAA}}", v),
			"{apiVersion: v1, kind: Secret, metadata: {name: conf, namespace: NS}, stringData: {v: "+v+"}}",
			configMap("plain", "v: "+v), configMap("labelled", "v: x", "labels: {v: "+v+"}"))...)
	}
	w.install(version("a"), noWait)
	w.wantRestarted(false, workloads[len(workloads)-1])
	w.wantRolled(strings.Join(append(want, "main"), " "), workloads, func() { w.install(version("b"), noWait) })
	w.settled(version("b"), noWait)
}

func TestARestartIsPlannedAwaitedAndLeftAlone(t *testing.T) {
	w := newWorld(t)
	w.install(w.appOf(confWith("a"), confReader), noWait)
	w.makeReady(confReader)
	next := w.appOf(confWith("b"), confReader)
	const reason = "update Deployment NS/web: its pods restart, since ConfigMap NS/conf changes"

	w.wantText(reasonsOf(w.install(next, Options{DryRun: DryRunServer})), reason)
	w.wantNoWrites()
	first, err := Diff(w.Context(), w.config, next, Options{})
	w.check(err)
	second, err := Diff(w.Context(), w.config, next, Options{})
	w.check(err)
	if diff := cmp.Diff(first, second); diff != "" {
		t.Errorf("two diffs differ:\n%s", diff)
	}
	w.wantText(reasonsOf(first), reason)
	w.wantText(first.Addons[0].Objects[1].After, `kubectl-addons/restart: "2"`)

	waited := false
	r := w.install(next, whenWaiting("Deployment", func() {
		waited = true
		w.makeReady(confReader)
	}))
	if !waited {
		t.Error("the old pods were taken for ready")
	}
	w.wantText(reasonsOf(r), reason)
	w.wantText(w.template(confReader), "kubectl-addons/restart:2")
	w.settled(next, noWait)
	if requests := w.requestsOfInstall(next); strings.Contains(requests, "TRY") {
		t.Errorf("an unchanged install makes dry runs:\n%s", requests)
	}

	w.tool("", "kubectl", "rollout", "restart", "-n", w.ns, "deployment/web")
	w.wantNoDriftOrWarning(next)
	w.installRolls(false, next, noWait)
	w.installRolls(false, w.appOf(confWith("b"), workload("Deployment", "web", mountsConf, "replicas: 3")), noWait)
	w.installRolls(true, w.appOf(confWith("c"), confReader), noWait)
}

func (w *world) requestsOfInstall(ws *manifests.Workspace) string {
	w.install(ws, noWait)
	return strings.Join(w.takeRequests(), "\n")
}

func (w *world) statusOfApp(ws *manifests.Workspace) *StatusReport {
	w.Helper()
	report, err := Status(w.Context(), w.config, ws, Options{})
	w.check(err)
	return report
}

func (w *world) wantNoDriftOrWarning(ws *manifests.Workspace) {
	w.Helper()
	if s := w.statusOfApp(ws); len(s.Addons[0].Drift)+len(s.Warnings) > 0 {
		w.Errorf("the status is %+v", s)
	}
}

func TestATemplateThatChangesAnywayGetsNoRestart(t *testing.T) {
	w := newWorld(t)
	w.install(w.appOf(confWith("a"), confReader), noWait)
	r := w.installRolls(true, w.appOf(confWith("b"), strings.Replace(confReader, "app:1", "app:2", 1)), noWait)
	w.wantText(reasonsOf(r), "ConfigMap NS/conf changes, and its pods roll anyway")
	w.wantRestarted(false, confReader)
}

func TestGoingBackToPodsThatStillRunRestartsThem(t *testing.T) {
	for _, kind := range []string{"Deployment", "StatefulSet"} {
		t.Run(kind, func(t *testing.T) {
			w := newControlledWorld(t)
			first := workload(kind, "web", mountsConf, "")
			installAndAwait := func(value, image, replicas, updated string) {
				w.install(w.appOf(confWith(value), strings.Replace(first, "app:1", image, 1)), noWait)
				w.eventually(func() bool {
					seen := w.field(first, "status.observedGeneration") == w.field(first, "metadata.generation")
					return seen && w.field(first, "status.replicas") == replicas && w.field(first, "status.updatedReplicas") == updated
				})
			}
			installAndAwait("a", "app:1", "1", "1")
			// With no node, no roll-out ever ends.
			replicas, updated := "2", "1"
			if kind == "StatefulSet" {
				replicas, updated = "1", "<nil>"
			}
			installAndAwait("a", "app:2", replicas, updated)
			w.install(w.appOf(confWith("b"), strings.Replace(first, "app:1", "app:3", 1)), noWait)
			w.wantRestarted(false, first)
			w.eventually(func() bool {
				return w.field(first, "status.observedGeneration") == w.field(first, "metadata.generation")
			})
			w.install(w.appOf(confWith("c"), strings.Replace(first, "app:1", "app:2", 1)), noWait)
			w.wantRestarted(true, first)
		})
	}
}

func TestEachWayToNewDataRestarts(t *testing.T) {
	const hook = `annotations: {helm.sh/hook: "pre-install,pre-upgrade"}`
	immutable := func(value string) string {
		return strings.Replace(confWith(value), " data:", " immutable: true, data:", 1)
	}
	for name, run := range map[string]func(w *world){
		"repair": func(w *world) {
			ws := w.appOf(confWith("a"), confReader)
			w.install(ws, noWait)
			w.edit("kubectl-edit", confWith("a"), "{data: {v: edited}}")
			w.installRolls(true, ws, noWait)
			w.remove(confWith("a"))
			w.installRolls(true, ws, noWait)
		},
		"creation": func(w *world) {
			w.install(w.appOf(confReader), noWait)
			w.installRolls(true, w.appOf(confWith("a"), confReader), noWait)
		},
		"recreation": func(w *world) {
			w.install(w.appOf(immutable("a"), confReader), noWait)
			r := w.installRolls(true, w.appOf(immutable("b"), confReader), Options{NoWait: true, Recreate: true})
			w.wantText(fmt.Sprint(r.Warnings), "ConfigMap NS/conf is immutable")
		},
		"adoption with equal data": func(w *world) {
			w.put("helm", confWith("a"), confReader)
			w.installRolls(false, w.appOf(confWith("a"), confReader), Options{NoWait: true, Adopt: true})
		},
		"adoption that drops a key": func(w *world) {
			w.put("helm", confWith("a, more: x"), confReader)
			r := w.installRolls(true, w.appOf(confWith("a"), confReader), Options{NoWait: true, Adopt: true})
			w.wantText(fmt.Sprint(r.Warnings), "adopting Deployment NS/web restarts its pods")
		},
		"hook": func(w *world) {
			w.install(w.appOf(confWith("a", hook), confReader), noWait)
			w.installRolls(false, w.appOf(confWith("a", hook), confReader, configMap("other", "")), noWait)
			w.installRolls(true, w.appOf(confWith("b", hook), confReader), noWait)
		},
		"secret variable": func(w *world) {
			ws := w.set(with("name: app, variables: {KEY: {secret: true}}", confWith(`"${KEY}"`), confReader))
			given := func(value string) Options { return Options{NoWait: true, Variables: map[string]string{"KEY": value}} }
			w.install(ws, given("first-key"))
			w.installRolls(false, ws, given("first-key"))
			w.installRolls(true, ws, given("second-key"))
		},
		"opting out": func(w *world) {
			w.install(w.appOf(confWith("a"), confReader), noWait)
			w.installRolls(false, w.set(with("name: app, restartOnChange: false", confWith("b"), confReader)), noWait)
			w.installRolls(false, w.appOf(confWith("b"), confReader), noWait)
		},
	} {
		t.Run(name, func(t *testing.T) { run(newWorld(t)) })
	}
}

// restartLayouts are the places that a ConfigMap can have before and after its reader.
var restartLayouts = map[string]func(w *world, value string) *manifests.Workspace{
	"one addon": func(w *world, v string) *manifests.Workspace { return w.appOf(confWith(v), confReader) },
	"post hook": func(w *world, v string) *manifests.Workspace {
		return w.appOf(confWith(v, `annotations: {helm.sh/hook: "post-install,post-upgrade"}`), confReader)
	},
	"addons side by side": func(w *world, v string) *manifests.Workspace {
		return w.set(with("name: app", confReader), with("name: settings", confWith(v)))
	},
	"a later addon": func(w *world, v string) *manifests.Workspace {
		return w.set(with("name: app", confReader), with("name: settings, needs: [app]", confWith(v)))
	},
	"shared": func(w *world, v string) *manifests.Workspace {
		return w.set(with("name: app", confWith(v), confReader), with("name: twin", confWith(v), confReader))
	},
}

// podSim starts a pod whenever the product changes a template, and knows what that read.
type podSim struct {
	template, read string
	starts         int
}

// simulatePod follows the product's writes, one at a time, and lets none through after the first limit of them.
func (w *world) simulatePod(doc string, pod *podSim, limit int32) {
	var mu sync.Mutex
	var sent atomic.Int32
	workloadRef, confRef := w.ref(doc), w.ref(confWith("x"))
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodGet || r.URL.Query().Has("dryRun") || !strings.Contains(r.URL.Path, "/namespaces/") {
			return next.RoundTrip(r)
		}
		mu.Lock()
		defer mu.Unlock()
		if !strings.Contains(r.URL.Path, "/leases") && sent.Add(1) > limit {
			return answer(r, http.StatusForbidden), nil
		}
		response, err := next.RoundTrip(r)
		if u, _ := w.client.Get(w.Context(), workloadRef, kube.Whole); u != nil {
			if template := fmt.Sprint(object.Get[any](u.Object, "spec", "template")); template != pod.template {
				*pod = podSim{template: template, starts: pod.starts + 1}
				if conf, _ := w.client.Get(w.Context(), confRef, kube.Whole); conf != nil {
					pod.read = object.Get[string](conf.Object, "data", "v")
				}
			}
		}
		return response, err
	})
}

func TestARunThatEndsAtAnyWriteLeavesTheRestartToTheNext(t *testing.T) {
	layouts := maps.Clone(restartLayouts)
	database := workload("StatefulSet", "web", mountsConf, "")
	layouts["a recreated StatefulSet"] = func(w *world, v string) *manifests.Workspace {
		return w.appOf(confWith(v), workload("StatefulSet", "web", mountsConf, "serviceName: "+v))
	}
	o := Options{NoWait: true, Recreate: true}
	for name, layout := range layouts {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			doc := confReader
			if strings.Contains(name, "StatefulSet") {
				doc = database
			}
			w.install(layout(w, "first"), o)
			for limit, finished := int32(1), false; !finished; limit++ {
				value := fmt.Sprint("v", limit)
				ws := layout(w, value)
				pod := &podSim{template: w.template(doc)}
				w.simulatePod(doc, pod, limit)
				_, err := w.try(ws, o)
				finished = err == nil
				w.simulatePod(doc, pod, 1000)
				w.install(ws, o)
				// A recreated StatefulSet loses the label, so the next run cannot always tell that it was restarted.
				mayRepeat := doc == database && !finished
				if pod.read != value || pod.starts != 1 && !mayRepeat {
					t.Fatalf("after %d writes, and another run, the pod has started %d times and read %q, want once and %q", limit, pod.starts, pod.read, value)
				}
				w.wantRestarted(true, doc)
				w.settled(ws, o)
			}
		})
	}
}

func TestARollbackStartsPodsOnTheOldData(t *testing.T) {
	for name, layout := range restartLayouts {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			old := layout(w, "old")
			w.install(old, noWait)
			w.makeReady(confReader)
			before := w.template(confReader)
			pod := &podSim{template: before}
			w.simulatePod(confReader, pod, 1000)
			_, err := w.try(layout(w, "new"), Options{Atomic: true, Timeout: time.Second})
			w.wantError(err, "the run was rolled back")
			if pod.starts != 2 || pod.read != "old" || pod.template != before {
				t.Errorf("the pod is %+v", pod)
			}
			w.wantRestarted(false, confReader)
			w.wantNoDriftOrWarning(old)
			w.installRolls(false, old, noWait)
		})
	}
}

func TestARollbackBeforeTheRestartLeavesNoneDue(t *testing.T) {
	w := newWorld(t)
	old := w.set(with("name: settings", confWith("a")), with("name: app", confReader))
	w.install(old, noWait)
	_, err := w.try(w.set(with("name: settings", confWith("b"), deployment("never", "")), with("name: app", confReader)), Options{Atomic: true, Timeout: time.Second})
	w.wantError(err, "the run was rolled back")
	w.installRolls(false, old, noWait)
}

func TestARecreatedStatefulSetKeepsItsRestarts(t *testing.T) {
	w := newWorld(t)
	version := func(value, spec string) *manifests.Workspace {
		return w.appOf(confWith(value), workload("StatefulSet", "db", mountsConf, spec))
	}
	db := []string{workload("StatefulSet", "db", "", "")}
	o := Options{NoWait: true, Recreate: true}
	w.install(version("a", "serviceName: a"), o)
	w.wantRolled("db", db, func() { w.install(version("b", "serviceName: a"), o) })
	w.tool("", "kubectl", "rollout", "restart", "-n", w.ns, "statefulset/db")
	for _, spec := range []string{"serviceName: b", "serviceName: b, replicas: 2"} {
		w.wantRolled("", db, func() { w.install(version("b", spec), o) })
		w.wantNoDriftOrWarning(version("b", spec))
	}
	w.wantRolled("db", db, func() { w.install(version("c", "serviceName: b"), o) })
	w.settled(version("c", "serviceName: b"), o)
}

func TestPodsThatKeepOldDataAreWarnedOf(t *testing.T) {
	w := newWorld(t)
	others := []string{
		workload("DaemonSet", "manual", mountsConf, "updateStrategy: {type: OnDelete}"),
		workload("StatefulSet", "canary", mountsConf, "updateStrategy: {rollingUpdate: {partition: 1}}"),
		"{apiVersion: v1, kind: Pod, metadata: {name: bare, namespace: NS}, spec: {containers: [{name: c, image: i}], " + mountsConf + "}}",
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: NS}}",
	}
	version := func(value string) *manifests.Workspace {
		return w.set(with("name: app", append(others, confWith(value), confReader)...), with("name: aside", workload("Deployment", "aside", mountsConf, "")))
	}
	w.install(version("a"), noWait)
	w.tool("", "kubectl", "rollout", "pause", "-n", w.ns, "deployment/web")
	r := w.installRolls(false, version("b"), Options{NoWait: true, Names: []string{"app"}})
	w.wantText(strings.Join(r.Warnings, "\n"), "DaemonSet NS/manual is OnDelete", "StatefulSet NS/canary has a partition of 1", "cannot restart Pod NS/bare",
		"kubectl rollout restart -n NS deployment/aside", "run `kubectl rollout resume -n NS deployment/web`, then install again")

	w.makeReady(confReader)
	w.wantText(fmt.Sprint(w.statusOfApp(version("b")).Warnings), "Deployment NS/web has not been restarted")
	w.tool("", "kubectl", "rollout", "resume", "-n", w.ns, "deployment/web")
	r = w.installRolls(true, version("b"), noWait)
	w.wantText(reasonsOf(r), "its pods restart, since an earlier run changed")
}

func TestARestartThatTheServerForbidsIsRefused(t *testing.T) {
	w := newWorld(t)
	w.install(w.appOf(confWith("a"), confReader), noWait)
	policy := []string{
		`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: NS}, spec: {
			matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments]}]},
			validations: [{expression: "object.spec.template == oldObject.spec.template", message: frozen}]}}`,
		`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: NS}, spec: {policyName: NS,
			validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS}}}}}`,
	}
	w.put("admin", policy...)
	defer w.remove(policy...)
	next := w.appOf(confWith("b"), confReader)
	w.eventually(func() bool {
		_, err := w.try(next, Options{DryRun: DryRunServer})
		return err != nil
	})
	w.refused(next, noWait, "the server refuses to restart Deployment NS/web", "frozen", "restartOnChange: false")
	w.installRolls(false, w.set(with("name: app, restartOnChange: false", confWith("b"), confReader)), noWait)
}
