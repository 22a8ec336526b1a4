// Package tfstate reads values from Terraform state files.
package tfstate

// Sources reads named states, each at most once.
type Sources struct{}
