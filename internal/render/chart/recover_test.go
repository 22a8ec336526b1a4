package chart

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

func secretWith(field string) string { return manifest("Secret", "s", "stringData:\n  a: "+field) }

// newValueFields lists the fields that the engine is told may differ from the live ones.
func newValueFields(out Output) (fields []object.Pointer) {
	for _, it := range out.Items {
		if it.NewValueShadow != nil {
			fields = append(fields, object.Differences(it.Object, it.NewValueShadow)...)
		}
	}
	return fields
}

func TestValuesAreReadBackWithNoRecord(t *testing.T) {
	for _, field := range []string{
		`x{{ randAlphaNum 20 | lower }}`,
		`x{{ randAlphaNum 20 | upper | trunc 12 }}x`,
		`{{ randAlpha 5 | lower | quote }}`,
		`{{ randAlphaNum 20 | b64enc | b64enc }}`,
		`{{ uuidv4 | upper }}`,
		`x{{ randAlphaNum 10 }}{{ randAlphaNum 12 }}:{{ randAlphaNum 14 }}`,
		"|\n    one = {{ randAlphaNum 20 }}\n    two = {{ randAlphaNum 20 }}",
	} {
		c := newChart(t, files{"templates/a.yaml": secretWith(field)})
		live := mustRender(t, c, Input{})
		found := mustRender(t, c, Input{Cluster: applied(live)})
		later := mustRender(t, c, Input{State: upgradeFrom(found)})
		if diff := cmp.Diff(objectsOf(live), objectsOf(found)) + cmp.Diff(objectsOf(live), objectsOf(later)); diff != "" {
			t.Errorf("%s:\n%s", field, diff)
		}
	}
}

func TestAValueIsReadBackFromAFileWhoseOtherLinesChanged(t *testing.T) {
	c := newChart(t, files{"templates/a.yaml": secretWith("|\n    host = {{ .Values.host }}\n    password = {{ randAlphaNum 20 }}")})
	live := mustRender(t, c, Input{Values: yamlValues(t, "host: a")})
	want := mustRender(t, c, Input{Values: yamlValues(t, "host: b"), State: upgradeFrom(live)})
	got := mustRender(t, c, Input{Values: yamlValues(t, "host: b"), Cluster: applied(live)})
	if diff := cmp.Diff(objectsOf(want), objectsOf(got)); diff != "" || newValueFields(got) != nil {
		t.Errorf("new values in %v\n%s", newValueFields(got), diff)
	}
}

func TestANewLineOfAFileGetsAValueOfItsOwn(t *testing.T) {
	c := newChart(t, files{"templates/a.yaml": secretWith("|{{ range .Values.users }}\n    [{{ . }}]\n    password = {{ randAlphaNum 20 }}{{ end }}")})
	live := mustRender(t, c, Input{Values: yamlValues(t, "users: [ann]")})
	out := mustRender(t, c, Input{Values: yamlValues(t, "users: [ann, bob]"), State: upgradeFrom(live), Cluster: applied(live)})
	before, after := live.Items[0].Object.Text("stringData", "a"), out.Items[0].Object.Text("stringData", "a")
	if after[:len(before)] != before || after[len(before)+len("[bob]"):] == before[len("[ann]"):] {
		t.Errorf("%q became %q", before, after)
	}
}

func TestAChangedValueFollowsARenamedTemplate(t *testing.T) {
	for _, field := range []string{`x{{ randAlphaNum 20 | sha256sum }}`, `x{{ randAlphaNum 20 | lower }}`, `x{{ uuidv4 | replace "-" "" }}`} {
		text := secretWith(field + "\n  b: " + field)
		live := mustRender(t, newChart(t, files{"templates/old.yaml": text}), Input{})
		moved := mustRender(t, newChart(t, files{"templates/new.yaml": text}), Input{State: upgradeFrom(live), Cluster: applied(live)})
		if diff := cmp.Diff(objectsOf(live), objectsOf(moved)); diff != "" || newValueFields(moved) != nil {
			t.Errorf("%s: new values in %v\n%s", field, newValueFields(moved), diff)
		}
	}
}

func TestEveryFieldWithANewValueIsReported(t *testing.T) {
	chartOf := func(a string) *Chart {
		return newChart(t, files{"templates/a.yaml": secretWith(a + "\n  b: x{{ randAlphaNum 20 }}")})
	}
	hashed, key := `x{{ randAlphaNum 20 | sha256sum }}`, `{{ genPrivateKey "ecdsa" | quote }}`
	onlyA, both := []object.Pointer{"/stringData/a"}, []object.Pointer{"/stringData/a", "/stringData/b"}
	for name, c := range map[string]struct {
		before, after          string
		loseRecord, regenerate bool
		want                   []object.Pointer
	}{
		"nothing changes":   {before: hashed, after: hashed},
		"record is lost":    {before: hashed, after: hashed, loseRecord: true, want: onlyA},
		"regenerate":        {before: hashed, after: hashed, regenerate: true, want: both},
		"other length":      {before: `x{{ randAlphaNum 20 }}`, after: `x{{ randAlphaNum 21 }}`, want: onlyA},
		"other key type":    {before: key, after: `{{ genPrivateKey "ed25519" | quote }}`, want: onlyA},
		"other arguments":   {before: `{{ shuffle "abcdefghij" }}`, after: `{{ shuffle "klmnopqrst" }}`, want: onlyA},
		"was not generated": {before: `xabcdefghijabcdefghij`, after: `x{{ randAlphaNum 20 }}`, want: onlyA},
	} {
		live := mustRender(t, chartOf(c.before), Input{})
		state := render.ReleaseState{Generated: live.Generated, Regenerate: c.regenerate}
		if c.loseRecord {
			state.Generated = nil
		}
		if diff := cmp.Diff(c.want, newValueFields(mustRender(t, chartOf(c.after), Input{State: state, Cluster: applied(live)}))); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestTheClusterWinsOverAnUnverifiedRecord(t *testing.T) {
	c := newChart(t, files{"templates/a.yaml": secretWith(`x{{ randAlphaNum 20 }}` + "\n  b: x{{ randAlphaNum 20 | sha256sum }}")})
	old, live := mustRender(t, c, Input{}), mustRender(t, c, Input{})
	got := mustRender(t, c, Input{State: render.ReleaseState{Generated: old.Generated, Unverified: true}, Cluster: applied(live)})
	want := map[string]any{"a": live.Items[0].Object.Text("stringData", "a"), "b": old.Items[0].Object.Text("stringData", "b")}
	if diff := cmp.Diff(want, got.Items[0].Object.Map("stringData")); diff != "" {
		t.Error(diff)
	}
}
