package helmrelease

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-addons/internal/testkit/testenv"
)

func TestReadsWhatHelmWrote(t *testing.T) {
	cluster := testenv.New(t)
	proxy := httptest.NewServer(http.NotFoundHandler())
	defer proxy.Close()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{
		"Chart.yaml":          "{apiVersion: v2, name: demo, version: 1.2.3, appVersion: v4, home: 'https://example.test', sources: ['https://example.test/src']}",
		"values.yaml":         "own: true",
		"given.yaml":          "{big: 10000000, half: 0.5, text: '1'}",
		"templates/main.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}{{ .Values.suffix }} }",
		"templates/hook.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: hook, annotations: {helm.sh/hook: pre-delete}}",
	})
	for _, c := range []struct{ program, driver string }{{"helm", "secret"}, {"helm3", "configmap"}} {
		helm := func(args ...string) ([]byte, error) {
			cmd := exec.CommandContext(t.Context(), testenv.Tool(t, c.program), append(args, "--namespace", c.program)...)
			cmd.Dir = dir
			cmd.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + cluster.Kubeconfig, "HELM_DRIVER=" + c.driver, "HTTPS_PROXY=" + proxy.URL, "HTTP_PROXY=" + proxy.URL}
			return cmd.CombinedOutput()
		}
		if out, err := helm("install", "web", ".", "--create-namespace", "--values=given.yaml"); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		if out, err := helm("upgrade", "web", ".", "--set=suffix=_invalid"); err == nil {
			t.Fatalf("the upgrade was to fail: %s", out)
		}
	}

	source, err := Connect(cluster.Config)
	if err != nil {
		t.Fatal(err)
	}
	histories, err := Find(t.Context(), source, "")
	if got := fmt.Sprint(histories); err != nil || got != "[helm/web helm3/web]" {
		t.Fatal(got, err)
	}
	for _, h := range histories {
		record, deployed := h.Deployed()
		if !deployed || h.Latest().Status != Failed || h.Latest().Revision != 2 {
			t.Fatalf("%+v", h.Records)
		}
		got, err := Read(t.Context(), source, record)
		if err != nil {
			t.Fatal(err)
		}
		want := &Release{
			Name: "web", Namespace: h.Namespace, Revision: 1, Status: Deployed, Manifest: got.Manifest, Files: got.Files, Hooks: got.Hooks,
			Chart:  Chart{Name: "demo", Version: "1.2.3", AppVersion: "v4", Home: "https://example.test", Sources: []string{"https://example.test/src"}},
			Values: map[string]any{"big": int64(10000000), "half": 0.5, "text": "1"},
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		if objects, err := got.Objects(); err != nil || len(objects) != 1 || objects[0].GetName() != "web" {
			t.Error(objects, err)
		}
		if hooks, err := got.HookObjects(); err != nil || len(hooks) != 1 || hooks[0].GetName() != "hook" {
			t.Error(hooks, err)
		}
	}
}

func packed(text string) []byte {
	var data bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&data, gzip.BestSpeed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return data.Bytes()
}

func TestADamagedRecordIsNotQuoted(t *testing.T) {
	encode := base64.StdEncoding.EncodeToString
	for want, text := range map[string]string{
		"not in base64":     "hunter2!",
		"does not describe": encode(packed(`{"name": "web", "version": "hunter2"}`)),
		"cut off":           encode(packed(`{"name": "hunter2"}`)[:20]),
		"more than 64 MiB":  encode(packed(strings.Repeat(" ", maxSize+1))),
	} {
		if _, err := decode(ConfigMaps, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	release := Release{Manifest: "kind: Secret\ndata: {password: *hunter2}"}
	if _, err := release.Objects(); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}
