package plugin

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/inventory"
)

const threeEnvironments = `
environments:
- {name: dev, contexts: ["dev-?", "both"], addons: [{name: app, variables: {WHERE: dev}}]}
- {name: staging, addons: [{name: app, variables: {WHERE: staging}}]}
- name: prod
  contexts: ["arn:*prod", "bot?"]
  addons: [{name: app, variables: {WHERE: prod, KEY: {secret: true, default: none}}}]`

var placed = configMap("placed", `where: "${WHERE}", size: "${SIZE}", token: "${TOKEN}"`)

// environments makes a workspace of one addon, whose object says which environment it was installed for.
func (w *world) environments(header string) *manifests.Workspace {
	w.Helper()
	text := "apiVersion: kubectl-addons/v1\nkind: AddonSet\n" + header +
		"\naddons: [{name: app, source: {manifests: [x]}, variables: {WHERE: nowhere, SIZE: small, TOKEN: {secret: true, default: none}}}]"
	ws, err := manifests.Open(fstest.MapFS{manifests.SetFile: {Data: []byte(text)}})
	w.check(err)
	names := ws.Set.EnvironmentNames()
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		narrowed := w.in(ws, name)
		testenv.Vendor(w, narrowed, narrowed.Set.Addons[0], w.parse(placed))
	}
	return ws
}

func (w *world) in(ws *manifests.Workspace, environment string) *manifests.Workspace {
	w.Helper()
	narrowed, err := ws.ForEnvironment(environment)
	w.check(err)
	return narrowed
}

func (w *world) wantRemembered(want inventory.Environments) {
	w.Helper()
	if got := w.inventory().Environments; !maps.Equal(got, want) {
		w.Errorf("the cluster remembers %v, want %v", got, want)
	}
}

func codeOf(err error) string {
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		return refused.Refusals[0].Code
	}
	return fmt.Sprint(err)
}

func TestWhichEnvironmentAClusterGets(t *testing.T) {
	w := newWorld(t)
	ws := w.environments("name: one" + threeEnvironments)
	const arn, wrong, unchosen = "arn:aws:eks:eu-1:1:cluster/prod", "WrongEnvironment", "EnvironmentNotChosen"
	remembers := ""
	for _, c := range []struct{ remembered, named, context, want string }{
		{"", "", "dev-1", "dev"},
		{"", "", arn, "prod"},
		{"", "staging", "other", "staging"},
		{"", "", "dev-12", unchosen},
		{"", "", "", unchosen},
		{"", "dev", "both", unchosen},
		{"", "dev", arn, wrong},
		{"", "staging", arn, wrong},
		{"", "prod", "other", wrong},
		{"", "prod", "", wrong},
		{"prod", "", "other", "prod"},
		{"prod", "prod", "", "prod"},
		{"prod", "", arn, "prod"},
		{"prod", "staging", "other", wrong},
		{"prod", "", "dev-1", wrong},
		{"prod", "dev", "dev-1", wrong},
		{"prod", "prod", "dev-1", wrong},
		{"prod", "prod", "both", unchosen},
	} {
		if c.remembered != remembers {
			w.install(ws, Options{SwitchEnvironment: c.remembered})
			remembers = c.remembered
		}
		named := ws
		if c.named != "" {
			named = w.in(ws, c.named)
		}
		o := Options{Names: []string{"app"}, Context: c.context, Adopt: true, Prune: true, Confirm: yes}
		w.takeRequests()
		got, err := Environment(t.Context(), w.config, named, o)
		if err == nil {
			diff, err := Diff(t.Context(), w.config, named, o)
			w.check(err)
			status, err := Status(t.Context(), w.config, named, o)
			w.check(err)
			if got != c.want || diff.Environment != got || status.Environment != got {
				t.Errorf("%+v: got %s, %s for a diff and %s for a status", c, got, diff.Environment, status.Environment)
			}
			continue
		}
		_, installErr := Install(t.Context(), w.config, named, o)
		_, diffErr := Diff(t.Context(), w.config, named, o)
		_, statusErr := Status(t.Context(), w.config, named, o)
		_, uninstallErr := Uninstall(t.Context(), w.config, named, o)
		for _, err := range []error{err, installErr, diffErr, statusErr, uninstallErr} {
			if codeOf(err) != c.want {
				t.Errorf("%+v: %v", c, err)
			}
		}
		w.wantRemembered(map[string]inventory.Environments{"prod": {"one": "prod"}}[c.remembered])
		w.wantNoWrites()
	}
	w.wantField(placed, "data.where", "prod")
}

func TestASwitchLeavesTheOldValuesBehind(t *testing.T) {
	w := newWorld(t)
	ws := w.environments("name: one" + threeEnvironments)
	given := map[string]string{"SIZE": "large", "TOKEN": "for-staging", "KEY": "only-for-prod"}
	w.install(w.in(ws, "staging"), Options{Variables: given, Mirrors: []string{"a.test=b.test"}})
	if got := w.inventory().Cluster.Sets["one"].Variables; !maps.Equal(got, map[string]string{"SIZE": "large"}) {
		t.Errorf("remembered %v", got)
	}
	w.refused(ws, Options{Variables: map[string]string{"KEYS": "x"}}, `did you mean "KEY"`)
	w.refused(w.in(ws, "dev"), Options{SwitchEnvironment: "prod"}, "must be the same")
	w.refused(ws, Options{SwitchEnvironment: "prd"}, `did you mean "prod"`)
	w.refused(ws, Options{SwitchEnvironment: "prod"}, "TOKEN was given last time")
	o := Options{SwitchEnvironment: "prod", Variables: map[string]string{"TOKEN": "for-prod"}, Names: []string{"app"}}
	w.refused(ws, o, "leave out the names")

	o.Names = nil
	w.wantText(strings.Join(w.install(ws, o).Warnings, "\n"), "from staging to prod", "forgotten in prod: SIZE")
	w.wantField(placed, "data", "map[size:small token:for-prod where:prod]")
	if got := w.inventory().Cluster.Sets["one"].Mirrors; got["a.test"] != "b.test" {
		t.Errorf("the mirrors are %v", got)
	}
	w.settled(ws, Options{Variables: o.Variables})
}

func TestASwitchThatIsCutOffAnywhereMixesNothing(t *testing.T) {
	w := newWorld(t)
	ws := w.environments("name: one" + threeEnvironments)
	for allowed := int32(0); ; allowed++ {
		w.install(ws, Options{SwitchEnvironment: "dev", Variables: map[string]string{"SIZE": "large"}})
		var sent atomic.Int32
		w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if r.Method == http.MethodPatch && !r.URL.Query().Has("dryRun") && sent.Add(1) > allowed {
				return answer(r, http.StatusForbidden), nil
			}
			return next.RoundTrip(r)
		})
		_, err := w.try(ws, Options{SwitchEnvironment: "prod"})
		w.setFault(nil)
		remembered := w.inventory().Environments["one"]
		if w.field(placed, "data.where") == "prod" && remembered != "prod" {
			t.Errorf("after %d writes, prod is on a cluster that remembers %q", allowed, remembered)
		}
		w.install(ws, noWait)
		w.wantField(placed, "data", map[string]string{"dev": "map[size:large token:none where:dev]", "prod": "map[size:small token:none where:prod]"}[remembered])
		if err == nil {
			if allowed < 3 {
				t.Errorf("a switch took only %d writes", allowed)
			}
			return
		}
	}
}

func TestAnAtomicSwitchThatFailsIsTakenBack(t *testing.T) {
	w := newWorld(t)
	ws := w.environments("name: one" + threeEnvironments)
	w.install(ws, Options{Context: "dev-1", Variables: map[string]string{"SIZE": "large"}})
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodPatch && !r.URL.Query().Has("dryRun") && strings.HasSuffix(r.URL.Path, "/placed") {
			return answer(r, http.StatusForbidden), nil
		}
		return next.RoundTrip(r)
	})
	_, err := w.try(ws, Options{SwitchEnvironment: "prod", Atomic: true})
	w.wantError(err, "rolled back")
	w.setFault(nil)
	w.install(ws, noWait)
	w.wantField(placed, "data", "map[size:large token:none where:dev]")
}

func TestAClusterKeepsItsEnvironment(t *testing.T) {
	w := newWorld(t)
	plain, ws := w.environments("name: one"), w.environments("name: one\nenvironments: [{name: dev}, {name: prod}]")
	w.install(plain, Options{Variables: map[string]string{"SIZE": "large"}})
	w.wantRemembered(nil)

	if w.install(w.in(ws, "prod"), noWait).Differs() {
		t.Error("joining changed an addon")
	}
	if writes := w.takeWrites(); slices.ContainsFunc(writes, func(r string) bool { return !strings.Contains(r, "/kube-system/") }) {
		t.Errorf("joining wrote %v", writes)
	}
	w.settled(ws, noWait)
	w.refused(plain, noWait, "has no `environments`", "--switch-environment none")
	w.refused(w.environments("name: one\nenvironments: [{name: production}]"), noWait, "no such environment", "production")

	w.refused(w.in(w.environments("name: two\nenvironments: [{name: dev}, {name: prod}]"), "dev"), noWait, "is prod (by the set one)")
	w.refused(w.in(w.environments("name: two\nenvironments: [{name: dev}]"), "dev"), Options{Adopt: true}, "is prod (by the set one)")
	w.refused(w.environments("name: two"), Options{Adopt: true}, "is prod (by the set one)")
	w.install(w.setWith("name: unrelated", with("name: other", configMap("other", ""))), noWait)

	_, err := w.uninstall(ws, Options{Confirm: yes}, "app")
	w.check(err)
	w.refused(w.in(ws, "dev"), noWait, "environment is prod, and this run is for dev")

	// Leaving keeps the values, but is no way to carry them to another environment.
	w.install(plain, Options{SwitchEnvironment: "none"})
	w.wantRemembered(nil)
	w.wantField(placed, "data.size", "large")
	w.install(w.in(ws, "dev"), Options{Variables: map[string]string{"WHERE": "here"}})
	w.wantField(placed, "data.size", "small")

	w.install(w.environments("name: two\nenvironments: [{name: dev}, {name: prod}]"), Options{Adopt: true})
	w.wantRemembered(inventory.Environments{"one": "dev", "two": "dev"})
	w.wantField(placed, "data.where", "here")

	// What a former name left behind does not count against the set that has the addons.
	w.install(w.environments("name: two\nenvironments: [{name: dev}, {name: prod}]"), Options{SwitchEnvironment: "prod"})
	w.refused(w.in(w.environments("name: three\nenvironments: [{name: dev}, {name: prod}]"), "dev"), Options{Adopt: true}, "is prod (by the set two)")
}

func TestOfTwoFirstInstallsOnlyOneGivesTheEnvironment(t *testing.T) {
	w := newWorld(t)
	ws := w.environments("name: one\nenvironments: [{name: dev}, {name: prod}]")
	// With the addon in place, the environment is all that either has to write.
	w.install(w.environments("name: one"), noWait)
	_, err := w.try(w.in(ws, "dev"), whenWaiting("Environment: dev", func() { w.install(w.in(ws, "prod"), noWait) }))
	if codeOf(err) != "OtherRun" {
		t.Errorf("the slower run gave %v", err)
	}
	w.wantRemembered(inventory.Environments{"one": "prod"})
}
