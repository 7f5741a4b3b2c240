package plugin

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/kube"
)

const historyMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: kubectl-addons.history, namespace: kube-system}}"

func (w *world) history() []HistoryRun {
	w.Helper()
	report, err := History(w.Context(), w.cluster.Config, &manifests.Workspace{}, Options{})
	w.check(err)
	return report.Runs
}

func (w *world) wantHistory(want ...string) {
	w.Helper()
	var got []string
	for _, run := range w.history() {
		line := fmt.Sprintf("%d %s %s:", run.Number, run.Verb, run.Outcome)
		for _, a := range run.Addons {
			line += fmt.Sprintf(" %s[%s>%s]=%s", strings.TrimPrefix(a.Addon, "addon/"), a.From, a.To, a.Outcome)
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		w.Errorf("the history is\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (w *world) eventOf(run HistoryRun) string {
	w.Helper()
	u, err := w.client.Get(w.Context(), kube.Events.Ref("kube-system", "kubectl-addons."+run.ID), kube.Whole)
	w.check(err)
	if u == nil {
		return "none"
	}
	event, err := kube.As[corev1.Event](u)
	w.check(err)
	return event.Type + " " + event.Reason + " " + event.Message
}

func TestEveryRunThatWritesIsInTheHistory(t *testing.T) {
	w := newWorld(t)
	version := func(v string, more ...string) *manifests.Workspace {
		return w.set(with("name: app, version: "+v, append(more, configMap("c", "v: "+v))...), with("name: same", configMap("same", "")))
	}
	w.install(w.set(with("name: app, version: v1", configMap("c", "v: v1")), with("name: same", configMap("same", "")), with("name: old", configMap("old", ""))), noWait)
	w.install(version("v2"), Options{Prune: true})

	unasked := func(o Options) Options {
		o.Source = func() Source { t.Error("a run that does not write asked for its source"); return Source{} }
		return o
	}
	w.install(version("v2"), unasked(noWait))
	if i := slices.IndexFunc(w.takeRequests(), func(r string) bool { return strings.Contains(r, "history") || strings.Contains(r, "reviews") }); i >= 0 {
		t.Error("an unchanged install made a request for the history")
	}
	w.install(version("v3"), unasked(Options{DryRun: DryRunServer}))
	w.refused(version("v1"), noWait, "consent")

	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/rejected") && !r.URL.Query().Has("dryRun") {
			return answer(r, http.StatusBadRequest), nil
		}
		return next.RoundTrip(r)
	})
	bad := version("v3", configMap("rejected", ""))
	_, err := w.try(bad, Options{Atomic: true})
	w.wantError(err, "rolled back")
	_, err = w.try(bad, noWait)
	w.wantError(err, "failed")

	ctx, interrupt := context.WithCancel(w.Context())
	defer interrupt()
	_, err = Install(ctx, w.config, version("v4"), whenWaiting("applying", interrupt))
	w.wantError(err, "stopped")

	kill := func() {
		w.setFault(func(*http.Request, http.RoundTripper) (*http.Response, error) { return nil, errCut })
	}
	_, err = w.try(version("v5"), whenWaiting("applying", kill))
	w.wantError(err, "failed")
	w.setFault(nil)
	w.remove(lease)

	_, err = Uninstall(w.Context(), w.config, version("v5"), Options{Names: []string{"app"}, Confirm: yes})
	w.check(err)
	w.wantHistory(
		"1 install succeeded: app[>v1]=installed same[>]=installed old[>]=installed",
		"2 install succeeded: app[v1>v2]=updated old[>]=removed",
		"3 install rolled back: app[v2>v3]=failed",
		"4 install failed: app[v2>v3]=failed",
		"5 install interrupted: app[v3>v4]=failed",
		"6 install unfinished: app[v4>v5]=planned",
		"7 uninstall succeeded: app[v5>]=removed",
	)
	runs := w.history()
	for i, want := range []string{"Normal RunSucceeded", "app v1 -> v2 updated, addon/old removed", "Warning RunRolledBack", "Warning RunFailed", "Warning RunInterrupted", "none", "uninstall by admin"} {
		w.wantText(w.eventOf(runs[i]), want)
	}
}

func TestTheHistoryOutlastsLostAnswersAndOtherWriters(t *testing.T) {
	w := newWorld(t)
	w.put("a later release", strings.TrimSuffix(historyMap, "}")+`, data: {format: "1", runs.jsonl: '{"number":7,"id":"x","verb":"install","outcome":"succeeded","later":true}'}}`)
	var mu sync.Mutex
	sent := map[string]int{}
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		mu.Lock()
		defer mu.Unlock()
		sent[r.Method+r.URL.Path]++
		isOurs := strings.HasSuffix(r.URL.Path, ".history") || strings.HasSuffix(r.URL.Path, "/events")
		if err == nil && isOurs && r.Method != http.MethodGet && sent[r.Method+r.URL.Path]%3 == 1 {
			_ = response.Body.Close()
			return nil, io.ErrUnexpectedEOF
		}
		return response, err
	})
	if r := w.install(w.set(with("name: app", configMap("c", ""))), noWait); len(r.Warnings) > 0 {
		t.Error(r.Warnings)
	}
	w.wantHistory("7 install succeeded:", "8 install succeeded: app[>]=installed")
	w.wantText(w.field(historyMap, "data"), `"later":true`)
	// With the inventory's label, earlier releases would take it for a damaged record.
	w.wantField(historyMap, "metadata.labels", "map[kubectl-addons/history:true]")
}

func TestARunThatEndsLateLeavesTheNextRunsEntry(t *testing.T) {
	w := newWorld(t)
	version := func(v string) *manifests.Workspace {
		return w.set(with("name: app, version: "+v, configMap("c", "v: "+v)))
	}
	var historyWrites atomic.Int32
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method != http.MethodGet && strings.HasSuffix(r.URL.Path, ".history") && historyWrites.Add(1) == 2 {
			w.remove(lease)
			if _, err := Install(w.Context(), w.cluster.Config, version("v2"), noWait); err != nil {
				t.Error(err)
			}
		}
		return next.RoundTrip(r)
	})
	r := w.install(version("v1"), noWait)
	w.wantText(strings.Join(r.Warnings, "\n"), "the history will not say how this run ended: lost the Lease")
	w.wantHistory("1 install unfinished: app[>v1]=planned", "2 install succeeded: app[v1>v2]=updated")
}

func TestASlowHistoryTakesNoneOfAnAddonsTime(t *testing.T) {
	const timeout = 3 * time.Second
	w := newWorld(t)
	version := func(v string) *manifests.Workspace { return w.set(with("name: app", configMap("c", "v: "+v))) }
	w.install(version("a"), noWait)
	var historyWrites atomic.Int32
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		// Each run writes its entry twice.
		if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, ".history") && historyWrites.Add(1)%2 == 1 {
			time.Sleep(timeout + 100*time.Millisecond)
		}
		return next.RoundTrip(r)
	})
	w.install(version("b"), Options{Timeout: timeout})
	_, err := Uninstall(w.Context(), w.config, version("b"), Options{Names: []string{"app"}, Confirm: yes, Timeout: timeout})
	w.check(err)
	w.wantThere(false, configMap("c", ""))
}

func TestAHistoryThatCannotBeReadIsLeftAsItIs(t *testing.T) {
	for data, want := range map[string]string{
		`{format: "2", runs.jsonl: "{}"}`:     `has format "2", and this release reads only "1": upgrade`,
		`{format: "1", runs.jsonl: "\nhalf"}`: "line 2 of runs.jsonl is not a run",
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t)
			w.put("someone", strings.TrimSuffix(historyMap, "}")+", data: "+data+"}")
			before := w.get(historyMap).GetResourceVersion()
			r := w.install(w.set(with("name: app", configMap("c", ""))), noWait)
			w.wantText(strings.Join(r.Warnings, "\n"), "will not be in the history", want)
			w.wantField(historyMap, "metadata.resourceVersion", before)
			_, err := History(w.Context(), w.config, w.set(), Options{})
			w.wantError(err, want)
		})
	}
}

func TestTheHistoryNamesWhoActedAsWhom(t *testing.T) {
	w := newWorld(t)
	w.config.Impersonate = rest.ImpersonationConfig{UserName: w.ns}
	w.grant(`{apiGroups: ["", coordination.k8s.io], resources: [configmaps, leases], verbs: ["*"]}`)
	r := w.install(w.set(with("name: app", configMap("c", ""))), noWait)
	w.wantText(strings.Join(r.Warnings, "\n"), "this run leaves no Event", "forbidden")
	if run := w.history()[0]; run.User != w.ns || run.ImpersonatedBy != "admin" || run.Outcome != "succeeded" {
		t.Errorf("%+v", run)
	}
}

func TestARunGoesOnWithoutTheRightToItsHistory(t *testing.T) {
	w := newWorld(t)
	w.config.Impersonate = rest.ImpersonationConfig{UserName: w.ns}
	w.grant(`{apiGroups: ["", coordination.k8s.io], resources: [leases, events], verbs: ["*"]}, {apiGroups: [""], resources: [configmaps], verbs: [list, create, patch]},
		{apiGroups: [""], resources: [configmaps], resourceNames: [c], verbs: [get]}`)
	// As on a cluster before Kubernetes 1.28.
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, "selfsubjectreviews") {
			return answer(r, http.StatusNotFound), nil
		}
		return next.RoundTrip(r)
	})
	r := w.install(w.set(with("name: app", configMap("c", ""))), noWait)
	w.wantOutcomes(r, "app=installed")
	w.wantText(strings.Join(r.Warnings, "\n"), "will not say who made this run", "will not be in the history", "forbidden")
	w.wantThere(false, historyMap)
}

func TestAHandOverIsInTheHistory(t *testing.T) {
	w := newWorld(t)
	ws := w.set(with("name: app, version: v1", configMap("c", "a: b")))
	w.install(ws, noWait)
	request := HandOverRequest{Addons: map[string][]FluxObject{"addon/app": {{Object: w.parse(configMap("c", "a: b"))[0]}}}}
	for range 2 {
		_, err := HandOver(w.Context(), w.config, ws, request, Options{Confirm: yes})
		w.check(err)
	}
	w.wantHistory("1 install succeeded: app[>v1]=installed", "2 hand-over succeeded: app[v1>]=handed over")

	w.install(ws, Options{NoWait: true, Names: []string{"app"}, Adopt: true, Confirm: yes})
	report, err := History(w.Context(), w.config, ws, Options{})
	w.check(err)
	if len(report.Runs) != 3 || len(report.WayBack.Steps) > 0 {
		t.Errorf("taking it back must not be undone by an uninstall: %+v", report.WayBack)
	}
}
