package plugin

import (
	"fmt"
	"testing"
	"time"

	"example.com/kubectl-addons/manifests"
)

func (w *world) uninstall(ws *manifests.Workspace, o Options, names ...string) (*Result, error) {
	w.takeRequests()
	o.Names = names
	if o.Confirm == nil {
		o.Confirm = yes
	}
	return Uninstall(w.Context(), w.config, ws, o)
}

func TestUninstallGoesInReverseAndKeepsData(t *testing.T) {
	w := newControlledWorld(t)
	account := "{apiVersion: v1, kind: ServiceAccount, metadata: {name: account, namespace: NS}}"
	ws := w.set(with("name: base, namespace: NS-new", crd("v1"), claim, account, deployment("controller", "")), with("name: user", widget("one")))
	w.install(ws, noWait)

	_, err := w.uninstall(ws, Options{}, "base")
	w.wantError(err, "addon/base is needed by addon/user")
	w.wantNoWrites()
	_, err = Uninstall(t.Context(), w.config, ws, Options{Names: []string{"user"}})
	w.wantError(err, "consent")
	w.wantNoWrites()

	r, err := w.uninstall(ws, Options{}, "base", "user")
	w.check(err)
	w.wantOutcomes(r, "user=removed base=removed")
	w.wantOrder("DELETE /widgets/one", "DELETE /controller", "DELETE /account")
	w.wantThere(true, crd("v1"), claim, namespace("NS-new"))

	// What was kept is still ours: to install over, and to purge later.
	w.install(ws, noWait)
	_, err = w.uninstall(ws, Options{}, "base", "user")
	w.check(err)
	_, err = w.uninstall(ws, Options{Purge: true}, "base")
	w.check(err)
	w.wantThere(false, crd("v1"), claim, namespace("NS-new"))
}

func TestPurgeRemovesCustomResourcesFirstAndNamesAFinalizer(t *testing.T) {
	w := newWorld(t)
	controller, stuck := deployment("controller", ""), widget("stuck", "finalizers: [example.test/cleanup]")
	ws := w.set(with("name: app", crd("v1"), controller))
	w.install(ws, noWait)
	w.put("user", widget("plain"), stuck)

	r, err := w.uninstall(ws, Options{Purge: true, Timeout: 2 * time.Second, Confirm: func(statement string) error {
		w.wantText(statement, "2 custom resources")
		return nil
	}}, "app")
	w.wantError(err, "failed")
	w.wantText(r.Addons[0].Error, "Widget NS/stuck", "example.test/cleanup")
	w.wantThere(true, controller, crd("v1"))

	o := whenWaiting("finalizer", func() { w.edit("controller", stuck, "{metadata: {finalizers: null}}") })
	o.Purge = true
	_, err = w.uninstall(ws, o, "app")
	w.check(err)
	w.wantThere(false, controller, crd("v1"))
}

func TestPurgeEmptiesCRDsWhoseControllerIsAnotherAddon(t *testing.T) {
	w := newWorld(t)
	controller, stuck := deployment("controller", ""), widget("stuck", "finalizers: [example.test/cleanup]")
	ws := w.set(with("name: crds", crd("v1")), with("name: operator, needs: [crds]", controller))
	w.install(ws, noWait)
	w.put("user", stuck)
	r, err := w.uninstall(ws, Options{Purge: true, Timeout: time.Second}, "crds", "operator")
	w.wantError(err, "addon/crds failed")
	w.wantOutcomes(r, "operator=skipped crds=failed")
	w.wantThere(true, controller)

	w.edit("controller", stuck, "{metadata: {finalizers: null}}")
	w.put("user", widget("plain"))
	_, err = w.uninstall(ws, Options{Purge: true}, "crds", "operator")
	w.check(err)
	w.wantOrder("DELETE /widgets/plain", "DELETE /controller", "DELETE /widgets.NS.test")

	r, err = w.uninstall(ws, Options{Purge: true}, "crds")
	w.check(err)
	w.wantText(fmt.Sprint(r.Warnings), "addon/crds is not installed")
	w.wantNoWrites()
}

func TestUninstallTellsAnotherToolsClaimFromOurOwnAnnotation(t *testing.T) {
	w := newWorld(t)
	copied, taken := configMap("copied", "", "annotations: {meta.helm.sh/release-name: long-gone}"), configMap("taken", "a: ours")
	ws := w.set(with("name: app", copied, taken))
	w.install(ws, noWait)
	w.settled(ws, noWait)
	w.edit("kustomize-controller", taken, "{metadata: {labels: {kustomize.toolkit.fluxcd.io/name: app}}}")
	w.refused(ws, noWait, `"kustomize-controller"`, "--adopt")
	_, err := w.uninstall(ws, Options{}, "app")
	w.check(err)
	w.wantThere(false, copied)
	w.wantThere(true, taken)
}

func TestWhatWasKeptIsForeignOnceAnotherToolInstallsOverIt(t *testing.T) {
	w := newWorld(t)
	kept := configMap("kept", "a: ours", "annotations: {helm.sh/resource-policy: keep}")
	ws := w.set(with("name: app", kept))
	w.install(ws, noWait)
	_, err := w.uninstall(ws, Options{}, "app")
	w.check(err)
	w.edit("kubectl-client-side-apply", kept, "{data: {b: theirs}}")
	w.refused(ws, noWait, "kubectl-client-side-apply", "--adopt")
	w.install(ws, Options{Adopt: true})
	w.wantField(kept, "data", "map[a:ours]")
}
