apiVersion: v1
items:
- apiVersion: v1
  data:
    cluster: |-
      {
        "cni": {
          "name": "chosen",
          "set": "released",
          "stated": "stated"
        },
        "sets": {
          "released": {
            "mirrors": {
              "example.test": "mirror.test/cache"
            },
            "variables": {
              "REGION": "south"
            },
            "secrets": [
              "TOKEN"
            ]
          }
        }
      }
    format: "1"
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-25T22:16:06Z"
    labels:
      kubectl-addons/inventory: "true"
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:cluster: {}
          f:format: {}
        f:metadata:
          f:labels:
            f:kubectl-addons/inventory: {}
      manager: kubectl-addons
      operation: Apply
      time: "2026-12-25T22:16:06Z"
    name: kubectl-addons
    namespace: kube-system
    resourceVersion: "200"
    uid: 66c4a31f-bd64-47b2-8b16-9939e874930d
- apiVersion: v1
  binaryData:
    objects.json.gz: H4sIAAAAAAAA/5zQvY5TQQwF4J7HmDojeezx/NyWGoQEHaLwjG02IptcJdkK7bujsCi57dIeHUvf8fff4df+qGEJH09H3//8JGvYhaM822WVaWEJZzuYXEz/xWEJst46L/vbVTZElzkjWesxYx5xsFMErJzKdBgCYRee5PIUluBQO9SEQ7tMglQEc9gF39tBL2EJE7mqUiqQshfvbSCF191/GPV8Wte/wZsTe9FURoutgcSsReOY1aLSSEy9YtX+cM6ciXM1tQzUCkFNc+sEz037hEZ9sntOA+bW+fluu4PuxE3ty0m/2fN6kKu96+mITD0Nil1Ki7mjx9aYI1Jt5AVwiDzGZDeeqEzKbJVVBWw7RsBpUJ0Fu5B38pHbVvnV5tmu7wImT60CWhTRHjM7xt7NozNOuXk92QPIOIDE5AbgSWqJ2xbo0FQKV/NcDUrLNd3mXd5cy/X8Yq8/PvwJAAD//7KPupbKAgAA
  data:
    addon: |-
      {
        "addon": "addon/app",
        "set": "released",
        "state": "installed",
        "revision": "e27d0e9f534b995149f6"
      }
    format: "1"
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-25T22:16:06Z"
    labels:
      kubectl-addons/inventory: "true"
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:binaryData:
          f:objects.json.gz: {}
        f:data:
          f:addon: {}
          f:format: {}
        f:metadata:
          f:labels:
            f:kubectl-addons/inventory: {}
      manager: kubectl-addons
      operation: Apply
      time: "2026-12-25T22:16:06Z"
    name: kubectl-addons.addon.app
    namespace: kube-system
    resourceVersion: "210"
    uid: c3140f4d-0a70-4a98-81e0-dc5795992681
- apiVersion: v1
  binaryData:
    objects.json.gz: H4sIAAAAAAAA/yzLMU7EMBBG4Z5j/HUszXrtxeOWmhMgirEzQ6wQJ5JJgRB3R5Gov/fefrC2PiPjZe/WPl7lwIQum45DqiJjPYu68T2+dPsXZNRlH9ox4WzXqz6RL4mdp8fNhSjVFa7JyUON+Zn9PSkmLDKWqyaRqGpMpGIxBZFLrennPJBBFtLMldKdazQLt0IVv+9PfwEAAP//2iJ/v6wAAAA=
  data:
    addon: |-
      {
        "addon": "cni/chosen",
        "set": "released",
        "state": "installed",
        "revision": "0e3e3e6f04b73c5007e2"
      }
    format: "1"
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-25T22:16:06Z"
    labels:
      kubectl-addons/inventory: "true"
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:binaryData:
          f:objects.json.gz: {}
        f:data:
          f:addon: {}
          f:format: {}
        f:metadata:
          f:labels:
            f:kubectl-addons/inventory: {}
      manager: kubectl-addons
      operation: Apply
      time: "2026-12-25T22:16:06Z"
    name: kubectl-addons.cni.chosen
    namespace: kube-system
    resourceVersion: "205"
    uid: 66441d4a-5ea7-4f8c-b1ec-eefbb7da15bb
kind: List
metadata:
  resourceVersion: ""
