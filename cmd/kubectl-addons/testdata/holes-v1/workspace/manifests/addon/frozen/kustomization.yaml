# Written by `kubectl addons vendor`. Make changes with `patches` in addons.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- configmap_frozen_public.yaml
- secret_frozen_keys.yaml
# The chart gives these for an upgrade, which only `kubectl addons install` tells from a first install.
# - configmap_frozen_public__on-upgrade.yaml
# Some objects have holes, on which other tools fail. `kubectl addons install` fills them from these.
# - holes/.gitignore
# - holes/frozen.tgz
# - holes/frozen.yaml
