apiVersion: v1
data:
  upgrade: "true"
kind: ConfigMap
metadata:
  name: public
  namespace: frozen
