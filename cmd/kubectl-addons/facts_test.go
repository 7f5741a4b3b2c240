package main

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"

	"example.com/kubectl-addons/internal/testkit/testenv"
)

func TestABareInstallSuitsTheClustersAddresses(t *testing.T) {
	t.Parallel()
	cluster := testenv.New(t)
	core := typed.NewForConfigOrDie(cluster.Config)
	configMaps := core.ConfigMaps("kube-system")
	for name, data := range map[string]map[string]string{
		"kubeadm-config": {"ClusterConfiguration": "networking:\n  podSubnet: 172.20.0.0/16\n  dnsDomain: corp.test\n"},
		"kubelet-config": {"kubelet": "clusterDNS:\n- 10.96.0.53\n"},
	} {
		_, err := configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}, metav1.CreateOptions{})
		must(t, err)
	}
	u := newUser(t, "KUBECONFIG="+cluster.Kubeconfig)
	wantText(t, u.run(2, "install", "--yes", "--wait=false", "--set", "DNS_ADDRESS=10.96.0.10").stderr, "kubelet-config has 10.96.0.53")
	wantText(t, u.run(1, "diff", "coredns", "--set", "DNS_ADDRESS=force:10.96.0.10").stdout, "clusterIP: 10.96.0.10\n")
	u.run(0, "install", "--yes", "--wait=false")

	flannel, err := core.ConfigMaps("kube-flannel").Get(t.Context(), "kube-flannel-cfg", metav1.GetOptions{})
	must(t, err)
	wantText(t, flannel.Data["net-conf.json"], `"Network": "172.20.0.0/16"`)
	coredns, err := configMaps.Get(t.Context(), "coredns", metav1.GetOptions{})
	must(t, err)
	wantText(t, coredns.Data["Corefile"], "kubernetes corp.test ")
	service, err := core.Services("kube-system").Get(t.Context(), "kube-dns", metav1.GetOptions{})
	must(t, err)
	wantText(t, service.Spec.ClusterIP, "10.96.0.53")
	u.run(0, "diff")
}
