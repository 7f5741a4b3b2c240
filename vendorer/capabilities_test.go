package vendorer

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
)

// crdOf defines GROUP/v1/Gadget, and a v2 that is not served.
func crdOf(group string) string {
	version := "{name: %s, served: %[2]t, storage: %[2]t, schema: {openAPIV3Schema: {type: object}}}"
	return fmt.Sprintf("---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.%s}, "+
		"spec: {group: %[1]s, scope: Cluster, names: {kind: Gadget, plural: gadgets}, versions: [%s, %s]}}\n",
		group, fmt.Sprintf(version, "v1", true), fmt.Sprintf(version, "v2", false))
}

func ifServed(api, text string) string {
	return fmt.Sprintf("{{ if .Capabilities.APIVersions.Has %q }}\n%s{{ end }}\n", api, text)
}

func unlessServed(api, text string) string {
	return fmt.Sprintf("{{ if not (.Capabilities.APIVersions.Has %q) }}\n%s{{ end }}\n", api, text)
}

// chartAddon writes a chart of a ConfigMap and a template, and returns its entry for the set.
func (s *site) chartAddon(name, template string, fields ...string) string {
	s.write(name+"/Chart.yaml", "{apiVersion: v2, name: "+name+", version: 1.0.0}")
	s.write(name+"/templates/all.yaml", configMap(name, "")+template)
	return fmt.Sprintf("{name: %s, source: {helm: {chart: %[1]s}}, %s}", name, strings.Join(fields, ", "))
}

// shipped returns the names of an addon's objects, but for the one that chartAddon adds.
func (s *site) shipped(id string) (names []string) {
	entry := s.open().Lock.Find(id)
	for _, f := range entry.Files {
		if f.Kind != "" && f.Name != entry.Name {
			names = append(names, f.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (s *site) vendoredFiles() map[string]string {
	files := s.snapshot()
	maps.DeleteFunc(files, func(name, _ string) bool { return name != lock.FileName && !strings.HasPrefix(name, "manifests/") })
	return files
}

func (s *site) forgetVendored() {
	must(s.t, os.RemoveAll(s.path("manifests")))
	must(s.t, os.Remove(s.path(lock.FileName)))
}

// asEarlierRelease leaves the workspace as a release would that recorded no question and left no note.
func (s *site) asEarlierRelease(edit func(*lock.Lock)) {
	l := s.open().Lock
	for i := range l.Addons {
		l.Addons[i].APIs = nil
	}
	if edit != nil {
		edit(l)
	}
	data, err := l.Encode()
	must(s.t, err)
	s.write(lock.FileName, string(data))
	s.cache = s.t.TempDir()
}

func (s *site) builds(o Options) (built []string) {
	o.Progress = func(addon string) { built = append(built, addon) }
	s.vendor(o)
	slices.Sort(built)
	return built
}

func TestChartsSeeWhatOtherAddonsBring(t *testing.T) {
	s := newSite(t)
	var template string
	for name, api := range map[string]string{
		"version": "a.test/v1", "kind": "a.test/v1/Gadget", "provided": "p.test/v7/Any", "aggregated": "m.test/v1beta1",
		"unserved": "a.test/v2", "other-kind": "a.test/v1/Widget", "own": "own.test/v1", "old": "policy/v1beta1",
	} {
		template += ifServed(api, configMap(name, ""))
	}
	service := "---\n{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1beta1.m.test}, " +
		"spec: {group: m.test, version: v1beta1, groupPriorityMinimum: 1, versionPriority: 1}}\n"
	s.set(s.chartAddon("app", template+crdOf("own.test")), s.chartAddon("crds", crdOf("a.test")+service+ifServed("a.test/v2", "")),
		"{name: cloud, provides: [p.test], source: {gke: {name: httpLoadBalancing}}}")
	report := s.vendor(Options{})
	equal(t, []string{"aggregated", "gadgets.own.test", "kind", "provided", "version"}, s.shipped("addon/app"))
	app := []string{"addon/app"}
	equal(t, []MissingAPI{{"a.test/v1/Widget", app}, {"a.test/v2", []string{"addon/app", "addon/crds"}}, {"own.test/v1", app}, {"policy/v1beta1", app}}, report.MissingAPIs)
	wantDrift(t, s.check(Options{}))
	equal(t, nil, s.builds(Options{}))
	equal(t, nil, s.builds(Options{Update: true}))
}

func TestEachWayOfAsking(t *testing.T) {
	for name, condition := range map[string]string{
		"root":     `$.Capabilities.APIVersions.Has "a.test/v1"`,
		"piped":    `"a.test/v1" | .Capabilities.APIVersions.Has`,
		"computed": `.Capabilities.APIVersions.Has (printf "%s/v1" "a.test")`,
		"list":     `has "a.test/v1/Gadget" .Capabilities.APIVersions`,
		"joined":   `.Capabilities.APIVersions | join "," | contains "a.test"`,
		"tpl":      "tpl `{{ if .Capabilities.APIVersions.Has \"a.test/v1\" }}y{{ end }}` .",
		"copy":     `(deepCopy .).Capabilities.APIVersions.Has "a.test/v1"`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.set(s.chartAddon("app", "{{ if "+condition+" }}\n"+configMap("seen", "")+"{{ end }}"),
				s.chartAddon("a", crdOf("a.test")), s.chartAddon("b", crdOf("b.test")), s.chartAddon("c", crdOf("c.test")))
			s.vendor(Options{})
			equal(t, []string{"seen"}, s.shipped("addon/app"))
			equal(t, []string{"addon/a"}, s.open().Lock.Find("addon/app").APIs[0].From)
			wantDrift(t, s.check(Options{}))
		})
	}
}

func TestAQuestionThatChangesNothingNamesNoProvider(t *testing.T) {
	s := newSite(t)
	s.set(s.chartAddon("app", ifServed("a.test/v1", "")+ifServed("b.test/v1", configMap("b", ""))), s.chartAddon("a", crdOf("a.test")), s.chartAddon("b", crdOf("b.test")))
	s.vendor(Options{})
	equal(t, []lock.API{{Name: "a.test/v1", Found: true}, {Name: "b.test/v1", Found: true, From: []string{"addon/b"}}}, s.open().Lock.Find("addon/app").APIs)
}

func TestAChartThatFailsWithoutAnAPI(t *testing.T) {
	s := newSite(t)
	app := s.chartAddon("app", unlessServed("a.test/v1", `{{ fail "no a" }}`)+unlessServed("p.test/v3/Thing", `{{ fail "no p" }}`))
	s.set(app, s.chartAddon("a", crdOf("a.test")))
	s.refuses(Options{}, "addon/app", "no p")
	s.set(app, s.chartAddon("a", crdOf("a.test"), "provides: [p.test]"))
	s.vendor(Options{})
	s.set(app)
	s.refuses(Options{}, "no a")
}

func TestAProviderThatComesChangesOrGoesMakesTheAskerStale(t *testing.T) {
	for _, names := range [][]string{nil, {"app"}} {
		t.Run(fmt.Sprint(names), func(t *testing.T) {
			s := newSite(t)
			app := s.chartAddon("app", ifServed("a.test/v1", configMap("seen", "")))
			step := func(reason string, want ...string) {
				t.Helper()
				report := s.check(Options{Names: []string{"app"}})
				wantDrift(t, report, APIsChanged)
				contains(t, report.Addons[0].Drift[0].Message, "a.test/v1", reason)
				equal(t, report.Addons[0].Drift, s.vendor(Options{Names: names}).Addons[0].Drift)
				equal(t, want, s.shipped("addon/app"))
				wantDrift(t, s.check(Options{Names: names}))
			}
			provide := func(name, template string) {
				t.Helper()
				s.set(app, s.chartAddon(name, template))
				contains(t, fmt.Sprint(s.vendor(Options{Names: []string{name}}).Addons[0].Warnings), "run `kubectl addons vendor addon/app`")
			}
			s.set(app)
			s.vendor(Options{})
			provide("a", crdOf("a.test"))
			step("now comes from addon/a", "seen")
			provide("a", strings.Replace(crdOf("a.test"), "name: v1", "name: v3", 1))
			step("no other addon brings")
			s.set(app, s.chartAddon("a", strings.Replace(crdOf("a.test"), "name: v1", "name: v3", 1), "provides: [a.test]"))
			step("now comes from addon/a", "seen")
			provide("b", crdOf("a.test"))
			step("now comes from addon/b", "seen")
			s.set(app)
			step("no other addon brings")
		})
	}
}

func TestWhichCNIAChartSees(t *testing.T) {
	s := newSite(t)
	asks := ifServed("one.test/v1", configMap("first", "")) + ifServed("both.test/v1", configMap("both", ""))
	cnis := "\n- " + s.chartAddon("one", crdOf("one.test")+crdOf("both.test"), "type: cni") +
		"\n- " + s.chartAddon("two", crdOf("both.test")+ifServed("one.test/v1", configMap("rival", "")), "type: cni")
	for _, c := range []struct {
		cni, needs string
		want       []string
	}{
		{"", "", []string{"both"}}, {"one", "", []string{"both", "first"}}, {"two", "", []string{"both"}},
		{"none", "", nil}, {"", "cni/one", []string{"both", "first"}},
	} {
		s.write(manifests.SetFile, fmt.Sprintf("%scni: %q\naddons:%s\n- %s\n", header, c.cni, cnis, s.chartAddon("app", asks, "needs: ["+c.needs+"]")))
		s.vendor(Options{})
		equal(t, c.want, s.shipped("addon/app"))
		equal(t, []string{"gadgets.both.test"}, s.shipped("cni/two"))
	}
}

func TestOneOfTheChartsThatShipAMissingCRDKeepsIt(t *testing.T) {
	s := newSite(t)
	template := unlessServed("a.test/v1", crdOf("a.test"))
	s.set(s.chartAddon("a", template, "needs: [b]"), s.chartAddon("b", template), s.chartAddon("c", template))
	s.vendor(Options{})
	equal(t, [][]string{nil, {"gadgets.a.test"}, nil}, [][]string{s.shipped("addon/a"), s.shipped("addon/b"), s.shipped("addon/c")})
	wantDrift(t, s.check(Options{}))
	s.cache = t.TempDir()
	wantDrift(t, s.vendor(Options{Update: true}))

	s.set(s.chartAddon("a", template), s.chartAddon("c", template))
	s.vendor(Options{})
	equal(t, [][]string{{"gadgets.a.test"}, nil}, [][]string{s.shipped("addon/a"), s.shipped("addon/c")})
}

func TestChartsThatNeverAgreeAreRefused(t *testing.T) {
	s := newSite(t)
	a := s.chartAddon("a", ifServed("b.test/v1", crdOf("a.test")))
	b := s.chartAddon("b", unlessServed("a.test/v1", crdOf("b.test")))
	s.set(a, b)
	s.refuses(Options{}, "never agree", "addon/a asks for b.test/v1", "addon/b asks for a.test/v1", "source.helm.apiVersions")
	s.set(strings.Replace(a, "chart: a", "chart: a, apiVersions: [b.test/v1]", 1), b)
	s.vendor(Options{})
}

// Each chart's CRD and custom resource hang on what earlier charts ship.
func TestNeitherOrderNorNamesChangeTheBytes(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s, random := newSite(t), rand.New(rand.NewPCG(seed, 0))
			names := []string{"a", "b", "c", "d", "e"}
			shuffle := func(list []string) {
				random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
			}
			shuffle(names)
			addons, ships := []string{s.chartAddon(names[0], crdOf(names[0]+".test"))}, []bool{true}
			for i := 1; i < len(names); i++ {
				on, inverse := random.IntN(i), random.IntN(3) == 0
				api, condition := names[on]+".test/v1", ifServed
				if inverse {
					condition = unlessServed
				}
				resource := fmt.Sprintf("---\n{apiVersion: %s, kind: Gadget, metadata: {name: %s}}\n", api, names[i])
				addons = append(addons, s.chartAddon(names[i], condition(api, crdOf(names[i]+".test"))+ifServed(api, resource), "namespace: apps"))
				ships = append(ships, ships[on] != inverse)
			}
			s.set(addons...)
			s.vendor(Options{})
			for i, name := range names {
				equal(t, ships[i], len(s.shipped("addon/"+name)) > 0)
			}
			whole := s.vendoredFiles()

			s.forgetVendored()
			shuffle(addons)
			shuffle(names)
			s.set(addons...)
			for _, name := range names {
				s.vendor(Options{Names: []string{name}})
				wantDrift(t, s.check(Options{Names: []string{name}}))
			}
			equal(t, whole, s.vendoredFiles())
		})
	}
}

func TestABrokenSiblingOnlyWarnsARunForAnother(t *testing.T) {
	s := newSite(t)
	s.set(s.chartAddon("app", ifServed("a.test/v1", "")), s.chartAddon("a", `{{ fail "broken" }}`))
	contains(t, fmt.Sprint(s.vendor(Options{Names: []string{"app"}}).Addons[0].Warnings), "addon/a could not be built", "broken")
}

func TestOnlyAnUpdateRendersAnEarlierReleasesEntriesAgain(t *testing.T) {
	s := newSite(t)
	s.release("plain", "v1.0.0", "r.test/a@"+s.Image("r.test/a:1"))
	s.set(s.chartAddon("app", ifServed("a.test/v1", configMap("seen", ""))), s.chartAddon("other", ""),
		s.chartAddon("vain", ifServed("x.test/v1", "")), following("plain", "v1.0.0"))
	s.vendor(Options{})
	s.write(manifests.SetFile, s.snapshot()[manifests.SetFile]+"- "+s.chartAddon("a", crdOf("a.test"))+"\n")
	s.vendor(Options{Names: []string{"a"}})
	s.asEarlierRelease(func(l *lock.Lock) {
		files := l.Find("addon/other").Files
		f := &files[slices.IndexFunc(files, func(f lock.File) bool { return f.Kind != "" })]
		text := strings.Replace(s.snapshot()[f.Path], `key: ""`, "key: earlier", 1)
		s.write(f.Path, text)
		f.Hash = lock.Hash([]byte(text))
	})
	before, vain := s.snapshot(), *s.open().Lock.Find("addon/vain")
	equal(t, nil, s.builds(Options{}))
	wantDrift(t, s.check(Options{}))
	equal(t, before, s.snapshot())

	wantDrift(t, s.check(Options{Update: true}), APIsChanged, RendererChanged)
	s.cache = t.TempDir()
	equal(t, []string{"addon/a", "addon/app", "addon/other", "addon/vain"}, s.builds(Options{Update: true}))
	equal(t, []string{"seen"}, s.shipped("addon/app"))
	equal(t, vain, *s.open().Lock.Find("addon/vain"))
	equal(t, nil, s.builds(Options{Update: true}))
	wantDrift(t, s.check(Options{Update: true}))
}

func TestANewProviderReachesAnEarlierReleasesEntry(t *testing.T) {
	s := newSite(t)
	addons := []string{s.chartAddon("app", ifServed("a.test/v1", configMap("a", ""))+ifServed("b.test/v1", configMap("b", ""))), s.chartAddon("vain", ifServed("x.test/v1", ""))}
	s.set(addons...)
	s.vendor(Options{})
	s.asEarlierRelease(nil)
	addons = append(addons, s.chartAddon("a", crdOf("a.test")))
	s.set(addons...)
	equal(t, []string{"addon/a", "addon/app"}, s.builds(Options{}))
	equal(t, []string{"a"}, s.shipped("addon/app"))

	s.asEarlierRelease(nil)
	s.set(append(addons, s.chartAddon("b", crdOf("b.test")))...)
	contains(t, fmt.Sprint(s.vendor(Options{Names: []string{"b"}}).Addons[0].Warnings), "run `kubectl addons vendor --update addon/app`")
	s.vendor(Options{Names: []string{"addon/app"}, Update: true})
	equal(t, []string{"a", "b"}, s.shipped("addon/app"))
}
