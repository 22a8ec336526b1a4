package corpus_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// oneComment is the size of a pull request's comment.
const oneComment = 65_000

const underReview = `plan_detail = "review"`

// checkTheUpgradeCanBeReviewed compares the two renders by means of its own, and looks for each finding in the plan and its report.
func checkTheUpgradeCanBeReviewed(c *scenario.Case) {
	t := c.T
	version, err := c.Client.KubeVersion(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	catalog, err := c.Client.Rediscover(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	c.TF.Env = append(c.TF.Env, "TAZUNA_REPORT_DIR=reports")
	writeUpgrade(c, "after", underReview)
	forms := map[string]string{"the plan": c.Plan().Output, "the report": c.Read("reports/corpus.md")}
	findings := compareRenders(t, renderUpgrade(t, "before", version, catalog.APIVersions), renderUpgrade(t, "after", version, catalog.APIVersions))
	checkForms(t, forms, append(findings, dueHooks(c.Planned().Disruptions)...))
}

// dueHooks reads the plan's attribute, because a build has no hooks.
func dueHooks(disruptions map[string]string) (findings []finding) {
	for text, disruption := range disruptions {
		if key, err := object.ParseKey(text); err == nil && disruption == "hook" {
			findings = append(findings, finding{kind: "hook", words: []string{withoutGroup(key)}})
		}
	}
	return findings
}

func withoutGroup(key object.Key) string {
	key.Group = ""
	return key.String()
}

func checkForms(t *testing.T, forms map[string]string, findings []finding) {
	for _, kind := range []string{"image", "right", "field", "deletion", "hook"} {
		if !slices.ContainsFunc(findings, func(f finding) bool { return f.kind == kind }) {
			t.Errorf("the comparison finds no %s", kind)
		}
	}
	for name, text := range forms {
		size := utf8.RuneCountInString(text)
		t.Logf("%s has %d characters, and is searched for %d findings", name, size, len(findings))
		if size >= oneComment {
			t.Errorf("%s has %d characters", name, size)
		}
		for _, f := range findings {
			if !f.isIn(text) {
				t.Errorf("%s lacks the %s %q, under %q", name, f.kind, f.words, f.under)
			}
		}
	}
}

// renderUpgrade returns the objects of one environment, by key.
func renderUpgrade(t *testing.T, environment, kubeVersion string, apis []string) map[object.Key]object.Object {
	source := engine.Source{Path: testenv.Corpus(t, "upgrade"), Environment: environment, KubeVersion: kubeVersion, APIVersions: apis}
	build, err := engine.New(engine.Options{CacheDir: t.TempDir()}).Build(t.Context(), source, &engine.Report{})
	if err != nil {
		t.Fatal(err)
	}
	encoded, _ := json.Marshal(build)
	document, err := object.Parse(string(encoded))
	if err != nil {
		t.Fatal(err)
	}
	objects := map[object.Key]object.Object{}
	var collect func(value any)
	collect = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				collect(item)
			}
		case map[string]any:
			if o := object.Object(value); o.APIVersion() != "" && o.Name() != "" {
				objects[o.Key()] = o
				return
			}
			for _, field := range value {
				collect(field)
			}
		}
	}
	collect(map[string]any(document))
	return objects
}

// finding has to be on one line, which is indented under a line that names its object if under is set.
type finding struct {
	kind, under string
	words       []string
}

func (f finding) isIn(text string) bool {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	words := func(line string) []string {
		return strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" ,()", r) })
	}
	depth := -1
	for line := range strings.SplitSeq(text, "\n") {
		if indent(line) <= depth {
			depth = -1
		}
		have := words(line)
		if (depth >= 0 || f.under == "") && !slices.ContainsFunc(f.words, func(word string) bool { return !slices.Contains(have, word) }) {
			return true
		}
		if depth < 0 && len(have) > 0 && have[0] == f.under {
			depth = indent(line)
		}
	}
	return false
}

var imageField = regexp.MustCompile(`"image":"([^"]+)"`)

func compareRenders(t *testing.T, before, after map[object.Key]object.Object) (findings []finding) {
	for key := range before {
		if after[key] == nil && key.Type != object.CRD {
			findings = append(findings, finding{kind: "deletion", words: []string{"delete", key.String()}})
		}
	}
	for key, o := range after {
		for _, image := range imageField.FindAllStringSubmatch(o.JSON(), -1) {
			if key.Type != object.CRD && !strings.Contains(before[key].JSON(), image[0]) {
				findings = append(findings, finding{kind: "image", words: []string{"image", image[1]}})
			}
		}
		if strings.HasSuffix(key.Kind, "Role") {
			for _, right := range gainedRights(rulesOf(t, before[key]), rulesOf(t, o)) {
				findings = append(findings, finding{kind: "right", under: withoutGroup(key), words: right})
			}
		}
		for _, old := range before[key].Items("spec", "versions") {
			for _, next := range o.Items("spec", "versions") {
				if key.Type != object.CRD || old["name"] != next["name"] || next["served"] != true {
					continue
				}
				for _, path := range removedFields("", old.Map("schema", "openAPIV3Schema"), next.Map("schema", "openAPIV3Schema")) {
					findings = append(findings, finding{kind: "field", under: key.Name, words: []string{old.Text("name"), path[1:] + ":", "removed"}})
				}
			}
		}
	}
	return findings
}

func rulesOf(t *testing.T, o object.Object) []rbacv1.PolicyRule {
	var role rbacv1.ClusterRole
	if err := json.Unmarshal([]byte(o.JSON()), &role); err != nil {
		t.Fatal(err)
	}
	return role.Rules
}

// gainedRights returns each verb and resource that no old rule mentions together.
func gainedRights(before, after []rbacv1.PolicyRule) (rights [][]string) {
	has := func(list []string, item string) bool {
		return slices.Contains(list, item) || slices.Contains(list, "*")
	}
	for _, rule := range after {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					if !slices.ContainsFunc(before, func(old rbacv1.PolicyRule) bool {
						return has(old.APIGroups, group) && has(old.Resources, resource) && has(old.Verbs, verb)
					}) {
						rights = append(rights, []string{verb, resource})
					}
				}
			}
		}
	}
	return rights
}

func removedFields(at string, before, after object.Object) (paths []string) {
	if before["type"] != after["type"] {
		return nil
	}
	for name := range before.Map("properties") {
		if after.Map("properties", name) == nil {
			paths = append(paths, at+"."+name)
		} else {
			paths = append(paths, removedFields(at+"."+name, before.Map("properties", name), after.Map("properties", name))...)
		}
	}
	if before.Map("items") != nil {
		paths = append(paths, removedFields(at+"[]", before.Map("items"), after.Map("items"))...)
	}
	return paths
}
