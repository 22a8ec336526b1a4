package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/crd"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/fielddiff"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/rbac"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// writer turns an account into sections, within limits.
type writer struct {
	*Account
	limits limits
	// brief only counts what is usual in a create or a destroy.
	brief bool
}

// whole returns the sections of the whole account, the most dangerous first.
func (w writer) whole() []section {
	return slices.Concat([]section{w.disruptions()}, w.dangers(), w.manifests(), []section{w.otherSchemas()})
}

func (w writer) dangers() []section {
	return []section{
		w.hooks(), w.breakingSchemas(), w.grants(),
		w.findings("Webhooks and admission", w.Webhooks), w.findings("Pod privileges", w.Privileges), w.drift(),
	}
}

// short is a key without the group of a built-in kind, which says nothing to a reader.
func short(key object.Key) string {
	if key.Type == object.CRD {
		return "CRD/" + key.Name
	}
	if object.BuiltInGroup(key.Group) {
		key.Group = ""
	}
	return key.String()
}

func shortAll(keys []object.Key) (names []string) {
	for _, key := range keys {
		names = append(names, short(key))
	}
	return names
}

// byKind is such as "3 ConfigMap, 1 Service".
func byKind(keys []object.Key) string {
	var parts []string
	for _, group := range groupBy(keys, func(key object.Key) string { return key.Kind }) {
		parts = append(parts, fmt.Sprintf("%d %s", len(group), group[0].Kind))
	}
	return strings.Join(parts, ", ")
}

// groupBy keeps the order in which each group first appears.
func groupBy[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, seen := index[key]; !seen {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], item)
	}
	return groups
}

func (w writer) addEntries(s *section, entries []string, noun string) {
	shown, left := first(entries, w.limits.entries)
	for _, entry := range shown {
		s.addf(0, "%s", entry)
	}
	s.addMore(0, left, noun)
}

func (w writer) gaps(gaps []string) section {
	s := section{heading: "What this plan could not see"}
	w.addEntries(&s, gaps, "line")
	return s
}

func (w writer) notices() section {
	s := section{heading: "Other warnings", folded: true}
	for _, topic := range groupBy(w.Notices, func(n Notice) string { return n.Topic }) {
		if topic[0].Topic == string(report.Changes) {
			continue
		}
		s.addf(0, "%s", topic[0].Topic)
		shown, left := first(topic, max(w.limits.statements, w.limits.names))
		for _, notice := range shown {
			s.addf(1, "%s", notice.Message)
		}
		s.addMore(1, left, "line")
	}
	return s
}

func (w writer) disruptions() section {
	s := section{heading: "Deleted, released, recreated or adopted"}
	if w.releasesAll {
		w.addEntries(&s, w.notableDisruptions(), "line")
		return s
	}
	for _, group := range groupBy(w.Disruptions, func(d Disruption) Action { return d.Action }) {
		var named []string
		var counted []object.Key
		for _, d := range group {
			isPlainAdoption := d.Message == fmt.Sprintf("%s %s", Adopt, d.Object) && len(group) > w.limits.objects/4
			if w.brief && d.isOrdinaryDeletion() || isPlainAdoption || len(named) >= w.limits.entries {
				counted = append(counted, d.Object)
			} else {
				named = append(named, d.Message)
			}
		}
		w.addEntries(&s, named, "object")
		if len(counted) > 0 {
			s.addf(0, "%s %s: %s", group[0].Action, plural(len(counted), moreIf(len(named) > 0)+"object"), byKind(counted))
		}
	}
	var others []string
	for _, notice := range w.Notices {
		if notice.Topic == string(report.Changes) {
			others = append(others, notice.Message)
		}
	}
	w.addEntries(&s, others, "line")
	return s
}

func moreIf(some bool) string {
	if some {
		return "more "
	}
	return ""
}

// hooks gives each Job or Pod a line. The objects that only serve them share one.
func (w writer) hooks() section {
	s := section{heading: "Hooks that run"}
	occasion := func(h Hook) string {
		return fmt.Sprintf("release %s, %s", h.Release, strings.Join(phaseNames(h), " and "))
	}
	shown, left := first(groupBy(w.Hooks, occasion), w.limits.entries)
	for _, group := range shown {
		var keys, helpers []object.Key
		for _, hook := range group {
			if kinds.RunsOnce(hook.Object.Type) {
				keys = append(keys, hook.Object)
			} else {
				helpers = append(helpers, hook.Object)
			}
		}
		names := shortAll(append(keys, helpers...))
		if w.brief && len(helpers) > 1 {
			names = append(shortAll(keys), byKind(helpers))
		}
		s.addf(0, "%s:", occasion(group[0]))
		names, more := first(names, w.limits.entries)
		for _, name := range names {
			s.addf(1, "%s", name)
		}
		s.addMore(1, more, "hook")
	}
	s.addMore(0, left, "phase")
	return s
}

func phaseNames(h Hook) (names []string) {
	for _, phase := range h.Phases {
		names = append(names, string(phase))
	}
	return names
}

// sameInVersions groups the changes that several versions of one CRD share.
func sameInVersions(changes []SchemaChange) [][]SchemaChange {
	return groupBy(changes, func(c SchemaChange) [3]string { return [3]string{c.Path, string(c.Change), c.Detail} })
}

// describeSchemaChange is such as "spec.size: retyped (string -> integer), in v1, v2".
func describeSchemaChange(inVersions []SchemaChange) string {
	var versions []string
	for _, c := range inVersions {
		versions = append(versions, c.Version)
	}
	c := inVersions[0]
	text := string(c.Change)
	if c.Change == crd.FieldRequired {
		text = "newly required"
	}
	if allowed, isNewEnum := strings.CutPrefix(c.Detail, "all but "); isNewEnum {
		text = "limited to " + clip(allowed, valueWidth)
	} else if c.Detail != "" {
		text += " (" + clip(c.Detail, valueWidth) + ")"
	}
	return strings.TrimSpace(strings.Join(versions, ", ")+" "+c.Path) + ": " + text
}

func usersOf(changes []SchemaChange) (users []object.Key) {
	for _, c := range changes {
		users = append(users, c.UsedBy...)
	}
	slices.SortFunc(users, object.CompareKeys)
	return slices.Compact(users)
}

func (w writer) schemasByCRD(breaking bool) [][]SchemaChange {
	chosen := slices.DeleteFunc(slices.Clone(w.Schemas), func(c SchemaChange) bool { return c.Breaking != breaking })
	return groupBy(chosen, func(c SchemaChange) string { return c.CRD })
}

// breakingSchemas puts first the CRDs, and within each the changes, that live resources use.
func (w writer) breakingSchemas() section {
	s := section{heading: "CRD versions and fields that go, or allow less"}
	usedFirst := func(groups [][]SchemaChange) [][]SchemaChange {
		slices.SortStableFunc(groups, func(a, b []SchemaChange) int { return min(len(usersOf(b)), 1) - min(len(usersOf(a)), 1) })
		return groups
	}
	crds, left := first(usedFirst(w.schemasByCRD(true)), w.limits.entries)
	for _, changes := range crds {
		switch unknown := slices.ContainsFunc(changes, func(c SchemaChange) bool { return c.UsersUnknown }); {
		case unknown:
			s.addf(0, "%s (not all of its resources could be checked)", changes[0].CRD)
		case len(usersOf(changes)) == 0:
			s.addf(0, "%s (no live resource is affected)", changes[0].CRD)
		default:
			s.addf(0, "%s", changes[0].CRD)
		}
		shown, more := first(usedFirst(sameInVersions(changes)), w.limits.entries)
		for _, group := range shown {
			s.addf(1, "%s", describeSchemaChange(group))
			if users := usersOf(group); len(users) > 0 {
				s.addf(2, "affects %s", list(shortAll(users), w.limits.names))
			}
		}
		s.addMore(1, more, "change")
	}
	s.addMore(0, left, "CRD")
	return s
}

// otherSchemas counts the changes to schemas that break nothing, and names some, those that change behaviour first.
func (w writer) otherSchemas() section {
	s := section{heading: "Other changes to CRD schemas", folded: true}
	order := []crd.Kind{crd.StorageChanged, crd.VersionAdded, crd.DefaultChanged, crd.ValidationChanged, crd.FieldAdded, crd.Relaxed, crd.Redescribed}
	byOrder := func(a, b SchemaChange) int { return slices.Index(order, a.Change) - slices.Index(order, b.Change) }
	crds := w.schemasByCRD(false)
	for _, changes := range crds {
		slices.SortStableFunc(changes, byOrder)
	}
	slices.SortStableFunc(crds, func(a, b []SchemaChange) int { return byOrder(a[0], b[0]) })
	crds, left := first(crds, max(w.limits.objects, w.limits.names))
	for _, changes := range crds {
		groups := sameInVersions(changes)
		var counts []string
		for _, ofKind := range groupBy(groups, func(group []SchemaChange) crd.Kind { return group[0].Change }) {
			counts = append(counts, countSchemaChanges(ofKind))
		}
		s.addf(0, "%s: %s", changes[0].CRD, strings.Join(counts, ", "))
		isCountedOnly := func(group []SchemaChange) bool { return group[0].Path == "" }
		shown, _ := first(slices.DeleteFunc(groups, isCountedOnly), w.limits.schemaPaths)
		for _, group := range shown {
			s.addf(1, "%s", describeSchemaChange(group))
		}
	}
	s.addMore(0, left, "CRD")
	return s
}

func countSchemaChanges(ofKind [][]SchemaChange) string {
	c := ofKind[0][0]
	switch c.Change {
	case crd.StorageChanged:
		return fmt.Sprintf("stored as %s (%s)", c.Version, c.Detail)
	case crd.VersionAdded:
		var versions []string
		for _, added := range ofKind[0] {
			versions = append(versions, added.Version)
		}
		return "serves " + strings.Join(versions, " and ")
	case crd.Redescribed:
		most := slices.MaxFunc(ofKind[0], func(a, b SchemaChange) int { return cmp.Compare(a.Count, b.Count) })
		return plural(most.Count, "description")
	}
	nouns := map[crd.Kind]string{
		crd.DefaultChanged: "default", crd.ValidationChanged: "validation", crd.FieldAdded: "new field", crd.Relaxed: "looser constraint",
	}
	return plural(len(ofKind), nouns[c.Change])
}

func (w writer) grants() section {
	s := section{heading: "Rights granted"}
	limit := w.limits.ordinaryRules
	if w.brief {
		limit = 0
	}
	// The grant of a new role names those who are bound to it.
	grants := slices.DeleteFunc(slices.Clone(w.Grants), func(g Grant) bool { return g.roleIsNew })
	spelled := slices.DeleteFunc(slices.Clone(grants), func(g Grant) bool { return limit == 0 && len(g.Rules) > 0 && g.risk() == rbac.Ordinary })
	spelled, _ = first(spelled, w.limits.entries)
	for _, grant := range spelled {
		s.addf(0, "%s", w.describeGrant(grant))
		risky := len(slices.DeleteFunc(slices.Clone(grant.Rules), func(rule rbac.Rule) bool { return rule.Risk == rbac.Ordinary }))
		rules, left := first(grant.Rules, min(risky+min(limit, len(grant.Rules)), w.limits.entries))
		for _, rule := range rules {
			if rule.Risk == rbac.Ordinary {
				s.addf(1, "%s", rule)
			} else {
				s.addf(1, "%s: %s", strings.ToUpper(string(rule.Risk)), rule)
			}
		}
		s.addMore(1, left, "rule")
	}
	if left := len(grants) - len(spelled); left > 0 && len(spelled) == 0 {
		s.addf(0, "%s, none with a wildcard, Secrets or a way to escalate", plural(left, "grant"))
	} else {
		s.addMore(0, left, "grant")
	}
	return s
}

func (w writer) describeGrant(grant Grant) string {
	subjects := list(grant.Subjects, max(w.limits.names, 3))
	switch {
	case grant.Role != nil:
		return fmt.Sprintf("%s gives %s to %s", short(grant.Object), short(*grant.Role), subjects)
	case subjects == "":
		return short(grant.Object)
	}
	return fmt.Sprintf("%s, for %s", short(grant.Object), subjects)
}

func (w writer) findings(heading string, findings []Finding) section {
	s := section{heading: heading}
	objects, left := first(groupBy(findings, func(f Finding) object.Key { return f.Object }), w.limits.entries)
	for _, group := range objects {
		s.addf(0, "%s", short(group[0].Object))
		shown, more := first(group, w.limits.entries)
		for _, finding := range shown {
			s.addf(1, "%s", finding.Message)
		}
		s.addMore(1, more, "line")
	}
	s.addMore(0, left, "object")
	return s
}

func (w writer) drift() section {
	s := section{heading: "Drift that is undone"}
	isDrift := func(f fielddiff.FieldChange) bool { return f.Drift }
	objects, left := first(w.objectsWhere(func(o ObjectChange) bool { return o.Action == Restore || slices.ContainsFunc(o.Fields, isDrift) }), w.limits.entries)
	for _, o := range objects {
		if o.Action == Restore {
			s.addf(0, "%s was deleted, and is created again", short(o.Object))
			continue
		}
		var statements []statement
		var managers []string
		for _, field := range o.Fields {
			if field.Drift {
				statements, managers = append(statements, w.fieldStatement(field)), append(managers, field.By...)
			}
		}
		slices.Sort(managers)
		s.addf(0, "%s, changed by %s", short(o.Object), cmp.Or(strings.Join(slices.Compact(managers), ", "), "someone whom the cluster does not record"))
		s.addStatements(1, statements, max(w.limits.statements, w.limits.names))
	}
	s.addMore(0, left, "object")
	return s
}

func (w writer) objectsWhere(isWanted func(ObjectChange) bool) (objects []ObjectChange) {
	for _, m := range w.Manifests {
		for _, o := range m.Objects {
			if isWanted(o) {
				objects = append(objects, o)
			}
		}
	}
	return objects
}

// longValues shows the changes that the attributes fold to a digest.
func (w writer) longValues() section {
	s := section{heading: "Long values"}
	isFolded := func(f fielddiff.FieldChange) bool { return f.Folded && !f.Drift }
	objects, left := first(w.objectsWhere(func(o ObjectChange) bool { return slices.ContainsFunc(o.Fields, isFolded) }), max(w.limits.objects, 1))
	for _, o := range objects {
		var statements []statement
		for _, field := range o.Fields {
			if isFolded(field) {
				statements = append(statements, w.fieldStatement(field))
			}
		}
		s.addf(0, "%s", short(o.Object))
		s.addStatements(1, statements, w.limits.statements)
	}
	s.addMore(0, left, "object")
	return s
}
