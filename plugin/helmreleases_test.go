package plugin

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/internal/helmrelease"
	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

var (
	adopt  = Options{NoWait: true, Adopt: true}
	retire = Options{NoWait: true, Adopt: true, RetireHelmReleases: true, Confirm: yes}
)

// release has the real Helm install or upgrade a chart of those objects.
func (w *world) release(program, namespace, name string, objects ...string) {
	w.Helper()
	chart := w.TempDir()
	testenv.WriteFiles(w.T, chart, map[string]string{
		"Chart.yaml": "apiVersion: v2\nname: demo\nversion: 1.0.0", "templates/all.yaml": w.expand(strings.Join(objects, "\n---\n")),
	})
	w.tool("", program, "upgrade", "--install", name, chart, "--create-namespace", "--take-ownership", "-n", w.expand(namespace))
}

func helmRecord(name string, revision int) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.%s.v%d, namespace: NS}}", name, revision)
}

// wantReleases wants Helm to have records of just these, in the test's namespaces.
func (w *world) wantReleases(want string) {
	w.Helper()
	all, err := helmrelease.Find(w.Context(), snapshot.HelmSource{Source: w.client}, "")
	w.check(err)
	all = slices.DeleteFunc(all, func(h helmrelease.History) bool { return !strings.HasPrefix(h.Namespace+"-", w.ns+"-") })
	if got := fmt.Sprint(all); got != w.expand(want) {
		w.Errorf("Helm lists %s, want %s", got, want)
	}
}

func (w *world) wantNoLookAtHelm() {
	w.Helper()
	for _, request := range w.takeRequests() {
		if strings.Contains(request, "/secrets") {
			w.Errorf("unexpected request: %s", request)
		}
	}
}

func TestAReleaseIsRetiredInALaterRun(t *testing.T) {
	for _, program := range []string{"helm", "helm3"} {
		t.Run(program, func(t *testing.T) {
			w := newWorld(t)
			conf, extra, deleted := configMap("conf", "a: b"), configMap("extra", ""), configMap("deleted", "")
			kept := configMap("kept", "", "annotations: {helm.sh/resource-policy: keep}")
			hook := configMap("hook", "", "annotations: {helm.sh/hook: pre-install}")
			w.release(program, "NS", "web", conf, hook)
			w.release(program, "NS", "web", strings.Replace(conf, "namespace: NS,", "", 1), extra, deleted, kept, hook)
			w.release(program, "NS-other", "web", strings.Replace(conf, "namespace: NS,", "", 1))
			w.remove(deleted)
			ws := w.set(with("name: app", conf))

			diff, err := Diff(t.Context(), w.config, ws, adopt)
			w.check(err)
			w.wantText(fmt.Sprint(diff.HelmReleases), "[{NS web demo 1.0.0 2 [addon/app] [{{ ConfigMap NS extra} false} {{ ConfigMap NS hook} false} {{ ConfigMap NS kept} true}] false }]")
			const warning = "Helm still lists the release NS/web. `helm uninstall` would delete"
			w.wantText(fmt.Sprint(w.install(ws, adopt).Warnings), warning)
			w.wantText(fmt.Sprint(w.install(ws, noWait).Warnings), warning)
			w.wantNoWrites()
			status, err := Status(t.Context(), w.config, ws, Options{})
			w.check(err)
			w.wantText(fmt.Sprint(status.Warnings), warning)

			later := Options{RetireHelmReleases: true, Confirm: func(statement string) error { return errors.New(statement) }}
			w.refused(ws, later, "NS/web will be retired (2 revisions)", "nothing will manage them:\n  ConfigMap NS/extra")
			diff, err = Diff(t.Context(), w.config, ws, later)
			w.check(err)
			if !diff.Differs() {
				t.Error("a retirement is no difference")
			}
			w.wantNoWrites()
			later.Confirm = yes
			if r := w.install(ws, later); !r.HelmReleases[0].Retired || len(r.Warnings) > 0 {
				t.Errorf("%+v", r)
			}
			w.wantReleases("[NS-other/web]")
			w.tool("", program, "uninstall", "web", "--ignore-not-found", "-n", w.ns)
			w.wantThere(true, conf, extra)

			w.install(ws, adopt)
			w.wantNoLookAtHelm()
			w.settled(ws, later)
		})
	}
}

func TestAReleaseThatTheInventoryDoesNotNameIsFoundByItsObjects(t *testing.T) {
	w := newWorld(t)
	conf := configMap("conf", "")
	w.release("helm", "NS", "web", conf, configMap("extra", ""))
	w.release("helm", "NS", "sharer", conf, configMap("own", ""))
	w.release("helm", "NS", "web", conf, configMap("extra", ""))
	ws := w.set(with("name: web, namespace: NS", conf))
	w.install(ws, adopt)
	w.remove("{apiVersion: v1, kind: ConfigMap, metadata: {name: kubectl-addons.addon.web, namespace: kube-system}}")
	w.install(ws, noWait)
	r, err := w.try(ws, retire)
	w.wantError(err, "NS/sharer did not finish", "would still delete a part of addon/web")
	w.wantText(fmt.Sprint(r.Warnings), "NS/sharer shares objects with addon/web", "ConfigMap NS/own")
	w.wantReleases("[NS/sharer]")
}

func TestAReleaseThatNoLongerHasTheObjectsIsForgotten(t *testing.T) {
	w := newWorld(t)
	conf := configMap("conf", "")
	w.release("helm", "NS", "web", conf)
	ws := w.set(with("name: app", conf))
	w.install(ws, adopt)
	w.remove(helmRecord("web", 1))
	w.settled(ws, noWait)
	w.release("helm", "NS", "web", configMap("unrelated", ""))
	w.wantText(fmt.Sprint(w.install(ws, retire).Warnings), "no Helm release to retire")
	w.wantReleases("[NS/web]")
	w.install(ws, noWait)
	w.wantNoLookAtHelm()
}

func TestOnlyAnAdoptedReleaseIsRetired(t *testing.T) {
	w := newWorld(t)
	shared, gadgets := configMap("shared", ""), strings.NewReplacer("widget", "gadget", "Widget", "Gadget").Replace(crd("v1"))
	w.release("helm", "NS", "app", namespace("NS-made"), crd("v1"), configMap("theirs", ""))
	w.release("helm", "NS", "runs", shared, deployment("theirs", ""))
	w.release("helm", "NS", "crds", gadgets)
	hooks := []string{configMap("first", "", "annotations: {helm.sh/hook: pre-install}"), configMap("again", "", "annotations: {helm.sh/hook: pre-upgrade}")}
	ws := w.set(with("name: app, namespace: NS", namespace("NS-made"), crd("v1")), with("name: other", shared), with("name: crds, namespace: NS", append(hooks, gadgets)...))
	r, err := w.try(ws, retire)
	w.wantError(err, "NS/app did not finish", "NS/runs did not finish")
	w.wantText(fmt.Sprint(r.Warnings), "ConfigMap NS/theirs", "Deployment NS/theirs")
	w.wantReleases("[NS/app NS/runs]")
	w.wantThere(false, hooks[0])
	w.wantThere(true, hooks[1])
}

func TestOneRunRetiresEveryReleaseThatCouldDeleteOurObjects(t *testing.T) {
	w := newWorld(t)
	missing, moved := configMap("missing", ""), configMap("moved", "")
	w.release("helm3", "NS", "broken", missing)
	w.remove(missing)
	w.release("helm3", "NS", "old", moved)
	w.release("helm", "NS", "new", moved)
	chart := t.TempDir()
	testenv.WriteFiles(t, chart, map[string]string{
		"Chart.yaml": "apiVersion: v2\nname: demo\nversion: 1.0.0", "crds/README.md": "Not: [YAML", "crds/a.yaml": w.expand(crd("v1")),
		"crds/b.yaml": w.expand(strings.NewReplacer("widget", "gadget", "Widget", "Gadget").Replace(crd("v1"))),
	})
	w.tool("", "helm3", "install", "crds", chart, "-n", w.ns)
	w.tool("", "helm3", "install", "unrelated", chart, "-n", w.ns)

	r := w.install(w.set(with("name: app", missing, moved), with("name: crds, namespace: NS", crd("v1"))), retire)
	w.wantReleases("[NS/unrelated]")
	w.wantText(fmt.Sprint(r.HelmReleases), "[addon/crds] [{{apiextensions.k8s.io CustomResourceDefinition  gadgets.NS.test} true}]")
}

func TestAReleaseWhoseNamespaceIsMerelyUsedIsNotRetired(t *testing.T) {
	w := newWorld(t)
	w.release("helm3", "NS", "spaces", namespace("NS-made"))
	w.install(w.set(with("name: app", namespace("NS-made"))), Options{RetireHelmReleases: true, Confirm: yes})
	w.wantReleases("[NS/spaces]")
}

func TestAReleaseIsRetiredOnlyOnceAllOfItsAddonsAreIn(t *testing.T) {
	w := newWorld(t)
	a, b, c := configMap("a", ""), configMap("b", ""), configMap("c", "")
	w.release("helm", "NS", "split", a, b)
	w.release("helm", "NS", "whole", c)
	ws := w.set(with("name: a", a), with("name: b", b), with("name: c", c))
	part := retire
	part.Names = []string{"a"}
	w.refused(ws, part, "NS/split cannot be retired until addon/b")

	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == "PATCH" && strings.HasSuffix(r.URL.Path, "/configmaps/b") && !r.URL.Query().Has("dryRun") {
			return answer(r, http.StatusBadRequest), nil
		}
		return next.RoundTrip(r)
	})
	atomic := retire
	atomic.Atomic = true
	_, err := w.try(ws, atomic)
	w.wantError(err, "rolled back")
	w.wantReleases("[NS/split NS/whole]")
	r, err := w.try(ws, retire)
	w.wantError(err, "addon/b failed")
	w.wantText(r.HelmReleases[0].Error, "addon/b did not go in")
	w.wantReleases("[NS/split]")

	w.setFault(nil)
	part.Names = []string{"b"}
	w.install(ws, part)
	w.wantReleases("[]")
	w.install(ws, noWait)
	w.wantNoLookAtHelm()
}

func TestARetirementThatIsInterruptedIsFinishedByTheNextRun(t *testing.T) {
	w := newWorld(t)
	conf := configMap("conf", "")
	w.release("helm", "NS", "web", conf)
	ws := w.set(with("name: app", conf))
	overtaken := retire
	overtaken.Confirm = func(string) error {
		w.release("helm", "NS", "web", conf)
		return nil
	}
	_, err := w.try(ws, overtaken)
	w.wantError(err, "changed with Helm during this run")
	w.wantThere(true, helmRecord("web", 1))

	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == "DELETE" && strings.HasSuffix(r.URL.Path, ".v2") {
			return answer(r, http.StatusBadRequest), nil
		}
		return next.RoundTrip(r)
	})
	_, err = w.try(ws, retire)
	w.wantError(err, "NS/web did not finish")
	w.wantThere(false, helmRecord("web", 1))
	w.setFault(nil)
	w.install(ws, retire)
	w.wantReleases("[]")
}

func TestWhatStandsInTheWayOfARetirement(t *testing.T) {
	w := newWorld(t)
	conf := configMap("conf", "", "labels: {helm.toolkit.fluxcd.io/name: web, helm.toolkit.fluxcd.io/namespace: NS}")
	w.release("helm", "NS", "web", conf)
	w.release("helm", "NS", "web", conf)
	ws := w.set(with("name: app", configMap("conf", "")))

	w.edit("helm", helmRecord("web", 2), "{metadata: {labels: {status: pending-upgrade}}}")
	w.refused(ws, retire, "NS/web is pending-upgrade", "kubectl delete secrets -n NS sh.helm.release.v1.web.v2")
	w.edit("helm", helmRecord("web", 2), "{metadata: {labels: {status: failed}}, data: {release: aHVudGVyMg==}}")
	w.refused(ws, retire, "Secret NS/sh.helm.release.v1.web.v2 cannot be read")
	w.tool("", "kubectl", "delete", "secrets", "-n", w.ns, "sh.helm.release.v1.web.v2")

	fluxCRD := strings.NewReplacer("NS.test", "helm.toolkit.fluxcd.io", "widgets", "helmreleases", "Widget", "HelmRelease").Replace(crd("v2"))
	flux := "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web, namespace: NS}}"
	w.put("flux", fluxCRD, flux)
	t.Cleanup(func() { w.remove(fluxCRD) })
	w.refused(ws, retire, "Flux runs the Helm release NS/web", "HelmRelease NS/web")
	w.edit("flux", flux, "{spec: {suspend: true}}")

	role := func(secretVerbs string) string {
		return `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: secrets, namespace: NS}, rules: [{apiGroups: [""], resources: [secrets], verbs: [` + secretVerbs + `]}]}`
	}
	const subjects = "subjects: [{kind: User, name: NS}]"
	w.put("someone", role("get"),
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: secrets, namespace: NS}, roleRef: {kind: Role, name: secrets}, `+subjects+`}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS}, rules: [{apiGroups: ["*"], resources: [configmaps, leases, helmreleases], verbs: ["*"]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: NS}, roleRef: {kind: ClusterRole, name: NS}, `+subjects+`}`)
	w.config.Impersonate = rest.ImpersonationConfig{UserName: w.ns}
	wantRefusal := func(text string) {
		w.eventually(func() bool { // a role takes a moment to count
			_, err := w.try(ws, retire)
			w.wantNoWrites()
			return err == nil || strings.Contains(err.Error(), w.expand(text))
		})
	}
	wantRefusal(`cannot list resource "secrets"`)
	w.edit("someone", role(""), role("get, list"))
	wantRefusal("you may not delete secrets in namespace NS")
	w.edit("someone", role(""), role("get, list, delete"))
	w.eventually(func() bool {
		_, err := w.try(ws, retire)
		return err == nil
	})
	w.wantReleases("[]")
}
