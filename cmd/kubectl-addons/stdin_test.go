package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
)

// pipe is run with something on standard input. It returns all that was printed.
func (u *user) pipe(input string, code int, args ...string) string {
	u.t.Helper()
	cmd := u.command(args...)
	cmd.Stdin = strings.NewReader(input)
	out, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != code {
		u.t.Fatalf("kubectl addons %s: exit %d, want %d\n%s", strings.Join(args, " "), got, code, out)
	}
	return string(out)
}

func TestValuesComeFromStandardInput(t *testing.T) {
	config, err := clientcmd.LoadFromFile(sharedCluster(t).Kubeconfig)
	must(t, err)
	for _, name := range []string{"piped-eu", "piped-us"} {
		config.Contexts[name] = config.Contexts[config.CurrentContext]
	}
	path := filepath.Join(t.TempDir(), "config")
	must(t, clientcmd.WriteToFile(*config, path))
	u := newUser(t, "KUBECONFIG="+path)
	u.write(map[string]string{
		"addons.yaml": setHeader + "name: piped\naddons: [{name: piped, namespace: default, source: {manifests: [app.yaml]}, variables: {REGION: null}}]",
		"app.yaml":    "{apiVersion: v1, kind: ConfigMap, metadata: {name: piped}, data: {region: '${REGION}'}}",
		"later.yaml":  "REGION: later",
	})
	u.run(0, "vendor")

	values := "\ufeffREGION: europe\r\ncontexts:\r\n  piped-us: {REGION: america}\r\n"
	wantText(t, u.pipe(values, 1, "diff", "--contexts", "piped-*", "--values", "-"), "region: europe", "region: america")
	wantText(t, u.pipe(values, 1, "diff", "--values", "-", "--values", "later.yaml"), "region: later")
	wantText(t, u.pipe(values, 0, "export", "flux", "--values", "-", "--repo", "https://example.test/r", "--revision", "main", "--path", "."), "europe")

	const enc = "ENC[AES256_GCM,data:aA==,iv:aA==,tag:aA==,type:str]"
	for input, want := range map[string]string{
		"\n":             "standard input is empty",
		"{}":             "needs a value for REGION",
		"REGION: [":      "standard input:1: not valid YAML",
		"REGION: " + enc: "standard input:1: this value is still encrypted",
		fmt.Sprintf("REGION: %s\nsops:\n  mac: %[1]s\n", enc): "standard input is still encrypted with sops",
		strings.Repeat("y\n", 5<<20):                          "more than 8 MiB",
	} {
		wantText(t, u.pipe(input, 2, "install", "--values", "-"), want)
	}
	wantText(t, u.pipe(values, 2, "install", "--values", "-", "--values", "-"), "given twice")
}
