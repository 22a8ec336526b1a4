terraform {
  required_providers {
    tazuna = { source = "tazuna/tazuna" }
  }
}

provider "tazuna" {}

# Terraform saves any variable that is not ephemeral in the plan file.
variable "database_password" {
  type      = string
  sensitive = true
  ephemeral = true
}

resource "tazuna_stack" "blog" {
  name = "blog"
  path = "${path.module}/tazuna.yaml"

  vars              = { blog = { replicas = 2 } }
  sensitive_vars_wo = { blog = { password = var.database_password } }
}
