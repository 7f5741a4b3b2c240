package vendorer

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/testkit/testenv"
)

// metadata makes a hook of those events, or for none an ordinary object.
func metadata(name, events string) string {
	if events == "" {
		return fmt.Sprintf("metadata: {name: %q}", name)
	}
	return fmt.Sprintf("metadata: {name: %q, annotations: {helm.sh/hook: %q}}", name, events)
}

func account(name, events string) string {
	return "---\n{apiVersion: v1, kind: ServiceAccount, " + metadata(name, events) + "}\n"
}

func TestTwinsGetFilesOfTheirOwn(t *testing.T) {
	s := newSite(t)
	long := strings.Repeat("x", 90)
	twins := []string{
		account("worker", "pre-upgrade, pre-install"), account("worker", ""), account("worker", "post-install"), account("worker", ""),
		account("hooks", "pre-upgrade"), account("hooks", "post-install"), account("lone", "pre-install"),
		account(long, ""), account(long, "pre-install"),
	}
	s.local(strings.Join(twins, ""), "")
	s.vendor(Options{})
	hooks := map[string]string{}
	for _, f := range s.open().Lock.Addons[0].Files {
		name := strings.TrimPrefix(f.Path, "manifests/addon/app/")
		if len(name) > 100 {
			t.Errorf("%s is too long", name)
		}
		if f.Kind != "" && f.Name != long {
			hooks[strings.TrimPrefix(name, "serviceaccount_default_")] = f.Hook
		}
	}
	equal(t, map[string]string{
		"worker.yaml": "", "worker__pre-install.yaml": "pre-upgrade, pre-install", "worker__post-install.yaml": "post-install",
		"hooks__pre-upgrade.yaml": "pre-upgrade", "hooks__post-install.yaml": "post-install", "lone.yaml": "pre-install",
	}, hooks)

	built, err := exec.CommandContext(t.Context(), testenv.Tool(t, "kubectl"), "kustomize", s.path("manifests/addon/app")).Output()
	must(t, err)
	listed := map[string]string{}
	for _, u := range testenv.Objects(t, string(built)) {
		listed[u.GetName()] = object.Hook(u.Object)
	}
	equal(t, map[string]string{"worker": "", "hooks": "post-install", "lone": "pre-install", long: ""}, listed)

	files := s.open().Lock.Addons[0].Files
	slices.Reverse(twins)
	s.local(strings.Join(twins, ""), "")
	s.vendor(Options{})
	equal(t, files, s.open().Lock.Addons[0].Files)
}

func TestCopiesThatWouldMeetAreRefused(t *testing.T) {
	s := newSite(t)
	s.local(configMap("a", "1")+configMap("a", "2"), "")
	s.refuses(Options{}, "ConfigMap default/a: the addon ships it twice")
	s.local(account("a", "pre-install,pre-upgrade")+account("a", "Pre-Upgrade"), "")
	s.refuses(Options{}, "ServiceAccount default/a: the addon ships it twice as a pre-upgrade hook")
}

func TestAPatchReachesAllTwinsOrOne(t *testing.T) {
	s := newSite(t)
	label := func(selector, key string) string {
		return fmt.Sprintf("{target: {annotationSelector: %q}, patch: 'metadata: {labels: {%s: x}}'}", selector, key)
	}
	s.local(account("a", "")+account("a", "pre-install,pre-upgrade")+account("a", "post-install,post-upgrade"),
		"patches: [{patch: '{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, labels: {all: x}}}'}, "+
			label("!helm.sh/hook", "ordinary")+", "+label("helm.sh/hook=post-install", "post")+"]")
	s.vendor(Options{})
	for file, want := range map[string]map[string]string{
		"a.yaml": {"all": "x", "ordinary": "x"}, "a__pre-install.yaml": {"all": "x"}, "a__post-install.yaml": {"all": "x", "post": "x"},
	} {
		equal(t, want, testenv.Objects(t, s.snapshot()["manifests/addon/app/serviceaccount_default_"+file])[0].GetLabels())
	}
}

func TestTheReviewSeesEachTwin(t *testing.T) {
	s := newSite(t)
	role := func(events, resource string) string {
		return "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, " + metadata("r", events) +
			", rules: [{apiGroups: [''], resources: [" + resource + "], verbs: [get]}]}\n"
	}
	const binding = "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: r}, " +
		"roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: ann}]}\n"
	s.local(role("pre-upgrade", "pods")+role("", "pods")+binding, "")
	s.vendor(Options{})
	s.local(role("pre-upgrade", "secrets")+role("", "pods")+binding, "")
	a := s.vendor(Options{}).Addons[0]
	if len(a.Changes) != 1 || a.Changes[0].Hook != "pre-upgrade" || len(a.Findings) != 1 || a.Findings[0].Severity != High {
		t.Fatalf("changes: %+v, findings: %+v", a.Changes, a.Findings)
	}
	s.local(role("", "pods")+binding, "")
	a = s.vendor(Options{}).Addons[0]
	equal(t, []Change{{Object: a.Changes[0].Object, Hook: "pre-upgrade", Action: "removed"}}, a.Changes)
}

func TestTwoAddonsMayShipTheSameBytes(t *testing.T) {
	s := newSite(t)
	s.set("{name: a, source: {manifests: [a.yaml]}}", "{name: b, source: {manifests: [b.yaml]}}")
	s.write("a.yaml", configMap("a", "1")+configMap("shared", "1")+account("worker", ""))
	s.write("b.yaml", configMap("shared", "1"))
	s.vendor(Options{})
	wantDrift(t, s.check(Options{}))
	s.write("b.yaml", configMap("shared", "2"))
	s.refuses(Options{}, "ConfigMap default/shared is in both addon/a and addon/b", "differ")
	// The hook would replace the object that the other addon relies on.
	s.write("b.yaml", account("worker", "")+account("worker", "pre-install"))
	s.refuses(Options{}, "ServiceAccount default/worker is in both")
}
