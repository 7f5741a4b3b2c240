package review

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/lock"
)

func line(f Finding) string {
	return fmt.Sprintf("%s %s %s: %s", f.Severity, f.Rule, f.Object, f.Message)
}

// wantFindings expects a finding that starts with each of want, and returns the others.
func wantFindings(t *testing.T, result Result, want []string) []Finding {
	t.Helper()
	others := slices.Clone(result.Findings)
	for _, prefix := range want {
		if i := slices.IndexFunc(others, func(f Finding) bool { return strings.HasPrefix(line(f), prefix) }); i >= 0 {
			others = slices.Delete(others, i, i+1)
		} else {
			t.Errorf("missing: %s", prefix)
		}
	}
	return others
}

func compareYAML(t *testing.T, before, after string) Result {
	return Compare(Snapshot{Objects: testenv.Objects(t, before)}, Snapshot{Objects: testenv.Objects(t, after)}, "1.34")
}

func doc(apiVersion, kind, name, fields string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}\n", apiVersion, kind, name, fields)
}

const rbac = "rbac.authorization.k8s.io/v1"

func role(name, resources, verbs string) string {
	return doc(rbac, "ClusterRole", name, "rules: [{apiGroups: [''], resources: "+resources+", verbs: "+verbs+"}]")
}

func bind(role, user string) string {
	return doc(rbac, "ClusterRoleBinding", role+"-"+user, "roleRef: {kind: ClusterRole, name: "+role+"}, subjects: [{kind: User, name: "+user+"}]")
}

func daemon(pod, container string) string {
	return doc("apps/v1", "DaemonSet", "d", "spec: {template: {spec: {containers: [{name: c, "+container+"}], "+pod+"}}}")
}

func hook(resources, fields string) string {
	return doc("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "m",
		"webhooks: [{name: h, rules: [{operations: [CREATE], apiGroups: [example.com], resources: "+resources+"}], "+fields+"}]")
}

func crd(schema string) string {
	return doc("apiextensions.k8s.io/v1", "CustomResourceDefinition", "c", "spec: {versions: [{name: v1, served: true, schema: {openAPIV3Schema: "+schema+"}}]}")
}

func TestRules(t *testing.T) {
	const hostVolume = "volumes: [{name: v, hostPath: {path: /etc/}}]"
	const skips = "namespaceSelector: {matchExpressions: [{key: k, operator: NotIn, values: %s}]}"
	reader := role("r", "[nodes]", "[get]")
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"verb":             {reader + bind("r", "u"), role("r", "[nodes]", "[get, list]") + bind("r", "u"), []string{"medium permissions ClusterRole r: User u gains list on nodes cluster-wide"}},
		"subject":          {reader + bind("r", "u"), reader + bind("r", "u") + bind("r", "v"), []string{"medium permissions ClusterRole r: User v gains get on nodes"}},
		"renamed role":     {reader + bind("r", "u"), role("s", "[nodes]", "[get]") + bind("s", "u"), nil},
		"narrowed role":    {role("r", "['*']", "['*']") + bind("r", "u"), role("r", "[pods/exec]", "[create]") + bind("r", "u"), nil},
		"subresource":      {reader + bind("r", "u"), role("r", "[nodes/proxy]", "[get]") + bind("r", "u"), []string{"high permissions ClusterRole r: User u gains get on nodes/proxy"}},
		"lost name limit":  {role("r", "[secrets], resourceNames: [a]", "[get]") + bind("r", "u"), role("r", "[secrets]", "[get]") + bind("r", "u"), []string{"high permissions ClusterRole r: User u gains get on secrets"}},
		"built-in role":    {"", bind("cluster-admin", "u"), []string{"high permissions ClusterRoleBinding cluster-admin-u: User u now holds ClusterRole cluster-admin"}},
		"unbound role":     {"", reader, []string{"low permissions ClusterRole r: whoever is bound to it gains get on nodes"}},
		"namespace to all": {reader + strings.Replace(bind("r", "u"), "ClusterRoleBinding, metadata: {", "RoleBinding, metadata: {namespace: ns, ", 1), reader + bind("r", "u"), []string{"medium permissions ClusterRole r: User u gains get on nodes cluster-wide"}},
		"aggregated":       {reader, role("r, labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}", "[nodes]", "[get]"), []string{"medium permissions ClusterRole r: every holder of ClusterRole view gains get on nodes"}},
		"aggregating": {
			"", role("r, labels: {a: b}", "[nodes]", "[get]") + doc(rbac, "ClusterRole", "all", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}") + bind("all", "u"),
			[]string{"medium permissions ClusterRole all: User u gains get on nodes", "low permissions ClusterRole r"},
		},
		"host access": {daemon("", ""), daemon("hostPID: true, "+hostVolume, "securityContext: {privileged: true, capabilities: {add: [SYS_ADMIN, NET_RAW]}}"), []string{
			"high host-namespace DaemonSet d: now uses hostPID", "high host-path DaemonSet d: now mounts host path /etc", "high privilege DaemonSet d: container c is now privileged",
			"high capability DaemonSet d: container c gains capability SYS_ADMIN", "medium capability DaemonSet d: container c gains capability NET_RAW",
		}},
		"now writable":    {daemon(hostVolume, "volumeMounts: [{name: v, readOnly: true}]"), daemon(hostVolume, "volumeMounts: [{name: v}]"), []string{"high host-path DaemonSet d: now mounts host path /etc, writable"}},
		"now read-only":   {daemon(hostVolume, "volumeMounts: [{name: v}]"), daemon(hostVolume, "volumeMounts: [{name: v, readOnly: true}]"), nil},
		"restraint lost":  {daemon("securityContext: {runAsNonRoot: true}", ""), daemon("", ""), []string{"medium privilege DaemonSet d: container c no longer has runAsNonRoot"}},
		"restraint moved": {daemon("securityContext: {runAsNonRoot: true}", ""), daemon("", "securityContext: {runAsNonRoot: true}"), nil},
		"new webhook":     {"", hook("[a]", ""), []string{"medium webhook MutatingWebhookConfiguration m: new webhook h intercepts CREATE on a.example.com"}},
		"core webhook":    {"", strings.Replace(hook("[pods]", ""), "example.com", "''", 1), []string{"high webhook MutatingWebhookConfiguration m: new webhook h intercepts CREATE on pods"}},
		"wider webhook": {hook("[a]", "failurePolicy: Ignore, "+fmt.Sprintf(skips, "[x]")), hook("[a, b]", ""), []string{
			"medium webhook MutatingWebhookConfiguration m: webhook h now also intercepts CREATE on b.example.com",
			"medium webhook MutatingWebhookConfiguration m: webhook h is no longer limited by namespaceSelector k!=x",
			"medium webhook MutatingWebhookConfiguration m: webhook h now blocks",
		}},
		"narrower webhook":       {hook("['*']", fmt.Sprintf(skips, "[x]")), hook("[a]", fmt.Sprintf(skips, "[x, z]")), nil},
		"defaulted and required": {crd("{properties: {a: {}}}"), crd("{required: [a], properties: {a: {default: 1}, b: {required: [c]}}}"), nil},
		"narrowed field": {crd("{properties: {a: {type: string}, b: {enum: [1, 2]}, c: {enum: [1]}}}"), crd("{properties: {a: {type: integer}, b: {enum: [1]}, c: {enum: [1, 2]}}}"), []string{
			"medium crd-field-narrowed CustomResourceDefinition c: v1 changes the type or drops allowed values of: a, b",
		}},
		"selector":            {doc("apps/v1", "Deployment", "d", "spec: {selector: {a: b}}"), doc("apps/v1", "Deployment", "d", "spec: {selector: {a: c}}"), []string{"high immutable-field Deployment d: spec.selector"}},
		"job":                 {doc("batch/v1", "Job", "j", "spec: {template: {a: b}}"), doc("batch/v1", "Job", "j", "spec: {template: {a: c}}"), []string{"low immutable-field Job j: spec.template"}},
		"immutable data":      {doc("v1", "ConfigMap", "c", "immutable: true, data: {a: b}"), doc("v1", "ConfigMap", "c", "immutable: true, data: {a: c}"), []string{"high immutable-field ConfigMap c: data"}},
		"default spelled out": {doc("v1", "Secret", "s", ""), doc("v1", "Secret", "s", "type: Opaque"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			for _, f := range wantFindings(t, compareYAML(t, c.before, c.after), c.want) {
				t.Errorf("unexpected: %s", line(f))
			}
		})
	}
}

func TestImages(t *testing.T) {
	both, one := []string{"linux/amd64", "linux/arm64/v8"}, []string{"linux/amd64"}
	before := []lock.Image{{Name: "a:1", Platforms: both}, {Name: "b:1", Platforms: both}, {Name: "c:1", Platforms: both}, {Name: "d:1", Platforms: both}}
	after := []lock.Image{
		{Name: "docker.io/library/a:2", Platforms: one}, {Name: "b:2", Platforms: []string{"linux/amd64", "linux/arm64"}},
		{Name: "example.com:5000/moved/c:2", Platforms: one}, {Name: "d:2"},
	}
	for _, f := range wantFindings(t, Compare(Snapshot{Images: before}, Snapshot{Images: after}, "1.34"), []string{
		"high lost-platform  : docker.io/library/a:2 is no longer built for linux/arm64/v8",
		"high lost-platform  : example.com:5000/moved/c:2",
		"medium new-registry  : example.com:5000/moved/c:2 comes from example.com:5000",
	}) {
		t.Errorf("unexpected: %s", line(f))
	}
}

func TestChanges(t *testing.T) {
	long := strings.Repeat("é", 300)
	result := compareYAML(t,
		daemon("", "image: 'a:1', args: [-a, -c], env: [{name: A}, {name: B}]")+doc("v1", "ConfigMap", "c", `data: {app.conf: "a\nb\nc\n", port: "1", z: `+long+"1}")+
			crd("{description: a, properties: {a: {}, b: {}}}")+doc("v1", "Service", "gone", ""),
		daemon("", "image: 'a:2', args: [-a, -b, -c], env: [{name: B}, {name: A}]")+doc("v1", "ConfigMap", "c", `data: {app.conf: "a\nB\nc\n", z: `+long+"2}")+
			crd("{description: b, properties: {a: {maximum: 1}, c: {properties: {d: {}}}}}")+doc("v1", "Service", "new", ""))
	var got []string
	for _, change := range result.Changes {
		got = append(got, fmt.Sprint(change.Action, " ", change.Object))
		for _, field := range change.Fields {
			got = append(got, field.String())
		}
	}
	if diff := cmp.Diff([]string{
		"changed ConfigMap c",
		`data["app.conf"] (line 2): "b" -> "B"`,
		`data.port: removed "1"`,
		fmt.Sprintf(`data.z: "...%[1]s1" -> "...%[1]s2"`, long[:40]),
		"changed CustomResourceDefinition c",
		"spec.versions[name=v1].schema.openAPIV3Schema: fields: 1 added (c); 1 removed (b); 1 with other constraints (a); 1 reworded",
		"changed DaemonSet d",
		`spec.template.spec.containers[name=c].args[1]: added "-b"`,
		"spec.template.spec.containers[name=c].env: reordered: B, A",
		`spec.template.spec.containers[name=c].image: "a:1" -> "a:2"`,
		"removed Service gone",
		"added Service new",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestSecretValuesAreNeverShown(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"null", "{}", "{a: hunter1}", "{a: hunter2, b: hunter3}", `{a: "hunter4\nhunter5"}`, "[hunter6]", "hunter7"}
	part := func() string { return parts[random.IntN(len(parts))] }
	secret := func() string {
		return doc("v1", "Secret", "s, annotations: "+part(), "immutable: true, data: "+part()+", stringData: "+part())
	}
	for range 500 {
		before, after := secret(), secret()
		result := compareYAML(t, before, after)
		data, err := json.Marshal(result)
		if err != nil || strings.Contains(string(data), "hunter") || (before != after) != (len(result.Changes) == 1) {
			t.Fatalf("%s%sgives %s %v", before, after, data, err)
		}
	}
}
