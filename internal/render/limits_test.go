package render

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
)

var (
	release     = Release{Name: "demo", KubernetesVersion: "v1.34.0"}
	smallLimits = limits{steps: 200_000, items: 100_000, bytes: 1 << 20, memory: 32 << 20}
)

func chartOf(name, text string) *chart.Chart {
	return &chart.Chart{
		Metadata:  &chart.Metadata{APIVersion: "v2", Name: name, Version: "1.0.0"},
		Templates: []*common.File{{Name: "templates/a.yaml", Data: []byte(text)}},
	}
}

func run(ctx context.Context, c *chart.Chart, l limits, timeout time.Duration) error {
	prepared, err := Prepare(c, release)
	if err != nil {
		return err
	}
	prepared.limits, prepared.Timeout = l, timeout
	_, err = prepared.Run(ctx, Input{Chance: StandIns})
	return err
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestRunawayTemplatesAreRefused(t *testing.T) {
	const (
		steps, memory = "limit of 200000 steps", "limit of 32 MiB of memory"
		text, list    = "text would be longer than the limit of 1 MiB", "limit of 100000 items"
	)
	for template, want := range map[string]string{
		`{{ range 10000000000 }}{{ end }}`:                                                                                       steps,
		`{{ $l := until 100000 }}{{ range $l }}{{ range $l }}{{end}}{{end}}`:                                                     steps,
		`{{ tpl "{{ range 10000000000 }}{{ end }}" . }}`:                                                                         steps,
		`{{ . | tpl (print "{{ tpl " "\"{{range 10000000000}}{{end}}\" .}}") }}`:                                                 steps,
		`{{ define "a" }}{{ if . }}{{ template "a" sub . 1 }}{{ template "a" sub . 1 }}{{ end }}{{ end }}{{ template "a" 40 }}`:  steps,
		`{{ define "a" }}{{ if . }}{{ include "a" (sub . 1) }}{{ include "a" (sub . 1) }}{{ end }}{{ end }}{{ include "a" 40 }}`: steps,

		`{{ $s := "x" }}{{ range until 40 }}{{ $s = printf "%s%s" $s $s }}{{ end }}`:  text,
		`{{ $s := "x" }}{{ range until 40 }}{{ $s = print $s $s }}{{ end }}`:          text,
		`{{ $s := "x" }}{{ range until 40 }}{{ $s = cat $s $s }}{{ end }}`:            text,
		`{{ $s := "x" }}{{ range until 40 }}{{ $s = list $s $s | join "" }}{{ end }}`: text,
		`{{ "x"` + strings.Repeat(` | replace "x" "xx"`, 40) + ` }}`:                  text,
		`{{ repeat 10000000000 "x" }}`:                                                text,
		`{{ nindent 10000000000 "x" }}`:                                               text,
		`{{ randAlpha 10000000000 }}`:                                                 text,

		`{{ range until 10000000000 }}{{ end }}`:                                 list,
		`{{ untilStep 0 -10000000000 -1 }}`:                                      list,
		`{{ seq 10000000000 }}`:                                                  list,
		`{{ $l := list 1 }}{{ range until 40 }}{{ $l = concat $l $l }}{{ end }}`: list,

		`{{ $s := repeat 1000000 "x" }}{{ range 100000 }}{{ $s }}{{ end }}`:                                        memory,
		`{{ define "d" }}{{ . }}{{ . }}{{ end }}{{ $s := "x" }}` + strings.Repeat(`{{ $s = include "d" $s }}`, 40): memory,
		`{{ $t := "{{ tpl . . }}" }}{{ tpl $t $t }}`:                                                               memory,
	} {
		t.Run(template[:min(len(template), 80)], func(t *testing.T) {
			runtime.GC() // the garbage of the case before would raise the limit
			parent := chartOf("parent", "")
			parent.AddDependency(chartOf("app", template))
			err := run(t.Context(), parent, smallLimits, 0)
			wantError(t, err, "parent/charts/app/templates/a.yaml", want)
		})
	}
	err := run(t.Context(), chartOf("app", `{{ range 2000 }}{{ repeat 1000 "#" }}{{ end }}`), smallLimits, 0)
	wantError(t, err, "print more than the limit of 1 MiB")
}

func TestARenderingEndsWithItsTimeOrItsContext(t *testing.T) {
	// The turns are so slow that the limit of steps is hours away.
	const endless = `{{ $s := repeat 1000000 "x" }}{{ range 10000000000 }}{{ if sha256sum $s }}{{ end }}{{ end }}`
	err := run(t.Context(), chartOf("app", endless), defaultLimits, 20*time.Millisecond)
	wantError(t, err, "still running after 20ms", "--timeout")

	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(20*time.Millisecond, cancel)
	if err := run(ctx, chartOf("app", endless), defaultLimits, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after an interrupt", err)
	}

	// A template that ran on would keep this loop going until the test's own time is up.
	for templateIsRunning(t) {
		time.Sleep(time.Millisecond)
	}
}

func templateIsRunning(t *testing.T) bool {
	var stacks bytes.Buffer
	if err := pprof.Lookup("goroutine").WriteTo(&stacks, 1); err != nil {
		t.Fatal(err)
	}
	return strings.Contains(stacks.String(), "text/template.")
}

func TestStepsAndSizeChecksChangeNoOutput(t *testing.T) {
	for _, template := range []string{
		"a \n{{- range until 2 -}}\n b {{ . }}\n{{- else -}} c {{- end }} d",
		"a \n{{ range $i, $v := list 1 2 }}\n b {{ if $i }}{{ break }}{{ end }}\n{{ end }} d",
		"{ {{-\n$a := 1\n-}} } {{-3}} {{ $a = -3}} {{ $a }} {{ range\nlist }}{{ else }} none {{ end }}",
		`{{/* range "}} */}} {{- /* {{ tpl */ -}} {{ "}} range \" tpl x" }} {{ '"' }} {{ ` + "`\\`" + ` }} {{ $a := "-}}" }} {{ $a }}`,
		`{{ $tpl := dict "range" 1 "tpl" "x" }} {{ $tpl.range }} {{ ($tpl).tpl }} {{ if false }} a {{ else if $b := 1 }} b {{ end }}`,
		`{{ define "a" }}kept{{ end }}{{ define "a" }} {{/* an empty one replaces nothing */}} {{ end }} {{- template "a" }} {{ include "a" . -}} .`,
		`{{ tpl (dict "a" "{{ range 2 -}} ) {{ end }}").a . }} {{ .|tpl "{{ 1 }}"|quote }} {{ print (. | tpl "a") }} {{ . | tpl "b" -}} .`,
		`{{ tpl (tpl "{{ \"{{ 1 }}\" }}" .) . }} {{ tpl "" . }} {{ tpl "{{ define \"b\" }}x{{ end }}" . }}`,
		`{{ print 1 2 nil "a" .none }} {{ println 1 }} {{ printf "%d %s" 1 }} {{ cat 1 nil "a" }} {{ join "," nil }} {{ join "," "a" }} {{ concat (list 1) (list) }}`,
		`{{ until -2 }} {{ untilStep 0 10000000000 -1 }} {{ untilStep 0 5 0 }} {{ seq }} {{ seq 3 1 }} {{ seq 0 2 4 }} {{ replace "" "-" "ab" }} {{ nindent 2 "a\nb" }}`,
	} {
		c := chartOf("app", template)
		want, err := engine.Engine{}.RenderWithContext(t.Context(), c, common.Values{})
		if err != nil {
			t.Fatal(err)
		}
		got, err := defaultLimits.execute(t.Context(), chartWithSteps(c), common.Values{}, newWorld(Input{Chance: StandIns}, nil).functions())
		if err != nil || !maps.Equal(got, want) {
			t.Errorf("%s\ngot %q, %v\nwant %q", template, got, err, want)
		}
	}
}

func TestErrorsPointAtTheTemplateAsItWasWritten(t *testing.T) {
	for _, template := range []string{
		`{{ range 1 }}{{ $a := fail "no" }}{{ end }}`, `{{ tpl "{{ range 1 }}{{ .a.b.c }}{{ end }}" . }}`, `{{ tpl 1 . }}`, `{{ tpl }}`, `{{ $a := "`, `{{ range 1 }}{{`,
	} {
		_, want := engine.Engine{}.RenderWithContext(t.Context(), chartOf("app", template), common.Values{})
		if err := run(t.Context(), chartOf("app", template), defaultLimits, 0); err == nil || want == nil || err.Error() != want.Error() {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestEveryWayOfAskingForAnAPIIsNoticed(t *testing.T) {
	for template, want := range map[string]string{
		`{{ .Capabilities.APIVersions.Has "a/v1" }}`:                                     "a/v1",
		`{{ "a/v1" | $.Capabilities.APIVersions.Has }}`:                                  "a/v1",
		`{{ $c := deepCopy . }}{{ $c.Capabilities.APIVersions.Has (print "a/v1") }}`:     "a/v1",
		`{{ has "a/v1" .Capabilities.APIVersions }}`:                                     "a/v1",
		`{{ .Capabilities.APIVersions | mustHas "a/v1" }}`:                               "a/v1",
		`{{ has "a/v1" (.Capabilities).APIVersions }}`:                                   "a/v1",
		`{{ tpl "{{ .Capabilities.APIVersions.Has \"a/v1\" }}" . }}`:                     "a/v1",
		`{{ range .Capabilities.APIVersions }}{{ end }}`:                                 AllAPIs,
		`{{ len .Capabilities.APIVersions }} {{ has "a/v1" .Capabilities.APIVersions }}`: AllAPIs + " a/v1",
	} {
		c, err := Prepare(chartOf("app", "# "+template), release)
		if err != nil {
			t.Fatal(err)
		}
		var asked []string
		c.Asked = func(api string) { asked = append(asked, api) }
		if _, err := c.Run(t.Context(), Input{Chance: StandIns}); err != nil || strings.Join(asked, " ") != want {
			t.Errorf("%s asks for %v, %v; want %s", template, asked, err, want)
		}
	}
}
