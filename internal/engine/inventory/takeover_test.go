package inventory

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func TestAReleaseIsGivenUpWithItsLastObject(t *testing.T) {
	a, b := object.Key{Type: object.ConfigMap, Namespace: "shop", Name: "a"}, object.Key{Type: object.ConfigMap, Namespace: "shop", Name: "b"}
	receipt := state.NewReceipt("other")
	receipt.Manifests["app"] = &state.Manifest{CLIState: "saved"}
	receipt.Releases = []*state.Release{{Manifest: "app", ID: "shop/web"}}
	for _, key := range []object.Key{{Type: object.Namespace, Name: "shop"}, a, b} {
		receipt.Objects[key] = &state.Entry{Manifest: "app", Release: "shop/web"}
	}
	giveUp(receipt, guard.Takeover{Objects: []object.Key{a}})
	if len(receipt.Objects) != 2 || len(receipt.Releases) != 1 || receipt.Manifests["app"].CLIState != "" {
		t.Fatalf("after one object: %+v", receipt)
	}
	giveUp(receipt, guard.Takeover{Objects: []object.Key{b}, Manifests: []string{"app"}})
	if len(receipt.Objects) != 1 || len(receipt.Releases)+len(receipt.Manifests) != 0 {
		t.Fatalf("after both: %+v", receipt)
	}
}
