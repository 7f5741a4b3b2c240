package plugin

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/inventory"
)

// stopped holds up a run's requests from the first that stopsAt matches, as if its process stood still with no clock
// running. meanwhile is called then, and the requests go on when it returns. It returns the run's error.
func (w *world) stopped(ws *manifests.Workspace, stopsAt func(*http.Request) bool, meanwhile func()) error {
	var once sync.Once
	var gate sync.RWMutex
	config := rest.CopyConfig(w.cluster.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if stopsAt(r) && !r.URL.Query().Has("dryRun") {
				once.Do(func() {
					gate.Lock()
					defer gate.Unlock()
					meanwhile()
				})
			}
			gate.RLock()
			defer gate.RUnlock()
			// What is on the wire arrives, whatever has become of its sender.
			return next.RoundTrip(r.WithContext(context.WithoutCancel(r.Context())))
		})
	})
	_, err := Install(w.Context(), config, ws, noWait)
	return err
}

func TestARunThatLostItsLeaseDoesNoHarm(t *testing.T) {
	for _, request := range []string{"PATCH /kubectl-addons.addon.app", "PATCH /changed", "PATCH /added", "DELETE /dropped"} {
		t.Run(request, func(t *testing.T) {
			w := newWorld(t)
			changed, added, later := configMap("changed", ""), configMap("added", ""), deployment("later", "")
			w.install(w.set(with("name: app", configMap("changed", "v: a"), configMap("dropped", "v: a"))), noWait)
			stale := w.set(with("name: app", configMap("changed", "v: b"), added, later))
			right := w.set(with("name: app", configMap("changed", "v: c"), configMap("dropped", "v: c")))

			method, suffix, _ := strings.Cut(request, " ")
			err := w.stopped(stale, func(r *http.Request) bool { return r.Method == method && strings.HasSuffix(r.URL.Path, suffix) }, func() {
				w.edit("time", lease, "{spec: {leaseDurationSeconds: 1}}")
				w.install(right, noWait)
			})
			w.wantError(err, "lost the Lease")
			w.wantField(changed, "data.v", "c")
			w.wantField(configMap("dropped", ""), "data.v", "c")
			w.wantThere(false, later, lease)
			if status := w.status(right); status.Differs() {
				t.Errorf("%+v", status)
			}
			// No precondition can stop the creation of what does not exist, but it is on record.
			w.install(right, noWait)
			w.wantThere(false, added)
			w.settled(right, noWait)
		})
	}
}

func TestAnAnswerFromBeforeAStopCoversNoWrite(t *testing.T) {
	w := newWorld(t)
	// The first addon has asked who holds the Lease when the process stops, and the second has not.
	var firstHasRecord atomic.Bool
	var asking sync.Once
	secondHasRecord, stopped, resumed, secondHasAsked := make(chan struct{}), make(chan struct{}), make(chan struct{}), make(chan struct{})
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodPut {
			<-secondHasAsked // a renewal would notice the loss
		}
		response, err := next.RoundTrip(r)
		switch {
		case isClosed(resumed):
		case strings.HasSuffix(r.URL.Path, ".addon.first"):
			<-secondHasRecord
			firstHasRecord.Store(true)
		case strings.HasSuffix(r.URL.Path, ".addon.second"):
			close(secondHasRecord)
			<-resumed
		case r.Method == http.MethodGet && firstHasRecord.Load():
			asking.Do(func() { close(stopped) })
			<-secondHasAsked
		}
		return response, err
	})
	done := make(chan error)
	go func() {
		_, err := w.try(w.set(with("name: first", configMap("a", "")), with("name: second", configMap("b", ""))), noWait)
		done <- err
	}()
	select {
	case <-stopped:
	case err := <-done:
		t.Fatalf("the run ended before it was stopped: %v", err)
	}
	w.edit("thief", lease, "{spec: {holderIdentity: thief}}")
	time.Sleep(8 * time.Second) // over half of the Lease's duration
	close(resumed)
	time.Sleep(200 * time.Millisecond)
	close(secondHasAsked)

	w.wantError(<-done, "lost the Lease")
	for _, write := range w.takeWrites() {
		if strings.Contains(write, w.expand("/namespaces/NS/")) {
			t.Errorf("it sent %s", write)
		}
	}
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestNoWriteFollowsTheLossOfTheLease(t *testing.T) {
	for name, lose := range map[string]func(*world){
		"taken":              func(w *world) { w.edit("thief", lease, "{spec: {holderIdentity: thief}}") },
		"taken and released": func(w *world) { w.remove(lease) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			o := whenWaiting("applying", func() {
				lose(w)
				w.takeRequests()
			})
			_, err := w.try(w.set(with("name: app", configMap("c", ""))), o)
			w.wantError(err, "lost the Lease")
			for _, write := range w.takeWrites() {
				if !strings.Contains(write, "/leases") {
					t.Errorf("it sent %s", write)
				}
			}
		})
	}
}

func TestALastRecordThatComesLateLeavesTheNextRunsWork(t *testing.T) {
	for name, next := range map[string]func(*world){
		"an install": func(w *world) { w.install(w.set(with("name: app", configMap("other", ""))), noWait) },
		"an uninstall": func(w *world) {
			_, err := Uninstall(w.Context(), w.config, w.set(with("name: app", configMap("c", ""))), Options{Names: []string{"app"}, Confirm: yes})
			w.check(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			var hasWritten, hasRecorded atomic.Bool
			var left *inventory.Inventory
			config := rest.CopyConfig(w.cluster.Config)
			recorded := make(chan struct{})
			config.Wrap(func(server http.RoundTripper) http.RoundTripper {
				return roundTripper(func(r *http.Request) (*http.Response, error) {
					isRecord := strings.HasSuffix(r.URL.Path, ".addon.app")
					switch {
					case !hasWritten.Load():
						hasWritten.CompareAndSwap(false, r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/c") && !r.URL.Query().Has("dryRun"))
					case isRecord && hasRecorded.CompareAndSwap(false, true):
						w.remove(lease)
						next(w)
						left = w.inventory()
						// News of the lost Lease ends the run, so that comes only after a second attempt could have gone out.
						time.AfterFunc(300*time.Millisecond, func() { close(recorded) })
					case strings.Contains(r.URL.Path, "/leases/"):
						select {
						case <-recorded:
						case <-time.After(time.Minute):
							t.Error("the last record waited for the Lease to be read")
						}
					}
					return server.RoundTrip(r)
				})
			})
			_, err := Install(w.Context(), config, w.set(with("name: app", configMap("c", ""))), noWait)
			w.wantError(err, "lost the Lease")
			if !w.inventory().Same(left) {
				t.Errorf("the inventory was %+v, and is %+v", left.Addons["addon/app"], w.inventory().Addons["addon/app"])
			}
		})
	}
}

func TestARunThatLostItsLeaseAtItsLastObjectFails(t *testing.T) {
	w := newWorld(t)
	isObject := func(r *http.Request) bool { return r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/c") }
	err := w.stopped(w.set(with("name: app", configMap("c", ""))), isObject, func() { w.edit("thief", lease, "{spec: {holderIdentity: thief}}") })
	w.wantError(err, "lost the Lease")
}

func TestAnAnswerThatWaitedForTheHistoryCoversNoWrite(t *testing.T) {
	w := newWorld(t)
	var hasLease atomic.Bool
	var first sync.Once
	roundTrip := make(chan time.Duration, 1)
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		isLease := strings.Contains(r.URL.Path, "/leases") && !r.URL.Query().Has("dryRun")
		switch sent := time.Now(); {
		case isLease && r.Method == http.MethodPost:
			hasLease.Store(true)
		case isLease && r.Method == http.MethodGet && hasLease.Load():
			defer first.Do(func() { roundTrip <- time.Since(sent) })
		case r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, ".history"):
			select {
			case took := <-roundTrip:
				w.edit("thief", lease, "{spec: {holderIdentity: thief}}")
				time.Sleep(2*took + 500*time.Millisecond)
			case <-r.Context().Done():
				t.Error("the Lease was not read beside the history")
			}
		}
		return next.RoundTrip(r)
	})
	_, err := w.try(w.set(with("name: app", configMap("c", ""))), noWait)
	w.wantError(err, "lost the Lease")
	for _, write := range w.takeWrites() {
		if !strings.Contains(write, "/leases") && !strings.HasSuffix(write, ".history") {
			t.Errorf("it sent %s", write)
		}
	}
}

func TestAFirstRecordThatHangsEndsWithTheAddonsTime(t *testing.T) {
	w := newWorld(t)
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, ".addon.app") {
			<-r.Context().Done()
			return nil, context.Cause(r.Context())
		}
		return next.RoundTrip(r)
	})
	r, _ := w.try(w.set(with("name: app", configMap("c", ""))), Options{Timeout: 200 * time.Millisecond})
	w.wantOutcomes(r, "app=failed")
	w.wantText(r.Addons[0].Error, "timed out after 200ms")
	w.wantThere(false, configMap("c", ""))
}
