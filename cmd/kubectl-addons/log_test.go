package main

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"example.com/kubectl-addons/internal/testkit/testenv"
)

// spellings returns the forms in which a secret may leak: plain, URL-escaped, and as part of any base64 text.
func spellings(secret string) []string {
	forms := []string{secret, url.QueryEscape(secret), url.PathEscape(secret)}
	for skip := range 3 {
		rest := secret[skip:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
	}
	return forms
}

func wantNoSecret(t *testing.T, where, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		for _, form := range spellings(secret) {
			if i := strings.Index(text, form); i >= 0 {
				t.Errorf("%s shows %s:\n%s", where, secret, text[max(0, i-200):min(len(text), i+200)])
				break
			}
		}
	}
}

// gateway puts a server before the cluster that demands a token or a password, and returns its URL.
func gateway(t *testing.T, c *testenv.Cluster, token, password string) *url.URL {
	target, err := url.Parse(c.Config.Host)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.Transport, err = rest.TransportFor(c.Config)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, given, _ := r.BasicAuth()
		if given != password && r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		r.Header.Del("Authorization")
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return &url.URL{Scheme: "https", Host: server.Listener.Addr().String()}
}

// loginKubeconfig has a context for each way to log in to a gateway: token, password and url.
func loginKubeconfig(t *testing.T, server *url.URL, token, password string) string {
	withLogin := *server
	withLogin.User = url.UserPassword("admin", password)
	data, err := clientcmd.Write(api.Config{
		Clusters: map[string]*api.Cluster{
			"plain": {Server: server.String(), InsecureSkipTLSVerify: true},
			"url":   {Server: withLogin.String(), InsecureSkipTLSVerify: true},
		},
		AuthInfos: map[string]*api.AuthInfo{
			"token":    {Token: token},
			"password": {Username: "admin", Password: password},
			"other":    {Token: "the URL's login goes first"},
		},
		Contexts: map[string]*api.Context{
			"token":    {Cluster: "plain", AuthInfo: "token"},
			"password": {Cluster: "plain", AuthInfo: "password"},
			"url":      {Cluster: "url", AuthInfo: "other"},
		},
		CurrentContext: "token",
	})
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestVerboseLogsRequestsAndNoSecret(t *testing.T) {
	t.Parallel()
	const token, password, variable, shipped = "token-1f9c2a77", "password/5be0c41d", "variable-83d1e6b2", "shipped-70aa94c3"
	server := gateway(t, sharedCluster(t), token, password)
	u := newUser(t, "KUBECONFIG=kubeconfig", "KEY="+variable)
	u.write(map[string]string{
		"kubeconfig": loginKubeconfig(t, server, token, password),
		"addons.yaml": `{apiVersion: kubectl-addons/v1, kind: AddonSet, name: logged, addons: [
  {name: logged, namespace: logged, source: {manifests: [app.yaml]}, variables: {KEY: {secret: true}}}]}`,
		"app.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {given: '${KEY}', shipped: ` + shipped + `}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: app, annotations: {key: '${KEY}'}}, data: {key: 'is ${KEY}'}}
`,
	})
	u.run(0, "vendor")
	logged := func(code int, args ...string) string {
		t.Helper()
		out := u.run(code, args...)
		wantNoSecret(t, strings.Join(args, " "), out.stdout+out.stderr, token, password, variable, shipped)
		if strings.Contains(out.stdout, "round_trippers") {
			t.Errorf("the log is on standard output:\n%s", out.stdout)
		}
		return out.stderr
	}
	wantText(t, logged(1, "diff", "--from-env", "-v", "6"), `"Response" verb="GET" url="`+server.String(), `status="200 OK"`)
	wantText(t, logged(0, "install", "--from-env", "--v=10"), `verb="PATCH"`, "/namespaces/logged/secrets/app", "Authorization: Bearer <masked>")
	for _, level := range []string{"-v=7", "-v=8", "-v=9", "-v=10"} {
		for _, context := range []string{"token", "password", "url"} {
			wantText(t, logged(0, "diff", "--from-env", "--context", context, level), "<masked>")
		}
	}
	if quiet := logged(0, "status"); quiet != "" {
		t.Errorf("without -v, it logged:\n%s", quiet)
	}
	wantText(t, logged(2, "status", "--token", "wrong", "-v=10"), "401")
	wantText(t, logged(0, "uninstall", "logged", "--yes", "--context", "url", "-v=10"), `verb="DELETE"`)
}
