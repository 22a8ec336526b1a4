package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/crd"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/fielddiff"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Draft is an account as far as the change set can tell it. Its methods are called in the order
// Objects, Compare, Account, and each takes what the one before asked for.
type Draft struct {
	changes  *plan.ChangeSet
	subjects []*subject
	// uncompared counts the objects whose old form is not known, because their cluster cannot be looked at.
	uncompared int

	live    map[object.Key]object.Object
	schemas map[object.Key][]crd.Difference
}

// Resources are the custom resources of one type, as one version serves them.
type Resources struct {
	Type    object.Type
	Version string
}

// Listing is the answer to a request for Resources.
type Listing struct {
	Items map[object.Key]object.Object
	// Problem says why Items may lack some, or is "".
	Problem string
}

// Facts are what Account needs beside the change set.
type Facts struct {
	Listings map[Resources]Listing
	// Unreadable says why each of Objects that could not be read was not.
	Unreadable map[object.Key]string
	// Warnings are the run's, with secrets scrubbed.
	Warnings []report.Line
	Secrets  Secrets
}

// NewDraft compares each object that is written with what it was.
func NewDraft(changes *plan.ChangeSet) *Draft {
	d := &Draft{changes: changes}
	if d.isBlindUpdate() {
		d.compareWithState()
	} else {
		for _, c := range changes.Writes {
			d.subjects = append(d.subjects, subjectOf(c))
		}
		for _, release := range changes.Releases {
			d.subjects = append(d.subjects, hookSubjects(release)...)
		}
	}
	for _, s := range d.subjects {
		if s.before != nil {
			s.fields = fielddiff.Between(s.before, s.after)
		}
	}
	return d
}

func (d *Draft) isBlindUpdate() bool {
	return d.changes.Basis.Access == plan.Blind && d.changes.Basis.Prior != nil
}

// compareWithState uses Terraform's state in place of the records, which cannot be read.
func (d *Draft) compareWithState() {
	prior, planned := d.changes.Basis.Prior, d.changes.View().Objects
	owners := prior.Owners()
	for _, c := range d.changes.Writes {
		was, is := prior.View.Objects[owners[c.Key]][c.Key.String()], planned[c.Manifest().Name][c.Key.String()]
		s := &subject{desired: c.Desired, action: Update, before: parsed(was), after: parsed(c.Shown)}
		switch {
		case was == "":
			s.action = Create
		case was == is:
			continue
		case is == "" || s.before == nil:
			d.uncompared++
			continue
		}
		d.subjects = append(d.subjects, s)
	}
}

// Objects returns the live objects to read: only those that change, and the roles that a changed binding names.
func (d *Draft) Objects() (refs []object.Ref) {
	if d.changes.Basis.Access != plan.Connected {
		return nil
	}
	for _, s := range d.subjects {
		if s.needsLive() {
			refs = append(refs, s.desired.Ref())
		}
	}
	return append(refs, d.foreignRoles()...)
}

// Compare takes those of Objects that could be read, and returns the custom resources that a change to a CRD may break.
func (d *Draft) Compare(live map[object.Key]object.Object) (wanted []Resources) {
	d.live, d.schemas = live, map[object.Key][]crd.Difference{}
	for _, s := range d.subjects {
		if s.live == nil {
			s.live = live[s.key()]
		}
		if s.key().Type != object.CRD || s.live == nil || !s.unrecorded && !s.changesSchemas() {
			continue
		}
		d.schemas[s.key()] = crd.Compare(s.live, s.desired.Body.Masked(s.desired.Masked))
		for _, difference := range d.schemas[s.key()] {
			if resources := (Resources{s.live.Defines(), difference.Version}); difference.Kind.Breaks() && !slices.Contains(wanted, resources) {
				wanted = append(wanted, resources)
			}
		}
	}
	return wanted
}

// Account completes the draft.
func (d *Draft) Account(facts Facts) *Account {
	stack := d.changes.Basis.Stack
	a := newAccount(stack.Place.ID(), stack.Source.Environment)
	a.Disruptions = append(a.Disruptions, disruptionsOf(d.changes)...)
	a.Hooks = append(a.Hooks, hooksOf(d.changes)...)
	a.Grants = append(a.Grants, d.grants()...)
	byManifest := map[string][]ObjectChange{}
	for _, s := range d.subjects {
		name := s.desired.Manifest().Name
		byManifest[name] = append(byManifest[name], s.describe(facts.Secrets, d.changes.Basis.Records.Vault))
		a.Schemas = append(a.Schemas, d.schemaChanges(s, facts)...)
		for _, message := range changedWebhooks(s.baseline(), s.after) {
			a.Webhooks = append(a.Webhooks, Finding{s.key(), message})
		}
		for _, message := range gainedPrivileges(s.baseline(), s.after) {
			a.Privileges = append(a.Privileges, Finding{s.key(), message})
		}
	}
	moved := d.movedObjects()
	for _, m := range d.changes.Desired.Manifests {
		manifest := Manifest{Name: m.Name, Sources: d.sourceChanges(m), Objects: byManifest[m.Name], Notes: d.manifestNotes(m, moved[m.Name])}
		if len(manifest.Sources)+len(manifest.Objects)+len(manifest.Notes) > 0 {
			a.Manifests = append(a.Manifests, manifest)
		}
	}
	a.unknown = unknownManifests(d.changes)
	a.Gaps = append(a.Gaps, a.unknown...)
	a.addWarnings(facts.Warnings)
	a.addGaps(d.gaps(facts)...)
	a.Counts, a.Action = d.count(a), d.action(a)
	return a
}

// newAccount has empty lists rather than nil ones, so that a policy never meets a null.
func newAccount(stack, environment string) *Account {
	return &Account{
		Format: Format, Stack: stack, Environment: environment, Complete: true,
		Gaps: []string{}, Disruptions: []Disruption{}, Hooks: []Hook{}, Schemas: []SchemaChange{}, Grants: []Grant{},
		Webhooks: []Finding{}, Privileges: []Finding{}, Manifests: []Manifest{}, Notices: []Notice{},
	}
}

func (a *Account) addWarnings(lines []report.Line) {
	for _, line := range lines {
		if line.Topic == report.Unknown || line == report.SecretsHidden {
			a.Gaps, a.Complete = append(a.Gaps, line.Text), false
		} else {
			a.Notices = append(a.Notices, Notice{Topic: string(line.Topic), Message: line.Text})
		}
	}
}

func (a *Account) addGaps(gaps ...string) {
	a.Gaps, a.ownGaps = append(a.Gaps, gaps...), append(a.ownGaps, gaps...)
	a.Complete = len(a.Gaps) == 0
}

func (d *Draft) action(a *Account) Action {
	switch {
	case d.changes.Basis.Access == plan.Replacing:
		return Replace
	case d.changes.Basis.IsFirstApply():
		return Create
	case len(a.Manifests)+len(a.Disruptions)+len(a.Hooks) == 0 && d.changes.Desired.AllKnown() && !d.isBlindUpdate():
		return None
	}
	return Update
}

func (d *Draft) count(a *Account) Counts {
	counts := Counts{Unchanged: len(d.changes.Changes) - d.uncompared}
	counters := map[Action]*int{
		Create: &counts.Create, Restore: &counts.Create, Update: &counts.Update, Adopt: &counts.Adopt, Recreate: &counts.Recreate,
	}
	for _, s := range d.subjects {
		if s.desired.Hook != nil {
			continue
		}
		*counters[s.action]++
		counts.Unchanged--
		if s.restart {
			counts.Restart++
		}
	}
	counts.addRemovals(a.Disruptions)
	return counts
}

func (c *Counts) addRemovals(disruptions []Disruption) {
	for _, disruption := range disruptions {
		switch disruption.Action {
		case Delete:
			c.Delete++
		case Release:
			c.Release++
		}
	}
}

func (d *Draft) schemaChanges(s *subject, facts Facts) (changes []SchemaChange) {
	descriptions := map[string]int{}
	for _, difference := range d.schemas[s.key()] {
		if difference.Kind == crd.Redescribed {
			descriptions[difference.Version]++
			continue
		}
		change := SchemaChange{
			CRD: s.key().Name, Version: difference.Version, Path: difference.Path.String(),
			Change: difference.Kind, Detail: difference.Detail, Breaking: difference.Kind.Breaks(),
		}
		if change.Breaking {
			listing := facts.Listings[Resources{s.live.Defines(), difference.Version}]
			change.UsersUnknown = listing.Problem != ""
			for key, resource := range listing.Items {
				if difference.Affects(resource) {
					change.UsedBy = append(change.UsedBy, key)
				}
			}
			slices.SortFunc(change.UsedBy, object.CompareKeys)
		}
		changes = append(changes, change)
	}
	for _, version := range slices.Sorted(maps.Keys(descriptions)) {
		changes = append(changes, SchemaChange{CRD: s.key().Name, Version: version, Change: crd.Redescribed, Count: descriptions[version]})
	}
	return changes
}

func (d *Draft) sourceChanges(m *desired.Manifest) (changes []SourceChange) {
	var before map[string]string
	if basis := d.changes.Basis; !basis.IsFirstApply() {
		before = basis.Prior.View.Sources
	}
	for _, name := range slices.Sorted(maps.Keys(m.Sources)) {
		_, release, _ := strings.Cut(name, "/")
		// A manifest's own source is the digest of its settings, after its artifact if it has one.
		onlyNewSettings := release == "" && before[name] == "" && !strings.Contains(m.Sources[name], ", ")
		if before[name] != m.Sources[name] && !onlyNewSettings {
			changes = append(changes, SourceChange{Release: release, Before: before[name], After: m.Sources[name]})
		}
	}
	return changes
}

// movedObjects counts, for each manifest, the objects that it takes from each other one.
func (d *Draft) movedObjects() map[string]map[string]int {
	moved := map[string]map[string]int{}
	for _, c := range d.changes.Changes {
		if name := c.Manifest().Name; c.Entry != nil && c.Entry.Manifest != name {
			if moved[name] == nil {
				moved[name] = map[string]int{}
			}
			moved[name][c.Entry.Manifest]++
		}
	}
	return moved
}

func (d *Draft) manifestNotes(m *desired.Manifest, movedFrom map[string]int) (notes []string) {
	for _, from := range slices.Sorted(maps.Keys(movedFrom)) {
		notes = append(notes, fmt.Sprintf("it takes %s from manifest %q", plural(movedFrom[from], "object"), from))
	}
	for _, g := range m.Groups {
		if release := d.changes.ReleaseOf(g); release != nil && release.Prior != nil {
			for _, name := range missingFrom(fielddiff.SortedUnion(release.Prior.Hooks, nil), fielddiff.SortedUnion(release.Next.Hooks, nil)) {
				notes = append(notes, "it no longer has the hook "+name)
			}
		}
	}
	writes := slices.ContainsFunc(d.subjects, func(s *subject) bool { return s.desired.Manifest() == m })
	if d.changes.Manifests[m.Name].Run && m.Known() && !writes && d.changes.Basis.Access == plan.Connected {
		notes = append(notes, "nothing of it is written; any waits and tests run again")
	}
	return notes
}

// gaps says what the account itself could not see.
func (d *Draft) gaps(facts Facts) (gaps []string) {
	switch basis := d.changes.Basis; {
	case basis.Access == plan.Replacing:
		gaps = append(gaps, "The stack that is there is destroyed first. What that deletes is not listed: `terraform plan -destroy` shows it.")
	case d.isBlindUpdate():
		gaps = append(gaps, "The cluster cannot be reached yet, so drift, hooks, restarts and the old text of long values and schemas are not shown.")
	case basis.Access == plan.Blind:
		gaps = append(gaps, "The cluster cannot be reached yet, so an object that is listed as new may be there, and is then adopted.")
	}
	if d.uncompared > 0 {
		gaps = append(gaps, plural(d.uncompared, "object")+" may change, and cannot be compared until then.")
	}
	for _, key := range object.SortedKeys(facts.Unreadable) {
		gaps = append(gaps, fmt.Sprintf("%s could not be read, so less is said of it: %s", key, facts.Unreadable[key]))
	}
	var unlisted []string
	for resources, listing := range facts.Listings {
		if listing.Problem != "" {
			unlisted = append(unlisted, fmt.Sprintf("Not every %s was checked against its changed CRD: %s", resources.Type, listing.Problem))
		}
	}
	return append(gaps, slices.Compact(slices.Sorted(slices.Values(unlisted)))...)
}

// Unplanned is the account of a stack of which nothing can be rendered until apply.
func Unplanned(place model.Place, prior *model.Prior) *Account {
	a := newAccount(place.ID(), "")
	if a.Action = Update; prior == nil {
		a.Action = Create
	}
	a.addGaps("The stack's files or policies are not known until apply, so nothing of it can be shown. The apply deletes nothing.")
	return a
}
