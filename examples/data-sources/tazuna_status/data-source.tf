resource "tazuna_stack" "platform" {
  name = "platform"
  path = "${path.module}/tazuna.yaml"
  wait = true
}

data "tazuna_status" "platform" {
  name = tazuna_stack.platform.name

  lifecycle {
    postcondition {
      condition     = self.ready
      error_message = join("\n", [for key, o in self.objects : "${key}: ${o.reason}" if !o.ready])
    }
  }
}

output "load_balancer" {
  value = try(jsondecode(data.tazuna_status.platform.objects["Service/shop/web"].status).loadBalancer.ingress[0], null)
}
