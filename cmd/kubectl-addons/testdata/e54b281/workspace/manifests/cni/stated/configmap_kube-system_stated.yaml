apiVersion: v1
kind: ConfigMap
metadata:
  name: stated
  namespace: kube-system
