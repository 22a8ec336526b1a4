# OpenTofu 1.11 has no import by identity: use the id there.
import {
  to       = tazuna_environment.production
  identity = { name = "production" }
}
