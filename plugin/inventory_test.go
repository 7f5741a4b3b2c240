package plugin

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
)

const lease = "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: kubectl-addons, namespace: kube-system}}"

func (w *world) recordObject(r *inventory.Record, doc string) {
	r.Objects[object.IDOf(w.parse(doc)[0])] = inventory.Entry{}
	w.check(inventory.NewStore(w.client, w.inventory()).Save(w.Context(), r))
}

func TestTheLeaseExcludesOthersAndNamesItsHolder(t *testing.T) {
	w := newWorld(t)
	slow := deployment("slow", "")
	w.install(w.set(with("name: slow", slow)), whenWaiting("Deployment", func() {
		_, err := Install(t.Context(), w.config, w.set(with("name: second", configMap("second", ""))), noWait)
		w.wantError(err, "another run holds the Lease", w.field(lease, "spec.holderIdentity"))
		w.makeReady(slow)
	}))
	w.wantThere(false, configMap("second", ""), lease)
}

func TestADeadRunsLeaseIsTakenOverWhenItExpires(t *testing.T) {
	w := newWorld(t)
	w.put("dead", lease)
	w.edit("dead", lease, fmt.Sprintf("{spec: {holderIdentity: dead, leaseDurationSeconds: 1, renewTime: %q}}", time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")))
	w.install(w.set(with("name: app", configMap("c", ""))), noWait)
	w.wantThere(true, configMap("c", ""))
}

func TestARunStopsWhenItLosesTheLease(t *testing.T) {
	w := newWorld(t)
	_, err := w.try(w.set(with("name: slow", deployment("slow", ""))), whenWaiting("Deployment", func() { w.edit("thief", lease, "{spec: {holderIdentity: thief}}") }))
	w.wantError(err, "lost the Lease")
	w.wantField(lease, "spec.holderIdentity", "thief")
}

// This is format 1 as released. It must open in every later release.
func TestAStoredInventoryOpensAndANewerOneIsRefused(t *testing.T) {
	w := newWorld(t)
	old := configMap("old", "a: b")
	w.put(kube.Manager, old)
	var packed bytes.Buffer
	zw := gzip.NewWriter(&packed)
	fmt.Fprintf(zw, `[{"kind":"ConfigMap","namespace":%q,"name":"old","uid":%q,"hash":"0","fields":"0"}]`, w.ns, w.field(old, "metadata.uid"))
	w.check(zw.Close())
	stored := func(name, data string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + `, namespace: kube-system, labels: {kubectl-addons/inventory: "true"}}, data: {format: "1", ` + data + "}}"
	}
	record := stored("kubectl-addons.addon.app", `addon: '{"addon":"addon/app","set":"one","version":"v1","state":"installed","revision":"0"}'`)
	w.put(kube.Manager, record, stored("kubectl-addons", `cluster: '{"cni":{"name":"blue","set":"one"},"sets":{"one":{"variables":{"V":"kept"}}}}'`))
	_, err := w.client.Merge(t.Context(), w.ref(record), map[string]any{"binaryData": map[string]any{"objects.json.gz": packed.Bytes()}})
	w.check(err)

	next := with("name: app, version: v2, variables: {V: null}", configMap("new", `v: "${V}"`))
	w.refused(w.set(next, red), noWait, "recorded CNI is blue")
	if r := w.install(w.set(next), noWait); r.Addons[0].PreviousVersion != "v1" {
		t.Errorf("%+v", r)
	}
	w.wantField(configMap("new", ""), "data.v", "kept")
	w.wantThere(false, old)

	w.edit("future", record, `{data: {format: "2"}}`)
	w.refused(w.set(next), noWait, `format "2"`, "upgrade kubectl-addons")
}

// In a large run, the write that records a finished addon queues behind the writes of all the others.
func TestAFinishedAddonIsRecordedHoweverLongThatWriteQueues(t *testing.T) {
	w := newWorld(t)
	const timeout = 5 * time.Second
	var recordWrites atomic.Int32
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "addon.app") && recordWrites.Add(1) == 2 {
			if deadline, _ := r.Context().Deadline(); time.Until(deadline) < time.Minute {
				t.Errorf("the write has only %s", time.Until(deadline))
			}
			time.Sleep(timeout)
		}
		return next.RoundTrip(r)
	})
	w.install(w.set(with("name: app", configMap("c", ""))), Options{Timeout: timeout})
	if state := w.inventory().Addons["addon/app"].State; state != inventory.Installed || recordWrites.Load() != 2 {
		t.Errorf("the record says %q after %d writes", state, recordWrites.Load())
	}
}

func TestNoRequestOutlivesARun(t *testing.T) {
	w := newWorld(t)
	w.install(w.set(blue), noWait)
	var open atomic.Int32
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		open.Add(1)
		defer open.Add(-1)
		if strings.HasSuffix(r.URL.Path, "/nodes") {
			time.Sleep(time.Second)
		}
		return next.RoundTrip(r)
	})
	// The refusal comes without the search for other CNIs, which has begun by then.
	w.refused(w.set(red), noWait, "recorded CNI is blue")
	if n := open.Load(); n > 0 {
		t.Errorf("%d requests are still under way", n)
	}
}
