//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// The images are assembled here from the projects' sources, so their digests are not the published ones.
// metrics-server v0.8.1 runs under the tag v0.8.0 that the starter pins.
func TestTheEmbeddedAddonsWork(t *testing.T) {
	for ref, program := range map[string]string{
		"registry.k8s.io/coredns/coredns:v1.13.2":              "v1.13.2/coredns",
		"registry.k8s.io/metrics-server/metrics-server:v0.8.0": "v0.8.1/metrics-server",
		"docker.io/rancher/local-path-provisioner:v0.0.37":     "v0.0.37/local-path-provisioner",
	} {
		pushImage(t, registry+"/"+ref, "/bin/"+filepath.Base(program), must(os.ReadFile(filepath.Join(os.Getenv("E2E_PROGRAMS"), program)))(t))
	}
	w := newWorkspace(t)
	w.run("crane", "copy", busybox, registry+"/docker.io/library/busybox:1.38.0")
	start := time.Now()
	installed := w.addons(0, "install", "--yes", "--timeout", "3m",
		"--no-digests", "--set", "KUBELET_INSECURE_TLS=true",
		"--mirror", "registry.k8s.io="+registry+"/registry.k8s.io", "--mirror", "docker.io="+registry+"/docker.io")
	took := time.Since(start)
	t.Log(installed)
	t.Logf("from a NotReady node to all addons ready: %.1fs (CNI and a workload %.1fs, the embedded three %.1fs)",
		(network.took + took).Seconds(), network.took.Seconds(), took.Seconds())

	w.write(map[string]string{"user.yaml": `apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {storageClassName: local-path, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: user}
spec:
  terminationGracePeriodSeconds: 1
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  containers: [{name: main, image: BUSYBOX, command: [sh, -c, "echo kept >/data/file; exec sleep 600"], volumeMounts: [{name: data, mountPath: /data}]}]
`})
	w.run("kubectl", "apply", "-f", "user.yaml")
	w.eventually("Bound", "get", "pvc/data")
	w.eventually("kept", "exec", "user", "--", "cat", "/data/file")
	address := w.run("kubectl", "get", "service/metrics-server", "-n", "kube-system", "-o", "jsonpath={.spec.clusterIP}")
	// The kubelet wrote the cluster's domain and DNS address into this file, whatever they are.
	resolver := regexp.MustCompile(`search default\.svc\.(\S+).*\nnameserver (\S+)`).FindStringSubmatch(w.run("kubectl", "exec", "user", "--", "cat", "/etc/resolv.conf"))
	if resolver == nil {
		t.Fatal("the pod's resolv.conf has no cluster domain or no server")
	}
	wantText(t, installed, "CLUSTER_DOMAIN is "+resolver[1]+", from the kubelet of node", "DNS_ADDRESS is "+resolver[2]+", from the kubelet of node")
	w.eventually(address, "exec", "user", "--", "nslookup", "-type=a", "metrics-server.kube-system.svc."+resolver[1])
	// A name that the node may have no resolver for must not bring the server down.
	w.try("kubectl", "exec", "user", "--", "nslookup", "-type=a", "name.invalid.")
	if restarts := w.run("kubectl", "get", "pods", "-n", "kube-system", "-l", "k8s-app=kube-dns", "-o", "jsonpath={..restartCount}"); restarts != "0 0" {
		t.Errorf("coredns's restarts: %s", restarts)
	}
	w.eventually("Mi", "top", "node", "--no-headers")

	volume := w.run("kubectl", "get", "pvc/data", "-o", "jsonpath={.spec.volumeName}")
	w.run("kubectl", "delete", "-f", "user.yaml")
	w.run("kubectl", "wait", "--for=delete", "--timeout=2m", "pv/"+strings.TrimSpace(volume))

	// The mirrors, --no-digests and the variable are remembered.
	w.addons(0, "diff", "coredns", "metrics-server", "local-path-provisioner")
}

func TestAPodRangeThatLeavesOutTheNodeIsRefused(t *testing.T) {
	w := newWorkspace(t)
	subnet := w.run("kubectl", "get", "nodes", "-o", "jsonpath={.items[0].spec.podCIDR}")
	refusal := w.addons(2, "install", "flannel", "--dry-run=server", "--set", "POD_CIDR=198.51.100.0/24")
	wantText(t, refusal, "cannot be the cluster's IPv4 pod range", subnet)
}
