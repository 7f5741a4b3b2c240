package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/testkit/fakecloud"
	"example.com/kubectl-addons/internal/testkit/testenv"
)

// cloudRig is an API server that the fake clouds claim as theirs, one subtest at a time.
type cloudRig struct {
	*testenv.Cluster
	client *kubernetes.Clientset
}

// user starts with an empty inventory, and has the given addons and a local source called each of locals.
func (r cloudRig) user(t *testing.T, cloud *fakecloud.Server, cluster, name, addons string, locals ...string) *user {
	for _, namespace := range []string{"default", "kube-system"} {
		others := metav1.ListOptions{FieldSelector: "metadata.name!=extension-apiserver-authentication"}
		if err := r.client.CoreV1().ConfigMaps(namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, others); err != nil {
			t.Fatal(err)
		}
	}
	u := newUser(t, append(slices.Clone(cloud.Env), "KUBECONFIG="+cloud.Kubeconfig(t, cluster, name))...)
	for _, local := range locals {
		u.write(map[string]string{local + ".yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + local + ", namespace: default}}"})
	}
	cloudSet(u, addons)
	return u
}

func cloudSet(u *user, addons string) {
	u.t.Helper()
	u.write(map[string]string{"addons.yaml": "apiVersion: kubectl-addons/v1\nkind: AddonSet\naddons:" + addons})
	u.run(0, "vendor")
}

func (r cloudRig) has(t *testing.T, configMap string) bool {
	list, err := r.client.CoreV1().ConfigMaps("default").List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Error(err)
		return false
	}
	return slices.ContainsFunc(list.Items, func(c corev1.ConfigMap) bool { return c.Name == configMap })
}

func cloudWantWrites(t *testing.T, cloud *fakecloud.Server, n int) {
	t.Helper()
	if writes := cloud.Writes(); len(writes) != n {
		t.Fatalf("the cloud got %d writes, want %d: %v", len(writes), n, writes)
	}
}

func TestManagedAddons(t *testing.T) {
	t.Parallel()
	cluster := testenv.New(t)
	r := cloudRig{cluster, kubernetes.NewForConfigOrDie(cluster.Config)}
	t.Run("life on EKS", r.lifeOnEKS)
	t.Run("a failed creation, as the kubeconfig's role", r.failedCreation)
	t.Run("order in both directions", r.order)
	t.Run("one source per provider", r.perProvider)
	t.Run("no managed addon, no request", r.noRequest)
	t.Run("refused before any write", r.refusals)
	t.Run("one CNI", r.oneCNI)
	t.Run("a CNI that comes with the cluster", r.fixedCNI)
	t.Run("degraded", r.degraded)
	t.Run("variables", r.variables)
	t.Run("renamed", r.renamed)
}

func (r cloudRig) lifeOnEKS(t *testing.T) {
	eks := fakecloud.NewEKS(t, r.Config)
	eks.Addons["kube-proxy"] = fakecloud.Object{"status": "ACTIVE"}
	u := r.user(t, eks.Server, fakecloud.EKSCluster, "admin", "\n- {name: coredns, source: {eks: {}}}")
	wantText(t, u.read("addons.lock"), "eks: v1.12.1-eksbuild.9")
	wantText(t, u.run(0, "list").stdout, "coredns", "v1.12.1-eksbuild.9")
	wantText(t, u.run(0, "list", "--catalog").stdout, "cilium", "vpc-cni", "v1.12.1-eksbuild.10")
	wantText(t, u.run(1, "diff").stdout, "+version: v1.12.1-eksbuild.9")
	cloudWantWrites(t, eks.Server, 0)

	// What was pinned is installed, although the default has moved since.
	eks.Versions[1].Kubernetes["1.34"], eks.Versions[2].Kubernetes["1.34"] = true, false
	u.run(0, "vendor")
	u.run(0, "install")
	if log := u.run(0, "install", "-v=6").stderr; !strings.Contains(log, `verb="GET"`) || strings.Contains(log, `verb="POST"`) {
		t.Errorf("an install with nothing changed must send only reads:\n%s", log)
	}
	cloudWantWrites(t, eks.Server, 1)
	u.run(0, "diff")
	wantText(t, u.run(0, "status", "--check").stdout, "v1.12.1-eksbuild.9")

	wantText(t, u.run(1, "vendor", "--check", "--update").stdout, "v1.12.1-eksbuild.10")
	u.run(0, "vendor", "--update")
	wantText(t, u.run(1, "status", "--check").stdout, "outdated")
	wantText(t, u.run(1, "diff").stdout, "-version: v1.12.1-eksbuild.9", "+version: v1.12.1-eksbuild.10")
	u.run(0, "install")

	eks.Addons["coredns"]["addonVersion"] = "v1.13.0-eksbuild.1"
	wantText(t, u.run(1, "status", "--check").stdout, "changed in eks")
	wantText(t, u.run(2, "install").stderr, "downgrades", "--yes")

	u.run(0, "uninstall", "coredns", "--yes")
	if len(eks.Addons) != 1 || eks.Addons["kube-proxy"]["status"] != "ACTIVE" {
		t.Errorf("EKS is left with %v", eks.Addons)
	}
}

func (r cloudRig) failedCreation(t *testing.T) {
	eks := fakecloud.NewEKS(t, r.Config)
	u := r.user(t, eks.Server, fakecloud.EKSCluster, "admin", "\n- {name: coredns, source: {eks: {}}}")
	eks.Role, eks.KeepsFailed, eks.FailWith = "arn:aws:iam::111122223333:role/admin", true, "no luck"
	// The user has a certificate too, so the command is never run.
	path := eks.Kubeconfig(t, fakecloud.EKSCluster, "admin")
	config, err := clientcmd.LoadFromFile(path)
	must(t, err)
	config.AuthInfos["admin"].Exec = &api.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1beta1", Command: "aws", Args: []string{"eks", "get-token", "--role-arn", eks.Role},
	}
	must(t, clientcmd.WriteToFile(*config, path))
	u.env = append(u.env, "KUBECONFIG="+path)
	u.run(2, "install")
	again := u.run(2, "install")
	wantText(t, again.stdout+again.stderr, "no luck", "--addon-name coredns --preserve` as the role "+eks.Role)
	cloudWantWrites(t, eks.Server, 2)
	// What that command starts, and does not wait for.
	eks.Addons["coredns"]["status"] = "DELETING"
	reads := 0
	eks.Before = func(req *http.Request) {
		if strings.HasSuffix(req.URL.Path, "/coredns") {
			reads++
		}
		if reads == 3 && eks.Addons["coredns"]["status"] == "DELETING" {
			delete(eks.Addons, "coredns")
		}
	}
	u.run(0, "install")
	u.run(0, "status", "--check")
}

func (r cloudRig) order(t *testing.T) {
	for _, addons := range []string{`
- {name: last, needs: [coredns], source: {manifests: [last.yaml]}}
- {name: coredns, needs: [first], source: {eks: {}}}
- {name: first, source: {manifests: [first.yaml]}}`, `
- {name: last, weight: 2, source: {manifests: [last.yaml]}}
- {name: coredns, weight: 1, source: {eks: {}}}
- {name: first, source: {manifests: [first.yaml]}}`} {
		eks := fakecloud.NewEKS(t, r.Config)
		eks.Slow = 3
		u := r.user(t, eks.Server, fakecloud.EKSCluster, "admin", addons, "first", "last")
		// While EKS is at work, in either direction, the first is there and the last is not.
		eks.Before = func(req *http.Request) {
			status := object.Get[string](eks.Addons["coredns"], "status")
			if (req.Method != http.MethodGet || strings.HasSuffix(status, "ING")) && (!r.has(t, "first") || r.has(t, "last")) {
				t.Errorf("out of order at %s %s with the addon %q", req.Method, req.URL.Path, status)
			}
		}
		eks.FailWith = "no luck"
		failed := u.run(2, "install")
		wantText(t, failed.stdout+failed.stderr, "no luck", "skipped")
		u.run(0, "install")
		if !r.has(t, "last") {
			t.Error("the last addon is missing")
		}
		u.run(0, "uninstall", "first", "coredns", "last", "--yes")
		cloudWantWrites(t, eks.Server, 3)
	}
}

func (r cloudRig) perProvider(t *testing.T) {
	const addons = `
- name: scaler
  source:
    manifests: [scaler.yaml]
    eks: {name: metrics-server, version: v0.8.0-eksbuild.1}
    aks: {name: vpa}
    gke: {name: config-connector}`
	eks, aks, gke := fakecloud.NewEKS(t, r.Config), fakecloud.NewAKS(t, r.Config), fakecloud.NewGKE(t, r.Config)
	for _, c := range []struct {
		*fakecloud.Server
		cluster, user, offer string
	}{
		{eks.Server, fakecloud.EKSCluster, "admin", "vpc-cni"}, {aks.Server, "prod", fakecloud.AKSUser, "azurepolicy"}, {gke.Server, fakecloud.GKECluster, "admin", "dnsCache"},
	} {
		u := r.user(t, c.Server, c.cluster, c.user, addons, "scaler")
		wantText(t, u.run(0, "list").stdout, "chosen by the cloud", "v0.8.0-eksbuild.1")
		wantText(t, u.run(0, "list", "--catalog").stdout, c.offer)
		u.run(1, "diff")
		u.run(0, "install")
		u.run(0, "status", "--check")
		if r.has(t, "scaler") {
			t.Errorf("%s got the vendored copy too", c.cluster)
		}
		wantText(t, u.run(2, "install", "--cloud", "none").stderr, "uninstall it first")
		u.run(0, "uninstall", "scaler", "--yes")
		cloudWantWrites(t, c.Server, 2)
	}

	asked := len(eks.Requests())
	u := r.user(t, eks.Server, "kind-dev", "admin", addons, "scaler")
	u.run(0, "install")
	if !r.has(t, "scaler") || len(eks.Requests()) > asked {
		t.Errorf("elsewhere, the vendored copy must be installed and no cloud asked: %v", eks.Requests()[asked:])
	}
	u.run(0, "uninstall", "scaler", "--yes")
	u.run(0, "install", "--cloud", "eks", "--cloud-cluster", "prod", "--cloud-region", "eu-west-1")
	wantText(t, u.run(2, "uninstall", "scaler", "--yes").stderr, "--cloud")
	cloudWantWrites(t, eks.Server, 3)
}

func (r cloudRig) noRequest(t *testing.T) {
	gke := fakecloud.NewGKE(t, r.Config)
	u := r.user(t, gke.Server, fakecloud.GKECluster, "admin", "\n- {name: plain, source: {manifests: [plain.yaml]}}", "plain")
	for _, line := range []string{"list", "install", "diff", "status", "uninstall plain --yes"} {
		u.run(0, strings.Fields(line)...)
	}
	if requests := gke.Requests(); len(requests) > 0 {
		t.Errorf("got %v", requests)
	}
}

func (r cloudRig) refusals(t *testing.T) {
	eks := fakecloud.NewEKS(t, r.Config)
	u := r.user(t, eks.Server, fakecloud.EKSCluster, "admin", `
- {name: plain, source: {manifests: [plain.yaml]}}
- {name: corends, version: v1.12.1-eksbuild.9, source: {eks: {}}}
- {name: metrics-server, version: v9.9.9-eksbuild.1, source: {eks: {}}}
- {name: coredns, source: {eks: {configuration: {replicas: 2}}}}
- {name: azure-policy, source: {aks: {}}}`, "plain")
	wantText(t, u.run(2, "install").stderr, `did you mean "coredns"`, "no version v9.9.9", "'replicas' not allowed", "a source only for aks")

	cloudSet(u, "\n- {name: plain, source: {manifests: [plain.yaml]}}\n- {name: coredns, source: {eks: {}}}")
	eks.Expired = true
	wantText(t, u.run(2, "install").stderr, "log in to AWS")
	wantText(t, u.run(1, "status", "--check").stdout, "cannot be read")
	eks.Expired, eks.Cluster["endpoint"] = false, "https://staging.test"
	wantText(t, u.run(2, "install").stderr, "not the cluster of the current context")
	cloudWantWrites(t, eks.Server, 0)
	if r.has(t, "plain") {
		t.Error("a refused run wrote to the cluster")
	}
}

func (r cloudRig) oneCNI(t *testing.T) {
	const ours = "\n- {name: bridge, type: cni, source: {manifests: [bridge.yaml]}}"
	eks := fakecloud.NewEKS(t, r.Config)
	u := r.user(t, eks.Server, fakecloud.EKSCluster, "admin", ours+"\n- {name: vpc-cni, source: {eks: {}}}", "bridge")
	wantText(t, u.run(2, "install").stderr, "type: cni")

	cloudSet(u, ours+"\n- {name: vpc-cni, type: cni, source: {eks: {}}}")
	wantText(t, u.run(2, "install").stderr, "several CNIs")
	u.run(0, "install", "--cni-plugin", "vpc-cni")
	u.run(0, "install")
	wantText(t, u.run(2, "install", "--cni-plugin", "bridge").stderr, "--replace-cni")
	if r.has(t, "bridge") {
		t.Fatal("the cluster has two CNIs")
	}
	u.run(0, "install", "--cni-plugin", "bridge", "--replace-cni", "--yes")
	if !r.has(t, "bridge") || len(eks.Addons) > 0 {
		t.Errorf("the CNI was not replaced: EKS has %v", eks.Addons)
	}

	eks.Addons["vpc-cni"] = fakecloud.Object{"status": "ACTIVE"}
	u = r.user(t, eks.Server, fakecloud.EKSCluster, "admin", ours+"\n- {name: coredns, source: {eks: {}}}", "bridge")
	wantText(t, u.run(2, "install").stderr, "already has a CNI", "vpc-cni")
	wantText(t, u.run(2, "install", "bridge").stderr, "already has a CNI", "vpc-cni")
}

func (r cloudRig) fixedCNI(t *testing.T) {
	aks := fakecloud.NewAKS(t, r.Config)
	aks.Properties["addonProfiles"] = fakecloud.Object{"azurePolicy": fakecloud.Object{"enabled": true}}
	const policy = "\n- {name: azurepolicy, source: {aks: {}}}"
	u := r.user(t, aks.Server, "prod", fakecloud.AKSUser, policy+"\n- {name: cilium, type: cni, version: v1, source: {aks: {}}}")
	wantText(t, u.run(2, "install").stderr, "only when the cluster is created", "chooses the version itself")
	cloudSet(u, policy+"\n- {name: azure-cni, type: cni, source: {aks: {}}}")
	u.run(0, "diff")
	u.run(0, "install")
	u.run(0, "status", "--check")
	wantText(t, u.run(2, "uninstall", "azurepolicy", "azure-cni", "--yes").stderr, "cannot be removed")
	cloudSet(u, policy)
	wantText(t, u.run(0, "install", "--prune", "--yes").stderr, "azure-cni stays")
	u.run(0, "status", "--check")
	cloudWantWrites(t, aks.Server, 0)
}

func (r cloudRig) degraded(t *testing.T) {
	eks := fakecloud.NewEKS(t, r.Config)
	eks.NoNodes, eks.Slow = true, 0
	u := r.user(t, eks.Server, fakecloud.EKSCluster, "admin", "\n- {name: coredns, source: {eks: {}}}")
	u.run(0, "install", "--wait=false")
	wantText(t, u.run(1, "status", "--check").stdout, "DEGRADED", "no nodes available")
	// Nodes join while install waits.
	reads := 0
	eks.Before = func(*http.Request) {
		reads++
		if reads == 6 {
			eks.Addons["coredns"]["status"] = "ACTIVE"
		}
	}
	wantText(t, u.run(0, "install").stderr, "no nodes available")
	cloudWantWrites(t, eks.Server, 1)
}

func (r cloudRig) variables(t *testing.T) {
	eks := fakecloud.NewEKS(t, r.Config)
	u := r.user(t, eks.Server, fakecloud.EKSCluster, "admin", `
- name: coredns
  variables: {ACCOUNT: null, KEY: {secret: true}}
  source:
    eks:
      serviceAccountRoleArn: arn:aws:iam::${ACCOUNT}:role/dns
      configuration: {env: {KEY: "${KEY}", OTHER: "${HOME}"}}`)
	wantText(t, u.run(2, "install").stderr, "needs a value for ACCOUNT", "needs a value for KEY")
	outputs := []outcome{
		u.run(0, "install", "--set", "ACCOUNT=111122223333", "--set", `KEY=hunter"1`),
		u.run(0, "status", "--check"),
		u.run(0, "diff", "--set", `KEY=hunter"1`),
		u.run(1, "diff", "--set", "KEY=hunter'2"),
	}
	wantText(t, u.run(2, "install").stderr, "KEY was given last time")
	if text := fmt.Sprint(outputs); strings.Contains(text, "hunter") {
		t.Errorf("a secret is in %s", text)
	}
	wantText(t, fmt.Sprint(eks.Addons["coredns"]), "iam::111122223333:role/dns", `{"env":{"KEY":"hunter\"1","OTHER":"${HOME}"}}`)
}

func (r cloudRig) renamed(t *testing.T) {
	gke := fakecloud.NewGKE(t, r.Config)
	const first, second = "\n- {name: node-local-dns, source: {gke: {}}}", "\n- {name: cache, source: {gke: {name: dnsCache}}}"
	u := r.user(t, gke.Server, fakecloud.GKECluster, "admin", first+second)
	wantText(t, u.run(2, "install").stderr, "are both gke's dnsCache")
	cloudSet(u, first)
	u.run(0, "install")
	cloudSet(u, second)
	u.run(0, "install", "--prune", "--yes")
	u.run(0, "status", "--check")
	cloudSet(u, "\n- {name: cache, source: {gke: {name: config-connector}}}")
	wantText(t, u.run(2, "install").stderr, "dnsCache", "uninstall it first")
	cloudWantWrites(t, gke.Server, 1)
}
