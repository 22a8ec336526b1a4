# yaml-language-server: $schema=../../../docs/schemas/genesissecret.schema.json
apiVersion: tazuna.pepabo.com/v1
kind: GenesisSecret
spec:
  provider: vault
  secrets:
    - uri: op://my.1password.com/ops/db
      preferLabel: true
      items:
        password: {mapTo: PASSWORD}
  static:
    USER: shop
    NOTE: |
      zwei
      Zeilen ü
  outputs:
    - stdout: {}
    - kubernetesSecret:
        name: db
        namespace: shop
        type: Opaque
        labels: {team: shop}
        annotations: {owner: shop}
