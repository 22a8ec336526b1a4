terraform {
  required_providers {
    tazuna = { source = "tazuna/tazuna" }
  }
}

# Set KUBE_CONFIG_PATH, or name a kubeconfig here with config_path.
provider "tazuna" {}

resource "tazuna_stack" "shop" {
  name = "shop"
  path = "${path.module}/tazuna.yaml"
  wait = true

  # A Namespace outlives a destroy unless it is named here.
  allow_delete = ["Namespace/shop"]
}
