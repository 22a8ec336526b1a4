# yaml-language-server: $schema=../../../docs/schemas/tazuna.schema.json
apiVersion: tazuna.pepabo.com/v1
kind: Tazuna
spec:
  minimumSupportedTazunaVersion: "1.4.0"
  context_matches: [kind-.*]
  context_match_mode: and
  environments:
    staging:
      context_matches: [staging-.*]
      context_match_mode: or
  tfstates:
    - name: network
      backend:
        type: local
        local: {path: network.tfstate}
    - name: data
      backend:
        type: s3
        s3:
          bucket: states
          key: data.tfstate
          region: eu-west-1
          profile: ops
          workspace: staging
          workspaceKeyPrefix: envs
          endpoint: http://127.0.0.1:9000
          usePathStyle: true
  providers:
    - {name: vault, type: onepassword, onepassword: {}}
    - {name: dotenv, type: envfile, envfile: {path: ops.env}}
    - {name: state, type: tfstate, tfstate: {source: data}}
  manifests:
    - name: base
      description: |
        Namespaces, für alle.
        And quotas.
      type: kustomize
      path: .
      tags: [base]
      kustomize: {defaultNamespace: shop}
    - name: db
      type: genesissecret
      path: genesissecret.yaml
      genesisSecret: {}
    - name: web
      type: helmfile
      path: .
      dependsOn: [base, db]
      helmfile:
        includeCRDs: true
        defaultNamespace: shop
        extraValueFiles: [extra.yaml]
        wait: true
        timeoutSeconds: 120
        kubeVersion: "1.34.0"
        vars:
          host: {from: static, static: shop.example.com}
          zones: {from: static, staticSlice: [a, b]}
          labels: {from: static, staticMap: {team: shop}}
          token: {from: env, env: SHOP_TOKEN}
          password: {from: op, op: {key: label, vault: ops, item: db, field: password}}
          vpc: {from: tfstate, tfstate: {source: network, address: output.vpc}}
      tests:
        - type: WaitUntil
          minConsecutiveSuccessCount: 2
          minConsecutiveFailureCount: 30
          timeoutSeconds: 60
          intervalSeconds: 1
          waitUntil:
            resource: {apiVersion: apps/v1, kind: Deployment}
            namespace: shop
            name: web
            condition: object.status.readyReplicas >= 1
    - name: addon
      type: oras
      oras:
        reference: registry.example.com/addon:1.0.0
        target: deploy
        plainHTTP: false
        insecureSkipVerify: false
        auth: {username: robot, password: example}
        delegate:
          type: kustomize
          kustomize: {defaultNamespace: addons}
    - includes:
        - path: included.yaml
  tests:
    - type: ExistNonExist
      existNonExist:
        resource: {apiVersion: v1, kind: Secret}
        namespace: shop
        name: db
        shouldExist: true
