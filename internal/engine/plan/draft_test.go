package plan

import (
	"errors"
	"fmt"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

func TestADraftAsksOnlyForWhatItsRecordsCannotTell(t *testing.T) {
	needs := func(f *fixture) string {
		needs := f.draft().Needs()
		return fmt.Sprintf("whole=%d ifPresent=%d others=%t deselected=%v", len(needs.Objects), len(needs.IfPresent), needs.OtherStacks, needs.Deselected)
	}
	const nothing = "whole=0 ifPresent=0 others=false deselected=[]"
	parked := func(f *fixture) {
		f.set.Input.Config.Manifests = append(f.set.Input.Config.Manifests, spec.Manifest{Name: "parked"})
	}
	runTable(t, needs, []row{
		{"no change", func(f *fixture) { parked(f.applied(configMapDoc("a")).render(configMapDoc("a"))) }, nothing},
		{"an edit", func(f *fixture) { f.applied(configMapDoc("a")).render(configMapDoc("b")) }, nothing},
		{"a new object", func(f *fixture) { f.applied().render(configMapDoc("a")) }, "ifPresent=1 others=true"},
		{"a new object and no cluster", func(f *fixture) { f.render(configMapDoc("a")).basis.Access = Blind }, nothing},
		{"a new object of a kind that is not served", func(f *fixture) { f.render(widgetDoc) }, "ifPresent=0 others=true"},
		{"a new Secret that may not be read", func(f *fixture) { f.render(secretDoc("YQ==")).basis.Records.SecretsHidden = true }, "ifPresent=0"},
		{"an immutable field", func(f *fixture) { f.applied(deploymentDoc("a", "a")).render(deploymentDoc("b", "a")) }, "whole=1"},
		{"a deletion", func(f *fixture) { parked(f.applied(configMapDoc("a"))) }, "others=true deselected=[parked]"},
		{"a release", func(f *fixture) { parked(f.applied(namespaceDoc)) }, "others=true deselected=[]"},
	})
}

func TestAManifestRunsUntilItHasSettled(t *testing.T) {
	settled := func(f *fixture) *fixture {
		f.applied(configMapDoc("a")).render(configMapDoc("a"))
		f.basis.Records.Receipt.Manifests["app"].Settled = f.mustDecide().Manifests["app"].Settings
		return f
	}
	runTable(t, func(f *fixture) string { return fmt.Sprint(f.mustDecide().Manifests["app"].Run) }, []row{
		{"settled", func(f *fixture) { settled(f) }, "false"},
		{"its wait failed", func(f *fixture) { settled(f).basis.Records.Receipt.Manifests["app"].Settled = "" }, "true"},
		{"an object is added", func(f *fixture) { settled(f).render(secretDoc("YQ==")) }, "true"},
		{"wait is turned on", func(f *fixture) { settled(f).basis.Stack.Wait = true }, "true"},
		{"it is triggered", func(f *fixture) { settled(f).basis.Stack.Triggers = map[string]string{"app": "1"} }, "true"},
		{"its trigger is removed", func(f *fixture) { settled(f).basis.Records.Receipt.Manifests["app"].Trigger = "old" }, "false"},
	})
}

func TestAnIgnoreRuleThatMatchesNothingIsNamed(t *testing.T) {
	ignore := func(f *fixture, target string) *fixture {
		f.render(configMapDoc("a")).basis.Stack.Ignore = []model.Ignore{{Target: target}}
		return f
	}
	runTable(t, func(f *fixture) string { return warningsOf(f.mustDecide()) }, []row{
		{"a match", func(f *fixture) { ignore(f, "ConfigMap/*") }, ""},
		{"no match", func(f *fixture) { ignore(f, "Secret/*") }, "matches no object"},
		{"an unknown manifest may match", func(f *fixture) { ignore(f, "Secret/*").addManifest("later").State = desired.AwaitsInput }, ""},
	})
}

func TestAnApplyIsRefusedWhatNothingCanProvide(t *testing.T) {
	preflight := func(f *fixture) string {
		changes := f.mustDecide()
		errs := []error{changes.CheckVault(), changes.CheckPrerequisites(nil)}
		for _, c := range changes.Writes {
			errs = append(errs, changes.CheckServed(c.Desired))
		}
		return messageOf(errors.Join(errs...))
	}
	awaitWidget := func(f *fixture) {
		m := f.addManifest("later")
		m.State, m.MissingKind = desired.AwaitsKind, object.Type{Group: "example.org", Kind: "Widget"}
	}
	runTable(t, preflight, []row{
		{"a served kind", func(f *fixture) { f.render(configMapDoc("a")) }, ""},
		{"another version", func(f *fixture) { f.render(namespaced("v2", "ConfigMap", "")) }, "change its apiVersion"},
		{"a misspelled built-in kind", func(f *fixture) { f.render(namespaced("v1", "ConfigMapp", "")) }, `did you mean "ConfigMap"`},
		{"a resource beside its CRD", func(f *fixture) { f.render(crdDoc("Namespaced"), widgetDoc) }, ""},
		{"a version that its CRD lacks", func(f *fixture) { f.render(crdDoc("Namespaced"), namespaced("example.org/v2", "Widget", "")) }, "its CRD serves v1"},
		{"a kind that nothing installs", func(f *fixture) { awaitWidget(f.render(configMapDoc("a"))) }, "no earlier manifest provides it"},
		{"a kind that an operator may install", func(f *fixture) { awaitWidget(f.render(deploymentDoc("a", "a"))) }, ""},
		{"a manifest that is still unknown", func(f *fixture) { f.addManifest("later").State = desired.AwaitsInput }, "cannot be rendered"},
		{"a Secret and no vault", func(f *fixture) { f.render(secretDoc("YQ==")).basis.Records.SecretsHidden = true }, "may not read Secrets"},
		{"no Secret and no vault", func(f *fixture) { f.render(configMapDoc("a")).basis.Records.SecretsHidden = true }, ""},
	})
}

func TestASavedPlanAppliesOnlyTheKnownValuesThatItShowed(t *testing.T) {
	view := func(edit func(*model.View)) model.View {
		v := model.View{
			Objects: model.Objects{"app": {"a": "1"}}, Hooks: map[string]string{"h": "1"},
			Sources: map[string]string{"app": "1"}, Layers: [][]string{{"app"}},
		}
		edit(&v)
		return v
	}
	same := func(*model.View) {}
	for name, c := range map[string]struct {
		planned, now func(*model.View)
		want         string
	}{
		"the same":                 {same, same, ""},
		"an edit":                  {same, func(v *model.View) { v.Objects["app"]["a"] = "2" }, "a is no longer"},
		"another object":           {same, func(v *model.View) { v.Objects["app"]["b"] = "1" }, `manifest "app"`},
		"a deselected manifest":    {same, func(v *model.View) { v.Objects = model.Objects{} }, `manifest "app"`},
		"an unknown manifest":      {func(v *model.View) { v.Objects["app"] = nil }, same, ""},
		"an unknown object":        {func(v *model.View) { v.Objects["app"]["a"] = "" }, same, ""},
		"a moved tag":              {same, func(v *model.View) { v.Sources["app"] = "2" }, "a source"},
		"an unknown source":        {func(v *model.View) { v.Sources = nil }, same, ""},
		"an edited hook":           {same, func(v *model.View) { v.Hooks["h"] = "2" }, "a hook"},
		"another order of applies": {same, func(v *model.View) { v.Layers = [][]string{{}, {"app"}} }, "the order"},
	} {
		checkReason(t, name, messageOf(view(c.planned).CheckStill(view(c.now))), c.want)
	}
}
