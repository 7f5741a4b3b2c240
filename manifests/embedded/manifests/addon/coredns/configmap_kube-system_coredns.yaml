apiVersion: v1
data:
  Corefile: |
    .:53 {
        kubernetes ${CLUSTER_DOMAIN} in-addr.arpa ip6.arpa {
            pods insecure
            fallthrough in-addr.arpa ip6.arpa
        }
        # On a node with no resolver this points back at itself. The limit ends such a
        # loop; the `loop` plugin would end the server, and cluster names with it.
        forward . /etc/resolv.conf {
            max_concurrent 1000
        }
        cache 30
        loadbalance
        reload
        errors
        ready :8181
        health :8080 {
            lameduck 5s
        }
        prometheus :9153
    }
kind: ConfigMap
metadata:
  labels:
    k8s-app: kube-dns
  name: coredns
  namespace: kube-system
