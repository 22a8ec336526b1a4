package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan/versions"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// mayDropVersion reports whether a change is to a CRD that may lose a version of seen, which is the CRD as shown.
func (c *Change) mayDropVersion(seen string) bool {
	if c.Key.Type != object.CRD || seen == "" {
		return false
	}
	parsed, _ := object.Parse(seen)
	return versions.MayDrop(c.Desired.Body, parsed)
}

// holdStoredVersions leaves each CRD as it is that a revert would take back past a stored version,
// together with those of its resources that it does not serve at the source's version.
func (s *ChangeSet) holdStoredVersions(live map[object.Key]object.Object) error {
	var errs []error
	for _, c := range s.Writes {
		if c.Key.Type != object.CRD {
			continue
		}
		switch conflict := versions.Check(c.Desired.Body, live[c.Key]); {
		case conflict == nil:
		case conflict.IsRevert():
			s.warn(report.Held, "%s stays as it is: %s.", c.Key, conflict.Explain())
			s.holdCRD(c, live[c.Key])
			errs = append(errs, s.holdUnserved(live[c.Key]))
		default:
			errs = append(errs, fmt.Errorf("%s: %s cannot be applied: %s", c.Desired.Origin(), c.Key, conflict.Explain()))
		}
	}
	s.Writes = slices.DeleteFunc(s.Writes, func(c *Change) bool { return !c.Write })
	return errors.Join(errs...)
}

func (s *ChangeSet) holdCRD(c *Change, live object.Object) {
	if s.hold(c) {
		return
	}
	// Only a write can complete its record, so it is written with the spec that it has.
	asLive := *c.Desired
	asLive.Body = c.Desired.Body.Clone()
	asLive.Body["spec"] = live["spec"]
	asLive.Shown = asLive.Redacted().JSON()
	c.Desired, c.Shown = &asLive, asLive.Shown
}

func (s *ChangeSet) holdUnserved(crd object.Object) error {
	var errs []error
	for _, c := range s.Writes {
		if c.Key.Type != crd.Defines() || slices.Contains(crd.ServedVersions(), c.Desired.Version) {
			continue
		}
		if s.hold(c) {
			s.warn(report.Held, "%s stays as it is: its CRD does not serve %s.", c.Key, c.Desired.Version)
		} else {
			errs = append(errs, fmt.Errorf("%s: %s is at version %s, which its CRD does not serve until it is migrated: "+
				"migrate it first, or leave the object out with a patch", c.Desired.Origin(), c.Key, c.Desired.Version))
		}
	}
	return errors.Join(errs...)
}

// hold drops a write, and shows the object as the plan found it. It cannot hold one whose record is incomplete.
func (s *ChangeSet) hold(c *Change) bool {
	if c.Unconfirmed() || c.Entry.Pending || s.Basis.Planned.Shown(c.Key, c.Entry) == "" {
		return false
	}
	recorded := *c.Desired
	recorded.CLIKey, recorded.CLIHash = c.Entry.CLIKey, c.Entry.CLIHash
	c.Desired, c.Shown, c.Write = &recorded, s.Basis.Planned.Shown(c.Key, c.Entry), false
	return true
}
