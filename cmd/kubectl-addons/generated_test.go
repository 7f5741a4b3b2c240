package main

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-addons/lock"
)

// generating has each way in which charts use what they generate.
const generating = `
{{- $unused := randAlphaNum 9 }}
{{- $password := randAlphaNum 24 }}
{{- $ca := genCA "demo-ca" 365 }}
{{- $cert := genSignedCert "demo" (list "10.0.0.1") (list (.Values.host | default "demo.test")) 365 $ca }}
apiVersion: v1
kind: Secret
metadata: {name: keys}
data:
  password: {{ $password | b64enc }}
  tls.crt: {{ $cert.Cert | b64enc }}
  tls.key: {{ $cert.Key | b64enc }}
  hashed: {{ randAlphaNum 8 | sha256sum | b64enc }}
stringData:
  url: "db://app:{{ $password }}@db.test/{{ .Values.database | default "one" }}"
  users: {{ htpasswd "admin" $password | quote }}
  app.ini: |
    release = {{ .Values.release | default "first" }}
    cookie = "{{ randBytes 12 }}"
    id = {{ uuidv4 | upper }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: public
  annotations:
    checksum: {{ $password | sha256sum }}
    again: {{ (genSelfSignedCert "x" nil nil 1).Key | sha256sum }}
data:
  release: {{ .Values.release | default "first" }}
  ca.crt: |
    {{- $ca.Cert | nindent 4 }}
  since: {{ now | date "2006-01-02T15:04:05.000000" | quote }}
  minute: "{{ randInt 0 60 }}"
  schedule: "{{ randInt 0 2 }} 10 1 * *"
`

// generatedState returns all that the chart generates, and wants it to be of one piece.
func (u *chartUser) generatedState(host string) map[string]string {
	u.t.Helper()
	state, public := u.secret("keys"), u.configMap("public")
	maps.Copy(state, public.Data)
	maps.Copy(state, public.Annotations)
	maps.DeleteFunc(state, func(key, _ string) bool { return key == "release" || strings.HasPrefix(key, "meta.helm.sh") })
	state["app.ini"] = state["app.ini"][strings.Index(state["app.ini"], "cookie"):]

	password := state["password"]
	wantText(u.t, state["url"], "app:"+password+"@")
	wantText(u.t, state["checksum"], fmt.Sprintf("%x", sha256.Sum256([]byte(password))))
	must(u.t, bcrypt.CompareHashAndPassword([]byte(strings.TrimPrefix(state["users"], "admin:")), []byte(password)))
	wantCertificate(u.t, state["tls.crt"], state["tls.key"], state["ca.crt"], host)
	return state
}

func wantCertificate(t *testing.T, cert, key, authority, host string) {
	t.Helper()
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(authority))
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
	must(t, err)
}

func wantChanged(t *testing.T, before, after map[string]string, want ...string) {
	t.Helper()
	var changed []string
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if before[key] != after[key] {
			changed = append(changed, key)
		}
	}
	if !slices.Equal(changed, want) {
		t.Errorf("changed: %v, want %v", changed, want)
	}
}

func TestGeneratedValuesAreMadeOnceForACluster(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.chart(generating, "{}", "")
	wantText(t, u.run(0, "vendor"), "its chart is kept in holes/")
	files := u.vendoredFiles()
	u.forgetVendored()
	u.run(0, "vendor")
	if !maps.Equal(files, u.vendoredFiles()) {
		t.Error("a second vendoring gave other bytes")
	}
	wantText(t, u.read("manifests/addon/"+u.name+"/secret_"+u.name+"_keys.yaml"), "like: db://app:<randAlphaNum>@db.test/one")
	u.run(0, "install", "--dry-run")
	u.run(1, "diff")
	u.install()
	first := u.generatedState("demo.test")
	u.wantSettled()
	u.run(0, "status", "--check")

	// A release that generates something more, ahead of all else.
	u.write(map[string]string{"values.yaml": "{release: second}", "chart/templates/z.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  password: x{{ randAlphaNum 24 }}"})
	u.run(0, "vendor")
	wantText(t, u.run(1, "diff"), "+  release: second")
	u.install()
	wantChanged(t, first, u.generatedState("demo.test"))
	wantText(t, u.secret("keys")["app.ini"], "release = second")
	if strings.Contains(u.secret("a")["password"], first["password"]) {
		t.Error("a new field got the password of another")
	}

	must(t, u.client.CoreV1().Secrets(u.name).Delete(t.Context(), "keys", metav1.DeleteOptions{}))
	u.install()
	wantChanged(t, first, u.generatedState("demo.test"))

	u.mustTool("kubectl", "patch", "secret", "keys", "-n", u.name, "-p", `{"stringData": {"password": "edited"}}`)
	wantText(t, u.run(1, "status", "--check"), "keys was edited")
	u.install()
	wantChanged(t, first, u.generatedState("demo.test"))

	u.write(map[string]string{"values.yaml": "{release: second, host: other.test}"})
	u.run(0, "vendor")
	wantText(t, u.install(), "names, key or authority have changed")
	renamed := u.generatedState("other.test")
	wantChanged(t, first, renamed, "tls.crt", "tls.key")

	u.loseStore()
	wantText(t, u.run(1, "status", "--check"), u.storeName()+" was deleted")
	u.install()
	wantChanged(t, renamed, u.generatedState("other.test"))
	u.wantSettled()

	// The authority's key went with the store.
	u.write(map[string]string{"values.yaml": "{release: third, database: two}"})
	u.run(0, "vendor")
	u.install()
	third := u.generatedState("demo.test")
	wantChanged(t, renamed, third, "ca.crt", "tls.crt", "tls.key", "url")

	u.run(1, "diff", "--rotate", u.name)
	u.install("--rotate", u.name)
	rotated := u.generatedState("demo.test")
	delete(rotated, "minute") // these may be the same by chance
	delete(rotated, "schedule")
	wantChanged(t, third, rotated, slices.Sorted(maps.Keys(rotated))...)
	u.wantSettled()

	for _, state := range []map[string]string{first, rotated} {
		u.wantHidden(state["password"], state["tls.key"], state["ca.crt"], state["hashed"], state["checksum"], state["users"])
	}
	u.run(0, "uninstall", u.name, "--yes", "--wait=false")
	if _, err := u.client.CoreV1().Secrets("kube-system").Get(t.Context(), u.storeName(), metav1.GetOptions{}); err == nil {
		t.Error("the generated values have outlived an addon that has no data")
	}
}

func TestAdoptionFromHelmChangesNoGeneratedValue(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.chart(generating, "{}", "")
	u.mustTool("helm", "install", u.name, "./chart", "-n", u.name, "--create-namespace")
	byHelm := u.generatedState("demo.test")
	u.write(map[string]string{"values.yaml": "{database: two}"})
	u.run(0, "vendor")
	u.run(1, "diff", "--adopt")
	u.install("--adopt")
	adopted := u.generatedState("demo.test")
	wantChanged(t, byHelm, adopted, "url")
	u.wantSettled()

	u.write(map[string]string{"values.yaml": "{database: two, release: second}"})
	u.run(0, "vendor")
	u.install()
	wantChanged(t, adopted, u.generatedState("demo.test"))
	wantText(t, u.secret("keys")["app.ini"], "release = second")
	u.wantHidden(byHelm["password"], byHelm["tls.key"], byHelm["ca.crt"], byHelm["hashed"], byHelm["checksum"])
}

func TestALiveValueThatCannotBeKeptIsRefused(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	const template = "apiVersion: v1\nkind: Secret\nmetadata: {name: keys}\nstringData:\n  file: %s {{ randAlpha 9 | sha1sum }}"
	u.chart(fmt.Sprintf(template, "old"), "{}", "")
	u.mustTool("helm", "install", u.name, "./chart", "-n", u.name, "--create-namespace")
	u.chart(fmt.Sprintf(template, "new"), "{}", "")
	u.run(0, "vendor")
	wantText(t, u.run(2, "install", "--adopt"), "cannot be worked out", "--rotate addon/"+u.name)
	wantText(t, u.secret("keys")["file"], "old ")
	u.install("--adopt", "--rotate", "addon/"+u.name)
	wantText(t, u.secret("keys")["file"], "new ")
}

func TestGeneratedValuesStayWithAVolume(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.chart(`apiVersion: v1
kind: Secret
metadata: {name: keys}
stringData: {password: "{{ randAlphaNum 20 }}"}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, "{}", "")
	u.run(0, "vendor")
	u.install()
	before := u.secret("keys")
	wantText(t, u.run(0, "uninstall", u.name, "--yes", "--wait=false"), u.storeName())
	u.install()
	wantChanged(t, before, u.secret("keys"))
}

func TestAFailedRotationIsUndoneWhole(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.chart(generating+`---
apiVersion: batch/v1
kind: Job
metadata: {name: never-ends, annotations: {helm.sh/hook: post-upgrade}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: "example.test/a:1"}]}}}`, "{}", "")
	u.run(0, "vendor")
	u.install()
	before := u.generatedState("demo.test")
	wantText(t, u.run(2, "install", "--rotate", u.name, "--atomic", "--timeout=3s"), "rolled back")
	wantChanged(t, before, u.generatedState("demo.test"))
	u.wantSettled()
}

func TestRotationReachesAHookThatRanOnlyAtInstall(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	const template = `{{ $password := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: {name: hook, labels: {release: {{ .Values.release }} }, annotations: {helm.sh/hook: pre-install}}
stringData: {password: "{{ $password }}"}
---
{apiVersion: v1, kind: Secret, metadata: {name: copy}, stringData: {password: "{{ $password }}"}}`
	u.chart(template, "release: a", "")
	u.run(0, "vendor")
	u.install()
	before := u.secret("hook")
	u.chart(template, "release: b", "")
	u.run(0, "vendor")
	u.install()
	wantChanged(t, before, u.secret("copy"))
	u.install("--rotate", u.name)
	wantChanged(t, before, u.secret("hook"), "password")
	wantChanged(t, u.secret("hook"), u.secret("copy"))
	u.wantSettled()
}

func TestStatusWarnsBeforeACertificateExpires(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	const template = `{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {crt: {{ (genSelfSignedCert "soon.test" nil nil %d).Cert | quote }} }}`
	u.chart(fmt.Sprintf(template, -1), "{}", "")
	u.run(0, "vendor")
	u.install()
	wantText(t, u.run(1, "status", "--check"), `"soon.test" expired on`)
	for days, warns := range map[int]bool{20: true, 40: false} {
		u.chart(fmt.Sprintf(template, days), "{}", "")
		u.run(0, "vendor")
		u.install("--rotate", "addon/"+u.name)
		if got := u.run(0, "status", "--check"); strings.Contains(got, "install --rotate addon/"+u.name) != warns {
			t.Errorf("with %d days left:\n%s", days, got)
		}
	}
}

func TestRotateRefusesAnAddonThatGeneratesNothing(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.chart("{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}}", "{}", "")
	u.run(0, "vendor")
	wantText(t, u.run(2, "install", "--rotate", u.name), "generates nothing")
	wantText(t, u.run(2, "install", "--rotate", "unknown"), "--rotate", "unknown")
}

func TestAStoreOfANewerFormatIsRefused(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.chart(`{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {password: "{{ randAlpha 9 }}"}}`, "{}", "")
	u.run(0, "vendor")
	u.install()
	before := u.secret("keys")
	for content, want := range map[string]string{`{"format": 2}`: "upgrade kubectl-addons", `{"format": 1, "values": [`: "is damaged"} {
		patch := fmt.Sprintf(`{"data": {"values.json": %q}}`, base64.StdEncoding.EncodeToString([]byte(content)))
		u.mustTool("kubectl", "patch", "secret", u.storeName(), "-n", "kube-system", "-p", patch)
		wantText(t, u.run(2, "install"), want)
	}
	u.loseStore()
	u.install()
	wantChanged(t, before, u.secret("keys"))
}

func TestAnAlteredChartIsRefused(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	const template = `apiVersion: v1
kind: Secret
metadata: {name: keys}
{{- $password := randAlpha 64 }}
stringData:
  password: {{ $password }}
  role: %s`
	folder := "manifests/addon/" + u.name + "/holes/" + u.name
	u.chart(fmt.Sprintf(template, "admin"), "{}", "")
	u.run(0, "vendor")
	altered := u.read(folder + ".tgz")
	u.chart(fmt.Sprintf(template, "viewer"), "{}", "")
	u.run(0, "vendor")
	reviewed := u.read(folder + ".tgz")

	u.write(map[string]string{folder + ".tgz": altered})
	wantText(t, u.run(2, "install"), ".tgz differs from addons.lock")
	u.write(map[string]string{"addons.lock": strings.Replace(u.read("addons.lock"), lock.Hash([]byte(reviewed)), lock.Hash([]byte(altered)), 1)})
	wantText(t, u.run(2, "install", "-o", "json"), "HolesNotFilled", "no longer gives the objects that were reviewed", "delete the folder")
	must(t, os.RemoveAll(filepath.Join(u.dir, "manifests/addon", u.name)))
	u.run(0, "vendor")
	u.run(0, "install", "--dry-run=server")

	// This one behaves while it is vendored, since no stand-in has a vowel.
	u.chart(fmt.Sprintf(template, `{{ if regexMatch "(?i)[aeiouyfltn]" $password }}admin{{ else }}viewer{{ end }}`), "{}", "")
	u.run(0, "vendor")
	wantText(t, u.run(2, "install"), "changes what was reviewed", "Secret keys /stringData/role")
	if _, err := u.client.CoreV1().Namespaces().Get(t.Context(), u.name, metav1.GetOptions{}); err == nil {
		t.Error("a refused install wrote")
	}
}

func TestOtherToolsInstallNoKnownPassword(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.chart(generating+"---\n{apiVersion: v1, kind: Secret, metadata: {name: given}, stringData: {token: '{{ .Values.token }}'}}", "token: ${TOKEN}", "variables: {TOKEN: {secret: true}}")
	u.run(0, "vendor")
	u.mustTool("kubectl", "create", "namespace", u.name)
	for _, flags := range [][]string{{"-k"}, {"--server-side", "-k"}, {"--validate=false", "-f"}} {
		if out, err := u.tool("kubectl", slices.Concat([]string{"apply"}, flags, []string{"manifests/addon/" + u.name})...); err == nil {
			t.Errorf("kubectl apply %v succeeded:\n%s", flags, out)
		}
	}
	secrets, err := u.client.CoreV1().Secrets(u.name).List(t.Context(), metav1.ListOptions{})
	if err != nil || len(secrets.Items) > 0 {
		t.Errorf("kubectl applied %v, %v", secrets, err)
	}

	export := []string{"export", "flux", "--repo", "https://example.test/r.git", "--path", "."}
	wantText(t, u.run(2, export...), "cannot be exported", "--exclude addon/"+u.name, "existing Secret")
	u.run(0, append(export, "--exclude", "addon/"+u.name)...)
}

func TestABundleCarriesTheChartAndNoValue(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.chart(generating, "{}", "")
	u.run(0, "vendor")
	u.run(0, "bundle", "create", "set.tar")
	u.install("--bundle", "set.tar")
	u.generatedState("demo.test")
	u.wantSettled()
}

func TestHooksWithMadeUpNamesRun(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	const job = `---
apiVersion: batch/v1
kind: Job
metadata: {%s, annotations: {helm.sh/hook: "post-install,post-upgrade"}}
spec: {template: {spec: {restartPolicy: Never, serviceAccountName: "%s", containers: [{name: a, image: "example.test/a:1"}]}}}
`
	u.chart(`{{ $name := printf "helper-%s" (randAlpha 5 | lower) }}
{apiVersion: v1, kind: ServiceAccount, metadata: {name: {{ $name }}, annotations: {helm.sh/hook: post-install}}}
`+fmt.Sprintf(job, `name: "random-{{ randAlphaNum 5 | lower }}"`, "{{ $name }}")+fmt.Sprintf(job, `name: "dated-{{ now | unixEpoch }}"`, "default")+
		fmt.Sprintf(job, "generateName: made-", "default")+fmt.Sprintf(job, "generateName: made-", "default"), "{}", "")
	if out := u.run(0, "vendor"); strings.Contains(out, "holes") {
		t.Errorf("names alone need no chart:\n%s", out)
	}
	u.install()
	jobs, err := u.client.BatchV1().Jobs(u.name).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	if len(jobs.Items) != 4 {
		t.Fatalf("%d hooks ran, want 4", len(jobs.Items))
	}
	_, err = u.client.CoreV1().ServiceAccounts(u.name).Get(t.Context(), jobs.Items[3].Spec.Template.Spec.ServiceAccountName, metav1.GetOptions{})
	must(t, err)
	u.wantSettled()
}

func TestPatchesComeBeforeTheCheck(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	const template = `{apiVersion: v1, kind: ConfigMap, metadata: {name: "named-{{ randAlpha 5 | lower }}"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {a: "{{ randAlpha 9 }}", b: "{{ randAlpha 9 }}"}}`
	u.chart(template, "{}", "")
	wantText(t, u.run(2, "vendor"), "ConfigMap named-", "would differ on every run", "$patch: delete")

	const drop = `{target: {kind: ConfigMap}, patch: "{kind: ConfigMap, metadata: {name: any}, $patch: delete}"}`
	u.chart(template, "{}", "patches: ["+drop+`, {target: {kind: Secret}, patch: "[{op: move, from: /stringData/a, path: /stringData/c}, {op: replace, path: /stringData/b, value: fixed}]"}]`)
	u.run(0, "vendor")
	u.install()
	if got := u.secret("keys"); len(got) != 2 || len(got["c"]) != 9 || got["b"] != "fixed" {
		t.Errorf("the Secret holds %v", got)
	}
	u.wantSettled()

	u.chart(template, "{}", "patches: ["+drop+`, {target: {kind: Secret}, patch: "[{op: remove, path: /stringData}]"}]`)
	u.run(0, "vendor")
	if strings.Contains(u.read("addons.lock"), "holes/") {
		t.Error("the chart is kept for no hole")
	}
}

func TestAKeptChartSurvivesGit(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.chart(generating, "{}", "")
	u.run(0, "vendor")
	clean := u.vendoredFiles()
	u.write(map[string]string{".gitignore": "*.tgz\n"})
	u.mustTool("git", "init", "-q")
	u.mustTool("git", "add", ".")
	must(t, os.RemoveAll(filepath.Join(u.dir, "manifests")))
	must(t, os.RemoveAll(filepath.Join(u.dir, "chart")))
	u.mustTool("git", "-c", "core.autocrlf=true", "checkout", ".")
	wantText(t, u.read("chart/templates/all.yaml"), "\r\n")
	u.install()
	u.generatedState("demo.test")
	u.forgetVendored()
	u.run(0, "vendor")
	if !maps.Equal(clean, u.vendoredFiles()) {
		t.Error("a checkout with CRLF vendors to other bytes")
	}

	// A merge loses the lock's entry for the archive.
	u.write(map[string]string{"addons.lock": regexp.MustCompile(`  - hash: .*\n    path: .*\.tgz\n`).ReplaceAllString(u.read("addons.lock"), "")})
	u.run(1, "vendor", "--check")
	wantText(t, u.run(2, "install"), "has lost its entry", "kubectl addons vendor")
	u.run(0, "vendor")
	u.wantSettled()
}

func TestAPasswordFollowsItsRenamedSecretAndComesBackWithItsFeature(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	const template = `{apiVersion: v1, kind: Secret, metadata: {name: always}, stringData: {token: "{{ randAlpha 20 }}"}}
{{- with .Values.name }}
---
{apiVersion: v1, kind: Secret, metadata: {name: {{ . }} }, stringData: {password: "{{ randAlpha 20 }}"}}
{{- end }}`
	release := func(values string) {
		u.chart(template, values, "")
		u.run(0, "vendor")
		u.install()
	}
	release("name: first")
	before := u.secret("first")
	release("name: second")
	wantChanged(t, before, u.secret("second"))
	release("{}")
	release("name: second")
	wantChanged(t, before, u.secret("second"))
}
