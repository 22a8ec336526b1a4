package provider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

// Under plan_detail = "review", the engine shows each object as a digest, as it does under "summary". Terraform would
// print every one, so the attributes have only one line for each manifest, and the digests are kept in the private state.
// If that is lost, the next refresh takes them from the receipt, and until then nothing is pruned.

const objectsKey = "objects"

func (m *stackModel) isReview() bool { return m.PlanDetail.ValueString() == "review" }

// show sets the computed attributes from the engine's view.
func (m *stackModel) show(view engine.View) {
	if m.isReview() {
		view = view.Collapsed()
	}
	m.setView(view)
}

// saveObjects keeps in the private state what show leaves out of the attributes.
func (m *stackModel) saveObjects(ctx context.Context, private privateState, objects engine.Objects) diag.Diagnostics {
	if !m.isReview() {
		return private.SetKey(ctx, objectsKey, nil)
	}
	encoded, _ := json.Marshal(objects) // It holds only strings.
	return private.SetKey(ctx, objectsKey, encoded)
}

// storedView is the engine's view of a state: the reverse of show and saveObjects.
func (m *stackModel) storedView(ctx context.Context, private privateState) engine.View {
	view := m.view()
	if m.isReview() {
		encoded, _ := private.GetKey(ctx, objectsKey)
		view.Objects = engine.Objects{}
		_ = json.Unmarshal(encoded, &view.Objects) // A private state that was lost leaves no object.
	}
	return view
}
