data "tazuna_config" "platform" {
  path        = "${path.module}/tazuna.yaml"
  environment = "staging"
}

output "order" {
  value = data.tazuna_config.platform.layers
}
