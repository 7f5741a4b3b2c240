package main

import (
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const keysSecret = "apiVersion: v1\nkind: Secret\nmetadata: {name: keys}\nstringData:\n"

// release vendors and installs a template.
func (u *chartUser) release(template string, flags ...string) {
	u.t.Helper()
	u.chart(template, "{}", "")
	u.run(0, "vendor")
	u.install(flags...)
}

func (u *chartUser) releaseWithHelm(template string) {
	u.t.Helper()
	u.chart(template, "{}", "")
	u.mustTool("helm", "install", u.name, "./chart", "-n", u.name, "--create-namespace")
}

func TestAGeneratedValueOutlivesAChangeToItsTemplate(t *testing.T) {
	const password = "{{ randAlphaNum 12 }}"
	for name, c := range map[string]struct {
		before, after string
		// kept find the texts that must stay.
		kept       []string
		onlyByHelm bool
		onlyByUs   bool
	}{
		"one more in a file": {
			before: "|\n    db=" + password + "\n    session=" + password, after: "|\n    admin=" + password + "\n    db=" + password + "\n    session=" + password,
			kept: []string{`db=.*`, `session=.*`}, onlyByUs: true,
		},
		"sections that change places": {
			before: "|\n    [db]\n    key = " + password + "\n    [cache]\n    key = " + password, after: "|\n    [cache]\n    key = " + password + "\n    [db]\n    key = " + password,
			kept: []string{`db\]\n.*`, `cache\]\n.*`},
		},
		"another end of the line": {before: "pg://u:" + password + "@db/app", after: "pg://me:" + password + "@other/app?ssl=1", kept: []string{`:\w{12}@`}},
		"escaped in a URL":        {before: "a:{{ randBytes 200 | urlquery }}@old", after: "a:{{ randBytes 200 | urlquery }}@old", kept: []string{`.*`}, onlyByHelm: true},
		"escaped in JSON": {
			before: `{{ dict "a" (randAscii 200) "b" (genPrivateKey "ecdsa") "c" (genCA "c" 90) "v" 1 | toJson | quote }}`,
			after:  `{{ dict "a" (randAscii 200) "b" (genPrivateKey "ecdsa") "c" (genCA "c" 90) "v" 2 | toJson | quote }}`, kept: []string{`.*"v"`}, onlyByHelm: true,
		},
		"encoded once more": {before: password, after: "{{ randAlphaNum 12 | b64enc }}", kept: []string{`.*`}, onlyByUs: true},
		"in capitals":       {before: password, after: "{{ randAlphaNum 12 | upper }}", kept: []string{`.*`}},
		"another function":  {before: "{{ randAlphaNum 12 | sha1sum | quote }}", after: "{{ randAscii 12 | sha256sum | quote }}", kept: []string{`.*`}},
	} {
		for _, byHelm := range []bool{false, true} {
			if byHelm && c.onlyByUs || !byHelm && c.onlyByHelm {
				continue
			}
			t.Run(name+map[bool]string{true: ", after Helm"}[byHelm], func(t *testing.T) {
				u := newChartUser(t, sharedCluster(t))
				if byHelm {
					u.releaseWithHelm(keysSecret + "  field: " + c.before)
				} else {
					u.release(keysSecret + "  field: " + c.before)
				}
				before := u.secret("keys")["field"]
				u.release(keysSecret+"  field: "+c.after, "--adopt")
				wantText(t, u.install(), "unchanged")
				after := u.secret("keys")["field"]
				for _, expression := range c.kept {
					kept := regexp.MustCompile(expression)
					if was := kept.FindString(before); was == "" || kept.FindString(after) != was {
						t.Errorf("%s has changed from\n%s\nto\n%s", expression, before, after)
					}
				}
			})
		}
	}
}

func TestRenamedSecretsKeepTheirOwnPasswords(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	secrets := func(names ...string) (template string) {
		for _, name := range names {
			template += "---\n" + strings.Replace(keysSecret, "keys", name, 1) + "  password: x{{ randAlpha 12 }}\n"
		}
		return template
	}
	u.release(secrets("db", "admin"))
	db, admin := u.secret("db"), u.secret("admin")
	u.release(secrets("x-admin", "x-db"))
	wantChanged(t, db, u.secret("x-db"))
	wantChanged(t, admin, u.secret("x-admin"))
	u.release(secrets("one", "two"))
	for _, old := range []map[string]string{db, admin} {
		wantChanged(t, old, u.secret("one"), "password")
	}
}

func TestWhatIsLeftOfAValueAfterCuttingIsGeneratedToo(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	u.release(keysSecret + `  pin: {{ regexReplaceAll "[^0-9]" (randAlphaNum 300) "" | trunc 6 | quote }}
  bare: {{ genPrivateKey "ecdsa" | splitList "\n" | rest | initial | initial | join "" | quote }}`)
	if got := u.secret("keys"); len(got["pin"]) != 6 || len(got["bare"]) < 100 {
		t.Errorf("got %v", got)
	}
}

func TestAHashIsNotMadeOfAPasswordThatIsNotKnown(t *testing.T) {
	u := newChartUser(t, sharedCluster(t))
	const template = "{{ $password := randAlpha 20 | sha1sum }}\n" + keysSecret + "  password: x{{ $password }}\n  users: {{ htpasswd \"USER\" $password }}"
	u.releaseWithHelm(template)
	before := u.secret("keys")
	u.release(template, "--adopt")
	u.chart(strings.Replace(template, "USER", "other", 1), "{}", "")
	u.run(0, "vendor")
	wantText(t, u.run(2, "install"), "--rotate")
	wantChanged(t, before, u.secret("keys"))
}

// These are the ways in which charts make a Secret only once.
func TestASecretThatIsMadeOnceStaysWithItsAddon(t *testing.T) {
	const event = "{{ $password := randAlpha 12 }}\n{apiVersion: v1, kind: ConfigMap, metadata: {name: public}, data: {upgrade: '{{ .Release.IsUpgrade }}'}}\n---\n"
	for name, template := range map[string]string{
		"unless it exists": `{{ if not (lookup "v1" "Secret" .Release.Namespace "keys") }}` + "\n" + keysSecret + "  password: x{{ $password }}\n{{ end }}",
		"kept from the install": "{{ if .Release.IsInstall }}\n" + strings.Replace(keysSecret, "keys}", "keys, annotations: {helm.sh/resource-policy: keep}}", 1) +
			"  password: x{{ $password }}\n{{ end }}",
		"as a hook": strings.Replace(keysSecret, "keys}", "keys, annotations: {helm.sh/hook: pre-install}}", 1) + "  password: x{{ $password }}",
	} {
		t.Run(name, func(t *testing.T) {
			u := newChartUser(t, sharedCluster(t))
			u.releaseWithHelm(event + template)
			before := u.secret("keys")
			u.release(event+template, "--adopt")
			wantText(t, u.configMap("public").Data["upgrade"], "true")
			must(t, u.client.CoreV1().Secrets(u.name).Delete(t.Context(), "keys", metav1.DeleteOptions{}))
			u.install()
			wantChanged(t, before, u.secret("keys"))
			u.install("--rotate", u.name)
			wantChanged(t, before, u.secret("keys"), "password")
			u.wantSettled()
		})
	}
}
