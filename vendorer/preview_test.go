package vendorer

import (
	"net/http"
	"strings"
	"testing"

	"example.com/kubectl-addons/manifests"
)

func TestAPreviewOfAClusterUpgrade(t *testing.T) {
	s := newSite(t)
	s.write("old.yaml", "{apiVersion: flowcontrol.apiserver.k8s.io/v1beta3, kind: FlowSchema, metadata: {name: old}}")
	newer := `{{ if semverCompare ">=1.32-0" .Capabilities.KubeVersion.Version }}` + "\n"
	addons := []string{
		s.chartAddon("same", "---\n{apiVersion: v1, kind: Secret, metadata: {name: password}, stringData: {password: {{ randAlpha 9 | quote }} }}"),
		s.chartAddon("differs", newer+configMap("extra", "")+"{{ end }}"),
		s.chartAddon("fails", newer+`{{ fail "too new" }}{{ end }}`),
		s.chartAddon("bounded", ""),
		s.chartAddon("invalid", newer+configMap("Not_A_Name", "")+"{{ end }}"),
		"{name: removed, source: {manifests: [old.yaml]}}",
	}
	s.write("bounded/Chart.yaml", "{apiVersion: v2, name: bounded, version: 1.0.0, kubeVersion: '<1.32.0-0'}")
	s.write(manifests.SetFile, header+"kubernetesVersion: '1.30'\naddons:\n- "+strings.Join(addons, "\n- "))
	s.vendor(Options{})

	wantDrift(t, s.check(Options{KubernetesVersion: "1.31"}))
	report := s.check(Options{KubernetesVersion: "1.32"})
	var said []string
	for _, a := range report.Addons {
		for _, d := range a.Drift {
			said = append(said, a.Addon+": "+d.Message)
		}
	}
	breaks := ": it would break on Kubernetes 1.32"
	equal(t, []string{"addon/differs: it would render differently for Kubernetes 1.32", "addon/fails" + breaks, "addon/bounded" + breaks, "addon/invalid" + breaks, "addon/removed" + breaks}, said)
	contains(t, findings(report), "too new", "it needs Kubernetes <1.32.0-0", "Not_A_Name", "FlowSchema was removed in Kubernetes 1.32")
	equal(t, "extra", report.Addons[1].Changes[0].Object.Name)
	contains(t, s.check(Options{KubernetesVersion: "1.99"}).Addons[0].Warnings[0], "knows Kubernetes up to")

	s.refuses(Options{KubernetesVersion: "1.32"}, "add --check")
	_, err := Check(t.Context(), s.open(), s.options(Options{KubernetesVersion: "latest"}))
	contains(t, err.Error(), "must look like")
}

func TestAPreviewKeepsToTheLockAndBlamesNoVersionForTheNetwork(t *testing.T) {
	s := newSite(t)
	s.releaseWeb("1.0.0")
	s.setWith([]string{web("^1.0.0")}, "name: dev", "{name: prod, kubernetesVersion: '1.33'}")
	s.vendor(Options{})
	s.releaseWeb("1.1.0")
	s.Image("ghcr.io/org/web:1.0.0")
	s.Requests()
	equal(t, []string{"addon/web dev+prod unchanged"}, outcomes(s.check(Options{KubernetesVersion: "1.36"})))
	equal(t, nil, s.Requests())

	s.cache = t.TempDir()
	s.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	if _, err := Check(t.Context(), s.open(), s.options(Options{KubernetesVersion: "1.36"})); err == nil {
		t.Error("a chart that cannot be fetched passed, or was said to break")
	}
}
