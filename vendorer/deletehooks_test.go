package vendorer

import (
	"os/exec"
	"testing"

	"example.com/kubectl-addons/internal/testkit/testenv"
)

func TestDeleteHooksAreReviewedAndKustomizeDoesNotGetThem(t *testing.T) {
	s := newSite(t)
	role := func(events, resource string) string {
		return "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, " + metadata("r", events) +
			", rules: [{apiGroups: [''], resources: [" + resource + "], verbs: [get]}]}\n"
	}
	const binding = "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: r}, " +
		"roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: ann}]}\n"
	ordinary := role("", "pods") + binding
	s.local(ordinary, "")
	s.vendor(Options{})

	s.local(ordinary+role("pre-delete", "secrets")+account("lone", "post-delete")+account("test", "test"), "")
	a := s.vendor(Options{}).Addons[0]
	var changes []string
	for _, change := range a.Changes {
		changes = append(changes, string(change.Action)+" "+change.Object.Name+" "+change.Hook)
	}
	equal(t, []string{"added r pre-delete", "added lone post-delete"}, changes)
	if len(a.Findings) != 1 || a.Findings[0].Severity != High || len(a.Warnings) > 0 {
		t.Errorf("want only the hook's access to Secrets; findings: %+v, warnings: %q", a.Findings, a.Warnings)
	}

	built, err := exec.CommandContext(t.Context(), testenv.Tool(t, "kubectl"), "kustomize", s.path("manifests/addon/app")).Output()
	must(t, err)
	equal(t, testenv.Objects(t, ordinary)[0].Object["rules"], testenv.Objects(t, string(built))[0].Object["rules"])
	equal(t, 2, len(testenv.Objects(t, string(built))))
	wantDrift(t, s.check(Options{}))
}
