package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan/rotation"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// hasLostValues reports whether the stack applied an object with generated values that the vault can no longer give.
// Only the live object can then tell whether the write would change them.
func (b *Basis) hasLostValues(c *Change) bool {
	if len(c.Desired.NewValues) == 0 || c.IsNew() || b.Records.SecretsHidden {
		return false
	}
	_, recorded := b.Records.Vault.Objects[c.Key]
	return !recorded && len(c.Entry.Masked) > 0 || c.Desired.Group.Release.GeneratedLost
}

// decideGenerated pins the generated fields that keep their live values, announces
// those that get new ones, and refuses a write that would lose a password for good.
func (s *ChangeSet) decideGenerated(c *Change) error {
	if len(c.Desired.Generated)+len(c.Desired.NewValues) == 0 {
		return nil
	}
	release, vault := s.ReleaseOf(c.Desired.Group), s.Basis.Records.Vault
	o := rotation.Object{
		Body: c.Desired.Body, Generated: c.Desired.Generated, New: c.Desired.NewValues, Live: c.Live,
		Fingerprints: vault.Objects[c.Key], Fingerprint: vault.Fingerprint,
		Regenerate: release != nil && release.regenerates(), Waived: release != nil && release.Prior == nil && release.Next.Regenerate != "",
	}
	switch {
	case c.Adopt:
		o.History = rotation.Adopted
	case s.Basis.hasLostValues(c):
		o.History = rotation.Lost
	case c.Live == nil && c.Before != "" && !c.IsNew():
		o.Live = c.LastApplied()
	}
	d := o.Decide()
	c.Pinned, c.Irrecoverable = d.Pinned, d.Irrecoverable
	// To a user who may not read the vault, every value is new.
	if release == nil || s.Basis.Records.SecretsHidden {
		return nil
	}
	regenerate := fmt.Sprintf("regenerate = { %q = ... }", release.Name())
	s.announceGenerated(release, c.Key, d.NewlyPinned, "the live value stays, as it is not the one that renders now; "+regenerate+" replaces it")
	s.announceGenerated(release, c.Key, d.Replaced, release.replacementReason())
	if len(d.Refused) > 0 {
		return fmt.Errorf("%s: %s holds a generated value that is not in the vault and cannot be read back, and this change would replace it. "+
			"Restore the vault, put the live value into the release's values, or accept new values with %s", c.Key, listFields(d.Refused), regenerate)
	}
	return nil
}

// announceHookValues names the hooks of an upgrade that get new generated values. No live object can stand in for those.
func (s *ChangeSet) announceHookValues() {
	for _, release := range s.Releases {
		if release.Prior == nil || s.Basis.Records.SecretsHidden {
			continue
		}
		for _, hook := range release.DueHooks() {
			if slices.Contains(release.Prior.HookObjects, hook.Key) {
				s.announceGenerated(release, hook.Key, hook.NewValues, release.replacementReason())
			}
		}
	}
}

// announceGenerated speaks in the plan, and in the apply only of what the plan could not see.
func (s *ChangeSet) announceGenerated(release *ReleaseChange, key object.Key, fields []object.Pointer, what string) {
	planSawIt := !s.Basis.Planned.SecretsHidden && !s.Basis.Undecided.Has(release.Next.Manifest)
	if len(fields) > 0 && (!s.Basis.Applying || !planSawIt) {
		s.warn(report.Generated, "%s %s: %s", key, listFields(fields), what)
	}
}

func (r *ReleaseChange) regenerates() bool {
	return r.Prior != nil && r.Next.Regenerate != r.Prior.Regenerate
}

func (r *ReleaseChange) replacementReason() string {
	if r.regenerates() {
		return fmt.Sprintf("gets a new generated value, as regenerate has changed for %q", r.Name())
	}
	return "gets a new generated value, as what generates it, or its arguments, have changed"
}

func listFields(fields []object.Pointer) string {
	texts := make([]string, len(fields))
	for i, p := range fields {
		texts[i] = string(p)
	}
	return strings.Join(texts, ", ")
}
