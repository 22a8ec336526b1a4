package review

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"sigs.k8s.io/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/fielddiff"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func fromYAML(t testing.TB, text string) object.Object {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return parsed(string(encoded))
}

// update is a change to a stack with one manifest.
type update struct {
	t       testing.TB
	changes *plan.ChangeSet
	live    map[object.Key]object.Object
	secrets secret.Tracker
}

func newUpdate(t testing.TB) *update {
	m := &desired.Manifest{Name: "app"}
	m.Groups = []*desired.Group{{Manifest: m}}
	basis := &plan.Basis{Stack: &model.Stack{Place: model.Place{Name: "shop", StateNamespace: state.DefaultNamespace}}, Prior: &model.Prior{}, Access: plan.Connected}
	return &update{t: t, live: map[object.Key]object.Object{}, changes: &plan.ChangeSet{
		Basis: basis, Desired: &desired.Set{Manifests: []*desired.Manifest{m}}, Changes: map[object.Key]*plan.Change{}, Others: &guard.OtherStacks{},
	}}
}

// write adds an object that the cluster has as before, which is nil for a new one.
func (u *update) write(before, after object.Object, masked ...object.Pointer) *plan.Change {
	g := u.changes.Desired.Manifests[0].Groups[0]
	o := &desired.Object{Key: after.Key(), Group: g, Body: after, Masked: masked}
	c := &plan.Change{Key: o.Key, Desired: o, Shown: o.Redacted().JSON(), Write: true}
	if before != nil {
		c.Before, u.live[o.Key] = (&desired.Object{Body: before}).Redacted().JSON(), before
		c.Entry = &state.Entry{Manifest: "app", UID: "1", Shown: c.Before}
	}
	g.Objects, u.changes.Changes[o.Key], u.changes.Writes = append(g.Objects, o), c, append(u.changes.Writes, c)
	return c
}

func (u *update) account() *Account {
	draft, live := NewDraft(u.changes), map[object.Key]object.Object{}
	for _, ref := range draft.Objects() {
		live[ref.Key] = u.live[ref.Key]
	}
	draft.Compare(live)
	return draft.Account(Facts{Secrets: &u.secrets})
}

// forms returns all that is printed or written of an account.
func forms(t testing.TB, a *Account) string {
	t.Helper()
	encoded, err := a.JSON()
	if err != nil || !json.Valid(encoded) {
		t.Fatalf("%v: %s", err, encoded)
	}
	return a.text() + a.buriedText() + a.Markdown() + string(encoded)
}

func says(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if unwanted, negated := strings.CutPrefix(want, "!"); strings.Contains(text, unwanted) == negated {
			t.Errorf("%q does not hold for:\n%s", want, text)
		}
	}
}

func configMap(name, value string) object.Object {
	return object.Object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": name}, "data": map[string]any{"value": value}}
}

// longText is folded, and has a line in its middle.
func longText(middle string) string {
	filler := strings.Repeat("# a comment that makes the file long\n", 80)
	return filler + "above\n" + middle + "\nbelow\n" + filler
}

func TestEachKindOfChangeToAWorkloadIsSaid(t *testing.T) {
	deployment := func(pod string) object.Object {
		return fromYAML(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {"+pod+"}}}}")
	}
	main := func(fields string) string { return "containers: [{name: main, " + fields + "}]" }
	for _, c := range []struct {
		before, after string
		want          []string
	}{
		{main("image: 'a:1'"), main("image: 'a:2'"), []string{"image a:1 -> a:2, in Deployment/web", "!pod.containers"}},
		{main(""), "containers: [{name: side, image: s}, {name: main}]", []string{"image s, in", "add pod.containers[side]", "![main]"}},
		{main("env: [{name: A, value: '1'}]"), main("env: [{name: B}, {name: A, value: '2'}]"), []string{`env[A].value: "1" -> "2"`, "add pod.containers[main].env[B]"}},
		{main("args: [a, b]"), main("args: [a, x, b]"), []string{`add pod.containers[main].args[]: "x"`, `!"b"`}},
		{main("args: [a, b]"), main("args: [b, a]"), []string{"args: its items are in another order"}},
		{"initContainers: [{name: a}, {name: b}]", "initContainers: [{name: b}, {name: a}]", []string{"another order"}},
		{main("tty: true"), main("tty: false"), []string{"tty: true -> false"}},
		{"", "hostPID: true, volumes: [{name: v, hostPath: {path: /etc}}]", []string{"the Pod gains hostPID, hostPath /etc"}},
		{"hostPID: true", "hostPID: true, priority: 1", []string{"!Pod privileges"}},
		{main(""), main("securityContext: {privileged: true, capabilities: {add: [NET_RAW]}}"), []string{"container main gains privileged, CAP_NET_RAW"}},
		{"securityContext: {runAsNonRoot: true}, " + main(""), "securityContext: {runAsUser: 0}, " + main(""), []string{"gains runAsUser 0; loses runAsNonRoot"}},
		{"securityContext: {runAsNonRoot: true}, " + main(""), main("securityContext: {runAsNonRoot: true}"), []string{"!loses"}},
		{main("args: [" + strings.Repeat("a", 900) + "deny]"), main("args: [" + strings.Repeat("a", 900) + "allow]"), []string{`deny" -> ...`, `allow"`}},
	} {
		u := newUpdate(t)
		u.write(deployment(c.before), deployment(c.after))
		says(t, u.account().text(), c.want...)
	}
}

func TestWebhooksAndRightsAreSaidUnderEitherDetail(t *testing.T) {
	webhook := func(fields string) object.Object {
		return fromYAML(t, "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: w}, webhooks: ["+fields+"]}")
	}
	rbacObject := func(kind, name, fields string) object.Object {
		return fromYAML(t, "{apiVersion: rbac.authorization.k8s.io/v1, kind: "+kind+", metadata: {name: "+name+"}, "+fields+"}")
	}
	const reads = "rules: [{verbs: [get], apiGroups: [''], resources: [%s]}]"
	const binds = "roleRef: {kind: ClusterRole, name: %s}, subjects: [{kind: User, name: %s}]"
	u := newUpdate(t)
	u.write(webhook("{name: a, failurePolicy: Ignore}, {name: b}"), webhook("{name: a}, {name: c, rules: [{operations: [CREATE], resources: [pods]}]}"))
	u.write(rbacObject("ClusterRole", "reader", fmt.Sprintf(reads, "nodes")), rbacObject("ClusterRole", "reader", fmt.Sprintf(reads, "pods, secrets")))
	u.write(nil, rbacObject("ClusterRoleBinding", "readers", fmt.Sprintf(binds, "reader", "ann")))
	u.write(nil, rbacObject("ClusterRoleBinding", "admins", fmt.Sprintf(binds, "cluster-admin", "bob")))
	a := u.account()
	for _, text := range []string{a.text(), a.buriedText()} {
		says(t, text, "a: failurePolicy becomes Fail", "b is removed", "c is new, with failurePolicy Fail, on CREATE of pods",
			"Rights granted:\n  ClusterRoleBinding/admins gives ClusterRole/cluster-admin to User bob\n    WILDCARD: * on * (*)\n"+
				"  ClusterRole/reader, for User ann\n    SECRETS: get on secrets\n    get on pods\n")
	}
	says(t, a.text(), "it loses get on nodes")
}

func TestALongValueShowsItsChangedLines(t *testing.T) {
	u := newUpdate(t)
	u.write(configMap("rules", longText("deny all")), configMap("rules", longText("allow all")))
	dashboard := `{"filler":"` + strings.Repeat("x", 5000) + `","refresh":"%s"}`
	u.write(configMap("board", fmt.Sprintf(dashboard, "5s")), configMap("board", fmt.Sprintf(dashboard, "9s")))
	u.write(configMap("short", "1"), configMap("short", "2"))
	if refs := NewDraft(u.changes).Objects(); len(refs) != 2 {
		t.Errorf("it reads %v, want only the objects with a long value", refs)
	}
	a := u.account()
	for _, text := range []string{a.text(), a.buriedText()} {
		says(t, text, "|  above\n      | -deny all\n      | +allow all\n      |  below", `+ "refresh": "9s"`, "!folded")
	}
	says(t, a.buriedText(), "!ConfigMap/short")
}

func TestAnOldValueThatMayBeASecretIsNotShown(t *testing.T) {
	const canary = "correct-horse-battery"
	for name, build := range map[string]func(*update){
		"the field is masked from now on": func(u *update) { u.write(configMap("a", canary), configMap("a", "another"), "/data/value") },
		"a long field is masked from now on": func(u *update) {
			u.write(configMap("a", longText(canary)), configMap("a", longText("other")), "/data/value")
		},
		"it has moved to a Secret": func(u *update) {
			u.secrets.Add(canary)
			u.write(configMap("a", canary), configMap("a", "see the Secret"))
			u.write(configMap("b", longText("password "+canary)), configMap("b", longText("")))
		},
		"the cluster's text is not what the plan's digest stands for": func(u *update) {
			c := u.write(configMap("a", longText("one")), configMap("a", longText("two")))
			u.live[c.Key] = configMap("a", longText(canary))
		},
		"it was masked when it was applied": func(u *update) {
			c := u.write(configMap("a", object.Sensitive(1)), configMap("a", longText("public")))
			c.Live = configMap("a", longText(canary))
		},
		"the object is adopted": func(u *update) {
			c := u.write(nil, configMap("a", longText("public")))
			c.Adopt, c.Live = true, configMap("a", longText(canary))
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUpdate(t)
			build(u)
			a := u.account()
			says(t, forms(t, a), "!"+canary)
			says(t, a.text(), "data.value")
		})
	}
}

func TestAMaskedFileShowsTheLinesThatNoSecretFeeds(t *testing.T) {
	u := newUpdate(t)
	vault := state.NewVault()
	u.changes.Basis.Records.Vault = vault
	const old, next = "password old-canary\ndeny all\n", "password new-canary\nallow all\n"
	c := u.write(configMap("a", object.Sensitive(7)), configMap("a", next), "/data/value")
	c.Desired.SecretLines, u.live[c.Key] = map[object.Pointer][]int{"/data/value": {0}}, configMap("a", old)
	says(t, forms(t, u.account()), "| +allow all", "!deny all", "!canary")

	// The old lines are shown once the vault says that they are the ones that were applied, and which were secret.
	recorded := vault.Objects[c.Key]
	recorded.SecretLines, recorded.Rendered = c.Desired.SecretLines, map[object.Pointer]string{"/data/value": vault.Fingerprint(old)}
	vault.Objects[c.Key] = recorded
	says(t, u.account().buriedText(), "| -deny all\n      | +allow all")
	says(t, forms(t, u.account()), "!canary")
}

func TestAChangeThatManyObjectsShareIsSaidOnce(t *testing.T) {
	u := newUpdate(t)
	for i := range 40 {
		before, after := configMap(fmt.Sprint("map", i), "same"), configMap(fmt.Sprint("map", i), "same")
		before.SetMeta("labels", map[string]any{"version": "1"})
		after.SetMeta("labels", map[string]any{"version": "2"})
		if i == 7 {
			after.Set("/data/value", "other")
		}
		u.write(before, after)
	}
	says(t, u.account().text(), "40 to update", `label version: "1" -> "2" (40 objects)`, "ConfigMap/map7\n    data.value", "!map8")
}

func TestWhatDoesNotFitIsCountedAndWhatIsDangerousStays(t *testing.T) {
	u := newUpdate(t)
	for i := range 3000 {
		name := fmt.Sprint("map", i)
		u.write(configMap(name, "old "+name), configMap(name, "new "+name))
	}
	for i := range 300 {
		u.changes.Removals = append(u.changes.Removals, plan.Removal{Key: configMap(fmt.Sprint("gone", i), "").Key()})
	}
	a := u.account()
	for text, budget := range map[string]int{a.text(): textBudget, a.Markdown(): markdownBudget} {
		shown := strings.Count(text, "data.value")
		says(t, text, fmt.Sprintf("... and %d changes in %[1]d more objects", 3000-shown))
		if size, deletions := utf8.RuneCountInString(text), strings.Count(text, "delete ConfigMap/gone"); size > budget || deletions != 300 {
			t.Errorf("%d characters, with %d of the 300 deletions", size, deletions)
		}
	}
	if len(a.Manifests[0].Objects) != 3000 {
		t.Error("the JSON must leave nothing out")
	}
}

// checkStaysText fails if text from a manifest can leave its code block, start a line, or reach a terminal raw.
func checkStaysText(t *testing.T, text string) {
	u := newUpdate(t)
	u.changes.Desired.Manifests[0].Name, u.changes.Basis.Stack.Place.Name = "m"+text, "s"+text
	u.write(configMap("a"+text, "old"), configMap("a"+text, text))
	u.write(configMap("b", longText("old")), configMap("b", longText(text)))
	a := u.account()
	if all := forms(t, a); strings.ContainsFunc(all, report.IsInvisible) || !utf8.ValidString(all) {
		t.Fatalf("a control character gets through: %q", all)
	}
	for _, line := range strings.Split(a.text(), "\n")[1:] {
		if isHeading := strings.HasPrefix(line, "Manifest m"); line != "" && line[0] != ' ' && !isHeading {
			t.Fatalf("a line starts at the margin: %q", line)
		}
	}
	fence := ""
	for line := range strings.SplitSeq(a.Markdown(), "\n") {
		ours := strings.NewReplacer("<h3>", "", "</h3>", "", "<code>", "", "</code>", "", "<details><summary>", "", "</summary>", "", "</details>", "")
		switch {
		case fence != "" && line == fence:
			fence = ""
		case fence != "" && strings.Contains(line, fence):
			t.Fatalf("the fence is in its block: %q", line)
		case fence == "" && strings.HasPrefix(line, "```"):
			fence = strings.TrimSuffix(line, "diff")
		case fence == "" && strings.ContainsAny(ours.Replace(line), "<>"):
			t.Fatalf("markup gets through: %q", line)
		}
	}
}

func FuzzTextFromAManifestStaysText(f *testing.F) {
	for _, seed := range []string{"\x1b[2J\x1b]0;x\a", "\u009b31m", "a\rb", "\u202eabc", "\n```\n<img src=x>\n````", "<b>@all", "\n::error::x", "\xff", "\U000e0041"} {
		f.Add(seed)
	}
	f.Fuzz(checkStaysText)
}

func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(5); {
	case depth > 0 && kind < 2:
		fields := map[string]any{}
		for range random.IntN(3) {
			fields[[]string{"name", "a", "labels"}[random.IntN(3)]] = randomValue(random, depth-1)
		}
		return fields
	case depth > 0 && kind < 4:
		items := []any{}
		for range random.IntN(3) {
			items = append(items, randomValue(random, depth-1))
		}
		return items
	}
	return []any{"x", "y", "", int64(0), false}[random.IntN(5)]
}

func TestNoDifferenceGoesUnsaid(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 4000 {
		before, after := object.Object{"spec": randomValue(random, 3)}, object.Object{"spec": randomValue(random, 3)}
		if changes := fielddiff.Between(before, after); (len(changes) == 0) != object.Equal(before, after) {
			t.Fatalf("%s to %s gives %v", before.JSON(), after.JSON(), changes)
		}
	}
}
