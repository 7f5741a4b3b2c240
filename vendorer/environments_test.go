package vendorer

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/vendored"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
)

const webTemplate = `apiVersion: v1
kind: Pod
metadata: {name: web, labels: {size: {{ .Values.size | default "small" }}}}
spec:
  containers:
  - {name: main, image: "ghcr.io/org/web:{{ .Chart.Version }}"}
  {{- with .Values.sidecar }}
  - {name: sidecar, image: "ghcr.io/org/sidecar:{{ $.Chart.Version }}"}
  {{- end }}
`

// releaseWeb publishes a chart and its images, and returns the digest of the main one.
func (s *site) releaseWeb(version string) string {
	s.Chart("https://charts.example.com", map[string]string{"Chart.yaml": "{apiVersion: v2, name: web, version: " + version + "}", "templates/all.yaml": webTemplate})
	s.Image("ghcr.io/org/sidecar:" + version)
	return s.Image("ghcr.io/org/web:" + version)
}

func web(version string) string {
	return fmt.Sprintf("name: web\n  version: %q # tested\n  source: {helm: {repo: https://charts.example.com, chart: web}}", version)
}

func webWith(environment, values string) string {
	return fmt.Sprintf("name: %s\n  addons:\n  - name: web\n    source: {helm: {values: {%s}}}", environment, values)
}

func (s *site) setWith(addons []string, environments ...string) {
	s.write(manifests.SetFile, header+"addons:\n- "+strings.Join(addons, "\n- ")+"\nenvironments:\n- "+strings.Join(environments, "\n- ")+"\n")
}

func (s *site) in(environment string) *manifests.Workspace {
	s.t.Helper()
	w, err := s.open().ForEnvironment(environment)
	must(s.t, err)
	return w
}

// folders returns the folder of an addon in each environment that has it.
func (s *site) folders(id string) map[string]string {
	folders := map[string]string{}
	for _, name := range s.open().Set.EnvironmentNames() {
		if w := s.in(name); w.Lock.Find(id) != nil {
			folders[name] = w.Set.Folder(w.Lock.Find(id))
		}
	}
	return folders
}

// runs returns an environment's files by their paths, and its lock.
func (s *site) runs(environment string) map[string]string {
	s.t.Helper()
	w := s.in(environment)
	locked, err := w.Lock.Encode()
	must(s.t, err)
	files := map[string]string{lock.FileName: string(locked)}
	for _, entry := range w.Lock.Addons {
		for _, f := range entry.Files {
			data, err := f.Read(w.FS)
			must(s.t, err)
			files[f.Path] = string(data)
		}
	}
	return files
}

func (s *site) digest(environment, image string) string {
	for _, entry := range s.in(environment).Lock.Addons {
		for _, m := range entry.Images {
			if m.Name == image {
				return m.Digest
			}
		}
	}
	return ""
}

func outcomes(report *Report) (lines []string) {
	for _, a := range report.Addons {
		lines = append(lines, fmt.Sprintf("%s %s %s", a.Addon, strings.Join(a.Environments, "+"), a.Status))
	}
	return lines
}

func TestEnvironmentsShareWhatIsTheSame(t *testing.T) {
	s := newSite(t)
	s.releaseWeb("1.0.0")
	s.Image("ghcr.io/org/agent:1")
	s.release("agent", "v1.0.0", "ghcr.io/org/agent:1")
	s.release("backup", "v1.0.0", "ghcr.io/org/agent:1")
	backup := strings.Replace(following("backup", "v1.0.0"), "{", "{enabled: false, ", 1)
	addons := []string{web("1.0.0"), following("agent", "v1.0.0"), backup}
	s.setWith(addons, "name: dev", "{name: staging, kubernetesVersion: '1.33'}", webWith("prod", "size: large")+"\n  - {name: backup, enabled: true}")

	equal(t, []string{"addon/web dev+staging+prod added", "addon/agent dev+staging+prod added", "addon/backup prod added"}, outcomes(s.vendor(Options{})))
	equal(t, map[string]string{"dev": "manifests/addon/web", "staging": "manifests/addon/web", "prod": "manifests/@prod/addon/web"}, s.folders("addon/web"))
	equal(t, map[string]string{"dev": "manifests/addon/agent", "staging": "manifests/addon/agent", "prod": "manifests/addon/agent"}, s.folders("addon/agent"))
	equal(t, map[string]string{"prod": "manifests/addon/backup"}, s.folders("addon/backup"))
	contains(t, s.runs("prod")["manifests/@prod/addon/web/pod_default_web.yaml"], "size: large")

	together := slices.Sorted(slices.Values(s.Requests()))
	wantDrift(t, s.check(Options{}))
	equal(t, false, s.vendor(Options{Update: true}).Written)

	// One environment that has everything asks for just as much.
	s.forgetVendored()
	s.cache = t.TempDir()
	s.Requests()
	s.vendor(Options{Environment: "prod"})
	equal(t, slices.Sorted(slices.Values(s.Requests())), together)
}

func TestAnUpdateOfOneEnvironmentLeavesTheOthers(t *testing.T) {
	s := newSite(t)
	first := s.releaseWeb("1.0.0")
	s.setWith([]string{web("1.0.0")}, "name: dev", "name: staging", webWith("prod", "size: large"))
	s.vendor(Options{})
	staging, prod := s.runs("staging"), s.runs("prod")

	moved := s.Image("ghcr.io/org/web:1.0.0")
	report := s.vendor(Options{Update: true, Environment: "dev"})
	equal(t, []string{"addon/web dev changed"}, outcomes(report))
	equal(t, "manifests/@dev/addon/web", report.Addons[0].Folder)
	equal(t, []string{moved, first}, []string{s.digest("dev", "ghcr.io/org/web:1.0.0"), s.digest("staging", "ghcr.io/org/web:1.0.0")})

	s.releaseWeb("2.0.0")
	s.vendor(Options{Latest: true, Environment: "dev"})
	equal(t, "2.0.0", s.in("dev").Lock.Find("addon/web").Version)
	equal(t, staging, s.runs("staging"))
	equal(t, prod, s.runs("prod"))
	contains(t, s.snapshot()[manifests.SetFile], `version: "1.0.0" # tested`)
	equal(t, false, s.vendor(Options{}).Written)

	// Once all who follow the set's entry move, it is that entry which changes.
	s.releaseWeb("3.0.0")
	s.vendor(Options{Latest: true})
	equal(t, 1, strings.Count(s.snapshot()[manifests.SetFile], "version: "))
	contains(t, s.snapshot()[manifests.SetFile], `version: "3.0.0" # tested`, "- name: dev\n- name: staging\n")
	wantDrift(t, s.check(Options{}))
}

func TestASetGainsRenamesAndLosesEnvironments(t *testing.T) {
	s := newSite(t)
	tested := s.releaseWeb("1.0.0")
	s.set(web("^1.0.0"))
	s.vendor(Options{})
	before := s.vendoredFiles()
	s.releaseWeb("1.1.0")
	s.Image("ghcr.io/org/web:1.0.0")

	s.setWith([]string{web("^1.0.0")}, "name: dev", "name: prod")
	wantDrift(t, s.check(Options{}))
	s.vendor(Options{})
	equal(t, before, s.vendoredFiles())

	s.setWith([]string{web("^1.0.0")}, "name: dev", webWith("prod", "size: large"))
	s.vendor(Options{})
	s.vendor(Options{Update: true, Environment: "dev"})
	s.setWith([]string{web("^1.0.0")}, "name: dev", webWith("live", "size: large"), "name: qa")
	equal(t, []string{"addon/web dev unchanged", "addon/web live+qa added", "addon/web prod removed"}, outcomes(s.check(Options{})))
	s.vendor(Options{Environment: "live"})
	equal(t, tested, s.digest("live", "ghcr.io/org/web:1.0.0"))
	s.refuses(Options{}, "addon/web in qa: it has no pins of its own yet", "`kubectl addons promote live qa addon/web`")
	s.promote("live", "qa", "addon/web")
	equal(t, "addon/web prod removed", outcomes(s.vendor(Options{}))[3])
	equal(t, tested, s.digest("qa", "ghcr.io/org/web:1.0.0"))
	wantDrift(t, s.check(Options{}))

	// Nothing tells which of two new names is whose, or whom a set without environments follows.
	s.setWith([]string{web("^1.0.0")}, "name: a", "name: b")
	s.refuses(Options{}, "rename one environment at a time")
	s.set(web("^1.0.0"))
	s.refuses(Options{}, "put `environments` back with only the one to keep")
	s.setWith([]string{web("^1.0.0")}, "name: qa")
	s.vendor(Options{})
	s.set(web("^1.0.0"))
	s.vendor(Options{})
	equal(t, before, s.vendoredFiles())
}

func TestAVersionThatAnotherEnvironmentRunsBringsItsPins(t *testing.T) {
	s := newSite(t)
	s.releaseWeb("1.0.0")
	tested := s.releaseWeb("2.0.0")
	dev := "{name: dev, addons: [{name: web, version: 2.0.0}]}"
	s.setWith([]string{web("1.0.0")}, dev, "name: prod")
	s.vendor(Options{})
	s.Image("ghcr.io/org/web:2.0.0")
	s.setWith([]string{web("2.0.0")}, dev, "name: prod")
	s.vendor(Options{Locked: true})
	equal(t, tested, s.digest("prod", "ghcr.io/org/web:2.0.0"))
	equal(t, map[string]string{"dev": "manifests/addon/web", "prod": "manifests/addon/web"}, s.folders("addon/web"))
}

func TestAFaultIsNamedOnceWithItsEnvironments(t *testing.T) {
	s := newSite(t)
	s.releaseWeb("1.0.0")
	s.setWith([]string{web("9.0.0")}, "name: dev", "name: staging", "{name: prod, addons: [{name: web, enabled: false}]}")
	s.refuses(Options{}, `addon/web in dev, staging: `)
	s.refuses(Options{Environment: "prd"}, `no environment "prd"`, "prod")
	s.refuses(Options{Environment: "prod", Names: []string{"web"}}, "not enabled in prod")
	s.set(web("1.0.0"))
	s.refuses(Options{Environment: "dev"}, "has no `environments`")
}

func TestAHandEditStopsAFolderFromBeingJoined(t *testing.T) {
	s := newSite(t)
	s.releaseWeb("1.0.0")
	s.setWith([]string{web("1.0.0")}, webWith("dev", "size: tiny"), "name: staging", "name: prod")
	s.vendor(Options{})
	s.write("manifests/addon/web/pod_default_web.yaml", "edited")
	s.setWith([]string{web("1.0.0")}, "name: dev", "name: staging", "name: prod")
	s.refuses(Options{Environment: "dev"}, "manifests/addon/web/pod_default_web.yaml")
}

// Whatever is vendored in whichever order, each environment gets the bytes that a set of its own would,
// equal files have one folder, no file is left over, and a run for one environment touches no other.
func TestEnvironmentsEqualSetsOfTheirOwn(t *testing.T) {
	s := newSite(t)
	s.write("crd.yaml", crdOf("a.example.com"))
	asker := s.chartAddon("asker", ifServed("a.example.com/v1", configMap("seen", ""))+configMap("size", "{{ .Values.size }}"))
	addons := []string{asker, "{name: crds, source: {manifests: [crd.yaml]}}"}
	names := []string{"a", "b", "c", "d", "e"}
	type settings struct {
		size    int
		hasCRDs bool
	}
	alone := map[settings]map[string]string{}
	for _, want := range []settings{{0, false}, {0, true}, {1, false}, {1, true}, {2, false}, {2, true}} {
		s.set(strings.Replace(asker, "chart: asker", fmt.Sprintf("chart: asker, values: {size: %d}", want.size), 1),
			fmt.Sprintf("{name: crds, enabled: %t, source: {manifests: [crd.yaml]}}", want.hasCRDs))
		s.vendor(Options{})
		alone[want] = byAddon(s.runs(""))
	}
	s.forgetVendored()

	random := rand.New(rand.NewPCG(13, 1))
	state := map[string]settings{}
	for round := range 40 {
		only := names[random.IntN(len(names))]
		state[only] = settings{random.IntN(3), random.IntN(2) == 0}
		var environments []string
		for _, name := range names {
			environments = append(environments, fmt.Sprintf("{name: %s, addons: [{name: asker, source: {helm: {values: {size: %d}}}}, {name: crds, enabled: %t}]}",
				name, state[name].size, state[name].hasCRDs))
		}
		s.setWith(addons, environments...)
		before := map[string]map[string]string{}
		for _, name := range names {
			before[name] = s.runs(name)
		}
		if round == 0 || random.IntN(3) == 0 {
			only = ""
		}
		s.vendor(Options{Environment: only})
		wantDrift(t, s.check(Options{}))

		listed, folderOf := map[string]bool{}, map[string]string{}
		for _, name := range names {
			files := s.runs(name)
			equal(t, alone[state[name]], byAddon(files))
			if only != "" && name != only {
				equal(t, before[name], files)
			}
			for file := range files {
				listed[file] = true
			}
			for _, entry := range s.in(name).Lock.Addons {
				equal(t, 0, len(vendored.CheckList(s.in(name), &entry)))
				if folder, seen := folderOf[content(entry)]; seen && folder != entry.Subfolder {
					t.Fatalf("round %d: equal files of %s are in %q and %q", round, entry.ID(), folder, entry.Subfolder)
				}
				folderOf[content(entry)] = entry.Subfolder
			}
		}
		onDisk := s.vendoredFiles()
		maps.DeleteFunc(onDisk, func(name, _ string) bool {
			entries, _ := os.ReadDir(s.path(name))
			return listed[name] || len(entries) > 0
		})
		equal(t, map[string]string{}, onDisk)
	}
}

// byAddon names files without their subfolders, and leaves out the lock.
func byAddon(files map[string]string) map[string]string {
	out := map[string]string{}
	for name, data := range files {
		if name != lock.FileName {
			out[path.Base(path.Dir(name))+"/"+path.Base(name)] = data
		}
	}
	return out
}

// Environments share what they parse and encode, and must not see each other's patches, images or holes through that.
func TestEnvironmentsThatDifferShareNoObject(t *testing.T) {
	s := newSite(t)
	s.Image("ghcr.io/org/app:a")
	s.Image("ghcr.io/org/app:b")
	s.write("plain.yaml", pod("plain", "ghcr.io/org/app:a"))
	s.write("base/kustomization.yaml", "resources: [pod.yaml]")
	s.write("base/pod.yaml", pod("built", "ghcr.io/org/app:a"))
	s.write("chart/crds/crd.yaml", crdOf("a.example.com"))
	s.write("chart/templates/secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: password}, stringData: {password: {{ randAlpha 9 | quote }} }}")
	addons := []string{s.chartAddon("chart", pod("rendered", "ghcr.io/org/app:a")), "{name: plain, source: {manifests: [plain.yaml]}}", "{name: built, source: {kustomize: base}}"}
	var environments []string
	for _, name := range []string{"a", "b"} {
		change := fmt.Sprintf(`namespace: apps, images: [{name: ghcr.io/org/app, newTag: %s}], patches: [{target: {name: ".*"}, patch: "{kind: any, metadata: {name: any, labels: {%[1]s: here}}}"}]`, name)
		environments = append(environments, fmt.Sprintf("{name: %s, addons: [{name: chart, %s}, {name: plain, %[2]s}, {name: built, %[2]s}]}", name, change))
	}
	s.setWith(addons, environments...)
	s.vendor(Options{Environment: "a"})
	s.vendor(Options{Environment: "b"})
	a, b := byAddon(s.runs("a")), byAddon(s.runs("b"))
	s.forgetVendored()
	s.vendor(Options{})
	equal(t, a, byAddon(s.runs("a")))
	equal(t, b, byAddon(s.runs("b")))
}

func TestAFolderNamedAfterOthersIsRenamed(t *testing.T) {
	s := newSite(t)
	s.releaseWeb("1.0.0")
	s.setWith([]string{web("1.0.0")}, "name: dev", "name: staging", "name: prod")
	s.vendor(Options{})
	s.Image("ghcr.io/org/web:1.0.0")
	s.vendor(Options{Update: true, Environment: "dev"})
	s.vendor(Options{Update: true, Environment: "prod"})
	s.Image("ghcr.io/org/web:1.0.0")
	s.vendor(Options{Update: true, Environment: "dev"})
	equal(t, "manifests/@dev/addon/web", s.folders("addon/web")["prod"])
	s.vendor(Options{})
	equal(t, "manifests/@prod/addon/web", s.folders("addon/web")["prod"])
	equal(t, false, s.vendor(Options{}).Written)
}

func TestAChartThatAnEnvironmentNamesAgainGetsAWarning(t *testing.T) {
	s := newSite(t)
	s.releaseWeb("1.0.0")
	s.setWith([]string{strings.Replace(web("1.0.0"), "chart: web", "chart: web, values: {size: large}", 1)},
		"{name: prod, addons: [{name: web, source: {helm: {repo: https://charts.example.com, chart: web}}}]}")
	contains(t, strings.Join(s.vendor(Options{}).Addons[0].Warnings, "\n"), "none of the set's values apply there")
}
