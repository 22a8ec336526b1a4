// Package rbac compares what two revisions of a role allow. It is pure.
package rbac

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Group is the API group of roles and their bindings.
const Group = "rbac.authorization.k8s.io"

// Risk says why a right needs a closer look than others.
type Risk string

// The values of Risk.
const (
	Wildcard Risk = "wildcard"
	Secrets  Risk = "secrets"
	// Escalation is a right through which its holder can get others.
	Escalation Risk = "escalation"
	Ordinary   Risk = ""
)

// CompareRisks puts the greater risk first.
func CompareRisks(a, b Risk) int {
	order := []Risk{Wildcard, Secrets, Escalation, Ordinary}
	return slices.Index(order, a) - slices.Index(order, b)
}

// Rule allows each of its verbs on each of its resources.
type Rule struct {
	Verbs     []string `json:"verbs" jsonschema_description:"What may be done."`
	Group     string   `json:"group" jsonschema_description:"The API group, which is empty for the core one."`
	Resources []string `json:"resources" jsonschema_description:"Resources, or URLs, which start with a slash."`
	Names     []string `json:"names,omitempty" jsonschema_description:"The only objects that the rule covers."`
	Risk      Risk     `json:"risk,omitempty" jsonschema:"enum=wildcard,enum=secrets,enum=escalation" jsonschema_description:"Why the rule needs a closer look."`
}

// String is such as "get, list on deployments, statefulsets (apps)".
func (r Rule) String() string {
	text := strings.Join(r.Verbs, ", ") + " on " + strings.Join(r.Resources, ", ")
	if r.Group != "" {
		text += " (" + r.Group + ")"
	}
	if len(r.Names) > 0 {
		text += " named " + strings.Join(r.Names, ", ")
	}
	return text
}

// right is one verb on one resource or URL. With no name, it covers every object.
type right struct {
	verb, group, resource, name string
	isURL                       bool
}

// Gained returns what after allows and before does not, the greatest risk first. Either may be nil.
func Gained(before, after object.Object) []Rule {
	had := rightsOf(before)
	gained := slices.DeleteFunc(rightsOf(after), func(wanted right) bool {
		return slices.ContainsFunc(had, func(held right) bool { return held.covers(wanted) })
	})
	return asRules(gained)
}

func rightsOf(role object.Object) (rights []right) {
	for _, rule := range role.Items("rules") {
		names := texts(rule["resourceNames"])
		if len(names) == 0 {
			names = []string{""}
		}
		for _, verb := range texts(rule["verbs"]) {
			for _, url := range texts(rule["nonResourceURLs"]) {
				rights = append(rights, right{verb: verb, resource: url, isURL: true})
			}
			for _, group := range texts(rule["apiGroups"]) {
				for _, resource := range texts(rule["resources"]) {
					for _, name := range names {
						rights = append(rights, right{verb: verb, group: group, resource: resource, name: name})
					}
				}
			}
		}
	}
	return rights
}

// texts reads a list of strings. A mask that stands for the whole list is its one item.
func texts(value any) (found []string) {
	if mask, ok := value.(string); ok {
		return []string{mask}
	}
	items, _ := value.([]any)
	for _, item := range items {
		text, _ := item.(string)
		found = append(found, text)
	}
	return found
}

func matches(held, wanted string) bool { return held == "*" || held == wanted }

// covers follows the API server's authorizer, which knows "*", "*/SUBRESOURCE" and a URL that ends in "*".
func (r right) covers(other right) bool {
	if r.isURL != other.isURL || !matches(r.verb, other.verb) {
		return false
	}
	if r.isURL {
		prefix, isPrefix := strings.CutSuffix(r.resource, "*")
		return r.resource == other.resource || isPrefix && strings.HasPrefix(other.resource, prefix)
	}
	_, subresource, hasSubresource := strings.Cut(other.resource, "/")
	coversResource := matches(r.resource, other.resource) || hasSubresource && r.resource == "*/"+subresource
	return coversResource && matches(r.group, other.group) && (r.name == "" || r.name == other.name)
}

func (r right) risk() Risk {
	writes := r.verb == "create" || r.verb == "update" || r.verb == "patch"
	switch core := r.group == ""; {
	case r.verb == "*" || r.group == "*" || strings.Contains(r.resource, "*"):
		return Wildcard
	case core && r.resource == "secrets":
		return Secrets
	case r.verb == "escalate" || r.verb == "bind" || r.verb == "impersonate",
		core && slices.Contains([]string{"pods/exec", "pods/attach", "nodes/proxy", "serviceaccounts/token"}, r.resource),
		writes && r.resource == "certificatesigningrequests/approval",
		writes && r.group == "admissionregistration.k8s.io":
		return Escalation
	}
	return Ordinary
}

// asRules joins rights into few rules: first by their names, then by their verbs, and then by their resources.
func asRules(rights []right) []Rule {
	rules := make([]Rule, len(rights))
	risks := map[[2]string]Risk{}
	for i, r := range rights {
		rules[i] = Rule{Verbs: []string{r.verb}, Group: r.group, Resources: []string{r.resource}}
		if r.name != "" {
			rules[i].Names = []string{r.name}
		}
		// A resource's verbs stay together, under the greatest of their risks.
		target := [2]string{r.group, r.resource}
		risks[target] = slices.MinFunc([]Risk{risks[target], r.risk()}, CompareRisks)
	}
	for i, r := range rights {
		rules[i].Risk = risks[[2]string{r.group, r.resource}]
	}
	rules = joinOn(rules, func(r *Rule) *[]string { return &r.Names })
	rules = joinOn(rules, func(r *Rule) *[]string { return &r.Verbs })
	rules = joinOn(rules, func(r *Rule) *[]string { return &r.Resources })
	slices.SortFunc(rules, func(a, b Rule) int {
		return cmp.Or(CompareRisks(a.Risk, b.Risk), cmp.Compare(a.Group, b.Group), cmp.Compare(a.String(), b.String()))
	})
	return rules
}

// joinOn makes one rule of those that differ only in one list. A rule for all names is not joined with one for some.
func joinOn(rules []Rule, list func(*Rule) *[]string) []Rule {
	type likeness struct {
		rest     string
		risk     Risk
		allNames bool
	}
	joined := map[likeness]Rule{}
	for _, rule := range rules {
		rest := rule
		*list(&rest) = nil
		key := likeness{rest.String(), rule.Risk, len(rule.Names) == 0}
		earlier := joined[key]
		*list(&rule) = slices.Compact(slices.Sorted(slices.Values(slices.Concat(*list(&earlier), *list(&rule)))))
		joined[key] = rule
	}
	return slices.Collect(maps.Values(joined))
}

// IsRole reports whether a type is Role or ClusterRole.
func IsRole(t object.Type) bool { return t.Group == Group && strings.HasSuffix(t.Kind, "Role") }

// IsBinding reports whether a type is RoleBinding or ClusterRoleBinding.
func IsBinding(t object.Type) bool {
	return t.Group == Group && strings.HasSuffix(t.Kind, "RoleBinding")
}

// RoleOf returns the role that a binding grants.
func RoleOf(binding object.Object) object.Key {
	role := object.Key{Type: object.Type{Group: Group, Kind: binding.Text("roleRef", "kind")}, Name: binding.Text("roleRef", "name")}
	if role.Kind == "Role" {
		role.Namespace = binding.Namespace()
	}
	return role
}

// Subjects returns whom a binding names, each such as "ServiceAccount shop/web" or "Group system:authenticated".
func Subjects(binding object.Object) (subjects []string) {
	if mask, ok := binding["subjects"].(string); ok {
		return []string{mask}
	}
	for _, subject := range binding.Items("subjects") {
		name := subject.Text("name")
		if subject.Kind() == "ServiceAccount" {
			name = cmp.Or(subject.Text("namespace"), binding.Namespace()) + "/" + name
		}
		subjects = append(subjects, subject.Kind()+" "+name)
	}
	return subjects
}

// NewSubjects returns those who hold a binding's role only after its change. before may be nil.
func NewSubjects(before, after object.Object) []string {
	var had []string
	if RoleOf(before) == RoleOf(after) {
		had = Subjects(before)
	}
	return slices.DeleteFunc(Subjects(after), func(subject string) bool { return slices.Contains(had, subject) })
}

// AggregatesTo returns the names of the roles, such as "view", that take on a ClusterRole's rules through its labels.
func AggregatesTo(role object.Object) (names []string) {
	for label, value := range role.Map("metadata", "labels") {
		if _, name, found := strings.Cut(label, "/aggregate-to-"); found && value == "true" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
