apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-25T22:16:06Z"
  labels:
    kubernetes.io/metadata.name: released
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          .: {}
          f:kubernetes.io/metadata.name: {}
    manager: kubectl-addons
    operation: Update
    time: "2026-12-25T22:16:06Z"
  name: released
  resourceVersion: "204"
  uid: 67059d9c-05e2-4ad9-b1a2-2237d7bef20a
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-25T22:16:06Z"
  labels:
    kubectl-addons/name: chosen
    kubectl-addons/set: released
    kubectl-addons/type: cni
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:kubectl-addons/name: {}
          f:kubectl-addons/set: {}
          f:kubectl-addons/type: {}
    manager: kubectl-addons
    operation: Apply
    time: "2026-12-25T22:16:06Z"
  name: chosen
  namespace: kube-system
  resourceVersion: "203"
  uid: e2802b89-2061-45ac-b9c8-a6ef9979238e
---
apiVersion: v1
data:
  region: south
  version: one
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-25T22:16:06Z"
  labels:
    kubectl-addons/name: app
    kubectl-addons/set: released
    kubectl-addons/type: addon
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:region: {}
        f:version: {}
      f:metadata:
        f:labels:
          f:kubectl-addons/name: {}
          f:kubectl-addons/set: {}
          f:kubectl-addons/type: {}
    manager: kubectl-addons
    operation: Apply
    time: "2026-12-25T22:16:06Z"
  name: app
  namespace: released
  resourceVersion: "206"
  uid: 4e22facc-3e89-424b-b5f3-027516cf0ba0
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-25T22:16:06Z"
  labels:
    kubectl-addons/name: app
    kubectl-addons/set: released
    kubectl-addons/type: addon
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:kubectl-addons/name: {}
          f:kubectl-addons/set: {}
          f:kubectl-addons/type: {}
    manager: kubectl-addons
    operation: Apply
    time: "2026-12-25T22:16:06Z"
  name: dropped
  namespace: released
  resourceVersion: "207"
  uid: 296d16b8-880a-4d6d-bc7e-d3b1539727d9
---
apiVersion: v1
data:
  token: bWFkZS11cA==
kind: Secret
metadata:
  creationTimestamp: "2026-12-25T22:16:06Z"
  labels:
    kubectl-addons/name: app
    kubectl-addons/set: released
    kubectl-addons/type: addon
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:token: {}
      f:metadata:
        f:labels:
          f:kubectl-addons/name: {}
          f:kubectl-addons/set: {}
          f:kubectl-addons/type: {}
    manager: kubectl-addons
    operation: Apply
    time: "2026-12-25T22:16:06Z"
  name: app
  namespace: released
  resourceVersion: "209"
  uid: 1f18702e-aad9-45f2-99ef-f52ca492ff1e
type: Opaque
---
apiVersion: v1
kind: PodTemplate
metadata:
  creationTimestamp: "2026-12-25T22:16:06Z"
  generation: 1
  labels:
    kubectl-addons/name: app
    kubectl-addons/set: released
    kubectl-addons/type: addon
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:kubectl-addons/name: {}
          f:kubectl-addons/set: {}
          f:kubectl-addons/type: {}
      f:template:
        f:spec:
          f:containers:
            k:{"name":"app"}:
              .: {}
              f:image: {}
              f:name: {}
    manager: kubectl-addons
    operation: Apply
    time: "2026-12-25T22:16:06Z"
  name: app
  namespace: released
  resourceVersion: "208"
  uid: 225391b3-9a68-492f-8855-23783f602baa
template:
  metadata: {}
  spec:
    containers:
    - image: mirror.test/cache/team/app:v1@sha256:ddc3a7fa6ad176ab98f6f0bc1cec51dbbd789a8713d90a1d2ba2791ac9729125
      imagePullPolicy: IfNotPresent
      name: app
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
