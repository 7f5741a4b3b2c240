apiVersion: v1
data:
  region: ${REGION}
  version: one
kind: ConfigMap
metadata:
  name: app
  namespace: released
