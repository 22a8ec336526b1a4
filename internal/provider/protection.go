package provider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

// privateState is the part of a resource's state that only the provider sees.
type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// existence is in the private state of every resource that exists. Terraform plans the new half of a replace with a null
// prior state but the old private state, so this is the only way to tell that plan from a plain create.
// The plan of the old half writes it again, in case the stored private state was lost.
type existence struct {
	Format    int  `json:"format"`
	Protected bool `json:"protected"`
	// Marking is set for an environment.
	engine.Marking
}

const existenceKey = "existence"

func setExistence(ctx context.Context, private privateState, protection types.Bool, marking engine.Marking) diag.Diagnostics {
	encoded, _ := json.Marshal(existence{Format: 1, Protected: protection.ValueBool(), Marking: marking}) // It always encodes.
	return private.SetKey(ctx, existenceKey, encoded)
}

// existenceOf returns the zero value for a resource that does not exist yet.
func existenceOf(ctx context.Context, private privateState) (found existence) {
	encoded, _ := private.GetKey(ctx, existenceKey)
	_ = json.Unmarshal(encoded, &found)
	return found
}

// checkReplace reports whether a plan with no prior state is part of a replace, and refuses that under deletion_protection.
func checkReplace(ctx context.Context, private privateState, name types.String, protection types.Bool, diagnostics *diag.Diagnostics) bool {
	old := existenceOf(ctx, private)
	if old.Format == 0 {
		return false
	}
	refuseIfProtected(name, old.Protected || protection.ValueBool(), diagnostics)
	return true
}

// refuseIfProtected adds the error for deletion_protection, and reports whether it did.
func refuseIfProtected(name types.String, protected bool, diagnostics *diag.Diagnostics) bool {
	if protected {
		diagnostics.AddError("Deletion is refused",
			`"`+name.ValueString()+`" has deletion_protection, so it is neither destroyed nor replaced. `+
				"To allow that, set deletion_protection = false and apply first.")
	}
	return protected
}
