# yaml-language-server: $schema=../../../docs/schemas/tazuna.schema.json
spec:
  manifests:
    - name: chart
      type: oras
      oras:
        reference: registry.example.com/chart:2.0.0
        delegate:
          type: helmfile
          helmfile: {wait: true}
