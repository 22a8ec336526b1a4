terraform {
  required_providers {
    tazuna = { source = "tazuna/tazuna" }
  }
}

# Set KUBE_CONFIG_PATH to a kubeconfig that has these contexts.
provider "tazuna" {}

variable "clusters" {
  description = "Context name to environment."
  type        = map(string)
  default = {
    staging-tokyo    = "staging"
    production-tokyo = "production"
  }
}

resource "tazuna_environment" "this" {
  for_each = var.clusters
  context  = each.key
  name     = each.value
}

resource "tazuna_stack" "shop" {
  for_each    = var.clusters
  context     = each.key
  name        = "shop"
  path        = "${path.module}/tazuna.yaml"
  environment = tazuna_environment.this[each.key].name
}
