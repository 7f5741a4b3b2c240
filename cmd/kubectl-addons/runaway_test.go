package main

import (
	"strings"
	"testing"
)

func TestVendorRefusesARunawayTemplate(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ template, timeout, want string }{
		{`{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}`, "20ms", "still running after 20ms"},
		{`{{ $s := "x" }}{{ range until 40 }}{{ $s = print $s $s }}{{ end }}`, "5m", "limit of 128 MiB"},
	} {
		u := newUser(t)
		u.write(map[string]string{
			"addons.yaml":            strings.Replace(mendSet, "manifests: [app.yaml]", "helm: {chart: chart}", 1),
			"chart/Chart.yaml":       "{apiVersion: v2, name: app, version: 1.0.0}",
			"chart/templates/a.yaml": c.template,
		})
		wantText(t, u.run(2, "vendor", "--timeout", c.timeout).stderr, "chart app", c.want)
	}
}
