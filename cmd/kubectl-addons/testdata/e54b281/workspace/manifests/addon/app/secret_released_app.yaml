apiVersion: v1
kind: Secret
metadata:
  name: app
  namespace: released
stringData:
  token: ${TOKEN}
