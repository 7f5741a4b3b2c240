# Written by `kubectl addons vendor`. Make changes with `patches` in addons.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- configmap_released_app.yaml
- configmap_released_dropped.yaml
- podtemplate_released_app.yaml
- secret_released_app.yaml
