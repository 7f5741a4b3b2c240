package main

import (
	"path/filepath"
	"strings"
	"testing"

	"example.com/kubectl-addons/internal/testkit/testenv"
)

func TestCompletion(t *testing.T) {
	u := newUser(t, "KUBECONFIG=kubeconfig")
	u.write(map[string]string{
		"kubeconfig": "{apiVersion: v1, kind: Config, contexts: [{name: prod-a, context: {}}, {name: prod-b, context: {}}, {name: test, context: {}}]}",
		"addons.yaml": `{apiVersion: kubectl-addons/v1, kind: AddonSet, addons: [
  {name: net, type: cni, source: {kustomize: a}}, {name: k3s, type: bootstrap, source: {kustomize: b}}, {name: k3s, type: control-plane, source: {kustomize: c}}]}`,
	})
	for typed, want := range map[string]string{
		"bu":                          "bundle",
		"bundle p":                    "push",
		"help ven":                    "vendor",
		"install ":                    "bootstrap/k3s control-plane/k3s net",
		"uninstall net ":              "bootstrap/k3s control-plane/k3s",
		"show cni/":                   "cni/net",
		"add metal":                   "metallb",
		"init --cni-plugin fl":        "flannel",
		"install --cni-plugin ":       "net none",
		"status --context p":          "prod-a prod-b",
		"install --contexts prod-a,p": "prod-a,prod-b",
		"install --dir nowhere ":      "",
	} {
		var got []string
		for line := range strings.Lines(u.run(0, strings.Split("__completeNoDesc "+typed, " ")...).stdout) {
			if line[0] != ':' {
				got = append(got, strings.TrimSpace(line))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q completes to %q, want %q", typed, got, want)
		}
	}
}

func TestCompletionInstall(t *testing.T) {
	u := newUser(t)
	wantText(t, u.run(2, "completion", "install").stderr, "not on PATH")
	for range 2 {
		wantText(t, u.run(0, "completion", "install", u.dir).stderr, "kubectl will not find it")
	}
	wantText(t, u.read("kubectl_complete-addons"), `kubectl-addons __complete "$@"`)
	testenv.WriteFiles(t, filepath.Join(u.dir, "taken"), map[string]string{"kubectl_complete-addons": "mine"})
	u.run(2, "completion", "install", "taken")
	if u.read("taken/kubectl_complete-addons") != "mine" {
		t.Error("another program was replaced")
	}
}

func TestTyposGetSuggestions(t *testing.T) {
	u := newUser(t)
	for typed, want := range map[string]string{
		"instal":        "\tinstall",
		"upgrade":       "\tinstall",
		"help vendr":    "\tvendor",
		"bundle craete": `did you mean "create"?`,
		"list --catlog": `did you mean "--catalog"?`,
		"bundle push x": "kubectl addons bundle push FILE REGISTRY/PREFIX",
	} {
		wantText(t, u.run(2, strings.Fields(typed)...).stderr, want)
	}
	wantText(t, u.run(0, "options").stdout, "--kubeconfig", "--dir")
}

func TestNamespacesCompleteFromTheCluster(t *testing.T) {
	t.Parallel()
	u := newUser(t, "KUBECONFIG="+sharedCluster(t).Kubeconfig)
	wantText(t, u.run(0, "__completeNoDesc", "export", "flux", "--namespace", "kube-s").stdout, "kube-system\n")
}

func TestTheExternalDiffProgramRunsAsItWasWritten(t *testing.T) {
	t.Parallel()
	u := newUser(t, "KUBECONFIG="+sharedCluster(t).Kubeconfig)
	u.write(map[string]string{
		"addons.yaml": "{apiVersion: kubectl-addons/v1, kind: AddonSet, name: compared, addons: [{name: compared, namespace: default, source: {manifests: [app.yaml]}}]}",
		"app.yaml":    "{apiVersion: v1, kind: ConfigMap, metadata: {name: compared}}",
		"compare.sh":  `echo "$2" "$3"/*; exit "$1"`,
	})
	u.run(0, "vendor")
	program := "KUBECTL_EXTERNAL_DIFF=" + testenv.Tool(t, "sh") + " ./compare.sh "
	u.env = append(u.env, program+"1")
	wantText(t, u.run(1, "diff").stdout, "LIVE", "MERGED", "/ConfigMap.default.compared")
	u.env = append(u.env, program+"3")
	wantText(t, u.run(2, "diff").stderr, "KUBECTL_EXTERNAL_DIFF", "exit status 3")
}
