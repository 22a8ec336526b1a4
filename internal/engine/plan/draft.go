package plan

import (
	"errors"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Draft is a ChangeSet as far as the stack's own records can tell it.
type Draft struct {
	set *ChangeSet
	// leaving has the manifest of each object that leaves, and staying the keys that the stack goes on holding.
	leaving map[object.Key]string
	staying []object.Key
}

// Needs is what has to be read before a Draft can be decided.
type Needs struct {
	// Objects are wanted whole.
	Objects []object.Ref
	// IfPresent are wanted whole if they exist and are not being deleted. Most are new, and their metadata says so cheaply.
	IfPresent []object.Ref
	// OtherStacks asks for the receipts of the cluster's other stacks.
	OtherStacks bool
	// Deselected are manifests to render, in case an object that would be deleted has only moved to one of them.
	Deselected []string
}

// Facts are the answers to Needs.
type Facts struct {
	Live map[object.Key]object.Object
	// Metas has those of Needs.IfPresent that exist and are not being deleted.
	Metas  map[object.Key]*object.Meta
	Others guard.OtherStacks
	// Deselected is what Needs.Deselected render.
	Deselected Deselected
}

// NewDraft compares the desired objects and releases with the stack's records.
func NewDraft(basis *Basis, rendered *desired.Set, releases []*ReleaseChange) *Draft {
	s := &ChangeSet{Basis: basis, Desired: rendered, Releases: releases, Changes: make(map[object.Key]*Change, len(rendered.Objects))}
	written := map[object.Key]*Change{}
	for key, o := range rendered.Objects {
		c := basis.compare(o)
		s.Changes[key] = c
		if c.Write {
			written[key] = c
		}
	}
	for _, key := range object.SortedKeys(written) {
		s.Writes = append(s.Writes, written[key])
	}
	s.Undecided = slices.Clone(basis.Undecided)
	for _, m := range rendered.Manifests {
		if !m.Known() {
			s.Undecided = append(s.Undecided, m.Name)
		}
	}
	d := &Draft{set: s}
	d.findLeaving()
	return d
}

// Needs says what to read. Most changes can be judged from the records, and need nothing.
func (d *Draft) Needs() Needs {
	s := d.set
	var needs Needs
	if d.mayDeleteOrUninstall() {
		needs.Deselected = slices.Concat(s.Desired.Input.Deselected(), s.Basis.Stack.Source.Suspended)
	}
	if s.Basis.Access != Connected {
		return needs
	}
	for _, c := range s.Writes {
		switch {
		case s.Basis.hides(c) || s.Basis.Catalog.Kinds[c.Key.Type] == nil:
		case c.Unconfirmed():
			needs.IfPresent = append(needs.IfPresent, c.Desired.Ref())
		case c.Before != "" && (c.needsLive() || s.Basis.hasLostValues(c)):
			needs.Objects = append(needs.Objects, c.Desired.Ref())
		}
	}
	needs.OtherStacks = d.concernsOtherStacks()
	return needs
}

// hides reports whether the user may not read a change's live object.
func (b *Basis) hides(c *Change) bool { return c.Key.Type == object.Secret && b.Records.SecretsHidden }

// concernsOtherStacks reports whether the change claims, gives up or shares anything.
func (d *Draft) concernsOtherStacks() bool {
	s := d.set
	claim := s.claim()
	writesShared := slices.ContainsFunc(s.Writes, func(c *Change) bool { return guard.HoldsObjects(c.Key.Type) })
	return len(d.leaving) > 0 || !claim.IsEmpty() || writesShared
}

// Decide completes the draft, which cannot be used again. The error joins every refusal,
// and the ChangeSet is returned with it for the sake of its warnings.
func (d *Draft) Decide(facts Facts) (*ChangeSet, error) {
	s := d.set
	s.Others = &facts.Others
	s.warnOfIdleIgnores()
	s.warnOfIdleReadyRules()
	refusals := []error{d.decideRemovals(facts.Deselected), s.checkSuspended(), s.checkOutputs()}
	s.keepHookObjects()
	s.retireReleases()
	if s.Basis.Access == Connected {
		refusals = append(refusals, s.holdStoredVersions(facts.Live), s.decideWrites(facts))
		s.adoptReleases()
		s.announceHookValues()
		s.Claim = s.claim()
		refusals = append(refusals, s.checkOtherStacks())
	}
	s.decideManifests()
	return s, errors.Join(append(refusals, s.checkNewDrift())...)
}

// decideWrites says what each write does to the live object, and refuses what the policy does not allow.
func (s *ChangeSet) decideWrites(facts Facts) error {
	guards := s.guards()
	var refusals []error
	for _, c := range s.Writes {
		if s.Basis.hides(c) {
			s.Warnings = append(s.Warnings, report.SecretsHidden)
		}
		c.Live = facts.Live[c.Key]
		if meta := facts.Metas[c.Key]; meta != nil {
			c.Adopt = c.Entry == nil || c.Entry.Adopted || !guard.IsOurs(c.Entry, meta)
		}
		refusals = append(refusals, s.decideGenerated(c))
		c.classify()
		s.warnOfEffects(c)
		refusals = append(refusals, guards.permit(c))
	}
	return errors.Join(refusals...)
}

// decideManifests runs a manifest if anything of it changes, or if its last run did not finish.
func (s *ChangeSet) decideManifests() {
	stack, changed := s.Basis.Stack, map[string]bool{}
	for _, c := range s.Writes {
		changed[c.Manifest().Name] = true
	}
	for _, release := range s.Releases {
		if len(release.Next.Todo) > 0 {
			changed[release.Next.Manifest] = true
		}
	}
	s.Manifests = map[string]ManifestChange{}
	for _, m := range s.Desired.Manifests {
		change := ManifestChange{Settings: stack.WaitSettings(m)}
		settled := false
		if recorded := s.Basis.Records.Receipt.Manifests[m.Name]; recorded != nil {
			settled, change.Trigger = recorded.Settled == change.Settings, recorded.Trigger
		}
		if m.Known() {
			change.Trigger = triggerDigest(stack.Triggers[m.Name], change.Trigger)
		}
		change.Run = !settled || !m.Known() || changed[m.Name] || s.Basis.triggered(m.Name)
		s.Manifests[m.Name] = change
	}
}

func (s *ChangeSet) warnOfIdleIgnores() {
	if !s.Desired.AllKnown() || len(s.Basis.Stack.Ignore) == 0 || len(s.Basis.Stack.Source.Suspended) > 0 {
		return
	}
	keys := slices.Collect(maps.Keys(s.Changes))
	for i, rule := range s.Basis.Stack.Ignore {
		if !slices.ContainsFunc(keys, object.Patterns{rule.Target}.Match) {
			s.warn(report.Input, "ignore_fields[%d]: the target %q matches no object", i, rule.Target)
		}
	}
}
