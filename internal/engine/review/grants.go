package review

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/rbac"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// rendered returns the stack's roles and bindings as they are shown, with those that are hooks.
func (d *Draft) rendered(isWanted func(object.Type) bool) map[object.Key]object.Object {
	found := map[object.Key]object.Object{}
	for _, m := range d.changes.Desired.Manifests {
		for _, o := range m.ObjectsAndHooks() {
			if isWanted(o.Key.Type) {
				found[o.Key] = o.Redacted()
			}
		}
	}
	return found
}

func (d *Draft) changesRights() bool {
	return slices.ContainsFunc(d.subjects, func(s *subject) bool { return s.key().Group == rbac.Group })
}

// foreignRoles returns the roles that a binding gives to a new subject, and that the stack does not render.
func (d *Draft) foreignRoles() (refs []object.Ref) {
	if !d.changesRights() {
		return nil
	}
	own := d.rendered(rbac.IsRole)
	for _, s := range d.subjects {
		if !rbac.IsBinding(s.key().Type) || len(rbac.NewSubjects(s.baseline(), s.after)) == 0 {
			continue
		}
		ref := object.Ref{Key: rbac.RoleOf(s.after), Version: "v1"}
		if rbac.IsRole(ref.Type) && own[ref.Key] == nil && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// grants returns what roles gain and what bindings give, the greatest risk first.
func (d *Draft) grants() (grants []Grant) {
	if !d.changesRights() {
		return nil
	}
	roles, holders := d.rendered(rbac.IsRole), holdersOf(d.rendered(rbac.IsBinding))
	isNewRole := map[object.Key]bool{}
	for _, s := range d.subjects {
		if rbac.IsRole(s.key().Type) {
			isNewRole[s.key()] = s.baseline() == nil && s.after["aggregationRule"] == nil
			grants = append(grants, roleGrants(s, holders[s.key()])...)
		}
	}
	for _, s := range d.subjects {
		if !rbac.IsBinding(s.key().Type) {
			continue
		}
		role, subjects := rbac.RoleOf(s.after), rbac.NewSubjects(s.baseline(), s.after)
		if len(subjects) == 0 || !rbac.IsRole(role.Type) || role.Name == "" {
			continue
		}
		grant := Grant{Object: s.key(), Role: &role, Subjects: subjects, roleIsNew: isNewRole[role]}
		switch {
		case grant.roleIsNew:
		case roles[role] != nil:
			grant.Rules = rbac.Gained(nil, roles[role])
		case d.live[role] != nil:
			grant.Rules = rbac.Gained(nil, d.live[role])
		case role.Name == "cluster-admin":
			// Every cluster has this one, so it can be told with no cluster to read.
			grant.Rules = []rbac.Rule{{Verbs: []string{"*"}, Group: "*", Resources: []string{"*"}, Risk: rbac.Wildcard}}
		}
		grants = append(grants, grant)
	}
	slices.SortStableFunc(grants, func(a, b Grant) int { return rbac.CompareRisks(a.risk(), b.risk()) })
	return grants
}

// roleGrants returns what a role gains for those who hold it, and all that it has for the roles that it is newly aggregated to.
func roleGrants(s *subject, holders []string) (grants []Grant) {
	aggregates := func(names []string) (subjects []string) {
		for _, name := range names {
			subjects = append(subjects, "the holders of "+name)
		}
		return subjects
	}
	was, is := rbac.AggregatesTo(s.baseline()), rbac.AggregatesTo(s.after)
	if gained := rbac.Gained(s.baseline(), s.after); len(gained) > 0 {
		grants = append(grants, Grant{Object: s.key(), Subjects: slices.Concat(holders, aggregates(is)), Rules: gained})
	}
	if newly := missingFrom(is, was); s.baseline() != nil && len(newly) > 0 {
		grants = append(grants, Grant{Object: s.key(), Subjects: aggregates(newly), Rules: rbac.Gained(nil, s.after)})
	}
	return grants
}

// holdersOf returns whom some bindings give each role to. A ClusterRole that is bound in one namespace says so.
func holdersOf(bindings map[object.Key]object.Object) map[object.Key][]string {
	holders := map[object.Key][]string{}
	for _, key := range object.SortedKeys(bindings) {
		role := rbac.RoleOf(bindings[key])
		for _, holder := range rbac.Subjects(bindings[key]) {
			if role.Namespace != key.Namespace {
				holder += " in " + key.Namespace
			}
			if !slices.Contains(holders[role], holder) {
				holders[role] = append(holders[role], holder)
			}
		}
	}
	return holders
}

// risk is that of the first rule, which is the greatest.
func (g Grant) risk() rbac.Risk {
	if len(g.Rules) == 0 {
		return rbac.Ordinary
	}
	return g.Rules[0].Risk
}
