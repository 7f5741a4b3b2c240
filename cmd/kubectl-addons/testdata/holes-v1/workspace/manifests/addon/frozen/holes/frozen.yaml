# Written by `kubectl addons vendor`. `install` renders the chart beside this file again, to fill the holes.
apiVersion: kubectl-addons/v1
install:
  digest: sha256:37f8701a305358d639a3a7eb1cb54cd5b10579feec0b0b1d69110daf8c446094
  holes:
  - calls:
    - bcrypt#1
    - htpasswd#1
    - encryptAES#1
    field: Secret keys /data/hashes
    object: 0
    path: /data/hashes
  - calls:
    - genPrivateKey#1
    - genSelfSignedCert#1
    - genSelfSignedCertWithKey#1
    field: Secret keys /data/own
    object: 0
    path: /data/own
  - calls:
    - randAlphaNum#1
    field: Secret keys /data/password
    object: 0
    path: /data/password
  - calls:
    - randAlpha#1
    - randAscii#1
    - randNumeric#1
    - randBytes#1
    - randInt#1
    - uuidv4#1
    - shuffle#1
    - now
    field: Secret keys /data/random
    object: 0
    path: /data/random
  - calls:
    - genPrivateKey#1
    - genCA#1
    - genCAWithKey#1
    - genSignedCert#1
    - genSignedCertWithKey#1
    field: Secret keys /data/signed
    object: 0
    path: /data/signed
  - field: Secret keys /data/token
    object: 0
    path: /data/token
kind: ChartHoles
release:
  apiVersions:
  - admissionregistration.k8s.io/v1
  - admissionregistration.k8s.io/v1/MutatingWebhookConfiguration
  - admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy
  - admissionregistration.k8s.io/v1/ValidatingAdmissionPolicyBinding
  - admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration
  - apiextensions.k8s.io/v1
  - apiextensions.k8s.io/v1/CustomResourceDefinition
  - apiregistration.k8s.io/v1
  - apiregistration.k8s.io/v1/APIService
  - apps/v1
  - apps/v1/ControllerRevision
  - apps/v1/DaemonSet
  - apps/v1/Deployment
  - apps/v1/ReplicaSet
  - apps/v1/StatefulSet
  - authentication.k8s.io/v1
  - authentication.k8s.io/v1/SelfSubjectReview
  - authentication.k8s.io/v1/TokenRequest
  - authentication.k8s.io/v1/TokenReview
  - authorization.k8s.io/v1
  - authorization.k8s.io/v1/LocalSubjectAccessReview
  - authorization.k8s.io/v1/SelfSubjectAccessReview
  - authorization.k8s.io/v1/SelfSubjectRulesReview
  - authorization.k8s.io/v1/SubjectAccessReview
  - autoscaling/v1
  - autoscaling/v1/HorizontalPodAutoscaler
  - autoscaling/v1/Scale
  - autoscaling/v2
  - autoscaling/v2/HorizontalPodAutoscaler
  - batch/v1
  - batch/v1/CronJob
  - batch/v1/Job
  - certificates.k8s.io/v1
  - certificates.k8s.io/v1/CertificateSigningRequest
  - coordination.k8s.io/v1
  - coordination.k8s.io/v1/Lease
  - discovery.k8s.io/v1
  - discovery.k8s.io/v1/EndpointSlice
  - events.k8s.io/v1
  - events.k8s.io/v1/Event
  - flowcontrol.apiserver.k8s.io/v1
  - flowcontrol.apiserver.k8s.io/v1/FlowSchema
  - flowcontrol.apiserver.k8s.io/v1/PriorityLevelConfiguration
  - networking.k8s.io/v1
  - networking.k8s.io/v1/IPAddress
  - networking.k8s.io/v1/Ingress
  - networking.k8s.io/v1/IngressClass
  - networking.k8s.io/v1/NetworkPolicy
  - networking.k8s.io/v1/ServiceCIDR
  - node.k8s.io/v1
  - node.k8s.io/v1/RuntimeClass
  - policy/v1
  - policy/v1/Eviction
  - policy/v1/PodDisruptionBudget
  - rbac.authorization.k8s.io/v1
  - rbac.authorization.k8s.io/v1/ClusterRole
  - rbac.authorization.k8s.io/v1/ClusterRoleBinding
  - rbac.authorization.k8s.io/v1/Role
  - rbac.authorization.k8s.io/v1/RoleBinding
  - resource.k8s.io/v1
  - resource.k8s.io/v1/DeviceClass
  - resource.k8s.io/v1/ResourceClaim
  - resource.k8s.io/v1/ResourceClaimTemplate
  - resource.k8s.io/v1/ResourceSlice
  - scheduling.k8s.io/v1
  - scheduling.k8s.io/v1/PriorityClass
  - storage.k8s.io/v1
  - storage.k8s.io/v1/CSIDriver
  - storage.k8s.io/v1/CSINode
  - storage.k8s.io/v1/CSIStorageCapacity
  - storage.k8s.io/v1/StorageClass
  - storage.k8s.io/v1/VolumeAttachment
  - storage.k8s.io/v1/VolumeAttributesClass
  - v1
  - v1/Binding
  - v1/ComponentStatus
  - v1/ConfigMap
  - v1/Endpoints
  - v1/Event
  - v1/LimitRange
  - v1/Namespace
  - v1/Node
  - v1/PersistentVolume
  - v1/PersistentVolumeClaim
  - v1/Pod
  - v1/PodTemplate
  - v1/RangeAllocation
  - v1/ReplicationController
  - v1/ResourceQuota
  - v1/Secret
  - v1/Service
  - v1/ServiceAccount
  helmVersion: v4.3
  kubernetesVersion: v1.34.0
  name: frozen
  namespace: frozen
  values:
    token: ${TOKEN}
upgrade:
  digest: sha256:283cadccbfe00029e8f952703d5b755cb2e99fb89ee22fd14288f6b7a788cff7
  holes:
  - calls:
    - upgrade/bcrypt#1
    - upgrade/htpasswd#1
    - upgrade/encryptAES#1
    field: Secret keys /data/hashes
    object: 0
    path: /data/hashes
  - calls:
    - upgrade/genPrivateKey#1
    - upgrade/genSelfSignedCert#1
    - upgrade/genSelfSignedCertWithKey#1
    field: Secret keys /data/own
    object: 0
    path: /data/own
  - calls:
    - upgrade/randAlphaNum#1
    field: Secret keys /data/password
    object: 0
    path: /data/password
  - calls:
    - now
    - upgrade/randAlpha#1
    - upgrade/randAscii#1
    - upgrade/randNumeric#1
    - upgrade/randBytes#1
    - upgrade/randInt#1
    - upgrade/uuidv4#1
    - upgrade/shuffle#1
    field: Secret keys /data/random
    object: 0
    path: /data/random
  - calls:
    - upgrade/genPrivateKey#1
    - upgrade/genCA#1
    - upgrade/genCAWithKey#1
    - upgrade/genSignedCert#1
    - upgrade/genSignedCertWithKey#1
    field: Secret keys /data/signed
    object: 0
    path: /data/signed
  - field: Secret keys /data/token
    object: 0
    path: /data/token
variables:
- TOKEN
