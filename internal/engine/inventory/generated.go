package inventory

import (
	"context"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// InheritedValues returns the generated values that new releases have in the stacks that they
// are taken over from, by state.Release.Key. Where a vault may not be read, the live objects have to do.
func (inv *Inventory) InheritedValues(ctx context.Context, stack *model.Stack, releases []*plan.ReleaseChange) (map[string][]byte, error) {
	releases = slices.DeleteFunc(slices.Clone(releases), func(release *plan.ReleaseChange) bool { return len(release.Secrets.Generated) == 0 })
	if len(releases) == 0 || len(stack.Policy.TakeOver) == 0 {
		return nil, nil
	}
	others, err := inv.OtherStacks(ctx, stack.Place.Address())
	if err != nil {
		return nil, err
	}
	inherited, vaults := map[string][]byte{}, map[state.Address]*state.Vault{}
	for _, release := range releases {
		giver, key := release.Giver(&others)
		if giver == nil {
			continue
		}
		vault, read := vaults[giver.Address]
		if !read {
			if vault, err = state.NewStore(inv.client, giver.Address).Vault(ctx); cluster.IgnoreForbidden(err) != nil {
				return nil, err
			}
			vaults[giver.Address] = vault
		}
		if vault != nil && len(vault.Releases[key].Generated) > 0 {
			inherited[release.Next.Key()] = vault.Releases[key].Generated
		}
	}
	return inherited, nil
}

// intendGenerated keeps the generated values of the releases that are released, for when one comes back.
// It also records the pins before any write: from now on the vault has values for those fields, and
// a run that resumed this one could not tell that they are not the live ones.
func (inv *Inventory) intendGenerated(changes *plan.ChangeSet) {
	for _, retired := range changes.Retired {
		if generated := inv.vault.Releases[retired.Record.Key()].Generated; !retired.Uninstall && len(generated) > 0 {
			inv.vault.Releases[state.ReleasedKey(retired.Record.ID)] = state.ReleaseSecrets{Generated: generated}
		}
	}
	for _, release := range changes.Releases {
		delete(inv.vault.Releases, state.ReleasedKey(release.Next.ID))
	}
	for _, c := range changes.Writes {
		if len(c.Pinned) == 0 {
			continue
		}
		fingerprints := inv.vault.Objects[c.Key]
		if fingerprints.Rendered == nil {
			fingerprints.Rendered = map[object.Pointer]string{}
		}
		for _, p := range c.Pinned {
			fingerprints.Rendered[c.Desired.Body.Named(p)] = inv.vault.Fingerprint(c.Desired.Body.Value(p))
		}
		fingerprints.Pinned, fingerprints.Irrecoverable = named(c, c.Pinned), named(c, c.Irrecoverable)
		inv.vault.Objects[c.Key] = fingerprints
	}
}

// named returns pointers as the vault keeps them, with list items by name.
func named(c *plan.Change, pointers []object.Pointer) (all []object.Pointer) {
	for _, p := range pointers {
		all = append(all, c.Desired.Body.Named(p))
	}
	return all
}

// secretLines returns a change's desired.Object.SecretLines as the vault keeps them.
func secretLines(c *plan.Change) map[object.Pointer][]int {
	lines := map[object.Pointer][]int{}
	for p, fed := range c.Desired.SecretLines {
		lines[c.Desired.Body.Named(p)] = fed
	}
	return lines
}
