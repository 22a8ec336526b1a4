package plan

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func describeRemovals(removals []Removal) (text string) {
	for _, removal := range removals {
		text += fmt.Sprintf("%s %s; ", removal.Disruption(), removal.Key)
	}
	return text
}

func TestOnlyWhatAPlanCanShowAsLeavingIsRemoved(t *testing.T) {
	dropped := func(f *fixture) *fixture {
		return f.applied(configMapDoc("a"), secretDoc("YQ==")).render(secretDoc("YQ=="))
	}
	runTable(t, func(f *fixture) string { return describeRemovals(f.mustDecide().Leaving()) }, []row{
		{"dropped from the source", func(f *fixture) { dropped(f) }, "delete " + configMapKey},
		{"moved to another manifest", func(f *fixture) { dropped(f).renderIn(f.addManifest("other"), configMapDoc("a")) }, ""},
		{"its manifest is unknown", func(f *fixture) { dropped(f).set.Manifests[0].State = desired.AwaitsInput }, ""},
		{"its manifest was unknown in the reviewed plan", func(f *fixture) { dropped(f).basis.Undecided = desired.Names{"app"} }, ""},
		{"a create", func(f *fixture) { dropped(f).basis.Prior = nil }, ""},
		{"moved to a deselected manifest", func(f *fixture) {
			dropped(f).facts.Deselected.Objects = map[object.Key]string{f.key(configMapKey): "parked"}
		}, "release " + configMapKey},
	})
}

func TestAPruneDeletesOnlyWhatTheApprovedPlanShowed(t *testing.T) {
	for name, c := range map[string]struct {
		shown   []string
		missing bool
		want    string
	}{
		"shown":              {shown: []string{configMapKey}, want: "delete ConfigMap/shop/a; manifests=[old] vanished=[]"},
		"not shown":          {want: "manifests=[] vanished=[]"},
		"not shown and gone": {missing: true, want: "manifests=[old] vanished=[ConfigMap/shop/a]"},
	} {
		f := newFixture(t).applied(configMapDoc("a"), secretDoc("YQ==")).render(secretDoc("YQ=="))
		changes, receipt := f.mustDecide(), f.basis.Records.Receipt
		receipt.Manifests["old"] = &state.Manifest{}
		f.entry(configMapKey).Manifest, f.entry(configMapKey).Leftover = "old", true
		if c.missing {
			f.basis.Current.Snapshot.Drift[f.key(configMapKey)] = ""
		}
		prune, vanished := changes.Prune(receipt, &model.Plan{Deletions: c.shown})
		if got := fmt.Sprintf("%smanifests=%v vanished=%v", describeRemovals(prune.Removals), prune.Manifests, vanished); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestADestroyNeverDeletesWhatItsPlanReleased(t *testing.T) {
	f := newFixture(t).applied(namespaceDoc, configMapDoc("a"), secretDoc("YQ=="), jobDoc("a"))
	f.basis.Prior.Snapshot.Kept[f.key(secretKey)] = "it was kept at the refresh"
	// A killed run has created the Job, and Terraform's state does not know of it.
	delete(f.basis.Prior.View.Objects["app"], jobKey)
	prune := Teardown{AllowDelete: object.Patterns{"*"}}.Prune(f.basis.Prior, f.basis.Records)
	const want = "delete ConfigMap/shop/a; delete Job.batch/shop/a; release Namespace/shop; release Secret/shop/a; "
	if got := describeRemovals(prune.Removals); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if prune := (Teardown{Release: true}).Prune(f.basis.Prior, f.basis.Records); len(prune.Removals) > 0 || len(prune.Manifests) != 1 {
		t.Errorf("on_destroy = release gives %+v", prune)
	}
}

func TestAHooksObjectIsDeletedOnlyIfNothingIsLost(t *testing.T) {
	hook := map[string]string{object.HookAnnotation: "pre-install"}
	kept := map[string]string{object.HookAnnotation: "pre-install", object.KeepAnnotation: "keep"}
	for _, c := range []struct {
		name, key   string
		annotations map[string]string
		recordedUID string
		want        bool
	}{
		{"a hook", configMapKey, hook, "", true},
		{"somebody's object of that name", configMapKey, nil, "", false},
		{"one of the stack's own objects", configMapKey, hook, "uid", false},
		{"a kept hook", configMapKey, kept, "", false},
		{"a kept Job, which could not run again", jobKey, kept, "", true},
		{"a Namespace", "Namespace/scratch", hook, "", false},
		{"a claim", "PersistentVolumeClaim/shop/data", hook, "", false},
		{"an allowed claim", "PersistentVolumeClaim/shop/scratch", hook, "", true},
	} {
		policy := guard.Policy{AllowDelete: object.Patterns{"*/scratch"}}
		if got := policy.MayDeleteHook(keysOf(t, c.key)[0], &object.Meta{UID: "uid", Annotations: c.annotations}, c.recordedUID); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}

func TestOtherStacksKeepWhatTheyUse(t *testing.T) {
	widget := object.Type{Group: "example.org", Kind: "Widget"}
	holding := func(deleting bool, keys ...string) *guard.OtherStacks {
		other := state.Stack{Address: state.Address{Namespace: "records", Name: "other"}, Receipt: state.NewReceipt("other")}
		for _, key := range keysOf(t, keys...) {
			other.Receipt.Objects[key] = &state.Entry{Deleting: deleting}
		}
		return &guard.OtherStacks{Stacks: []state.Stack{other}, Complete: true}
	}
	for _, c := range []struct {
		name, container string
		others          *guard.OtherStacks
		want            string
	}{
		{"an unused Namespace", "Namespace/shop", holding(false, "ConfigMap/else/a"), ""},
		{"a Namespace with its object", "Namespace/shop", holding(false, configMapKey), "holds " + configMapKey},
		{"a shared Namespace", "Namespace/shop", holding(false, "Namespace/shop"), "holds Namespace/shop"},
		{"a Namespace that it is leaving too", "Namespace/shop", holding(true, "Namespace/shop"), ""},
		{"its state namespace", "Namespace/records", holding(false), "holds the records"},
		{"a CRD with its resource", crdKey, holding(false, "Widget.example.org/shop/a"), "holds Widget"},
		{"stacks that could not all be seen", crdKey, &guard.OtherStacks{}, "cannot be looked for"},
	} {
		checkReason(t, c.name, c.others.Use(keysOf(t, c.container)[0], widget), c.want)
	}
	key := keysOf(t, configMapKey)[0]
	checkReason(t, "a recorded object", holding(false, configMapKey).Wants(key), "holds it")
	checkReason(t, "an expected takeover", (&guard.OtherStacks{Expected: map[object.Key]string{key: "taker"}}).Wants(key), "takes it on")
	checkReason(t, "any other object", holding(false, secretKey).Wants(key), "")
}

func TestOnlyOneStackOfATakeoverRingGivesWay(t *testing.T) {
	names := []string{"a", "b", "c"}
	stacks := make([]state.Stack, len(names))
	for i, name := range names {
		stacks[i] = state.Stack{Address: state.Address{Name: name}, Receipt: state.NewReceipt(name)}
		stacks[i].Receipt.Objects[object.Key{Type: object.Secret, Name: name}] = &state.Entry{UID: "uid"}
		stacks[i].Receipt.Objects[object.Key{Type: object.Secret, Name: names[(i+1)%len(names)]}] = &state.Entry{}
	}
	givingWay := func() (found []string) {
		for i, taker := range stacks {
			giver := stacks[(i+1)%len(stacks)].Address
			if rival, _ := guard.FindDeadlock(stacks, taker.Address, giver); rival != nil && giver.Name < taker.Name {
				found = append(found, taker.Name)
			}
		}
		return found
	}
	if got := givingWay(); !slices.Equal(got, []string{"c"}) {
		t.Errorf("in a ring, %v give way", got)
	}
	delete(stacks[0].Receipt.Objects, object.Key{Type: object.Secret, Name: "b"})
	if got := givingWay(); got != nil {
		t.Errorf("in a chain, %v give way", got)
	}
}

func TestASharedNamespaceKeepsOtherStacksLabels(t *testing.T) {
	labelled := func(labels string) string {
		return "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {" + labels + "}}}"
	}
	f := newFixture(t).applied(labelled("dropped: x, both: x")).render(labelled("added: x, rival: ours"))
	other := state.Stack{Address: state.Address{Name: "other"}, Receipt: state.NewReceipt("other")}
	other.Receipt.Objects[f.key("Namespace/shop")] = &state.Entry{Shown: f.object(nil, labelled("both: x, theirs: x, rival: theirs")).Shown}
	f.facts.Others.Stacks = []state.Stack{other}
	live := decodeOne(t, labelled("dropped: x, both: x, theirs: x, byHand: x"))
	owned := map[string]any{"f:dropped": map[string]any{}, "f:both": map[string]any{}, "f:theirs": map[string]any{}}
	live.SetMeta("managedFields", []any{map[string]any{"manager": object.Manager, "fieldsV1": map[string]any{"f:metadata": map[string]any{"f:labels": owned}}}})
	changes := f.mustDecide()
	c := changes.Writes[0]
	body := c.WithSharedMetadata(changes.Others, c.Desired.Body, live)
	if got := slices.Sorted(maps.Keys(body.Map("metadata", "labels"))); !slices.Equal(got, []string{"added", "both", "rival", "theirs"}) {
		t.Errorf("the labels are %v", got)
	}
	checkReason(t, "a label with two values", warningsOf(changes), "/metadata/labels/rival another value")
}
