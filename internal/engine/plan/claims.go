package plan

import (
	"errors"
	"fmt"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func (s *ChangeSet) claim() guard.Claim {
	stack, records := s.Basis.Stack, s.Basis.Records
	claim := guard.Claim{StateNamespace: stack.Place.StateNamespace, TakeOver: stack.Policy.TakeOver}
	for _, c := range s.Writes {
		if c.IsNew() {
			claim.Objects = append(claim.Objects, c.Key)
		}
	}
	for _, release := range s.Releases {
		for _, hook := range release.DueHooks() {
			claim.Objects = append(claim.Objects, hook.Key)
		}
	}
	for _, m := range s.Desired.Manifests {
		if records.Receipt.Manifests[m.Name] == nil || records.Address.Namespace != claim.StateNamespace {
			claim.Manifests = append(claim.Manifests, m.Name)
		}
	}
	return claim
}

// checkOtherStacks refuses a change that would take or delete what another stack holds.
func (s *ChangeSet) checkOtherStacks() error {
	_, err := s.Others.Takeovers(s.Claim)
	errs := []error{err}
	for _, c := range s.Writes {
		if c.Key.Type == object.CRD && c.Disruption == model.Recreate {
			errs = append(errs, s.checkRecreatedCRD(c))
		}
		if c.Key.Type == object.Namespace {
			s.warnOfConflictingMetadata(c)
		}
	}
	return errors.Join(errs...)
}

// checkRecreatedCRD refuses to delete a CRD while any stack, this one included, holds a resource of it.
func (s *ChangeSet) checkRecreatedCRD(c *Change) error {
	if reason := s.Others.Unchecked(); reason != "" {
		return fmt.Errorf("%s cannot be recreated, as %s", c.Key, reason)
	}
	own := state.Stack{Address: s.Basis.Records.Address, Receipt: s.Basis.Records.Receipt}
	for _, holder := range append([]state.Stack{own}, s.Others.Stacks...) {
		for _, key := range object.SortedKeys(holder.Receipt.Objects) {
			if key.Type == c.Live.Defines() {
				return fmt.Errorf("%s cannot be recreated while stack %q holds %s: remove its resources and apply first", c.Key, holder.Address.String(), key)
			}
		}
	}
	return nil
}
