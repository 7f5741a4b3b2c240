package plugin

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

func TestAFailedPermissionCheckIsNoDenial(t *testing.T) {
	w := newWorld(t)
	w.config.Impersonate = rest.ImpersonationConfig{UserName: w.ns}
	w.grant(`{apiGroups: ["*"], resources: ["*"], verbs: [get, list, patch, create]}`)
	var reviews atomic.Int32
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, "accessreviews") && reviews.Add(1) > 1 {
			return answer(r, http.StatusBadRequest), nil
		}
		return next.RoundTrip(r)
	})
	_, err := w.try(w.set(with("name: app", configMap("c", ""))), noWait)
	w.wantError(err, "checking your permissions")
	if strings.Contains(err.Error(), "you may not") {
		t.Error(err)
	}
}

// grant gives the user called NS one rule, and waits until it holds.
func (w *world) grant(rule string) {
	w.put("admin", "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS}, rules: ["+rule+"]}",
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: NS},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: NS}, subjects: [{kind: User, name: NS}]}`)
	w.eventually(func() bool {
		_, err := Status(w.Context(), w.config, w.set(), Options{})
		return err == nil
	})
}

func TestAUserWhoMayNotSeeClaimsDeletesNothing(t *testing.T) {
	w := newWorld(t)
	w.config.Impersonate = rest.ImpersonationConfig{UserName: w.ns}
	w.grant(`{apiGroups: ["", coordination.k8s.io], resources: [configmaps, leases], verbs: ["*"]}`)
	w.install(w.set(with("name: app", configMap("old", ""))), noWait)
	next := w.set(with("name: app", configMap("new", "")))
	w.refused(next, noWait, "permission to list persistentvolumeclaims")
	w.editAt("admin", "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS}}", "add", "/rules/-",
		`{apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list]}`)
	w.eventually(func() bool {
		_, err := w.try(next, noWait)
		return err == nil
	})
	w.wantThere(false, configMap("old", ""))

	between := "{apiVersion: v1, kind: Secret, metadata: {name: between, namespace: NS, " + w.ownedBy(configMap("new", "")) + "}}"
	w.put("operator", between)
	w.put("operator", claimNamed("beneath", w.ownedBy(between)))
	w.refused(w.set(with("name: app", configMap("newer", ""))), noWait, "may take PersistentVolumeClaim NS/beneath", "Secret between", "Ask for that permission")
}

func TestWithNoAccessToTheInventoryAllNeedsAreListed(t *testing.T) {
	w := newWorld(t)
	w.config.Impersonate = rest.ImpersonationConfig{UserName: "nobody"}
	w.refused(w.set(with("name: app", configMap("c", ""))), noWait, "kube-system", "patch, delete configmaps", "update, delete leases")
}

func TestATokenThatExpiresDuringAWaitIsNamed(t *testing.T) {
	w := newWorld(t)
	r, err := w.try(w.set(with("name: app", deployment("slow", ""))), whenWaiting("Deployment", func() {
		w.setFault(func(r *http.Request, _ http.RoundTripper) (*http.Response, error) {
			return answer(r, http.StatusUnauthorized), nil
		})
	}))
	w.wantError(err)
	if said := fmt.Sprint(err, r.Addons[0].Error); !strings.Contains(said, "credentials") || strings.Contains(said, "timed out") {
		t.Error(said)
	}
}

func TestASuggestedCommandQuotesWhatTheClusterSays(t *testing.T) {
	w := newWorld(t)
	w.put("helm", configMap("c", "", `annotations: {meta.helm.sh/release-name: "x; echo $(id)", meta.helm.sh/release-namespace: "a b"}`))
	r := w.install(w.set(with("name: app", configMap("c", ""))), Options{Adopt: true})
	w.wantText(fmt.Sprint(r.Warnings), `kubectl delete secret -n 'a b' -l 'owner=helm,name=x; echo $(id)'`)
}

func TestAWebhooksNamespaceSelectorCounts(t *testing.T) {
	w := newWorld(t)
	mesh := with("name: mesh", webhook(`failurePolicy: Ignore, namespaceSelector: {matchLabels: {mesh: NS}},
		rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]`))
	meshed := []string{"{apiVersion: v1, kind: Namespace, metadata: {name: NS-in, labels: {mesh: NS}}}", strings.Replace(deployment("in", ""), "namespace: NS", "namespace: NS-in", 1)}
	ws := w.set(with("name: outside", deployment("out", "")), with("name: inside", meshed...), mesh)
	waiting := func() (names []string) {
		for _, a := range w.install(ws, Options{DryRun: DryRunServer}).Addons {
			if len(a.After) > 0 {
				names = append(names, a.Addon)
			}
		}
		return names
	}
	w.wantText(fmt.Sprint(waiting()), "[addon/inside]")
	w.edit("user", namespace("NS"), "{metadata: {labels: {mesh: NS}}}")
	w.wantText(fmt.Sprint(waiting()), "[addon/outside addon/inside]")
}

func TestUninstallTakesItsOptionsAsDocumented(t *testing.T) {
	w := newWorld(t)
	ws := w.set(with("name: base"), with("name: top, needs: [base]"))
	names := []string{"base", "top"}
	r, err := Uninstall(t.Context(), nil, ws, Options{Names: names, DryRun: DryRunClient})
	w.check(err)
	w.wantOutcomes(r, "top=planned base=planned")
	_, err = Uninstall(t.Context(), nil, ws, Options{Names: names})
	w.wantError(err, "no cluster")
	_, err = Uninstall(t.Context(), w.config, ws, Options{Names: names, Timeout: -time.Second})
	w.wantError(err, "negative")
}
