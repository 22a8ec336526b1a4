# yaml-language-server: $schema=../../docs/schemas/tazuna.schema.json
apiVersion: tazuna.pepabo.com/v1
kind: Tazuna
spec:
  environments:
    staging:
      context_matches: [staging-.*]
    production:
      context_matches: [production-.*]
  manifests:
    - name: namespace
      type: kustomize
      path: ../quickstart/namespace
    - name: shop
      type: kustomize
      path: "./overlays/{{ .Environment }}"
