package plugin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/kubectl-addons/plugin/internal/execute"
)

// manyCRDs is an addon that makes a run one of many CRDs. holdCRD keeps them off the server, which would take long over them.
func manyCRDs() entry {
	var crds []string
	for i := range execute.ManyCRDs {
		crds = append(crds, strings.ReplaceAll(crd("v1"), "NS.test", fmt.Sprintf("g%d.NS.filler", i)))
	}
	return with("name: filler", crds...)
}

// holdCRD holds the write of the Widget CRD until a write to suffix is answered, or patience ends. Then it has it refused, or lets it through.
func (w *world) holdCRD(suffix string, patience time.Duration, refuse bool) {
	written, signal := context.WithCancel(w.Context())
	w.Cleanup(signal)
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method != http.MethodPatch || r.URL.Query().Has("dryRun") {
			return next.RoundTrip(r)
		}
		isWidgets := strings.HasSuffix(r.URL.Path, w.expand("/widgets.NS.test"))
		if isWidgets {
			select {
			case <-written.Done():
			case <-time.After(patience):
			}
		}
		if isWidgets && refuse || strings.HasSuffix(r.URL.Path, ".filler") {
			return answer(r, http.StatusBadRequest), nil
		}
		if strings.HasSuffix(r.URL.Path, suffix) {
			defer signal()
		}
		return next.RoundTrip(r)
	})
}

const (
	webService  = "{apiVersion: v1, kind: Service, metadata: {name: web, namespace: NS}, spec: {ports: [{port: 80}]}}"
	loginSecret = "{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: NS}}"
)

func TestAmongManyCRDsAServiceWaitsOnlyForItsNamespace(t *testing.T) {
	w := newWorld(t)
	hasService, signal := context.WithTimeout(w.Context(), time.Minute)
	defer signal()
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		switch path := r.URL.Path; {
		case r.Method != http.MethodPatch || r.URL.Query().Has("dryRun"):
		case strings.HasSuffix(path, ".filler"):
			return answer(r, http.StatusBadRequest), nil
		case strings.HasSuffix(path, w.expand("/namespaces/NS-own")):
			time.Sleep(300 * time.Millisecond) // a Service that went ahead would be refused
		case strings.HasSuffix(path, "/configmaps/conf"):
			<-hasService.Done()
		case strings.HasSuffix(path, "/services/web"):
			defer signal()
		}
		return next.RoundTrip(r)
	})
	namespace := "{apiVersion: v1, kind: Namespace, metadata: {name: NS-own}}"
	service := strings.Replace(webService, "namespace: NS", "namespace: NS-own", 1)
	r, _ := w.try(w.set(with("name: app", deployment("web", ""), service, configMap("conf", ""), namespace, crd("v1")), manyCRDs()), noWait)
	w.wantOutcomes(r, "app=installed filler=failed")
	if !errors.Is(hasService.Err(), context.Canceled) {
		t.Error("the Service waited for the ConfigMap")
	}
	w.wantOrder("PATCH /namespaces/NS-own", "PATCH /services/web", "PATCH /deployments/web")
}

func TestManyCRDsLetAnotherAddonsServiceGoFirst(t *testing.T) {
	w := newWorld(t)
	// The lead begins after the Lease is taken, so a slow machine cannot make it seem too short.
	var leased atomic.Pointer[time.Time]
	hasCRD, signal := context.WithTimeout(w.Context(), time.Minute)
	defer signal()
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		switch path := r.URL.Path; {
		case r.Method == http.MethodGet || r.URL.Query().Has("dryRun"):
		case r.Method == http.MethodPost && strings.HasSuffix(path, "/leases"):
			leased.Store(new(time.Now()))
		case strings.HasSuffix(path, "/services/web"):
			<-hasCRD.Done()
		case strings.HasSuffix(path, w.expand(".NS.filler")):
			if time.Since(*leased.Load()) < execute.MaxServiceLead {
				t.Errorf("%s did not wait for the Service", path)
			}
			signal()
			return answer(r, http.StatusBadRequest), nil
		}
		return next.RoundTrip(r)
	})
	r, _ := w.try(w.set(with("name: app", webService, crd("v1")), manyCRDs()), noWait)
	w.wantOutcomes(r, "app=installed filler=failed")
	if !errors.Is(hasCRD.Err(), context.Canceled) {
		t.Error("a Service that does not get in held up the CRDs for good")
	}
}

func TestAmongManyCRDsWhatRunsNothingGoesBesideThem(t *testing.T) {
	w := newWorld(t)
	app := with("name: app, namespace: NS-new", widget("one"), deployment("web", ""), webService, loginSecret, configMap("conf", ""), crd("v1"))
	w.holdCRD("/secrets/login", time.Minute, false)
	r, err := w.try(w.set(app, manyCRDs()), noWait)
	w.wantError(err, "addon/filler failed")
	w.wantOutcomes(r, "app=installed filler=failed")
	w.wantOrder("PATCH /kubectl-addons.addon.app", "POST /namespaces", "PATCH /conf", "PATCH /secrets/login", "PATCH /deployments/web", "PATCH /widgets/one")
	w.settled(w.set(app, manyCRDs()), Options{NoWait: true, Names: []string{"app"}})
}

func TestARefusedCRDAmongManyStartsNoWorkloadAndIsRolledBack(t *testing.T) {
	w := newControlledWorld(t)
	conf, web := configMap("conf", ""), deployment("web", "")
	ws := w.set(with("name: app", web, webService, conf, crd("v1")), manyCRDs())
	w.holdCRD("/services/web", time.Minute, true)
	r, err := w.try(ws, Options{Atomic: true})
	w.wantError(err, "rolled back")
	writes := strings.Join(w.takeWrites(), "\n")
	w.wantText(writes, "PATCH /api/v1/namespaces/NS/services/web")
	if strings.Contains(writes, "/deployments/web") || len(r.NotRestored) > 0 {
		t.Errorf("not restored: %v; writes:\n%s", r.NotRestored, writes)
	}
	w.wantThere(false, conf, webService, web)
}

func TestWhatARefusedCRDCouldHarmWaitsForIt(t *testing.T) {
	conf := configMap("conf", "v: new")
	for name, c := range map[string]struct {
		objects []string
		before  func(*world)
		few     bool
	}{
		"a run with few CRDs": {few: true},
		"an upgrade":          {before: func(w *world) { w.install(w.set(with("name: app", configMap("old", ""))), noWait) }},
		"an adoption":         {before: func(w *world) { w.put("kubectl-create", configMap("conf", "v: old")) }},
		"a claim":             {objects: []string{claim}},
		"a kept object":       {objects: []string{configMap("kept", "", "annotations: {helm.sh/resource-policy: keep}")}},
		"a pre-install hook":  {objects: []string{configMap("hook", "", "annotations: {helm.sh/hook: pre-install}")}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if c.before != nil {
				c.before(w)
			}
			entries := []entry{with("name: app", append(c.objects, conf, crd("v1"))...)}
			if !c.few {
				entries = append(entries, manyCRDs())
			}
			w.holdCRD("/conf", 300*time.Millisecond, true)
			_, err := w.try(w.set(entries...), Options{NoWait: true, Adopt: true})
			w.wantError(err, "addon/app", "failed")
			if writes := w.takeWrites(); slices.ContainsFunc(writes, func(r string) bool { return strings.Contains(r, w.expand("/namespaces/NS/")) }) {
				t.Errorf("it wrote before its CRD was in:\n%s", strings.Join(writes, "\n"))
			}
		})
	}
}

func TestDiscoveryGoesBesideTheFirstRequestOnItsConnection(t *testing.T) {
	w := newWorld(t)
	var connections atomic.Int32
	w.config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		connections.Add(1)
		return (&net.Dialer{}).DialContext(ctx, network, address)
	}
	discovering, signal := context.WithTimeout(w.Context(), time.Minute)
	defer signal()
	var first sync.Once
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.URL.Path == "/api" {
			signal()
		}
		response, err := next.RoundTrip(r)
		if r.URL.Path == "/api/v1/namespaces" {
			first.Do(func() { <-discovering.Done() })
		}
		return response, err
	})
	w.status(w.set(with("name: app", configMap("c", ""))))
	if !errors.Is(discovering.Err(), context.Canceled) || connections.Load() != 1 {
		t.Errorf("discovery: %v; %d connections", discovering.Err(), connections.Load())
	}
}
