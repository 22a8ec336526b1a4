package rbac

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

func fromYAML(t *testing.T, text string) (o object.Object) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &o); err != nil {
		t.Fatal(err)
	}
	return o
}

// role takes rules as "VERBS GROUP RESOURCES [NAMES]", with commas in a list and "core" for the empty group.
func role(t *testing.T, rules string) object.Object {
	t.Helper()
	var items []string
	for rule := range strings.SplitSeq(rules, ";") {
		parts := strings.Fields(strings.NewReplacer("*", `"*"`, "core", `""`).Replace(rule))
		if strings.Contains(rule, "{") {
			items = append(items, rule)
		} else if len(parts) > 0 {
			parts = append(parts, "")
			items = append(items, fmt.Sprintf("{verbs: [%s], apiGroups: [%s], resources: [%s], resourceNames: [%s]}", parts[0], parts[1], parts[2], parts[3]))
		}
	}
	return fromYAML(t, "rules: ["+strings.Join(items, ", ")+"]")
}

func TestOnlyWhatWasNotAllowedIsGainedAndTheRiskiestComesFirst(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"get core pods", "get,list core pods,services", "get, list on services; list on pods"},
		{"get,list core pods", "list core pods; get core pods", ""},
		{"* * *", "delete core secrets", ""},
		{"get apps *", "get apps deployments; get batch jobs", "get on jobs (batch)"},
		{"get core pods", "* core pods", "wildcard * on pods"},
		{"get core secrets a", "get core secrets", "secrets get on secrets"},
		{"get core secrets", "get core secrets a", ""},
		{"get core configmaps a", "get core configmaps a,b,c", "get on configmaps named b, c"},
		{"", "get core pods a; list core pods", "get on pods named a; list on pods"},
		{`{verbs: [get], apiGroups: [apps], resources: ["*/scale"]}`, "get apps deployments/scale,deployments", "get on deployments (apps)"},
		{`{verbs: [get], nonResourceURLs: ["/logs/*"]}`, "{verbs: [get], nonResourceURLs: [/logs/a, /metrics]}", "get on /metrics"},
		{"* * *", "{verbs: [get], nonResourceURLs: [/metrics]}", "get on /metrics"},
		{"", "get core pods,secrets; create core pods/exec; get apps *", "wildcard get on * (apps); secrets get on secrets; escalation create on pods/exec; get on pods"},
	} {
		var got []string
		for _, rule := range Gained(role(t, c.before), role(t, c.after)) {
			got = append(got, strings.TrimSpace(fmt.Sprint(rule.Risk, " ", rule)))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%q to %q gains %q, want %q", c.before, c.after, strings.Join(got, "; "), c.want)
		}
	}
}

func TestJoiningRightsIntoRulesLosesNoneAndAddsNone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 300 {
		want := map[right]bool{}
		var rights []right
		for range 1 + random.IntN(12) {
			r := right{verb: pick("get", "bind", "*"), group: pick("", "apps"), resource: pick("pods", "secrets", "jobs"), name: pick("", "a", "b")}
			rights, want[r] = append(rights, r), true
		}
		count := 0
		for _, rule := range asRules(rights) {
			for r := range want {
				named := slices.Contains(rule.Names, r.name) || len(rule.Names) == 0 && r.name == ""
				if named && rule.Group == r.group && slices.Contains(rule.Verbs, r.verb) && slices.Contains(rule.Resources, r.resource) {
					want[r] = false
				}
			}
			count += len(rule.Verbs) * len(rule.Resources) * max(1, len(rule.Names))
		}
		for r, missing := range want {
			if missing || count != len(want) {
				t.Fatalf("%v became %v: %d rights, and %v is missing: %t", rights, asRules(rights), count, r, missing)
			}
		}
	}
}

func TestABindingGivesItsRoleOnlyToThoseWhoLackedIt(t *testing.T) {
	binding := func(role, subjects string) object.Object {
		return fromYAML(t, "{metadata: {namespace: shop}, roleRef: {kind: ClusterRole, name: "+role+"}, subjects: ["+subjects+"]}")
	}
	const web, ops = "{kind: ServiceAccount, name: web}", "{kind: Group, name: ops}"
	for want, change := range map[string][2]object.Object{
		"":                                   {binding("view", web+","+ops), binding("view", ops)},
		"Group ops":                          {binding("view", web), binding("view", web+","+ops)},
		"ServiceAccount shop/web":            {binding("view", web), binding("admin", web)},
		"ServiceAccount shop/web, Group ops": {nil, binding("view", web+","+ops)},
	} {
		if got := strings.Join(NewSubjects(change[0], change[1]), ", "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
