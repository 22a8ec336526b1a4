# A GitHub Actions workflow that saves a plan of main, and applies it after approval.
name: apply
on:
  push:
    branches: [main]
permissions:
  contents: read
concurrency: apply
env:
  XDG_CACHE_HOME: ${{ github.workspace }}/.cache # The provider's default cache_dir is in it.
  KUBE_HOST: ${{ vars.KUBE_HOST }}
  KUBE_CLUSTER_CA_CERT_DATA: ${{ vars.KUBE_CLUSTER_CA_CERT_DATA }}
jobs:
  plan:
    runs-on: ubuntu-latest
    env:
      TAZUNA_REPORT_DIR: ${{ github.workspace }}/reports
      KUBE_TOKEN: ${{ secrets.KUBE_PLAN_TOKEN }}
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
      - run: terraform init
      - run: terraform plan -out=tfplan
      - run: cat reports/*.md >> "$GITHUB_STEP_SUMMARY"
      # The apply reads the plan's notes from the cache.
      - run: mkdir -p .cache && tar -cf plan.tar tfplan .cache .terraform.lock.hcl
      # Anyone who can read the repository can download this, and a plan file holds Terraform's state.
      - uses: actions/upload-artifact@v4
        with: {name: plan, path: plan.tar, retention-days: 1}
  apply:
    needs: plan
    runs-on: ubuntu-latest
    environment: production # Its required reviewers approve the plan.
    env:
      KUBE_TOKEN: ${{ secrets.KUBE_APPLY_TOKEN }}
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
      - uses: actions/download-artifact@v4
        with: {name: plan}
      - run: tar -xf plan.tar
      - run: terraform init
      - run: terraform apply tfplan
