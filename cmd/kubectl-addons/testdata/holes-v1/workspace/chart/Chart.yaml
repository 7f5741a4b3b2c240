{apiVersion: v2, name: frozen, version: 1.0.0}
