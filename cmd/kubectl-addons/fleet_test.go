package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
)

func TestAFleetOfThreeAndOneDeadCluster(t *testing.T) {
	t.Parallel()
	stopped := upstream.New(t)
	stopped.Close()
	config := api.NewConfig()
	config.Clusters["dead"], config.Contexts["dead"] = &api.Cluster{Server: "http://" + stopped.Web}, &api.Context{Cluster: "dead"}
	clusters := map[string]*testenv.Cluster{}
	for _, name := range []string{"prod/eu", "prod/us", "stage"} {
		c := testenv.New(t)
		clusters[name] = c
		config.Clusters[name] = &api.Cluster{Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}
		config.AuthInfos[name] = &api.AuthInfo{ClientCertificateData: c.Config.CertData, ClientKeyData: c.Config.KeyData}
		config.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name}
	}
	path := filepath.Join(t.TempDir(), "config")
	if err := clientcmd.WriteToFile(*config, path); err != nil {
		t.Fatal(err)
	}
	u := newUser(t, "KUBECONFIG="+path)
	u.write(map[string]string{"addons.yaml": installSet, "app.yaml": installApp("one"),
		"values.yaml": "REGION: anywhere\ncontexts:\n  prod/eu: {REGION: europe}\n  'prod*': {REGION: production}\n"})
	u.run(0, "vendor")
	wantTable := func(o outcome, want string) {
		t.Helper()
		_, table, _ := strings.Cut(o.stdout, "DETAIL\n")
		if got := regexp.MustCompile(`(?m)^(\S+) +(\S+).*\n`).ReplaceAllString(table, "$1=$2 "); got != want+" " {
			t.Errorf("the table says %s, want %s\n%s", got, want, o.stdout)
		}
	}

	wantText(t, u.run(2, "install", "--contexts", "stage,stag").stderr, `did you mean "stage"`)
	wantTable(u.run(2, "install", "--contexts", "*", "--canary", "dead", "--values", "values.yaml"), "dead=failed prod/eu=skipped prod/us=skipped stage=skipped")
	wantTable(u.run(1, "status", "--check", "--contexts", "prod*"), "prod/eu=differs prod/us=differs")
	wantTable(u.run(2, "install", "--contexts", "*", "--canary", "stage", "--parallel", "2", "--values", "values.yaml"), "stage=ok dead=failed prod/eu=ok prod/us=ok")
	for name, region := range map[string]string{"prod/eu": "europe", "prod/us": "production", "stage": "anywhere"} {
		installWantData(t, clusters[name], "region", region)
	}
	wantTable(u.run(0, "diff", "--contexts", "prod*,stage"), "prod/eu=ok prod/us=ok stage=ok")
	wantTable(u.run(1, "diff", "--contexts", "prod*", "--set", "REGION=europe"), "prod/eu=ok prod/us=differs")
	wantText(t, u.run(0, "status", "--contexts", "stage", "-o", "json").stdout, `"context": "stage"`, `"state": "current"`)
}
