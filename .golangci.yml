version: "2"

run:
  timeout: 20m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - godox
    - makezero
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    staticcheck:
      # The defaults, less two rewrites: naming an embedded field says which String is meant,
      # and a byte slice printed as numbers is meant as such.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1008, -QF1010]
    # Imports point one way: load, render, plan, apply. In each rule the longest
    # matching prefix wins.
    depguard:
      rules:
        terraform:
          files: ["**/internal/**", "!**/internal/provider/**", "!$test"]
          deny:
            - {pkg: github.com/hashicorp/terraform-plugin, desc: only the provider package knows Terraform}
        helm:
          files: ["!**/internal/render/chart/**", "!$test"]
          deny:
            - {pkg: helm.sh/helm, desc: Helm stays behind render/chart}
        main:
          files: ["!**/internal/**", "!$test"]
          deny:
            - {pkg: github.com/tazuna/terraform-provider-tazuna/internal/sandbox, desc: the sandbox is never linked into the provider}
            - {pkg: github.com/tazuna/terraform-provider-tazuna/internal/bench, desc: the benchmark is never linked into the provider}
        provider:
          list-mode: lax
          files: ["**/internal/provider/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/engine
          deny: &internal
            - {pkg: github.com/tazuna/terraform-provider-tazuna/internal/, desc: this import runs against the layering}
        command:
          list-mode: lax
          files: ["**/internal/command/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/engine
            - github.com/tazuna/terraform-provider-tazuna/internal/spec
            # For the types that the receipt's schema is made from.
            - github.com/tazuna/terraform-provider-tazuna/internal/object
            - github.com/tazuna/terraform-provider-tazuna/internal/state
          deny: *internal
        engine:
          list-mode: lax
          files: ["**/internal/engine/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/cluster
            - github.com/tazuna/terraform-provider-tazuna/internal/engine
            - github.com/tazuna/terraform-provider-tazuna/internal/memo
            - github.com/tazuna/terraform-provider-tazuna/internal/textfile
            - github.com/tazuna/terraform-provider-tazuna/internal/object
            - github.com/tazuna/terraform-provider-tazuna/internal/probe
            - github.com/tazuna/terraform-provider-tazuna/internal/render
            - github.com/tazuna/terraform-provider-tazuna/internal/secret
            - github.com/tazuna/terraform-provider-tazuna/internal/spec
            - github.com/tazuna/terraform-provider-tazuna/internal/state
            - github.com/tazuna/terraform-provider-tazuna/internal/tfstate
          deny: *internal
        spec:
          list-mode: lax
          files: ["**/internal/spec/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/spec
            - github.com/tazuna/terraform-provider-tazuna/internal/textfile
            - github.com/tazuna/terraform-provider-tazuna/internal/tfstate
          deny: *internal
        render:
          list-mode: lax
          files: ["**/internal/render/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/memo
            - github.com/tazuna/terraform-provider-tazuna/internal/textfile
            - github.com/tazuna/terraform-provider-tazuna/internal/object
            - github.com/tazuna/terraform-provider-tazuna/internal/render
            - github.com/tazuna/terraform-provider-tazuna/internal/secret
            - github.com/tazuna/terraform-provider-tazuna/internal/spec
            - github.com/tazuna/terraform-provider-tazuna/internal/tfstate
          deny: *internal
        secret:
          list-mode: lax
          files: ["**/internal/secret/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/memo
            - github.com/tazuna/terraform-provider-tazuna/internal/textfile
          deny: *internal
        tfstate:
          list-mode: lax
          files: ["**/internal/tfstate/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/memo
            - github.com/tazuna/terraform-provider-tazuna/internal/textfile
          deny: *internal
        probe:
          list-mode: lax
          files: ["**/internal/probe/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/cluster
            - github.com/tazuna/terraform-provider-tazuna/internal/object
            - github.com/tazuna/terraform-provider-tazuna/internal/spec
          deny: *internal
        state:
          list-mode: lax
          files: ["**/internal/state/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/cluster
            - github.com/tazuna/terraform-provider-tazuna/internal/object
          deny: *internal
        cluster:
          list-mode: lax
          files: ["**/internal/cluster/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/object
          deny: *internal
        leaves:
          list-mode: lax
          files: ["**/internal/memo/**", "**/internal/textfile/**", "!$test"]
          deny: *internal
        object:
          list-mode: lax
          files: ["**/internal/object/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/textfile
          deny: *internal
  exclusions:
    generated: strict
    rules:
      # Tests misspell keys to see them refused.
      - {path: _test\.go, linters: [misspell]}
      # Kustomizations still use these fields, so they have to be read.
      - {path: internal/render/kustomize/inspect\.go, linters: [staticcheck], text: SA1019}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tazuna/terraform-provider-tazuna]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
