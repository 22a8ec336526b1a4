package model

import (
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// Records are a stack's records in the cluster. Only package inventory changes them.
type Records struct {
	// Address is where they are now, which differs from the stack's Place in a rename.
	Address state.Address
	Receipt *state.Receipt
	Vault   *state.Vault
	// SecretsHidden means that the vault may not be read, and an empty one stands in.
	SecretsHidden bool
	Identity      ClusterIdentity
	// ClusterUID is the identity to show. It is "" if it will be a new receipt's.
	ClusterUID string
}

// NoRecords returns the records of a stack that owns nothing.
func NoRecords(place Place) Records {
	return Records{Address: place.Address(), Receipt: state.NewReceipt(place.Name), Vault: state.NewVault()}
}
