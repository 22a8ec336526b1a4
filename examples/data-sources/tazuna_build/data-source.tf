data "tazuna_build" "platform" {
  path         = "${path.module}/tazuna.yaml"
  environment  = "staging"
  kube_version = "1.34.0"
}

output "web_replicas" {
  value = jsondecode(data.tazuna_build.platform.objects["shop"]["Deployment.apps/shop/web"]).spec.replicas
}
