apiVersion: v1
data:
  upgrade: "false"
kind: ConfigMap
metadata:
  name: public
  namespace: frozen
