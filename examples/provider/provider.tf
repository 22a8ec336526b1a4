terraform {
  required_providers {
    tazuna = { source = "tazuna/tazuna" }
  }
}

provider "tazuna" {
  config_path = "~/.kube/config"
}

resource "tazuna_stack" "platform" {
  name        = "platform"
  path        = "${path.module}/tazuna.yaml"
  environment = "staging"
}
