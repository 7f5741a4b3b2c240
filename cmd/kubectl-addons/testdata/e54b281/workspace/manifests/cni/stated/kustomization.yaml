# Written by `kubectl addons vendor`. Make changes with `patches` in addons.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- configmap_kube-system_stated.yaml
