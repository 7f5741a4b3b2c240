package plugin

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-addons/manifests"
)

func (w *world) wantCalm(ws *manifests.Workspace) {
	w.Helper()
	if status := w.status(ws); len(status.Addons[0].Drift) > 0 {
		w.Errorf("%+v", status)
	}
	w.settled(ws, noWait)
}

func webhook(fields string) string {
	return `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: NS}, webhooks: [{name: a.example.test,
		admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: hook, namespace: NS}}, ` + fields + "}]}"
}

// editAt sends one operation of a JSON patch, written in YAML, as somebody else.
func (w *world) editAt(manager, doc, op, path, value string) {
	w.Helper()
	patch, err := yaml.YAMLToJSON(fmt.Appendf(nil, "[{op: %s, path: %s, value: %s}]", op, path, value))
	w.check(err)
	r, name := w.resource(doc)
	_, err = r.Patch(w.Context(), name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: manager})
	w.check(err)
}

func TestWhatAKSAndAControllerDoToAWebhookIsNoDrift(t *testing.T) {
	w := newWorld(t)
	release := func(skip string) *manifests.Workspace {
		return w.set(with("name: app", webhook("failurePolicy: Ignore, namespaceSelector: {matchExpressions: [{key: "+skip+", operator: DoesNotExist}]}")))
	}
	const expressions, exclusion = "/webhooks/0/namespaceSelector/matchExpressions/-", "{key: kubernetes.azure.com/managedby, operator: NotIn, values: [aks]}"
	hook := webhook("")
	w.install(release("old"), noWait)
	w.editAt("admissionsenforcer", hook, "add", expressions, exclusion)
	w.editAt("admissionsenforcer", hook, "add", expressions, `{key: control-plane, operator: NotIn, values: ["true"]}`)
	w.editAt("its-controller", hook, "replace", "/webhooks/0/failurePolicy", "Fail")
	w.wantCalm(release("old"))
	if drift := w.status(release("new")).Addons[0].Drift; drift != nil {
		t.Errorf("an outdated addon shows %v", drift)
	}

	w.install(release("new"), noWait)
	live := w.field(hook, "webhooks")
	w.wantText(live, "key:new", "azure.com", "control-plane", "failurePolicy:Fail")
	if strings.Contains(live, "key:old") {
		t.Error(live)
	}
	w.wantCalm(release("new"))

	w.editAt("kubectl-patch", hook, "add", expressions, "{key: mine, operator: Exists}")
	w.wantText(fmt.Sprint(w.status(release("new")).Addons[0].Drift), "was edited")
	w.install(release("new"), noWait)
	if live := w.field(hook, "webhooks"); strings.Contains(live, "mine") {
		t.Error(live)
	}
}

func TestIgnoredFieldsAreLeftAndStatusSaysHow(t *testing.T) {
	w := newWorld(t)
	web, conf := deployment("web", "minReadySeconds: 1"), configMap("conf", "a.b: ours, c: ours")
	web = strings.Replace(web, "name: c,", "name: c, args: [ours],", 1)
	strict := w.set(with("name: app", web, conf))
	w.install(strict, noWait)
	w.editAt("tuner", web, "replace", "/spec/template/spec/containers/0/args", "[theirs]")
	w.edit("tuner", conf, "{data: {a.b: null}}")

	var entries []string
	for _, edit := range w.status(strict).Addons[0].Edits {
		entries = append(entries, fmt.Sprintf("{kind: %s, name: %s, paths: [%s]}", edit.Object.Kind, edit.Object.Name, strings.Join(edit.Paths, ", ")))
	}
	fields := "name: app, ignoreFields: [" + strings.Join(entries, ", ") + "]"
	w.wantText(fields, "paths: [/spec/template/spec/containers/name=c/args]", "paths: [/data/a.b]")
	w.wantCalm(w.set(with(fields, web, conf)))

	// A value that changes between the plan and the write is left too.
	next := w.set(with(fields, strings.Replace(web, "minReadySeconds: 1", "minReadySeconds: 2", 1), conf))
	o := whenWaiting("applying", func() { w.editAt("tuner", web, "replace", "/spec/template/spec/containers/0/args", "[later]") })
	o.NoWait = true
	w.install(next, o)
	w.wantField(web, "spec.minReadySeconds", "2")
	w.wantText(w.field(web, "spec.template.spec.containers"), "args:[later]")
	w.wantCalm(next)

	w.edit("kubectl-edit", conf, "{data: {c: edited}}")
	w.install(next, noWait)
	w.wantField(conf, "data", "map[c:ours]")

	w.install(w.set(with("name: app", strings.Replace(web, "minReadySeconds: 1", "minReadySeconds: 2", 1), conf)), noWait)
	w.wantField(conf, "data", "map[a.b:ours c:ours]")
	w.wantText(w.field(web, "spec.template.spec.containers"), "args:[ours]")

	r := w.install(w.set(with("name: app, wait: {except: [{kind: Deploymnet}]}", conf)), noWait)
	w.wantText(fmt.Sprint(r.Warnings), "`wait.except` names Deploymnet")
}

func TestAnAddonSaysWhatIsWaitedFor(t *testing.T) {
	w := newWorld(t)
	slow, fast, hook := deployment("slow", ""), deployment("fast", ""), job("migrate", "a", `helm.sh/hook: "post-install,post-upgrade"`, "")
	w.install(w.set(with("name: none, wait: {enabled: false}", deployment("unwatched", ""))), Options{})
	w.install(w.set(with("name: some, wait: {except: [{kind: Deployment, name: 'sl*'}]}", slow, fast)), whenWaiting("/fast", func() { w.makeReady(fast) }))

	pods := deployment("pods", "")
	r, err := w.try(w.set(with("name: app", pods, hook)), Options{Timeout: 2 * time.Second})
	w.wantError(err, "failed")
	w.wantText(r.Addons[0].Error, "hook Job NS/migrate has not run", "wait: {beforePostHooks: false}")
	waitedForPods := false
	w.install(w.set(with("name: app, wait: {beforePostHooks: false}", pods, hook)), Options{Progress: func(e Event) {
		if strings.HasSuffix(e.Message, "not complete") {
			w.endJob(hook, true)
		} else if strings.HasPrefix(e.Message, "Deployment") && w.get(hook) != nil {
			waitedForPods = true
			w.makeReady(pods)
		}
	}})
	if !waitedForPods {
		t.Error("the pods were not waited for after the hook")
	}
}

func TestAnOnDeleteStatefulSetIsReadyOnlyWithItsPods(t *testing.T) {
	w := newControlledWorld(t)
	release := func(spec string) *manifests.Workspace {
		return w.set(with("name: app", workload("StatefulSet", "db", spec, "updateStrategy: {type: OnDelete}")))
	}
	r, err := w.try(release(""), Options{Timeout: 3 * time.Second})
	w.wantError(err, "failed")
	w.wantText(r.Addons[0].Error, "0 of 1 pods are ready", "OnDelete")
	w.finishPods("Running")
	w.wantText(fmt.Sprint(w.install(release("hostname: other"), Options{}).Warnings), "1 pod of an earlier template", "OnDelete")
}
