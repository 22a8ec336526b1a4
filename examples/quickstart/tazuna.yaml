# yaml-language-server: $schema=../../docs/schemas/tazuna.schema.json
apiVersion: tazuna.pepabo.com/v1
kind: Tazuna
spec:
  # The stack is refused under any other kubeconfig context.
  context_matches:
    - sandbox
    - kind-.*
  manifests:
    - name: namespace
      type: kustomize
      path: ./namespace
    - name: shop
      type: kustomize
      path: ./shop
      dependsOn: [namespace]
