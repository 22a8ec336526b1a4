ephemeral "tazuna_secret" "database" {
  path     = "${path.module}/secrets/tazuna.yaml"
  manifest = "database"
}

# The values can go to a write-only argument or a provider block.
resource "tazuna_stack" "shop" {
  name = "shop"
  path = "${path.module}/shop/tazuna.yaml"

  sensitive_vars_wo = {
    shop = { password = ephemeral.tazuna_secret.database.values["DB_PASSWORD"] }
  }
}
