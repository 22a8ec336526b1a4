terraform {
  required_providers {
    tazuna = { source = "tazuna/tazuna" }
  }
}

# Set KUBE_CONFIG_PATH to a kubeconfig that has the contexts staging and production.
provider "tazuna" {}

variable "repository" {
  description = "The URL of a chart repository that has the chart web."
  type        = string
}

# Staging follows the newest 1.x.
resource "tazuna_stack" "staging" {
  name    = "shop"
  context = "staging"
  path    = "${path.module}/tazuna.yaml"
  wait    = true
  vars    = { shop = { repository = var.repository, version = "^1" } }
}

# Production takes the version that staging runs, and starts only once staging is ready.
resource "tazuna_stack" "production" {
  name    = "shop"
  context = "production"
  path    = "${path.module}/tazuna.yaml"
  wait    = true
  vars    = { shop = { repository = var.repository, version = tazuna_stack.staging.releases["shop/web"].version } }

  lifecycle {
    postcondition {
      condition     = self.releases["shop/web"].digest == tazuna_stack.staging.releases["shop/web"].digest
      error_message = "Production's chart has staging's version, but other content."
    }
  }
}
