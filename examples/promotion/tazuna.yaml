spec:
  context_matches: [staging, production]
  manifests:
    - name: shop
      type: helmfile
      path: ./helmfile.yaml.gotmpl
