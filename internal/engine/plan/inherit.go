package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// leftInVault returns the generated values that the vault has for a release of which the receipt
// has no record: the release was released, or the receipt was lost.
func (b *Basis) leftInVault(release state.Release) []byte {
	vault := b.Records.Vault.Releases
	if secrets, found := vault[release.Key()]; found {
		return secrets.Generated
	}
	for _, key := range slices.Sorted(maps.Keys(vault)) {
		isHeld := func(held *state.Release) bool { return held.Key() == key }
		if strings.HasSuffix(key, state.ReleasedKey(release.ID)) && !slices.ContainsFunc(b.Records.Receipt.Releases, isHeld) {
			return vault[key].Generated
		}
	}
	return nil
}

// Giver returns the stack that a new release is taken over from, and the release's key there. The stack is nil if there is none.
func (r *ReleaseChange) Giver(others *guard.OtherStacks) (_ *state.Stack, key string) {
	for _, taken := range r.ProofOfInstall() {
		if holder := others.Holder(taken.Key); holder != nil && holder.Receipt.Objects[taken.Key].Release != "" {
			return holder, holder.Receipt.Objects[taken.Key].ReleaseKey()
		}
	}
	return nil, ""
}

// Inherit gives new releases the generated values that they have in the stacks that they are taken from, by state.Release.Key.
func (r *Revisions) Inherit(generated map[string][]byte) { r.inherited = generated }
