# yaml-language-server: $schema=../../docs/schemas/tazuna.schema.json
apiVersion: tazuna.pepabo.com/v1
kind: Tazuna
# Publish to a registry of yours, and name it below:
#   (cd ../quickstart/shop && oras push registry.example.com/platform/shop:v1 .)
#   cosign sign --key cosign.key registry.example.com/platform/shop@sha256:...
spec:
  context_matches: [sandbox, kind-.*]
  manifests:
    - name: namespace
      type: kustomize
      path: ../quickstart/namespace
    - name: shop
      type: oras
      oras:
        reference: registry.example.com/platform/shop:v1
        delegate:
          type: kustomize
