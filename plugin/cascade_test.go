package plugin

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/kube"
)

const keep = "annotations: {helm.sh/resource-policy: keep}"

// database is a StatefulSet whose claims go with it. A change of label cannot be made in place.
func database(label string, spec ...string) string {
	return workload("StatefulSet", "db", "", `podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete},
		volumeClaimTemplates: [{metadata: {name: data, labels: {v: `+label+`}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], `+strings.Join(spec, ", "))
}

func claimNamed(name string, metadata ...string) string {
	return strings.Replace(claim, "name: data", strings.Join(append(metadata, "name: "+name), ", "), 1)
}

func pod(name, spec string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: " + name + ", namespace: NS}, spec: {containers: [{name: c, image: i}], " + spec + "}}"
}

var dbClaim, dbPod = claimNamed("data-db-0"), pod("db-0", "")

func (w *world) uid(doc string) string { return w.field(doc, "metadata.uid") }

// ownedBy returns the metadata that makes an object depend on a live one.
func (w *world) ownedBy(doc string) string {
	u := w.get(doc)
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]", u.GetAPIVersion(), u.GetKind(), u.GetName(), u.GetUID())
}

func (w *world) awaitOwner(doc, owner string) {
	w.Helper()
	w.eventually(func() bool {
		u := w.get(doc)
		return u != nil && len(u.GetOwnerReferences()) > 0 && string(u.GetOwnerReferences()[0].UID) == w.uid(owner)
	})
}

func (w *world) awaitGone(docs ...string) {
	w.Helper()
	for _, doc := range docs {
		w.eventually(func() bool { return w.get(doc) == nil })
	}
}

// wantSafe wants objects to be there with no owner, so that the garbage collector will not come for them later either.
func (w *world) wantSafe(docs ...string) {
	w.Helper()
	for _, doc := range docs {
		if u := w.get(doc); u == nil || kube.Terminating(u) || len(u.GetOwnerReferences()) > 0 {
			w.Errorf("%s is not safe: %v", w.ref(doc).Name, u)
		}
	}
}

func (w *world) status(ws *manifests.Workspace) *StatusReport {
	w.Helper()
	r, err := Status(w.Context(), w.config, ws, Options{})
	w.check(err)
	return r
}

// asked returns options that consent, and want the question to have all the parts.
func (w *world) asked(o Options, parts ...string) Options {
	called := false
	w.Cleanup(func() {
		if !called {
			w.Errorf("nobody asked about %q", parts)
		}
	})
	o.Confirm = func(statement string) error {
		called = true
		w.wantText(statement, parts...)
		return nil
	}
	return o
}

func TestNoVerbTakesAStatefulSetsClaimsWithoutPurge(t *testing.T) {
	other := with("name: other", configMap("other", ""))
	for name, remove := range map[string]func(w *world) (*Result, *manifests.Workspace){
		"dropped": func(w *world) (*Result, *manifests.Workspace) {
			next := w.set(with("name: app", configMap("rest", "")))
			return w.install(next, noWait), next
		},
		"pruned": func(w *world) (*Result, *manifests.Workspace) {
			return w.install(w.set(other), Options{Prune: true}), w.set(other)
		},
		"uninstalled": func(w *world) (*Result, *manifests.Workspace) {
			w.install(w.set(other), noWait)
			r, err := w.uninstall(w.set(other), Options{}, "app")
			w.check(err)
			return r, w.set(other)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newControlledWorld(t)
			w.install(w.set(with("name: app", database("a"))), noWait)
			w.awaitOwner(dbClaim, database("a"))
			w.awaitOwner(dbPod, database("a"))

			r, ws := remove(w)
			w.wantText(fmt.Sprintf("%+v", r), "PersistentVolumeClaim NS/data-db-0")
			w.awaitGone(database("a"), dbPod)
			w.wantSafe(dbClaim)
			w.settled(ws, Options{Prune: true})
			status := w.status(ws)
			w.wantText(fmt.Sprintf("%+v", status), "Kept:[PersistentVolumeClaim NS/data-db-0]")
			if status.Differs() {
				t.Errorf("what was kept counts as a difference: %+v", status)
			}

			_, err := w.uninstall(ws, w.asked(Options{Purge: true}, "PersistentVolumeClaim NS/data-db-0"), "app")
			w.check(err)
			if w.get(dbClaim) != nil || w.inventory().Find("addon/app") != nil {
				t.Error("the claim or its record outlived the purge")
			}
		})
	}
}

func TestPurgeNamesAndDeletesWhatADeletionOwns(t *testing.T) {
	w := newControlledWorld(t)
	ws := w.set(with("name: app", database("a")))
	w.install(ws, noWait)
	w.awaitOwner(dbClaim, database("a"))
	r, err := w.uninstall(ws, Options{Purge: true, DryRun: DryRunServer}, "app")
	w.check(err)
	if o := r.Addons[0].Objects[1]; o.Action != Delete || o.Name != "data-db-0" {
		t.Errorf("%+v", o)
	}
	_, err = w.uninstall(ws, w.asked(Options{Purge: true}, "PersistentVolumeClaim NS/data-db-0 (it goes with StatefulSet NS/db)"), "app")
	w.check(err)
	if w.get(dbClaim) != nil {
		t.Error("the claim is still there")
	}
}

func TestDataIsSavedAtAnyDepthAndTheRestGoes(t *testing.T) {
	w := newControlledWorld(t)
	root, middle, scrap := configMap("root", ""), configMap("middle", ""), configMap("scrap", "")
	shipped := configMap("shipped", "")
	w.install(w.set(with("name: app", root, shipped)), noWait)
	w.put("operator", configMap("middle", "", w.ownedBy(root)))
	w.put("operator", claimNamed("deep", w.ownedBy(middle)), configMap("marked", "", keep, w.ownedBy(middle)), configMap("scrap", "", w.ownedBy(middle)))
	w.edit("operator", shipped, "{metadata: {"+w.ownedBy(root)+"}}")

	next := w.set(with("name: app", shipped))
	w.install(next, noWait)
	w.awaitGone(root, middle, scrap)
	w.wantSafe(claimNamed("deep"), configMap("marked", ""), shipped)
	w.settled(next, noWait)
	w.install(next, w.asked(Options{Purge: true}, "ConfigMap NS/marked", "PersistentVolumeClaim NS/deep"))
	w.wantThere(false, claimNamed("deep"), configMap("marked", ""))
}

func TestAnOperatorsStatefulSetGoesWithoutItsClaimsOrItsNeighbours(t *testing.T) {
	w := newControlledWorld(t)
	root, neighbour := configMap("root", ""), pod("db-debug", "")
	ws := w.set(with("name: app", root))
	w.install(ws, noWait)
	w.put("operator", strings.Replace(database("a"), "name: db,", "name: db, "+w.ownedBy(root)+",", 1))
	w.put("user", neighbour)
	w.awaitOwner(dbClaim, database("a"))
	_, err := w.uninstall(ws, Options{}, "app")
	w.check(err)
	w.awaitGone(database("a"), dbPod)
	w.wantSafe(dbClaim, neighbour)
}

func TestRecreatingAStatefulSetKeepsItsPodsAndClaims(t *testing.T) {
	for name, next := range map[string]string{"claim template": database("b"), "selector": strings.ReplaceAll(database("a"), "app: db", "app: renamed")} {
		t.Run(name, func(t *testing.T) {
			w := newControlledWorld(t)
			w.install(w.set(with("name: app", database("a"))), noWait)
			w.awaitOwner(dbClaim, next)
			w.awaitOwner(dbPod, next)
			claimUID, podUID := w.uid(dbClaim), w.uid(dbPod)
			// The partition keeps the controller from rolling the pod that it adopts.
			ws := w.set(with("name: app", strings.Replace(next, "podManagementPolicy", "updateStrategy: {rollingUpdate: {partition: 1}}, podManagementPolicy", 1)))
			w.refused(ws, noWait, "--recreate")
			w.install(ws, Options{NoWait: true, Recreate: true, Purge: true})
			w.awaitOwner(dbPod, next)
			w.wantThere(true, dbClaim, dbPod)
			w.wantField(dbClaim, "metadata.uid", claimUID)
			w.wantField(dbPod, "metadata.uid", podUID)
			w.settled(ws, Options{NoWait: true, Purge: true})
			if kept := w.status(ws).Addons[0].Kept; kept != nil {
				t.Errorf("%v is in use, and shows as kept", kept)
			}
		})
	}
}

func TestWhatIsMarkedKeepIsNotRecreatedWithoutPurge(t *testing.T) {
	w := newControlledWorld(t)
	frozen := func(value string) string {
		return strings.Replace(configMap("c", "v: "+value, keep), " data:", " immutable: true, data:", 1)
	}
	w.install(w.set(with("name: app", frozen("a"))), noWait)
	next := w.set(with("name: app", frozen("b")))
	w.refused(next, Options{Recreate: true}, "ConfigMap NS/c", "marked keep", "--purge")
	w.install(next, w.asked(Options{Recreate: true, Purge: true}, "ConfigMap NS/c"))
	w.wantField(frozen("b"), "data.v", "b")
}

func TestScalingDownDeletesNoClaimWithoutPurge(t *testing.T) {
	w := newControlledWorld(t)
	w.install(w.set(with("name: app", database("a", "replicas: 2"))), noWait)
	w.awaitOwner(claimNamed("data-db-1"), database("a"))
	smaller := w.set(with("name: app", database("a", "replicas: 1")))
	w.refused(smaller, noWait, "whenScaled", "PersistentVolumeClaim NS/data-db-1")
	w.install(w.set(with("name: app", strings.Replace(database("a", "replicas: 1"), "whenScaled: Delete", "whenScaled: Retain", 1))), noWait)
	w.awaitGone(pod("db-1", ""))
	w.wantThere(true, claimNamed("data-db-1"))
}

func TestARollbackKeepsClaimsAndSaysSo(t *testing.T) {
	w := newControlledWorld(t)
	ws := w.set(with("name: app, namespace: NS-new", database("a"), configMap("marked", "", keep)))
	o := whenWaiting("StatefulSet", func() { w.awaitOwner(dbClaim, database("a")) })
	o.Atomic, o.Timeout = true, 8*time.Second
	r, err := w.try(ws, o)
	w.wantError(err, "rolled back, except")
	w.wantText(fmt.Sprint(r.NotRestored), "PersistentVolumeClaim NS/data-db-0", "ConfigMap NS/marked", "Namespace NS-new")
	w.awaitGone(database("a"), dbPod)
	w.wantSafe(dbClaim, configMap("marked", ""))
	if s := w.status(ws).Addons[0]; s.State != NotInstalled || len(s.Kept) != 3 {
		t.Errorf("%+v", s)
	}
	_, err = w.uninstall(w.set(), Options{Purge: true}, "app")
	w.check(err)
	w.wantThere(false, dbClaim, configMap("marked", ""), namespace("NS-new"))
}

func TestARollbackOfARecreatedStatefulSetKeepsItsPodsAndClaims(t *testing.T) {
	w := newControlledWorld(t)
	before := w.set(with("name: app", database("a")))
	w.install(before, noWait)
	w.awaitOwner(dbClaim, database("a"))
	w.awaitOwner(dbPod, database("a"))
	claimUID, podUID := w.uid(dbClaim), w.uid(dbPod)
	r, err := w.try(w.set(with("name: app", database("b"))), Options{Atomic: true, Recreate: true, Timeout: 8 * time.Second})
	w.wantError(err, "the run was rolled back")
	w.awaitOwner(dbPod, database("a"))
	w.wantThere(true, dbClaim)
	if w.uid(dbClaim) != claimUID || w.uid(dbPod) != podUID || len(r.NotRestored) > 0 {
		t.Errorf("the claim or the pod is a new one; not restored: %v", r.NotRestored)
	}
	w.settled(before, noWait)
}

func TestPurgingANamespaceNamesItsDataAndWaitsForIt(t *testing.T) {
	w := newControlledWorld(t)
	inside := func(doc string) string { return strings.Replace(doc, "namespace: NS", "namespace: NS-own", 1) }
	ws := w.set(with("name: app, namespace: NS-own", inside(configMap("c", ""))))
	w.install(ws, noWait)
	neighbour := w.setWith("name: two", with("name: neighbour", inside(claimNamed("neighbours"))))
	w.install(neighbour, noWait)
	_, err := w.uninstall(neighbour, Options{}, "neighbour")
	w.check(err)
	stuck := inside(configMap("stuck", "", "finalizers: [example.test/cleanup]"))
	w.put("user", inside(claimNamed("users")), stuck)

	names := []string{"PersistentVolumeClaim NS-own/neighbours", "PersistentVolumeClaim NS-own/users"}
	r, err := w.uninstall(ws, Options{Purge: true, DryRun: DryRunServer}, "app")
	w.check(err)
	w.wantText(fmt.Sprint(r.Addons[0].Objects), names...)

	// Consent covers only what it named.
	r, err = w.uninstall(ws, Options{Purge: true, Confirm: func(string) error {
		w.put("user", inside(claimNamed("late")))
		return nil
	}}, "app")
	w.check(err)
	w.wantText(fmt.Sprintf("%#v", r.Addons[0].Objects), "NS-own/late would go with it")
	w.wantThere(true, namespace("NS-own"), inside(claimNamed("late")))

	r, err = w.uninstall(ws, w.asked(Options{Purge: true, Timeout: 5 * time.Second}, names...), "app")
	w.wantError(err, "failed")
	w.wantText(r.Addons[0].Error, "example.test/cleanup", "ConfigMap NS-own/stuck")
	o := whenWaiting("finalizer", func() { w.edit("controller", stuck, "{metadata: {finalizers: null}}") })
	o.Purge = true
	_, err = w.uninstall(ws, o, "app")
	w.check(err)
	if w.get(namespace("NS-own")) != nil {
		t.Error("the Namespace is still there")
	}
}

func TestADeletionIsJudgedAgainAfterTheHooks(t *testing.T) {
	w := newControlledWorld(t)
	marked, owner, hook := configMap("marked", ""), configMap("owner", ""), job("protect", "a", "helm.sh/hook: pre-upgrade", "")
	w.install(w.set(with("name: app", marked, owner)), noWait)
	next := w.set(with("name: app", hook))
	r := w.install(next, whenWaiting("not complete", func() {
		w.edit("hook", marked, "{metadata: {"+keep+"}}")
		w.put("hook", claimNamed("backup", w.ownedBy(owner)))
		w.finishPods("Succeeded")
	}))
	w.wantText(fmt.Sprintf("%#v", r.Addons[0].Objects), "it is marked keep", `Name:"backup"`)
	w.wantThere(false, owner)
	w.wantSafe(marked, claimNamed("backup"))
	w.settled(next, Options{})
}

// finishPods stands in for a kubelet: it waits for a pending pod, and gives all such that phase.
func (w *world) finishPods(phase string) {
	w.eventually(func() bool {
		pods, err := w.client.List(w.Context(), kube.Pods.In(w.ns), kube.Query{Fields: "status.phase=Pending"})
		w.check(err)
		for _, u := range pods {
			w.edit("kubelet", pod(u.GetName(), ""), "{status: {phase: "+phase+`, conditions: [{type: Ready, status: "True"}]}}`, "status")
		}
		return len(pods) > 0
	})
}

func TestConfigurationOutlastsThePodsThatUseIt(t *testing.T) {
	w := newControlledWorld(t)
	release := func(name string) *manifests.Workspace {
		return w.set(with("name: app", configMap(name, ""), workload("Deployment", "web", "volumes: [{name: v, configMap: {name: "+name+"}}]", "")))
	}
	w.install(release("one"), noWait)
	w.finishPods("Running")
	r := w.install(release("two"), noWait)
	w.wantText(fmt.Sprintf("%#v", r.Addons[0].Objects), "still uses it")
	w.settled(release("two"), noWait)
	w.wantThere(true, configMap("one", ""))

	w.finishPods("Running")
	w.eventually(func() bool {
		pods, _ := w.client.List(t.Context(), kube.Pods.In(w.ns), kube.Query{})
		return len(pods) == 1
	})
	w.install(release("two"), noWait)
	w.wantThere(false, configMap("one", ""))

	// Pods that go in the same run hold nothing.
	w.install(w.set(with("name: app", configMap("rest", ""))), noWait)
	w.wantThere(false, configMap("two", ""))
}

func TestOnePurgeTakesACRDAndAnotherAddonsLastObject(t *testing.T) {
	w := newControlledWorld(t)
	base, user := configMap("base", ""), configMap("user", "")
	w.install(w.set(with("name: base", base, crd("v1")), with("name: user", user, widget("last"))), noWait)

	failing := w.set(with("name: base", base), with("name: user", user, deployment("never", "")))
	_, err := w.try(failing, Options{Purge: true, Confirm: yes, Timeout: 3 * time.Second})
	w.wantError(err, "addon/user failed")
	w.wantThere(true, crd("v1"), widget("last"))

	w.install(w.set(with("name: base", base), with("name: user", user)), Options{Purge: true, Confirm: yes})
	w.wantThere(false, crd("v1"))
}

func TestRestoredObjectsAreRecognisedOrRefused(t *testing.T) {
	w := newControlledWorld(t)
	whole, bare := configMap("whole", ""), configMap("bare", "")
	ws := w.set(with("name: app", whole, bare))
	w.install(ws, noWait)
	for _, doc := range []string{whole, bare} {
		saved := w.get(doc)
		w.remove(doc)
		labels, _ := json.Marshal(saved.GetLabels())
		w.put("velero", configMap(saved.GetName(), "", "labels: "+string(labels)))
		if owners, _ := json.Marshal(saved.GetManagedFields()); doc == whole {
			w.edit("velero", doc, "{metadata: {managedFields: "+string(owners)+"}}")
		}
	}
	_, err := w.uninstall(ws, Options{}, "app")
	w.wantError(err, "ConfigMap NS/bare", "restore", "--adopt")
	w.wantNoWrites()
	if strings.Contains(err.Error(), "whole") {
		t.Error(err)
	}
	_, err = w.uninstall(ws, Options{Adopt: true}, "app")
	w.check(err)
	w.wantThere(false, whole, bare)
}

func TestASharedObjectGoesWithTheLastAddon(t *testing.T) {
	w := newControlledWorld(t)
	shared := configMap("shared", "a: b")
	member := func(name string) entry { return with("name: "+name, shared, crd("v1"), widget(name)) }
	all := w.set(member("a"), member("b"), member("c"))
	w.install(all, noWait)
	w.settled(all, noWait)
	uid := w.uid(shared)

	_, err := w.uninstall(all, Options{Purge: true}, "a")
	w.check(err)
	rest := w.set(member("b"), member("c"))
	if status := w.status(rest); status.Differs() {
		t.Errorf("%+v", status)
	}
	w.install(rest, noWait)
	w.settled(rest, noWait)
	w.wantField(shared, "metadata.uid", uid)
	w.wantThere(true, crd("v1"), widget("b"))

	w.install(w.set(with("name: b", widget("b"), crd("v1")), with("name: c", widget("c"), crd("v1"))), noWait)
	w.wantThere(false, shared)
	_, err = w.uninstall(all, Options{Purge: true}, "b", "c")
	w.check(err)
	w.wantThere(false, crd("v1"))

	varied := configMap("varied", `v: "${V}"`)
	w.refused(w.set(with("name: a, variables: {V: x}", varied), with("name: b, variables: {V: z}", varied)), noWait, "also shipped by addon/a")
}

func TestAnOutgoingServiceThatBlocksItsSuccessor(t *testing.T) {
	w := newControlledWorld(t)
	service := func(name string) string {
		return "{apiVersion: v1, kind: Service, metadata: {name: " + name + ", namespace: NS}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30042}]}}"
	}
	before := w.set(with("name: app", service("old")))
	w.install(before, noWait)
	next := w.set(with("name: app", service("new")))
	w.refused(next, noWait, "the node port 30042", "Service NS/old", "--recreate")

	_, err := w.try(w.set(with("name: app", service("new"), deployment("never", ""))), Options{Recreate: true, Atomic: true, Timeout: 4 * time.Second})
	w.wantError(err, "rolled back")
	w.wantThere(true, service("old"))

	w.install(next, Options{Recreate: true})
	w.wantThere(false, service("old"))
	w.settled(next, noWait)
	w.remove(service("new"))
}

func TestARollbackThatWouldScaleAwayClaimsLeavesTheStatefulSet(t *testing.T) {
	w := newControlledWorld(t)
	before, second := w.set(with("name: app", database("a", "replicas: 1"))), claimNamed("data-db-1")
	w.install(before, noWait)
	w.awaitOwner(dbPod, database("a"))
	r, _ := w.try(w.set(with("name: app", database("b", "replicas: 2"))), Options{Atomic: true, Recreate: true, Timeout: 8 * time.Second})
	w.wantText(fmt.Sprint(r.NotRestored), "StatefulSet NS/db stays as it is now")
	w.wantThere(true, database("b"), second)
	if state := w.status(before).Addons[0].State; state != Incomplete {
		t.Errorf("the addon is %s", state)
	}

	// Pods that were orphaned by hand are scaled away by the StatefulSet that adopts them.
	w.check(w.client.Remove(t.Context(), w.ref(database("b")), w.get(database("b")), metav1.DeletePropagationOrphan))
	w.awaitGone(database("b"))
	w.refused(before, noWait, "whenScaled", "PersistentVolumeClaim NS/data-db-1")
}

func TestARecreatedStatefulSetKeepsItsSizeAndWarnsOfWhatItsPodsLack(t *testing.T) {
	w := newControlledWorld(t)
	w.install(w.set(with("name: app", database("a", "replicas: 1"))), noWait)
	w.edit("autoscaler", database("a"), "{spec: {replicas: 3}}", "scale")
	r := w.install(w.set(with("name: app", database("a", "replicas: 1", "serviceName: other"))), Options{NoWait: true, Recreate: true})
	w.wantField(database("a"), "spec.replicas", "3")
	w.wantText(fmt.Sprint(r.Warnings), "StatefulSet NS/db keeps its pods", "one at a time")
}

func TestANamespaceGoesAfterEveryAddonInIt(t *testing.T) {
	w := newControlledWorld(t)
	ws := w.set(with("name: a, namespace: NS-own"), with("name: b", strings.Replace(configMap("guest", ""), "namespace: NS", "namespace: NS-own", 1)))
	w.install(ws, Options{Names: []string{"a"}})
	w.install(ws, noWait)
	r, err := w.uninstall(ws, Options{Purge: true, NoWait: true}, "a", "b")
	w.check(err)
	w.wantOutcomes(r, "a=removed b=removed")
	w.wantOrder("DELETE /guest", "DELETE /namespaces/NS-own", "DELETE /kubectl-addons.addon.a")
}

func TestAnotherSetsRemainsArePurgedOnlyWithAdopt(t *testing.T) {
	w := newControlledWorld(t)
	first := w.set(with("name: app", claim))
	w.install(first, noWait)
	_, err := w.uninstall(first, Options{}, "app")
	w.check(err)
	second, purge := w.setWith("name: two", with("name: app", configMap("c", ""))), Options{Purge: true, Confirm: yes}
	w.wantText(fmt.Sprintf("%#v", w.install(second, purge).Addons[0].Objects), "left it; --purge with --adopt")
	w.settled(second, purge)
	purge.Adopt = true
	w.install(second, purge)
	w.wantThere(false, claim)
}
