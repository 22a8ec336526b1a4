variable "database_password" {
  type      = string
  sensitive = true
  ephemeral = true
}

resource "tazuna_stack" "platform" {
  name        = "platform"
  path        = "${path.module}/tazuna.yaml"
  environment = "production"
  wait        = true

  # By manifest name. "*" is every helmfile manifest.
  vars = {
    "*"  = { domain = "example.org" }
    shop = { replicas = 3 }
  }
  sensitive_vars_wo = {
    shop = { password = var.database_password }
  }

  # Patches reach any manifest, kustomize output included.
  patches = [{
    target = "ServiceAccount/shop/web"
    patch  = yamlencode({ metadata = { annotations = { "example.org/role" = "shop" } } })
  }]

  ignore_fields = [{ target = "ConfigMap/shop/flags", paths = ["/data"] }]

  # Any other restart refuses the plan.
  allow_restart       = ["Deployment.apps/shop/*"]
  deletion_protection = true

  timeouts = { create = "45m" }
}
