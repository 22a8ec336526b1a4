variable "cluster" {
  type = object({ name = string, endpoint = string, ca_base64 = string })
}

provider "tazuna" {
  host                   = var.cluster.endpoint
  cluster_ca_certificate = base64decode(var.cluster.ca_base64)
  context_name           = var.cluster.name

  exec = {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "aws"
    args        = ["eks", "get-token", "--cluster-name", var.cluster.name]
  }
}
