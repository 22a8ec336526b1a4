# OpenTofu 1.11 has no import by identity: use the id there.
import {
  to       = tazuna_stack.platform
  identity = { name = "platform" }
}
