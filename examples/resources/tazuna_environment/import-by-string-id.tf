import {
  to = tazuna_environment.production
  id = "production"
}
