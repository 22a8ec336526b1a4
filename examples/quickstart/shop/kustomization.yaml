namespace: shop
resources:
  - deployment.yaml
  - service.yaml
configMapGenerator:
  - name: flags
    literals:
      - CHECKOUT=enabled
