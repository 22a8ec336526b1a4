terraform {
  required_providers {
    tazuna = { source = "tazuna/tazuna" }
  }
}

provider "tazuna" {}

variable "public_key" {
  description = "The content of cosign.pub."
  type        = string
}

resource "tazuna_stack" "shop" {
  name = "shop"
  path = "${path.module}/tazuna.yaml"

  # Every artifact and OCI chart must be signed by this key.
  verify = [{ reference = "*", public_key = var.public_key }]
}
