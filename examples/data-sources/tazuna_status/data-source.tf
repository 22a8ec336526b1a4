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
