package guard

import (
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Policy says what an apply may do to what exists.
type Policy struct {
	// NoPrune releases what is no longer rendered.
	NoPrune                                            bool
	AllowDelete, AllowRecreate, AllowRestart, TakeOver object.Patterns
	// Keep matches what is released where it would be deleted.
	Keep object.Patterns
}
