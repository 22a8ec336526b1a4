package emptyplan

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func TestAnEntryIsRecalledOnlyOnItsOwnBasis(t *testing.T) {
	key := object.Key{Type: object.ConfigMap, Namespace: "shop", Name: "web"}
	for name, c := range map[string]struct {
		change   func(*testing.T, *plan.Basis)
		recalled bool
	}{
		// The clock of a synctest bubble starts at midnight UTC.
		"later that day":          {func(*testing.T, *plan.Basis) { time.Sleep(23 * time.Hour) }, true},
		"the next day":            {func(*testing.T, *plan.Basis) { time.Sleep(24 * time.Hour) }, false},
		"another build":           {func(t *testing.T, _ *plan.Basis) { replaceBuild(t) }, false},
		"another vault key":       {func(_ *testing.T, b *plan.Basis) { b.Records.Vault = state.NewVault() }, false},
		"an entry in the receipt": {func(_ *testing.T, b *plan.Basis) { b.Records.Receipt.Objects[key].Pending = true }, false},
		"an object in the state":  {func(_ *testing.T, b *plan.Basis) { b.Prior.View.Objects["app"][key.String()] = "{ }" }, false},
		"a hook in the state":     {func(_ *testing.T, b *plan.Basis) { b.Prior.View.Hooks = map[string]string{"a": "b"} }, false},
		"drift":                   {func(_ *testing.T, b *plan.Basis) { b.Current.Snapshot.Drift = map[object.Key]string{key: ""} }, false},
		"the planned snapshot":    {func(_ *testing.T, b *plan.Basis) { b.Planned = &model.Snapshot{Failed: []object.Key{key}} }, false},
		"the state's snapshot":    {func(_ *testing.T, b *plan.Basis) { b.Prior.Snapshot = &model.Snapshot{Failed: []object.Key{key}} }, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				basis := &plan.Basis{
					Records: model.NoRecords(model.Place{Name: "shop"}),
					Current: &model.Observation{Snapshot: &model.Snapshot{}},
					Prior:   &model.Prior{View: model.View{Objects: model.Objects{"app": {key.String(): "{}"}}}},
				}
				basis.Records.Receipt.Objects[key] = &state.Entry{Shown: "{}"}
				files := render.NewCache("")
				open := func() *Cache { return Open(files, basis, &desired.Input{}, &desired.ClusterView{}, nil) }
				open().Store(&plan.ChangeSet{Desired: &desired.Set{InputDigest: "inputs"}}, Outcome{})
				c.change(t, basis)
				if recalled := open().Recall(t.Context(), func() string { return "inputs" }) != nil; recalled != c.recalled {
					t.Errorf("recalled: %t, want %t", recalled, c.recalled)
				}
			})
		})
	}
}

func replaceBuild(t *testing.T) {
	own := providerBuild
	providerBuild = func() string { return "another" }
	t.Cleanup(func() { providerBuild = own })
}

func TestValuesThatHaveNoJSONAreNeverTakenToBeTheSame(t *testing.T) {
	if one, another := digestAsJSON("\xfe"), digestAsJSON("\xff"); one == another {
		t.Errorf("both have the digest %q", one)
	}
}
