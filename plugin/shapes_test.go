package plugin

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
)

// typedCRD is crd with a schema for spec.
func typedCRD(properties string) string {
	return strings.Replace(crd("v1"), "x-kubernetes-preserve-unknown-fields: true", "properties: {spec: {type: object, properties: {"+properties+"}}}", 1)
}

func widgetWith(spec string) string {
	return strings.TrimSuffix(widget("w"), "}") + ", spec: " + spec + "}"
}

func TestNullsAndEmptiedFieldsOfACustomResourceApply(t *testing.T) {
	w := newWorld(t)
	const options = "{type: object, properties: {heal: {type: boolean}}}"
	definition := typedCRD(`auto: ` + options + `, free: {type: object, x-kubernetes-preserve-unknown-fields: true},
		tags: {type: array, x-kubernetes-list-type: set, items: {type: string}},
		jobs: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
			items: {type: object, required: [name], properties: {name: {type: string}, auto: ` + options + `}}}`)
	for _, step := range []struct{ shipped, want string }{
		{"{auto: null, tags: null, jobs: [{name: a, auto: null}]}", "map[jobs:[map[name:a]]]"},
		{"{auto: {heal: true}, free: {a: {b: c}}, tags: [x], jobs: [{name: a, auto: {heal: true}}]}",
			"map[auto:map[heal:true] free:map[a:map[b:c]] jobs:[map[auto:map[heal:true] name:a]] tags:[x]]"},
		{"{auto: {}, free: {a: {}}, tags: [], jobs: [{name: a, auto: {}}]}", "map[auto:map[] free:map[a:map[]] jobs:[map[auto:map[] name:a]] tags:[]]"},
		{"{auto: null, tags: [], jobs: []}", "map[jobs:[] tags:[]]"},
		{"{tags: [x], jobs: [{name: a}]}", "map[jobs:[map[name:a]] tags:[x]]"},
		{"{}", "map[]"},
	} {
		ws := w.set(with("name: app", definition, widgetWith(step.shipped)))
		w.install(ws, noWait)
		w.wantField(widget("w"), "spec", step.want)
		w.wantCalm(ws)
	}
}

func TestAStrayFieldThatOnlyTheClusterKnowsGetsItsPatch(t *testing.T) {
	w := newWorld(t)
	w.put("someone", typedCRD(`jobs: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
		items: {type: object, required: [name], properties: {name: {type: string}}}}`))
	w.ref(widget("w"))
	w.refused(w.set(with("name: app", widgetWith("{jobs: [{name: a}, {name: b, stray.key: 1}]}"))), noWait,
		`target: {kind: "Widget", name: "w", namespace: "NS"}`, `{op: remove, path: "/spec/jobs/1/stray.key"}`)
}

func TestABadValueIsRefusedBeforeAnyWrite(t *testing.T) {
	secret := func(metadata string) string {
		return `{apiVersion: v1, kind: Secret, metadata: {name: s, ` + metadata + `}, data: {key: "${KEY}"}}`
	}
	for name, doc := range map[string]string{
		"plain":              secret("namespace: NS"),
		"in a new Namespace": secret("namespace: NS-new"),
		"a hook":             secret("namespace: NS, annotations: {helm.sh/hook: post-install}"),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			ws := w.set(with("name: app, namespace: NS-new, variables: {KEY: null}", configMap("first", ""), doc))
			w.refused(ws, Options{Variables: map[string]string{"KEY": "not base64!"}}, "the server refuses Secret", "base64")
			w.install(ws, Options{Variables: map[string]string{"KEY": "YQ=="}})
		})
	}
}

func TestAHookMayShareItsName(t *testing.T) {
	w := newWorld(t)
	hookCopy := configMap("twin", "role: hook", `annotations: {helm.sh/hook: "pre-install,pre-upgrade,post-upgrade", helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"}`)
	ordinary, task := configMap("twin", "role: ordinary"), job("task", "", "", "")
	release := func(version string) *manifests.Workspace {
		return w.set(with("name: app", hookCopy, ordinary, configMap("version", "v: "+version),
			job("task", "before", `helm.sh/hook: "pre-install,pre-upgrade"`, ""), job("task", "after", "helm.sh/hook: post-install", "")))
	}
	var seen []string
	runJobs := Options{Progress: func(e Event) {
		if strings.HasSuffix(e.Message, "not complete") {
			image := object.Items[map[string]any](object.PodSpec(w.get(task).Object), "containers")[0]["image"]
			seen = append(seen, fmt.Sprint(image, ":", w.field(ordinary, "data.role")))
			w.endJob(task, true)
		}
	}}
	w.install(release("a"), runJobs)
	uid := w.uid(ordinary)
	w.wantCalm(release("a"))
	w.install(release("b"), runJobs)
	if want := []string{"before:hook", "after:ordinary", "before:hook"}; !slices.Equal(seen, want) {
		t.Errorf("the hooks saw %v, want %v", seen, want)
	}
	w.wantField(ordinary, "data.role", "ordinary")
	w.wantField(ordinary, "metadata.annotations", "<nil>")
	w.wantField(ordinary, "metadata.uid", uid)
	w.wantCalm(release("b"))
}

func TestALastingHookIsRepaired(t *testing.T) {
	w := newWorld(t)
	lasting := configMap("lasting", "a: b", "annotations: {helm.sh/hook: pre-install}")
	passing := configMap("passing", "", "annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}")
	unrun := configMap("unrun", "", "annotations: {helm.sh/hook: pre-upgrade}")
	ws := w.set(with("name: app", lasting, passing, unrun))
	w.install(ws, Options{})
	w.wantCalm(ws)
	for want, damage := range map[string]func(){
		"[ConfigMap NS/lasting was deleted]": func() { w.remove(lasting) },
		"[ConfigMap NS/lasting was edited]":  func() { w.edit("kubectl-edit", lasting, "{data: {a: c}}") },
	} {
		damage()
		w.wantText(fmt.Sprint(w.status(ws).Addons[0].Drift), want)
		w.wantOutcomes(w.install(ws, Options{}), "app=updated")
		w.wantField(lasting, "data.a", "b")
		w.wantThere(false, passing, unrun)
		w.wantCalm(ws)
	}
}

func TestAnObjectThatMovesAwayAndBackIsRepaired(t *testing.T) {
	w := newWorld(t)
	stays, first, second := configMap("stays", ""), configMap("moves", "v: first"), configMap("moves", "v: second")
	home := w.set(with("name: a", first), with("name: b", stays))
	w.install(home, noWait)
	before := w.get(first).GetManagedFields()
	w.install(w.set(with("name: a", configMap("other", "")), with("name: b", stays, second)), Options{Names: []string{"b"}})
	// This is what a write within the same second leaves.
	owners, _ := json.Marshal(before)
	w.edit("clock", first, "{metadata: {managedFields: "+string(owners)+"}}")

	if status := w.status(home); len(status.Addons[0].Drift) == 0 {
		t.Errorf("%+v", status)
	}
	w.install(home, noWait)
	w.wantField(first, "data.v", "first")
	w.wantCalm(home)
}

func TestARollbackPutsBackALastingHook(t *testing.T) {
	w := newWorld(t)
	hook := func(value string) string {
		return configMap("hook", "v: "+value, `annotations: {helm.sh/hook: "pre-install,pre-upgrade"}`)
	}
	before, task := w.set(with("name: app", hook("old"))), job("task", "a", "", "")
	w.install(before, Options{})
	o := whenWaiting("not complete", func() { w.endJob(task, false) })
	o.Atomic = true
	_, err := w.try(w.set(with("name: app", hook("new"), task)), o)
	w.wantError(err, "rolled back")
	w.wantField(hook(""), "data.v", "old")
	w.wantCalm(before)
}

func TestAHookThatALaterReleaseChangedIsNotRewritten(t *testing.T) {
	w := newWorld(t)
	release := func(password string) *manifests.Workspace {
		return w.set(with("name: app", configMap("once", "user: u, password: "+password, "annotations: {helm.sh/hook: pre-install}")))
	}
	w.install(release("first"), Options{})
	w.install(release("second"), Options{})
	w.edit("kubectl-edit", configMap("once", ""), "{data: {user: other}}")
	w.wantCalm(release("second"))
	w.wantField(configMap("once", ""), "data.password", "first")
	w.wantText(fmt.Sprint(w.status(release("second")).Warnings), "the hook ConfigMap NS/once may have been edited")
}

func TestTwinsMayDifferInAnImmutableField(t *testing.T) {
	w := newWorld(t)
	binding := func(role, annotations string) string {
		return "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: twin, namespace: NS, annotations: {" + annotations +
			"}}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: " + role + "}}"
	}
	for _, version := range []string{"a", "b"} {
		ws := w.set(with("name: app", binding("edit", `helm.sh/hook: "pre-install,pre-upgrade"`), binding("view", ""), configMap("c", "v: "+version)))
		w.install(ws, Options{})
		w.wantField(binding("", ""), "roleRef.name", "view")
		w.wantCalm(ws)
	}
}
