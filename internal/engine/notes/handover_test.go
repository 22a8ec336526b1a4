package notes

import (
	"maps"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func TestAHandoverLastsUntilTheNextPlan(t *testing.T) {
	key := func(name string) object.Key { return object.Key{Type: object.ConfigMap, Namespace: "shop", Name: name} }
	notes, giver := New(render.NewCache(t.TempDir())), state.Stack{Receipt: state.NewReceipt("giver")}
	giver.Receipt.Objects[key("a")], giver.Receipt.Objects[key("b")] = &state.Entry{}, &state.Entry{}
	id := giver.Receipt.ID
	notes.editHandovers(id, func(planned map[object.Key]handover) {
		planned[key("b")] = handover{To: "tazuna/old", Process: "earlier"}
	})
	notes.AddHandovers([]state.Stack{giver}, []object.Key{key("a"), key("new")}, state.Address{Namespace: "tazuna", Name: "taker"})
	if got := notes.Handovers(id); !maps.Equal(got, map[object.Key]string{key("a"): "tazuna/taker", key("b"): "tazuna/old"}) {
		t.Errorf("before a refresh: %v", got)
	}
	notes.MarkRefreshed(id)
	if got := notes.Handovers(id); !maps.Equal(got, map[object.Key]string{key("a"): "tazuna/taker"}) {
		t.Errorf("after a refresh: %v", got)
	}
}
