variable "clusters" {
  type = map(object({ endpoint = string, ca = string }))
}

variable "tokens" {
  type      = map(string)
  sensitive = true
  ephemeral = true
}

provider "tazuna" {
  clusters = {
    for name, cluster in var.clusters : name => {
      host                   = cluster.endpoint
      cluster_ca_certificate = cluster.ca
      token                  = var.tokens[name]
    }
  }
}
