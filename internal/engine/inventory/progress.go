package inventory

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// The methods in this file record an apply's progress in memory, and are safe
// for concurrent use. The next Save, or the end of the run, writes it.

// Write is a change that the server has accepted.
type Write struct {
	Change *plan.Change
	// Reply is the server's answer. It is nil for an expired Job that did not have to run again.
	Reply object.Object
	// Autoscaled means that the replicas were left to an autoscaler.
	Autoscaled bool
	// Awaited means that the apply will wait for this Job or Pod to succeed.
	Awaited bool
}

// RecordWrite confirms a write, and records the server's answer, against which drift is measured.
func (inv *Inventory) RecordWrite(write Write) {
	c, o := write.Change, write.Change.Desired
	fingerprints := inv.fingerprints(write)
	inv.locked(func() {
		entry := inv.receipt.Objects[c.Key]
		entry.Version, entry.Shown, entry.Masked = o.Version, c.Shown, o.Masked
		entry.CLIKey, entry.CLIHash = o.CLIKey, o.CLIHash
		entry.Pending, entry.Rerun = false, false
		if reply := write.Reply; reply != nil {
			// An object that was made anew holds nothing of its earlier owner.
			sameObject := entry.UID == reply.UID() || c.Live.UID() == reply.UID()
			entry.Adopted, entry.Awaited = (entry.Adopted || c.Adopt) && sameObject, write.Awaited
			entry.UID, entry.ResourceVersion, entry.Generation = reply.UID(), reply.ResourceVersion(), reply.Int("metadata", "generation")
		}
		entry.Keep = c.Keeps(entry.Adopted)
		if write.Autoscaled {
			// Every refresh has to fetch it, because its replicas become drift if the autoscaler goes.
			entry.ResourceVersion, entry.Generation = "", 0
		}
		if len(o.Masked) > 0 {
			entry.Answer, inv.vault.Objects[c.Key] = nil, fingerprints
		} else {
			entry.Answer = fingerprints.Answer
			delete(inv.vault.Objects, c.Key)
		}
	})
}

// fingerprints are keyed for an object with a secret, so that no guess can be tested against them.
func (inv *Inventory) fingerprints(write Write) state.Fingerprints {
	c, body := write.Change, write.Change.Desired.Body
	fingerprints, digest := state.Fingerprints{Rendered: map[object.Pointer]string{}}, object.Digest
	for _, p := range c.Desired.Masked {
		digest = inv.vault.Fingerprint
		fingerprints.Rendered[body.Named(p)] = digest(body.Value(p))
	}
	fingerprints.Pinned, fingerprints.Irrecoverable, fingerprints.SecretLines = named(c, c.Pinned), named(c, c.Irrecoverable), secretLines(c)
	if write.Reply != nil {
		ignored := c.Ignored
		if write.Autoscaled {
			ignored = append(slices.Clone(ignored), object.Replicas)
		}
		shown, _ := object.Parse(c.Shown)
		fingerprints.Answer = object.RecordAnswer(shown, kinds.WithoutRewrites(shown, write.Reply), ignored, digest)
	}
	return fingerprints
}

// RecordWait records whether an object has yet to be seen to succeed.
func (inv *Inventory) RecordWait(key object.Key, stillAwaited bool) {
	inv.locked(func() { inv.receipt.Objects[key].Awaited = stillAwaited })
}

// RecordPhase records that a release has finished the hooks of a phase.
func (inv *Inventory) RecordPhase(releaseKey string, phase render.Phase) {
	inv.editRelease(releaseKey, func(release *state.Release) {
		release.Todo = slices.DeleteFunc(release.Todo, func(todo string) bool { return todo == string(phase) })
	})
}

// RecordSettled records that a manifest's writes, waits and tests have passed under these settings.
func (inv *Inventory) RecordSettled(manifest, settings string) {
	inv.locked(func() { inv.receipt.Manifests[manifest].Settled = settings })
}

// RecordTested records that the stack's own tests, which have this digest, have passed.
func (inv *Inventory) RecordTested(digest string) {
	inv.locked(func() { inv.receipt.Tested = digest })
}
