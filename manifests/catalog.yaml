apiVersion: kubectl-addons/v1
kind: AddonCatalog
recipes:
  # Primary CNIs.
  - name: cilium
    type: cni
    description: eBPF networking and policy
    license: Apache-2.0
    homepage: https://cilium.io
    version: 1.20.0
    namespace: kube-system
    provides: [cilium.io]
    variables:
      POD_CIDR: {fromCluster: podCIDR, default: 10.0.0.0/8}
    source:
      helm:
        repo: https://helm.cilium.io
        chart: cilium
        values:
          # Two replicas cannot share a node, so one node would never be ready.
          operator: {replicas: 1}
          ipam: {operator: {clusterPoolIPv4PodCIDRList: ["${POD_CIDR}"]}}
          # Made in the cluster, the certificates renew themselves, and the addon can be exported.
          hubble: {tls: {auto: {method: cronJob}}}
          certgen:
            tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]

  - name: calico
    type: cni
    description: Routed networking and policy
    license: Apache-2.0
    homepage: https://docs.tigera.io/calico/latest/about
    version: v3.32.1
    source:
      manifests: ["https://github.com/projectcalico/calico//manifests/calico.yaml?ref=${version}"]
    variables:
      POD_CIDR: {fromCluster: podCIDR, default: 192.168.0.0/16}
    patches:
      - patch: |
          apiVersion: apps/v1
          kind: DaemonSet
          metadata: {name: calico-node, namespace: kube-system}
          spec:
            template:
              spec:
                containers:
                  - name: calico-node
                    env: [{name: CALICO_IPV4POOL_CIDR, value: "${POD_CIDR}"}]

  - name: flannel
    type: cni
    description: A simple VXLAN overlay network
    license: Apache-2.0
    homepage: https://github.com/flannel-io/flannel
    version: v0.28.9
    source:
      kustomize: https://github.com/flannel-io/flannel//Documentation/kustomization/kube-flannel?ref=${version}
    variables:
      POD_CIDR: {fromCluster: podCIDR, default: 10.244.0.0/16}
    patches:
      - target: {kind: ConfigMap, name: kube-flannel-cfg}
        patch: |
          - op: replace
            path: /data/net-conf.json
            value: |
              {"Network": "${POD_CIDR}", "Backend": {"Type": "vxlan"}}

  # Plugins that chain to a primary CNI.
  - name: meshnet
    description: Point-to-point links between pods
    license: BSD-3-Clause
    homepage: https://github.com/networkop/meshnet-cni
    version: v0.4.0
    source:
      kustomize: https://github.com/networkop/meshnet-cni//manifests/base?ref=${version}

  - name: multus
    description: More interfaces per pod
    license: Apache-2.0
    homepage: https://github.com/k8snetworkplumbingwg/multus-cni
    untested: true
    version: v4.2.4
    source:
      manifests: ["https://github.com/k8snetworkplumbingwg/multus-cni//deployments/multus-daemonset-thick.yml?ref=${version}"]
    images:
      - {name: ghcr.io/k8snetworkplumbingwg/multus-cni, newTag: "${version}-thick"}

  # Cluster services.
  - name: coredns
    description: Cluster DNS
    license: Apache-2.0
    homepage: https://coredns.io
    untested: true
    version: 1.50.0 # the chart's
    namespace: kube-system
    variables:
      DNS_ADDRESS: {fromCluster: dnsAddress, default: 10.96.0.10}
      CLUSTER_DOMAIN: {fromCluster: clusterDomain, default: cluster.local}
    source:
      helm:
        repo: https://coredns.github.io/helm
        chart: coredns
        # The names and selectors of kubeadm and of the embedded starter, so that it upgrades either in place.
        values:
          fullnameOverride: coredns
          k8sAppLabelOverride: kube-dns
          priorityClassName: system-cluster-critical
          serviceAccount: {create: true, name: coredns}
          clusterRole: {nameOverride: "system:coredns"}
          deployment: {selector: {matchLabels: {k8s-app: kube-dns}}}
          service: {name: kube-dns, clusterIP: "${DNS_ADDRESS}", selector: {k8s-app: kube-dns}}
          tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
          # The domain can be set only by giving the whole list.
          servers:
            - zones: [{zone: ., use_tcp: true}]
              port: 53
              plugins:
                - {name: errors}
                - {name: health, configBlock: lameduck 10s}
                - {name: ready}
                - name: kubernetes
                  parameters: ${CLUSTER_DOMAIN} in-addr.arpa ip6.arpa
                  configBlock: "pods insecure\nfallthrough in-addr.arpa ip6.arpa\nttl 30"
                - {name: prometheus, parameters: "0.0.0.0:9153"}
                - {name: forward, parameters: . /etc/resolv.conf}
                - {name: cache, parameters: 30}
                - {name: loop}
                - {name: reload}
                - {name: loadbalance}
    patches:
      # A checksum of a file that holds a variable could not be exported, and the server reloads that file itself.
      - target: {kind: Deployment}
        patch: |
          apiVersion: apps/v1
          kind: Deployment
          metadata: {name: any}
          spec: {template: {metadata: {annotations: {checksum/config: null}}}}

  - name: metrics-server
    description: Usage figures for `kubectl top`
    license: Apache-2.0
    homepage: https://github.com/kubernetes-sigs/metrics-server
    version: v0.9.0
    source:
      kustomize: https://github.com/kubernetes-sigs/metrics-server//manifests/overlays/release?ref=${version}
    variables: {KUBELET_INSECURE_TLS: "false"}
    patches:
      - target: {kind: Deployment, name: metrics-server}
        patch: |
          - op: add
            path: /spec/template/spec/containers/0/args/-
            value: --kubelet-insecure-tls=${KUBELET_INSECURE_TLS}

  - name: local-path-provisioner
    description: Volumes in a node's own folders
    license: Apache-2.0
    homepage: https://github.com/rancher/local-path-provisioner
    version: v0.0.37
    source:
      kustomize: https://github.com/rancher/local-path-provisioner//deploy?ref=${version}

  - name: metallb
    description: Load balancers for bare metal
    license: Apache-2.0
    homepage: https://metallb.io
    version: v0.16.1
    source:
      kustomize: https://github.com/metallb/metallb//config/native?ref=${version}

  - name: kured
    description: Reboots nodes, one at a time
    license: Apache-2.0
    homepage: https://kured.dev
    version: 6.1.0 # the chart's
    namespace: kube-system
    source:
      helm: {chart: "https://github.com/kubereboot/charts//charts/kured?ref=kured-${version}"}

  - name: gateway-api
    description: Gateway API's standard CRDs
    license: Apache-2.0
    homepage: https://gateway-api.sigs.k8s.io
    version: v1.6.1
    source:
      kustomize: https://github.com/kubernetes-sigs/gateway-api//config/crd?ref=${version}

  - name: cert-manager
    type: controller
    description: Issues and renews certificates
    license: Apache-2.0
    homepage: https://cert-manager.io
    version: v1.21.1
    namespace: cert-manager
    source:
      helm:
        chart: https://github.com/cert-manager/cert-manager//deploy/charts/cert-manager?ref=${version}
        # The chart in git calls itself v0.0.0, and takes its labels and its images' tags from that.
        packageVersion: ${version}
        values:
          crds: {enabled: true}
          # This Job waits for the webhook, which install does itself.
          startupapicheck: {enabled: false}

  - name: prometheus-operator
    type: controller
    description: Runs Prometheus and Alertmanager
    license: Apache-2.0
    homepage: https://prometheus-operator.dev
    version: v0.93.0
    source:
      manifests:
        - https://github.com/prometheus-operator/prometheus-operator//example/prometheus-operator-crd?ref=${version}
        - https://github.com/prometheus-operator/prometheus-operator//example/rbac/prometheus-operator?ref=${version}

  # Network emulation. All but the first are the copies that KNE keeps, so their version is KNE's.
  - name: srl-controller
    type: controller
    description: Nokia SR Linux nodes, for KNE
    license: BSD-3-Clause
    homepage: https://github.com/srl-labs/srl-controller
    version: v0.7.1
    source:
      kustomize: https://github.com/srl-labs/srl-controller//config/default?ref=${version}
    # gcr.io/kubebuilder is gone. registry.k8s.io has the same tags, from v0.8.0 to v0.16.0.
    images: &rbac-proxy
      - {name: gcr.io/kubebuilder/kube-rbac-proxy, newName: registry.k8s.io/kubebuilder/kube-rbac-proxy}

  - name: lemming
    type: controller
    description: OpenConfig Lemming nodes, for KNE
    license: Apache-2.0
    homepage: https://github.com/openconfig/lemming
    version: v0.3.1
    source:
      manifests: ["https://github.com/openconfig/kne//manifests/controllers/lemming/manifest.yaml?ref=${version}"]
    images: *rbac-proxy

  - name: ceoslab
    type: controller
    description: Arista cEOS-lab nodes, for KNE
    license: Apache-2.0
    homepage: https://github.com/aristanetworks/arista-ceoslab-operator
    version: v0.3.1
    source:
      manifests: ["https://github.com/openconfig/kne//manifests/controllers/ceoslab/manifest.yaml?ref=${version}"]
    images: *rbac-proxy

  - name: cdnos
    type: controller
    description: DriveNets cDNOS nodes, for KNE
    license: Apache-2.0
    homepage: https://github.com/drivenets/cdnos-controller
    version: v0.3.1
    source:
      manifests: ["https://github.com/openconfig/kne//manifests/controllers/cdnos/manifest.yaml?ref=${version}"]
    images: *rbac-proxy

  - name: ixiatg
    type: controller
    description: Keysight test traffic, for KNE
    license: Apache-2.0
    homepage: https://github.com/open-traffic-generator/keng-operator
    version: v0.3.1
    source:
      manifests:
        - https://github.com/openconfig/kne//manifests/keysight/ixiatg-operator.yaml?ref=${version}
        - https://github.com/openconfig/kne//manifests/keysight/ixiatg-configmap.yaml?ref=${version}
    # The ConfigMap's images stay unpinned: the operator parses their tags as versions.
    imageRules:
      ignore:
        - ghcr.io/open-traffic-generator/ixia-c-*
        - ghcr.io/open-traffic-generator/keng-controller
        - ghcr.io/open-traffic-generator/keng-layer23-hw-server
        - ghcr.io/open-traffic-generator/otg-gnmi-server
    images: *rbac-proxy

  # Cluster API.
  - name: cluster-api
    type: core
    description: Cluster API's core
    license: Apache-2.0
    homepage: https://cluster-api.sigs.k8s.io
    untested: true
    version: v1.12.11
    needs: [cert-manager]
    source:
      manifests: ["https://github.com/kubernetes-sigs/cluster-api/releases/download/${version}/core-components.yaml"]
    patches:
      # The other arguments are clusterctl variables, which differ by release. Without them the manager keeps its defaults.
      - target: {kind: Deployment, name: capi-controller-manager}
        patch: |
          - {op: replace, path: /spec/template/spec/containers/0/args, value: [--leader-elect]}

  - name: k3s
    type: bootstrap
    description: Cluster API's k3s node set-up
    license: Apache-2.0
    homepage: https://github.com/k3s-io/cluster-api-k3s
    version: v0.3.1
    needs: [cert-manager, cluster-api]
    source:
      kustomize: https://github.com/k3s-io/cluster-api-k3s//bootstrap/config/default?ref=${version}
    # In git the tag is `dev`.
    images:
      - {name: ghcr.io/k3s-io/cluster-api-k3s/bootstrap-controller, newTag: "${version}"}

  - name: k3s
    type: control-plane
    description: Cluster API's k3s control planes
    license: Apache-2.0
    homepage: https://github.com/k3s-io/cluster-api-k3s
    version: v0.3.1
    needs: [cert-manager, cluster-api]
    source:
      kustomize: https://github.com/k3s-io/cluster-api-k3s//controlplane/config/default?ref=${version}
    images:
      - {name: ghcr.io/k3s-io/cluster-api-k3s/controlplane-controller, newTag: "${version}"}
