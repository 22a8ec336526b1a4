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
    - forbidigo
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
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: ^state\.NewStore$, msg: only package inventory reads and writes a stack's records}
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
          files: ["**/internal/engine/*.go", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/cluster
            - github.com/tazuna/terraform-provider-tazuna/internal/engine
            - github.com/tazuna/terraform-provider-tazuna/internal/kinds
            - github.com/tazuna/terraform-provider-tazuna/internal/memo
            - github.com/tazuna/terraform-provider-tazuna/internal/object
            - github.com/tazuna/terraform-provider-tazuna/internal/probe
            - github.com/tazuna/terraform-provider-tazuna/internal/render
            - github.com/tazuna/terraform-provider-tazuna/internal/secret
            - github.com/tazuna/terraform-provider-tazuna/internal/spec
            - github.com/tazuna/terraform-provider-tazuna/internal/state
            - github.com/tazuna/terraform-provider-tazuna/internal/textfile
            - github.com/tazuna/terraform-provider-tazuna/internal/tfstate
          deny: *internal
        report:
          list-mode: lax
          files: ["**/internal/engine/report/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/secret
          deny: *internal
        notes:
          list-mode: lax
          files: ["**/internal/engine/notes/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/report
            - github.com/tazuna/terraform-provider-tazuna/internal/object
          deny: *internal
        emptyplan:
          list-mode: lax
          files: ["**/internal/engine/emptyplan/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/desired
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/model
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/plan
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/report
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/review
            - github.com/tazuna/terraform-provider-tazuna/internal/object
            - github.com/tazuna/terraform-provider-tazuna/internal/render$
          deny: *internal
        handover:
          list-mode: lax
          files: ["**/internal/engine/handover/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/model
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/notes
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/plan
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/report
            - github.com/tazuna/terraform-provider-tazuna/internal/object
          deny: *internal
        desired:
          list-mode: lax
          files: ["**/internal/engine/desired/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/kinds
            - github.com/tazuna/terraform-provider-tazuna/internal/object
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/report
            - github.com/tazuna/terraform-provider-tazuna/internal/render$
            - github.com/tazuna/terraform-provider-tazuna/internal/secret
            - github.com/tazuna/terraform-provider-tazuna/internal/spec
            - github.com/tazuna/terraform-provider-tazuna/internal/state
          deny: *internal
        guard:
          list-mode: lax
          files: ["**/internal/engine/guard/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/kinds
            - github.com/tazuna/terraform-provider-tazuna/internal/object
            - github.com/tazuna/terraform-provider-tazuna/internal/state
          deny: *internal
        model:
          list-mode: lax
          files: ["**/internal/engine/model/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/desired
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/guard
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/plan/outputs
            - github.com/tazuna/terraform-provider-tazuna/internal/kinds
            - github.com/tazuna/terraform-provider-tazuna/internal/object
            - github.com/tazuna/terraform-provider-tazuna/internal/render$
            - github.com/tazuna/terraform-provider-tazuna/internal/state
          deny: *internal
        plan:
          list-mode: lax
          files: ["**/internal/engine/plan/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/desired
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/guard
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/model
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/plan
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/report
            - github.com/tazuna/terraform-provider-tazuna/internal/kinds
            - github.com/tazuna/terraform-provider-tazuna/internal/object
            - github.com/tazuna/terraform-provider-tazuna/internal/render$
            - github.com/tazuna/terraform-provider-tazuna/internal/secret
            - github.com/tazuna/terraform-provider-tazuna/internal/state
          deny: *internal
        review:
          list-mode: lax
          files: ["**/internal/engine/review/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/desired
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/guard
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/model
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/plan
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/report
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/review
            - github.com/tazuna/terraform-provider-tazuna/internal/kinds
            - github.com/tazuna/terraform-provider-tazuna/internal/object
            - github.com/tazuna/terraform-provider-tazuna/internal/render$
            - github.com/tazuna/terraform-provider-tazuna/internal/state
          deny: *internal
        # Decisions are made, and shown, with no request, file, clock or lock.
        pure:
          files: ["**/internal/engine/guard/**", "**/internal/engine/model/**", "**/internal/engine/plan/**", "**/internal/engine/review/**", "!$test"]
          deny:
            - {pkg: context, desc: this package is pure}
            - {pkg: os, desc: this package is pure}
            - {pkg: sync, desc: this package is pure}
            - {pkg: time, desc: this package is pure}
            - {pkg: net, desc: this package is pure}
            - {pkg: io/fs, desc: this package is pure}
            - {pkg: math/rand, desc: this package is pure}
            - {pkg: crypto/rand, desc: this package is pure}
            - {pkg: k8s.io/client-go, desc: this package is pure}
        inventory:
          list-mode: lax
          files: ["**/internal/engine/inventory/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/cluster
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/desired
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/guard
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/model
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/plan
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/report
            - github.com/tazuna/terraform-provider-tazuna/internal/kinds
            - github.com/tazuna/terraform-provider-tazuna/internal/object
            - github.com/tazuna/terraform-provider-tazuna/internal/render$
            - github.com/tazuna/terraform-provider-tazuna/internal/render/generated
            - github.com/tazuna/terraform-provider-tazuna/internal/state
          deny: *internal
        ssa:
          list-mode: lax
          files: ["**/internal/engine/ssa/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/cluster
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/desired
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/guard
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/model
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/plan
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/report
            - github.com/tazuna/terraform-provider-tazuna/internal/kinds
            - github.com/tazuna/terraform-provider-tazuna/internal/memo
            - github.com/tazuna/terraform-provider-tazuna/internal/object
            - github.com/tazuna/terraform-provider-tazuna/internal/secret
          deny: *internal
        apply:
          list-mode: lax
          files: ["**/internal/engine/apply/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/cluster
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/desired
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/guard
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/inventory
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/model
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/plan
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/report
            - github.com/tazuna/terraform-provider-tazuna/internal/engine/ssa
            - github.com/tazuna/terraform-provider-tazuna/internal/kinds
            - github.com/tazuna/terraform-provider-tazuna/internal/object
            - github.com/tazuna/terraform-provider-tazuna/internal/probe
            - github.com/tazuna/terraform-provider-tazuna/internal/render$
            - github.com/tazuna/terraform-provider-tazuna/internal/state
          deny: *internal
        kinds:
          list-mode: lax
          files: ["**/internal/kinds/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/object
          deny: *internal
        spec:
          list-mode: lax
          files: ["**/internal/spec/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/limit
            - github.com/tazuna/terraform-provider-tazuna/internal/spec
            - github.com/tazuna/terraform-provider-tazuna/internal/textfile
            - github.com/tazuna/terraform-provider-tazuna/internal/tfstate
          deny: *internal
        render:
          list-mode: lax
          files: ["**/internal/render/**", "!$test"]
          allow:
            - github.com/tazuna/terraform-provider-tazuna/internal/limit
            - github.com/tazuna/terraform-provider-tazuna/internal/kinds
            - github.com/tazuna/terraform-provider-tazuna/internal/memo
            - github.com/tazuna/terraform-provider-tazuna/internal/textfile
            - github.com/tazuna/terraform-provider-tazuna/internal/object
            - github.com/tazuna/terraform-provider-tazuna/internal/render
            - github.com/tazuna/terraform-provider-tazuna/internal/secret
            - github.com/tazuna/terraform-provider-tazuna/internal/spec
            - github.com/tazuna/terraform-provider-tazuna/internal/tfstate
          deny: *internal
        limit:
          list-mode: lax
          files: ["**/internal/limit/**", "!$test"]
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
            - github.com/tazuna/terraform-provider-tazuna/internal/kinds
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
            - github.com/tazuna/terraform-provider-tazuna/internal/kinds
            - github.com/tazuna/terraform-provider-tazuna/internal/secret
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
      - {path: internal/(engine/inventory|state)/|_test\.go, linters: [forbidigo]}
      # Tests misspell keys to see them refused.
      - {path: _test\.go, linters: [misspell]}
      # Kustomizations still use these fields, so they have to be read.
      - {path: internal/render/kustomize/inspect\.go, linters: [staticcheck], text: SA1019}
      # staticcheck does not know this option of encoding/json/v2.
      - {linters: [staticcheck], text: "SA5008: .* unknown `embed` tag option"}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tazuna/terraform-provider-tazuna]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
