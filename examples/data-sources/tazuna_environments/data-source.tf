data "tazuna_environments" "here" {}

output "domain" {
  value = data.tazuna_environments.here.environments["production"].values["domain"]
}
