resource "tazuna_environment" "production" {
  name                = "production"
  owner               = "platform@example.org"
  values              = { domain = "example.org" }
  deletion_protection = true
}

resource "tazuna_stack" "platform" {
  name = "platform"
  path = "${path.module}/tazuna.yaml"

  # The reference makes the marker come first and go last.
  environment = tazuna_environment.production.name
}
