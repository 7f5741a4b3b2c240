{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {version: one, region: '${REGION}'}}
---
{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {token: '${TOKEN}'}}
---
{apiVersion: v1, kind: PodTemplate, metadata: {name: app}, template: {spec: {containers: [{name: app, image: 'example.test/team/app:v1'}]}}}
