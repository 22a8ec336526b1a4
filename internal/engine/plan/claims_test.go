package plan

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// neighbour is a stack with a Namespace and a release of two objects, in the manifest "app".
func neighbour(t *testing.T) state.Stack {
	receipt := state.NewReceipt("other")
	receipt.Manifests["app"] = &state.Manifest{CLIState: "saved"}
	receipt.Releases = []*state.Release{{Manifest: "app", ID: "shop/web"}}
	for _, key := range keysOf(t, "Namespace/shop", "ConfigMap/shop/a", "ConfigMap/shop/b") {
		receipt.Objects[key] = &state.Entry{Manifest: "app", Release: "shop/web"}
	}
	return state.Stack{Address: state.Address{Namespace: "tazuna", Name: "other"}, Receipt: receipt}
}

func TestOverlapsAreRefusedUnlessTakenOver(t *testing.T) {
	everything := []string{"ConfigMap/shop/a", "ConfigMap/shop/b", "Namespace/shop"}
	for _, c := range []struct {
		name, namespace string
		keys, manifests []string
		allowed         object.Patterns
		taken, refusal  string
	}{
		{name: "no overlap", keys: []string{"ConfigMap/shop/c"}, manifests: []string{"web"}},
		{name: "a shared Namespace", keys: everything[2:]},
		{name: "an object", keys: everything[:1], refusal: `ConfigMap/shop/a belongs to stack "tazuna/other"`},
		{name: "one of two allowed", keys: everything, allowed: object.Patterns{"*/a"}, taken: "[ConfigMap/shop/a] []", refusal: "ConfigMap/shop/b belongs"},
		{name: "a Namespace taken", keys: everything[2:], allowed: object.Patterns{"*"}, taken: "[Namespace/shop] []"},
		{name: "a manifest name", manifests: []string{"app"}, refusal: `add "ConfigMap/tazuna/tazuna-state-app" to take_over`},
		{name: "the name in another state namespace", namespace: "mine", manifests: []string{"app"}},
		{name: "the name taken", manifests: []string{"app"}, allowed: object.Patterns{"*/tazuna-state-app"}, taken: "[] [app]"},
		{
			name: "the name with its last object", keys: everything, manifests: []string{"app"}, allowed: object.Patterns{"*/shop*"},
			taken: "[ConfigMap/shop/a ConfigMap/shop/b Namespace/shop] [app]",
		},
	} {
		others := &guard.OtherStacks{Stacks: []state.Stack{neighbour(t)}}
		takeovers, err := others.Takeovers(guard.Claim{
			Objects: keysOf(t, c.keys...), Manifests: c.manifests, StateNamespace: cmp.Or(c.namespace, "tazuna"), TakeOver: c.allowed,
		})
		taken := ""
		for _, one := range takeovers {
			taken += fmt.Sprint(one.Objects, one.Manifests)
		}
		checkReason(t, c.name, taken, c.taken)
		checkReason(t, c.name, messageOf(err), c.refusal)
	}
}
