# File names are those that the Terraform and OpenTofu registries require.
version: 2
project_name: terraform-provider-tazuna

builds:
  - binary: "{{ .ProjectName }}_v{{ .Version }}"
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    # GNUmakefile gives the reason.
    tags: [disable_grpc_modules]
    # PROVIDER_ADDRESS is the output of `make address`.
    ldflags: ["-s -w -X main.version={{ .Version }} -X main.address={{ .Env.PROVIDER_ADDRESS }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets:
      - darwin_amd64
      - darwin_arm64
      - linux_amd64
      - linux_arm64
      - linux_arm_6
      - windows_amd64

archives:
  - formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE]

checksum:
  algorithm: sha256
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

# The signature is detached and binary. Terraform takes RSA and DSA keys only.
signs:
  - artifacts: checksum
    args: [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]

release:
  draft: false
  extra_files: *manifest
