terraform {
  required_providers {
    tazuna = { source = "tazuna/tazuna" }
  }
}

variable "endpoint" {
  type = string
}

variable "ca_certificate" {
  type = string
}

variable "token" {
  type      = string
  sensitive = true
  ephemeral = true
}

# Stands in for aws_eks_cluster or the like: its output is unknown until apply.
resource "terraform_data" "cluster" {
  input = { name = "sandbox", endpoint = var.endpoint, ca_certificate = var.ca_certificate }
}

provider "tazuna" {
  host                   = terraform_data.cluster.output.endpoint
  cluster_ca_certificate = terraform_data.cluster.output.ca_certificate
  token                  = var.token

  # With no kubeconfig, context_matches is checked against this.
  context_name = terraform_data.cluster.output.name
}

resource "tazuna_stack" "shop" {
  name = "shop"
  path = "${path.module}/../quickstart"

  # Only this manifest is unknown in the first plan.
  patches = [{
    manifest = "shop"
    target   = "Deployment.apps/shop/web"
    patch    = yamlencode({ metadata = { labels = { cluster = terraform_data.cluster.output.name } } })
  }]
}
