package importer

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/manifests"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func values(t *testing.T, text string) map[string]any {
	t.Helper()
	documents, err := yamlfile.Documents("values", []byte(text), yamlfile.RefuseDuplicates)
	must(t, err)
	return documents[0].Value.(map[string]any)
}

func release(environment, name string, values map[string]any) Release {
	return Release{Environment: environment, Name: name, Namespace: "apps", Repo: "https://example.test/charts", Chart: "app", Version: "1.0.0", Values: values}
}

// input has the environments that its releases name.
func input(releases ...Release) Input {
	in := Input{Releases: releases}
	for _, r := range releases {
		if r.Environment != "" && !slices.ContainsFunc(in.Environments, func(e manifests.Environment) bool { return e.Name == r.Environment }) {
			in.Environments = append(in.Environments, manifests.Environment{Name: r.Environment})
		}
	}
	return in
}

func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		data, _ := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}

func addonsIn(t *testing.T, dir, environment string) manifests.Set {
	t.Helper()
	w, err := manifests.OpenDir(dir)
	must(t, err)
	w, err = w.ForEnvironment(environment)
	must(t, err)
	return w.Set
}

// wantRelease wants the set to give Helm's own reader the release's values, once the secrets are filled in.
func wantRelease(t *testing.T, dir, name string, want Release, result *Result) {
	t.Helper()
	a, err := addonsIn(t, dir, want.Environment).Find(name)
	must(t, err)
	if !holds(a, want) || a.Version != want.Version || a.Source.Helm.Chart != want.Chart || a.Source.Helm.Repo != want.Repo {
		t.Errorf("%s in %q is %+v with %+v", name, want.Environment, a, a.Source.Helm)
	}
	got := map[string]any{}
	for _, layer := range a.Source.Helm.Layers() {
		for _, file := range layer.ValuesFiles {
			data, err := os.ReadFile(filepath.Join(dir, file))
			must(t, err)
			loaded, err := loader.LoadValues(strings.NewReader(string(data)))
			must(t, err)
			if byHelm, ours := asJSON(t, loaded), asJSON(t, values(t, string(data))); byHelm != ours {
				t.Errorf("Helm reads %s as %s, and vendor as %s", file, byHelm, ours)
			}
			got = loader.MergeMaps(got, loaded)
		}
		got = loader.MergeMaps(got, layer.Values)
	}
	given := map[string]string{}
	for _, file := range result.SecretFiles {
		if file.Environment == want.Environment {
			data, err := os.ReadFile(file.Path)
			must(t, err)
			given, err = variables.ForContext(file.Path, data, "")
			must(t, err)
			must(t, variables.CheckNames(addonsIn(t, dir, want.Environment).Addons, given))
		}
	}
	variables.Fill(got, variables.Resolve(a.Variables, given, func(name string) { t.Errorf("%s has no value", name) }))
	if diff := cmp.Diff(asJSON(t, want.Values), asJSON(t, got)); diff != "" {
		t.Errorf("the values of %s in %q:\n%s", name, want.Environment, diff)
	}
}

func asJSON(t *testing.T, value any) string {
	data, err := json.Marshal(value)
	must(t, err)
	return string(data)
}

var awkward = []any{
	nil, true, false, int64(0), int64(12345678), 1.5, 1e-9, 1e21, "", "yes", "n", "010", "1e3", "0o7", "1_000", "12:30", "2020-01-01", "null", "~", "<<", "=", "a: b", "a #b", "- a",
	" lead", "trail ", "a\nb", "a\nb\n\n", "a \n b", "\na", "\ta\n", "a\r\nb", "é\u2028\u0085", "${HOME}", "${version}", "{{ .Release.Name }}", "*a", "!a", "'", `"\`,
}

func randomValues(random *rand.Rand, depth int) map[string]any {
	out := map[string]any{}
	for _, key := range []string{"a", "on", "<<", "1", "password"} {
		switch choice := random.IntN(10); {
		case choice < 3:
		case choice < 6 && depth > 0:
			out[key] = randomValues(random, depth-1)
		case choice == 6 && depth > 0:
			out[key] = []any{randomValues(random, 0), "x"}[:random.IntN(3)]
		default:
			out[key] = awkward[random.IntN(len(awkward))]
			if _, isNumber := out[key].(int64); isNumber && key == "password" {
				out[key] = "digits become text"
			}
		}
	}
	return out
}

func TestEachEnvironmentGetsItsOwnValuesBack(t *testing.T) {
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 0))
		common := randomValues(random, 3)
		var releases []Release
		for _, environment := range []string{"dev", "staging", "prod"} {
			r := release(environment, "app", loader.MergeMaps(common, randomValues(random, random.IntN(3))))
			r.Version, r.Namespace, r.Chart = fmt.Sprint("1.0.", random.IntN(2)), fmt.Sprint("n", random.IntN(5)/4), fmt.Sprint("c", random.IntN(5)/4)
			releases = append(releases, r)
		}
		dir := t.TempDir()
		options := Options{Dir: dir, SecretsDir: t.TempDir()}
		batches := [][]Release{releases}
		if seed%2 == 1 {
			batches = slices.Collect(slices.Chunk(releases, 1))
		}
		all := &Result{}
		for _, batch := range batches {
			in := input(batch...)
			in.Partial = len(batches) > 1
			result, err := Import(in, options)
			must(t, err)
			all.SecretFiles = append(all.SecretFiles, result.SecretFiles...)
		}
		for _, r := range releases {
			wantRelease(t, dir, "app", r, all)
		}
		if t.Failed() {
			t.Fatalf("seed %d:\n%s", seed, filesIn(t, dir)["addons.yaml"])
		}
	}
}

func TestOnlyDifferencesGoIntoEnvironments(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "team")
	db := func(environment string) Release { return release(environment, "db.main", nil) }
	app := func(environment, text string, needs ...string) Release {
		r := release(environment, "app", values(t, text))
		r.Needs = needs
		return r
	}
	dev := app("dev", "{log: info, size: {replicas: 1, cpu: 1}, password: one}", "apps/db.main")
	dev.Version = "1.1.0"
	off := db("prod")
	off.Disabled = true
	in := input(db("dev"), dev, app("staging", "{log: info, size: {cpu: 1}, password: two}"), off, app("prod", "{log: info, size: {cpu: 1}, password: three}", "apps/db.main"))
	in.KubernetesVersion, in.Environments[0].Contexts = "1.33", []string{"kind-dev"}
	result, err := Import(in, Options{Dir: dir})
	must(t, err)
	files := filesIn(t, dir)
	_, set, _ := strings.Cut(files["addons.yaml"], "name: team\n")
	want := `kubernetesVersion: "1.33"  # your cluster's: charts are rendered for it
cni: none
addons:
  - name: db-main
    enabled: false
    version: 1.0.0
    namespace: apps
    source:
      helm:
        repo: https://example.test/charts
        chart: app
        releaseName: db.main
  - name: app
    version: 1.0.0
    namespace: apps
    source:
      helm:
        repo: https://example.test/charts
        chart: app
        valuesFiles: [addon-values/app.yaml]
    variables:
      SECRET_APP_PASSWORD:
        secret: true
        mayBeUnused: true
environments:
  - name: dev
    contexts: [kind-dev]
    addons:
      - name: db-main
        enabled: true
      - name: app
        version: 1.1.0
        needs: [db-main]
        source:
          helm:
            valuesFiles: [addon-values/dev/app.yaml]
  - name: staging
  - name: prod
log: info
password: "${SECRET_APP_PASSWORD}"
size:
  cpu: 1
size:
  replicas: 1
app needs apps/db.main, which is not installed in prod`
	if diff := cmp.Diff(want, set+files["addon-values/app.yaml"]+files["addon-values/dev/app.yaml"]+strings.Join(result.LeftOut, "\n")); diff != "" {
		t.Error(diff)
	}
}

func TestOneClusterAfterAnother(t *testing.T) {
	dir := t.TempDir()
	for _, r := range []Release{release("dev", "app", values(t, "{a: 1, b: 1}")), release("prod", "other", nil), release("prod", "app", values(t, "{a: 1, b: 2}"))} {
		in := input(r)
		in.Partial = true
		_, err := Import(in, Options{Dir: dir})
		must(t, err)
	}
	if dev, prod := addonsIn(t, dir, "dev").Addons, addonsIn(t, dir, "prod").Addons; len(dev) != 1 || len(prod) != 2 {
		t.Errorf("dev has %v, and prod %v", dev, prod)
	}
	if got := filesIn(t, dir)["addon-values/prod/app.yaml"]; got != "b: 2\n" {
		t.Errorf("prod's own values are %q", got)
	}
}

func TestSecrets(t *testing.T) {
	const key = `"-----BEGIN EC PRIVATE KEY-----\nHIDE\n-----END EC PRIVATE KEY-----\n"`
	for _, text := range []string{
		"adminPassword: HIDE", "auth: {rootPassword: 'HIDE ${x}'}", "DB_PASS: HIDE", "PGPASSWORD: HIDE", "apiKey: HIDE", "APIKey: HIDE", "token: HIDE", "clientSecret: HIDE",
		"secret: HIDE", "secretAccessKey: HIDE", "routing_key: HIDE", "passwordHash: HIDE", "password2: HIDE", "password: {value: HIDE}", "tls: {crt: c, key: HIDE}", "tls.key: HIDE",
		"env: [{name: API_TOKEN, value: HIDE}]", "credentials: {secretContents: {cloud: HIDE}}", "envRenderSecret: {ANY: HIDE}", "configs: {secret: {extra: {any: HIDE}}}",
		"secrets: {stripe: HIDE}", "extra: [{kind: Secret, data: {any: HIDE}}]", "stringData: {any: HIDE}", "secureJsonData: {header: HIDE}", "tokens: [HIDE]", "any: " + key,
		"url: 'postgres://app:HIDE@db/app'", "url: 'redis://:p@HIDE@db:6379'", "url: 'https://x.test/a?b=c&access_token=HIDE&d=e'", "url: 'https://hooks.slack.com/services/T0/HIDE'",
		"db: 'app:HIDE@tcp(db)/app'", "args: [--db-password=HIDE]", `config: "[default]\naws_secret_access_key = HIDE\n"`, `config: "smtp:\n  auth_password: 'a HIDE'\n"`,
		`config: '{"user":"a","password":"HIDE"}'`, "db: 'Server=a;Password=HIDE;User=b'", "any: ghp_HIDE0123456789abcdef", "header: Bearer HIDE1abcdefg", "any: '$2a$10$HIDEabcdefghijklmnopq'",
		"{password: HIDE, literal: '${SECRET_APP_PASSWORD}'}", "url: 'amqp://app:a/HIDE@mq'", `config: "a: b\n  password: two HIDE # words\n"`,
		"{password: x9HIDE7z, other: 'user x9HIDE7z host'}", "key: aB3HIDEx9Qw7Er5Ty1Ui0Op", "password: $HIDE", "any: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tHIDE",
	} {
		dir := t.TempDir()
		r := release("", "app", values(t, text))
		result, err := Import(input(r), Options{Dir: dir, SecretsDir: t.TempDir()})
		must(t, err)
		if strings.Contains(fmt.Sprint(filesIn(t, dir), result), "HIDE") {
			t.Errorf("the secret in %s is written", text)
		}
		wantRelease(t, dir, "app", r, result)
	}
}

func TestWhatIsNoSecret(t *testing.T) {
	for _, text := range []string{
		"existingSecret: db", "secretName: db", "tokenTTL: 1h", "passwordKey: admin-password", "existingSecretPasswordKey: password", "existingSecretKey: key", "passwordSecretKey: pw",
		"password: ''", "password: null", "usePassword: true", "usePassword: 'false'", "automountServiceAccountToken: false", "maxTokens: 4096", "token: 1", "tlsSecret: web-tls",
		`script: "TOKEN=$(cat /a)\nPASSWORD=$PW\n"`, `json: '{"secret": false, "key": "Q-1a2b3c4d-5e6f-7a8b-9c0d-0"}'`,
		"registrySecret: pull", "htpasswd: \"{{ if .Values.a }}\\n{{ end }}\"",
		"imagePullSecrets: [{name: hub}]", "pullSecrets: [hub]", "envFromSecret: env", "valueFrom: {secretKeyRef: {name: db, key: password}}", "secret: {name: db, create: true, labels: {a: b}}",
		"secretKeys: {adminPasswordKey: a, password: b}", "tolerations: [{key: node-role}]", "topologyKey: kubernetes.io/hostname", "passwordFile: /run/pw", "privateKey: /etc/tls/key.pem",
		"password: '${DB_PASSWORD}'", "password: $(DB_PASSWORD)", "password: '$__file{/a/b}'", "password: '{{ .Values.a }}'", "clientSecret: $dex.github.clientSecret",
		"url: 'postgres://app:${PW}@db/app'", "url: 'https://x.test:443/a@b'", "url: 'ssh://git@x.test/a'", "tokenUrl: https://x.test/token", "args: [--token-file=/a/b, --secret-name=db]",
		"{secretName: db, secretKey: password}", "extraSecretMounts: [{name: a, subPath: b}]", "image: 'a@sha256:0123456789abcdef0123456789abcdef'", "publicKey: aB3dEfGhx9Qw7Er5Ty1Ui0Op",
		"external-secrets: {logLevel: info}", "secrets: [{name: a, namespace: b}]", "volumes: [{name: a, secret: {secretName: b, items: [{key: c, path: d}]}}]",
	} {
		result, err := Import(input(release("", "app", values(t, text))), Options{Dir: t.TempDir()})
		must(t, err)
		if len(result.Variables) > 0 {
			t.Errorf("%s has become %v", text, result.Variables)
		}
	}
}

func TestSecretsFileIsPrivateAndCanBeHadLater(t *testing.T) {
	dir, secrets := t.TempDir(), filepath.Join(t.TempDir(), "secrets")
	r := release("", "app", map[string]any{"password": 123456.0, "host": Secret{Text: "db"}, "vault": Secret{Unknown: true}})
	r.Repo = "https://me:HIDE@example.test/charts"
	first, err := Import(input(r), Options{Dir: dir})
	must(t, err)
	before := filesIn(t, dir)
	second, err := Import(input(r), Options{Dir: dir, SecretsDir: secrets})
	must(t, err)
	if diff := cmp.Diff(before, filesIn(t, dir)); diff != "" || !second.Addons[0].Present || strings.Contains(fmt.Sprint(before, first), "HIDE") {
		t.Errorf("%+v\n%s", second, diff)
	}
	want := map[string]string{".": "", ".gitignore": "*\n", "secrets.yaml": "SECRET_APP_HOST: db\nSECRET_APP_PASSWORD: \"123456\"\n"}
	if diff := cmp.Diff(want, filesIn(t, secrets)); diff != "" {
		t.Error(diff)
	}
	if info, err := os.Stat(second.SecretFiles[0].Path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%v, %v", info, err)
	}
	for _, part := range []string{"password was a number", "the login in the URL", "SECRET_APP_VAULT could not be read"} {
		if !strings.Contains(fmt.Sprint(first.LeftOut, second.LeftOut), part) {
			t.Errorf("%q is not in %q and %q", part, first.LeftOut, second.LeftOut)
		}
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	dir := t.TempDir()
	const set = "apiVersion: kubectl-addons/v1\nkind: AddonSet\naddons:\n  # ours\n  - {name: taken, source: {manifests: [a.yaml]}}\n"
	testenv.WriteFiles(t, dir, map[string]string{"addons.yaml": set, "addon-values/app-apps.yaml": "mine"})
	app, twin := release("", "app", values(t, "a: 1")), release("", "app", values(t, "a: 2"))
	twin.Namespace = "other"
	result, err := Import(input(release("", "taken", nil), app, twin), Options{Dir: dir})
	must(t, err)
	wantRelease(t, dir, "app-apps", app, result)
	wantRelease(t, dir, "app-other", twin, result)
	files := filesIn(t, dir)
	if !strings.HasPrefix(files["addons.yaml"], set) || files["addon-values/app-apps.yaml"] != "mine" || !strings.Contains(fmt.Sprint(result.LeftOut), "another addon called taken") {
		t.Errorf("%s\n%+v", files["addons.yaml"], result)
	}
}

func TestAFailedImportWritesNothing(t *testing.T) {
	dir := t.TempDir()
	before := filesIn(t, dir)
	bad := release("dev", "bad", nil)
	bad.Namespace = "Not A Label"
	_, err := Import(input(release("dev", "app", values(t, "password: a")), bad), Options{Dir: filepath.Join(dir, "new"), SecretsDir: filepath.Join(dir, "secrets")})
	if diff := cmp.Diff(before, filesIn(t, dir)); err == nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestLocalCharts(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"charts/in/Chart.yaml": "in"})
	testenv.WriteFiles(t, outside, map[string]string{"out/Chart.yaml": "out", "out/templates/a.yaml": "a"})
	_, err := Import(input(
		Release{Name: "in", Namespace: "a", LocalChart: filepath.Join(dir, "charts/in")}, Release{Name: "out", Namespace: "a", LocalChart: filepath.Join(outside, "out")},
	), Options{Dir: dir})
	must(t, err)
	addons := addonsIn(t, dir, "").Addons
	if in, out := addons[0].Source.Helm.Chart, addons[1].Source.Helm.Chart; in != "./charts/in" || out != "./addon-charts/out" || filesIn(t, dir)["addon-charts/out/templates/a.yaml"] != "a" {
		t.Errorf("the charts are %s and %s", in, out)
	}
}
