resources:
  - namespace.yaml
