# The workspace that the binary carries. After an edit here or in bases/, run `make manifests`.
# Every image has its digest here or in its base, so that needs no network.
apiVersion: kubectl-addons/v1
kind: AddonSet
name: embedded
kubernetesVersion: "1.34"
addons:
  - name: flannel
    type: cni
    version: v0.28.9
    source: {kustomize: bases/flannel}
    variables:
      POD_CIDR: {fromCluster: podCIDR, default: 10.244.0.0/16}
    images:
      - name: ghcr.io/flannel-io/flannel
        newTag: v0.28.9
        digest: sha256:708a2c9c1cfbfe529d1dbb249cb7113af117f3ed26b5e3e4c8ee015e10555204
      - name: ghcr.io/flannel-io/flannel-cni-plugin
        newTag: v1.9.1-flannel3
        digest: sha256:9fccdf677e6e26e76a4aa60da2113bab9852e8317287ba51b2c29778d2351345

  - name: coredns
    version: v1.13.2
    source: {kustomize: bases/coredns}
    variables:
      DNS_ADDRESS: {fromCluster: dnsAddress, default: 10.96.0.10}
      CLUSTER_DOMAIN: {fromCluster: clusterDomain, default: cluster.local}
    images:
      - name: registry.k8s.io/coredns/coredns
        newTag: v1.13.2
        digest: sha256:94caebb89dcfb9d2c4be45bfda34410a3e1092458fbbbc0284365c9e4c9a7818

  - name: metrics-server
    version: v0.8.0
    source: {kustomize: bases/metrics-server}
    variables: {KUBELET_INSECURE_TLS: "false"}
    images:
      - name: registry.k8s.io/metrics-server/metrics-server
        newTag: v0.8.0
        digest: sha256:89258156d0e9af60403eafd44da9676fd66f600c7934d468ccc17e42b199aee2

  - name: local-path-provisioner
    version: v0.0.37
    source: {kustomize: bases/local-path-provisioner}
    images:
      - name: docker.io/rancher/local-path-provisioner
        newTag: v0.0.37
        digest: sha256:e757967a5ec338f6a9b371c5a9688bedaa8c3578ea3dd4db329ea0084be0a86f
