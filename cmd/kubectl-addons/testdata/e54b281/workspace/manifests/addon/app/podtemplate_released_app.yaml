apiVersion: v1
kind: PodTemplate
metadata:
  name: app
  namespace: released
template:
  spec:
    containers:
    - image: example.test/team/app:v1@sha256:ddc3a7fa6ad176ab98f6f0bc1cec51dbbd789a8713d90a1d2ba2791ac9729125
      name: app
