apiVersion: kubectl-addons/v1
kind: AddonSet
name: released
cni: stated
addons:
  - {name: stated, type: cni, namespace: kube-system, source: {manifests: [stated.yaml]}}
  - {name: chosen, type: cni, namespace: kube-system, source: {manifests: [chosen.yaml]}}
  - name: app
    namespace: released
    source: {manifests: [app.yaml, dropped.yaml]}
    variables:
      REGION: nowhere
      TOKEN: {secret: true, default: unset}
