package sources

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/redact"
)

// serveByKey answers /get?key=K with a ConfigMap named content[K].
func (b *bench) serveByKey(content map[string]string) {
	b.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		name, ok := content[r.URL.Query().Get("key")]
		if ok {
			fmt.Fprint(w, configMap(name))
		}
		return ok
	})
}

func keyedURLs(keys ...string) string {
	var urls []string
	for _, key := range keys {
		urls = append(urls, `"https://example.test/get?key=`+key+`"`)
	}
	return "[" + strings.Join(urls, ", ") + "]"
}

func keyed(keys ...string) string { return "source: {manifests: " + keyedURLs(keys...) + "}" }

// withoutHashes returns r as early releases locked it.
func withoutHashes(r *Result) *Result {
	early := *r
	early.Sources = slices.Clone(r.Sources)
	for i := range early.Sources {
		early.Sources[i].URL = redact.URL(early.Sources[i].URL)
	}
	return &early
}

func TestANewHiddenValueIsANewSource(t *testing.T) {
	b := newBench(t)
	b.serveByKey(map[string]string{"v1.yaml": "one", "renewed": "one", "v2.yaml": "two"})
	first := b.build(keyed("v1.yaml"))
	if text := fmt.Sprint(first.Sources); strings.Contains(text, "v1.yaml") {
		t.Errorf("the value is in %s", text)
	}
	second := b.again(keyed("v2.yaml"), first, Reuse)
	equal(t, names(second), "two")
	wantNote(t, second, "gives other content")
	equal(t, b.again(keyed("renewed"), first, Reuse).Notes, nil)
	_, err := b.try(keyed("v2.yaml"), first, Locked)
	wantError(t, err, "is not in addons.lock")

	// The same value is still pinned: the cache answers, and other bytes are refused.
	b.serveByKey(map[string]string{"v1.yaml": "tampered"})
	equal(t, b.again(keyed("v1.yaml"), first, Locked), first)
	b.dropCache()
	_, err = b.try(keyed("v1.yaml"), first, Reuse)
	wantError(t, err, "changed under the same version")
}

func TestTwoHiddenValuesInOneAddonStayApart(t *testing.T) {
	for _, entry := range []string{keyed("a", "b"), localBase} {
		b := newBench(t)
		b.local(files{"kustomization.yaml": "resources: " + keyedURLs("a", "b")})
		b.serveByKey(map[string]string{"a": "one", "b": "two"})
		r := b.build(entry)
		for _, locked := range []*Result{r, withoutHashes(r)} {
			again := b.again(entry, locked, Locked)
			equal(t, names(again), "one two")
			equal(t, slices.Sorted(slices.Values(sources(again))), slices.Sorted(slices.Values(sources(locked))))
			equal(t, b.probe(entry, locked, Update).Changed, nil)
		}
		b.serveByKey(map[string]string{"a": "one", "b": "three"})
		equal(t, len(b.probe(entry, r, Update).Changed), 1)
		equal(t, len(b.probe(entry, withoutHashes(r), Update).Changed), 1)
	}
}

func TestALockWithoutHashesNeverAnswersForAnotherValue(t *testing.T) {
	b := newBench(t)
	b.serveByKey(map[string]string{"v1.yaml": "one", "v2.yaml": "two"})
	early := withoutHashes(b.build(keyed("v1.yaml")))
	equal(t, b.again(keyed("v1.yaml"), early, Reuse), early)
	equal(t, b.probe(keyed("v1.yaml"), early, Update).Changed, nil)
	_, err := b.try(keyed("v2.yaml"), early, Reuse)
	wantError(t, err, "cannot tell", "vendor --update")
	equal(t, names(b.again(keyed("v2.yaml"), early, Update)), "two")
}

func TestARenewedTokenMovesNoVersion(t *testing.T) {
	b := newBench(t)
	b.Chart(charts, chartOf("app", "1.0.0", nil))
	direct := `{version: ^1, source: {helm: {repo: "` + charts + `?token=TOKEN", chart: app}}}`
	nested := `helmCharts: [{name: app, version: ^1, repo: "` + charts + `?token=TOKEN"}]`
	b.local(files{"kustomization.yaml": strings.Replace(nested, "TOKEN", "old", 1)})
	locked := map[string]*Result{}
	for _, entry := range []string{direct, localBase} {
		locked[entry] = b.build(strings.Replace(entry, "TOKEN", "old", 1))
	}
	b.Chart(charts, chartOf("app", "1.1.0", nil))
	b.local(files{"kustomization.yaml": strings.Replace(nested, "TOKEN", "new", 1)})
	for entry, earlier := range locked {
		r := b.again(strings.Replace(entry, "TOKEN", "new", 1), earlier, Reuse)
		equal(t, named(t, r, "app")["data"], any(map[string]any{"version": "1.0.0"}))
	}
}
