# yaml-language-server: $schema=../../docs/schemas/tazuna.schema.json
apiVersion: tazuna.pepabo.com/v1
kind: Tazuna
spec:
  context_matches: [sandbox, kind-.*]
  manifests:
    - name: blog
      type: helmfile
      path: ./helmfile.yaml.gotmpl
