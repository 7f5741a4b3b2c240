package plugin

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-addons/plugin/internal/execute"
	"example.com/kubectl-addons/plugin/internal/kube"
)

func pemOf(data []byte) string { return base64.StdEncoding.EncodeToString(data) }

// guard puts a webhook on Widgets, and returns once the API server calls it.
func (w *world) guard(clientConfig string) {
	hook := webhookFor("NS.test", "widgets", clientConfig)
	w.put("someone", crd("v1"), hook)
	w.Cleanup(func() { w.remove(hook) })
	w.eventually(func() bool {
		_, err := w.client.Create(w.Context(), w.ref(widget("probe")), w.parse(widget("probe"))[0], kube.Write{DryRun: true})
		return kube.IsWebhookDown(err)
	})
}

func TestAWebhookThatDoesNotAnswerIsRetriedAndThenNamed(t *testing.T) {
	w := newWorld(t)
	w.guard("service: {name: hook, namespace: NS}")
	r, err := w.try(w.set(with("name: app", widget("one"))), Options{Timeout: 2 * time.Second})
	w.wantError(err, "failed")
	w.wantText(r.Addons[0].Error, "Service NS/hook")
	if objects := r.Addons[0].Objects; len(objects) > 0 {
		t.Errorf("reported as written: %+v", objects)
	}
}

func TestAWebhookIsWaitedForButADenialIsNeverRetried(t *testing.T) {
	w := newWorld(t)
	var up atomic.Bool
	var denials atomic.Int32
	hook := httptest.NewTLSServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil || !up.Load() {
			http.Error(rw, "starting", http.StatusServiceUnavailable)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: review.Request.Name != "bad", Result: &metav1.Status{Message: "not that one"}}
		if !review.Response.Allowed {
			denials.Add(1)
		}
		_ = json.NewEncoder(rw).Encode(review)
	}))
	defer hook.Close()
	ca := pemOf(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw}))
	w.guard(fmt.Sprintf("url: %q, caBundle: %s", hook.URL, ca))

	_, err := w.try(w.set(with("name: app", widget("bad"))), whenWaiting("webhook", func() { up.Store(true) }))
	w.wantError(err, "failed")
	w.refused(w.set(with("name: app", widget("bad"))), Options{}, "not that one")
	if n := denials.Load(); n != 2 {
		t.Errorf("%d denials in two runs", n)
	}
	up.Store(false)
	w.install(w.set(with("name: app", widget("good"))), whenWaiting("webhook", func() { up.Store(true) }))
}

func TestAnAPIServiceWithNoBackendHoldsUpNobodyAndDeletesNothing(t *testing.T) {
	w := newWorld(t)
	dead := `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.NS.test},
		spec: {group: NS.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {name: none, namespace: NS}}}`
	w.install(w.set(with("name: app", configMap("a", ""))), noWait)
	// The record lists an object of the group from when its backend was up.
	record := w.inventory().Addons["addon/app"]
	w.recordObject(record, widget("one"))
	defer w.remove(dead)

	r, err := w.try(w.set(with("name: dead", dead), with("name: fine", configMap("fine", ""))), Options{Timeout: 2 * time.Second})
	w.wantError(err, "addon/dead failed")
	w.wantOutcomes(r, "dead=failed fine=installed")
	w.eventually(func() bool { return w.client.Discover(t.Context()) == nil && w.client.APIs().Down[w.ns+".test"] })

	r = w.install(w.set(with("name: app", configMap("a", "v: two"))), noWait)
	w.wantText(strings.Join(r.Warnings, "\n"), "Widget NS/one is not deleted for now")
	if n := len(w.inventory().Addons["addon/app"].Objects); n != 2 {
		t.Errorf("the inventory lists %d objects, want 2", n)
	}
}

func TestUsersOfARunTimeAPIWaitForDiscovery(t *testing.T) {
	w := newWorld(t)
	user := with("name: user", widget("one"))
	w.refused(w.set(user), noWait, "provides: [NS.test]")
	w.install(w.set(user, with("name: operator, provides: [NS.test]", configMap("op", ""))), whenWaiting("API group", func() { w.put("operator", crd("v1")) }))
	w.wantThere(true, widget("one"))
}

func TestStatusDoesNotCallTheUndiscoverableDeleted(t *testing.T) {
	w := newWorld(t)
	ws := w.set(with("name: app, provides: [NS.test]", widget("one")))
	w.put("someone", crd("v1"))
	w.ref(widget("one"))
	w.install(ws, noWait)
	backend := "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.NS.test}}"
	w.edit("someone", backend, "{metadata: {labels: null}, spec: {service: {name: none, namespace: NS}, insecureSkipTLSVerify: true}}")
	w.Cleanup(func() { w.remove(backend) })
	w.eventually(func() bool { return w.client.Discover(t.Context()) == nil && w.client.APIs().Down[w.ns+".test"] })
	status, err := Status(t.Context(), w.config, ws, Options{})
	w.check(err)
	if a := status.Addons[0]; len(a.Drift) > 0 || !strings.Contains(fmt.Sprint(a.Unhealthy), "its API does not answer") {
		t.Errorf("%+v", a)
	}
}

func TestAUserWhoMayNotListCanStillWait(t *testing.T) {
	w := newWorld(t)
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, "/deployments") {
			return answer(r, http.StatusForbidden), nil
		}
		return next.RoundTrip(r)
	})
	web := deployment("web", "")
	w.install(w.set(with("name: app", web)), whenWaiting("Deployment", func() { w.makeReady(web) }))
}

func TestWithoutWaitingCRDsAreStillEstablishedUnlessThereAreDozensThatNothingUses(t *testing.T) {
	w := newWorld(t)
	if r := w.install(w.set(with("name: few", crd("v1"))), noWait); len(r.Warnings) > 0 {
		t.Error(r.Warnings)
	}
	w.wantText(w.field(crd("v1"), "status.conditions"), "status:True type:Established")

	var many []string
	for i := range execute.ManyCRDs + 1 {
		many = append(many, strings.ReplaceAll(crd("v1"), "NS.test", fmt.Sprintf("g%d.NS.test", i)))
	}
	used := strings.Replace(widget("one"), "NS.test", "g0.NS.test", 1)
	r := w.install(w.setWith("name: two", with("name: many", append(many, used)...)), noWait)
	w.wantText(fmt.Sprint(r.Warnings), "of 33 new CRDs")
	w.wantThere(true, used)
}
