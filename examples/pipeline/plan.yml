# A GitHub Actions workflow that posts each stack's account on a pull request.
name: plan
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  plan:
    runs-on: ubuntu-latest
    env:
      TAZUNA_REPORT_DIR: ${{ github.workspace }}/reports
      KUBE_HOST: ${{ vars.KUBE_HOST }}
      KUBE_CLUSTER_CA_CERT_DATA: ${{ vars.KUBE_CLUSTER_CA_CERT_DATA }}
      KUBE_TOKEN: ${{ secrets.KUBE_PLAN_TOKEN }}
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
      - run: terraform init
      - run: terraform plan -lock=false -out=tfplan
      - name: Post the reports
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          for report in "$TAZUNA_REPORT_DIR"/*.md; do
            cat "$report" >> "$GITHUB_STEP_SUMMARY"
            if jq -e '.action != "none"' "${report%.md}.json" > /dev/null; then
              gh pr comment "$NUMBER" --body-file "$report"
            fi
          done
