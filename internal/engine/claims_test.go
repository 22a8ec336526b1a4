package engine

import (
	"cmp"
	"fmt"
	"testing"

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
		others := &claims{stacks: []state.Stack{neighbour(t)}}
		takeovers, err := others.takeovers(keysOf(t, c.keys...), c.manifests, cmp.Or(c.namespace, "tazuna"), c.allowed)
		taken := ""
		for _, one := range takeovers {
			taken += fmt.Sprint(one.objects, one.manifests)
		}
		checkReason(t, c.name, taken, c.taken)
		checkReason(t, c.name, messageOf(err), c.refusal)
	}
}

func TestAReleaseIsYieldedWithItsLastObject(t *testing.T) {
	receipt := neighbour(t).Receipt
	takeover{objects: keysOf(t, "ConfigMap/shop/a")}.yield(receipt)
	if len(receipt.Objects) != 2 || len(receipt.Releases) != 1 || receipt.Manifests["app"].CLIState != "" {
		t.Fatalf("after one object: %+v", receipt)
	}
	takeover{objects: keysOf(t, "ConfigMap/shop/b"), manifests: []string{"app"}}.yield(receipt)
	if len(receipt.Objects) != 1 || len(receipt.Releases)+len(receipt.Manifests) != 0 {
		t.Fatalf("after both: %+v", receipt)
	}
}

func TestAHandoverLastsUntilTheNextPlan(t *testing.T) {
	e, giver := New(Options{CacheDir: t.TempDir()}), neighbour(t)
	keys := keysOf(t, "ConfigMap/shop/a", "ConfigMap/shop/b", "ConfigMap/shop/new")
	e.editHandovers(giver.Receipt.ID, func(planned map[object.Key]handover) { planned[keys[1]] = handover{"tazuna/old", "earlier"} })
	e.noteHandovers([]state.Stack{giver}, []object.Key{keys[0], keys[2]}, state.Address{Namespace: "tazuna", Name: "taker"})
	wants := func(key object.Key) string { return (&claims{expected: e.handovers(giver.Receipt.ID)}).wants(key) }
	checkReason(t, "planned by another process", wants(keys[1]), "tazuna/old")
	e.dropOldHandovers(giver.Receipt.ID)
	for i, want := range []string{"tazuna/taker", "", ""} {
		checkReason(t, keys[i].String(), wants(keys[i]), want)
	}
}
