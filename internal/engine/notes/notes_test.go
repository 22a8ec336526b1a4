package notes

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

const giver = "giver"

func key(name string) object.Key {
	return object.Key{Type: object.ConfigMap, Namespace: "shop", Name: name}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// begin starts a new process, and a plan in it.
func begin(dir string) (*Notes, Plan) {
	notes := New(dir)
	return notes, Plan{Stack: giver, Mark: notes.BeginPlan(giver)}
}

func TestAHandoverOutlastsLaterPlansAndDoesNotBindThem(t *testing.T) {
	dir := t.TempDir()
	// The taker may be planned before the giver is refreshed.
	first := New(dir)
	check(t, first.AddHandover(giver, "tazuna/taker", []object.Key{key("a")}))
	saved := Plan{Stack: giver, Mark: first.BeginPlan(giver)}
	_, later := begin(dir)

	if got := New(dir).Handovers(saved); !maps.Equal(got, map[object.Key]string{key("a"): "tazuna/taker"}) {
		t.Errorf("the apply of the saved plan sees %v", got)
	}
	if got := New(dir).Handovers(later); len(got) > 0 {
		t.Errorf("the apply of the later plan sees %v", got)
	}
	if _, idle := begin(dir); idle != later {
		t.Errorf("with no new note, the mark moved from %v to %v", later, idle)
	}
}

func TestEachPlanKeepsItsOwnUndecidedManifests(t *testing.T) {
	dir := t.TempDir()
	undecided := [][]string{{"a"}, nil, {"b", "c"}}
	var plans []Plan
	for _, manifests := range undecided {
		notes, plan := begin(dir)
		check(t, notes.SetUndecided(plan, manifests))
		check(t, notes.Reserve(giver))
		plans = append(plans, plan)
	}
	for i, plan := range plans {
		if got := New(dir).Undecided(plan); !slices.Equal(got, undecided[i]) {
			t.Errorf("the apply of plan %d sees %v, want %v", i, got, undecided[i])
		}
	}
}

func TestANoteThatCannotBeWrittenIsAnError(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(file, nil, 0o600))
	for _, dir := range []string{"", file} {
		notes, plan := begin(dir)
		if notes.AddHandover(giver, "taker", []object.Key{key("a")}) == nil || notes.SetUndecided(plan, []string{"a"}) == nil {
			t.Errorf("a note was lost in silence in %q", dir)
		}
		check(t, notes.SetUndecided(plan, nil))
	}
}
