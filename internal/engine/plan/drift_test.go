package plan

import (
	"fmt"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func TestAnObjectIsFetchedUnlessItsMetadataProvesItUnmoved(t *testing.T) {
	const labelled = `{"kind":"Deployment","metadata":{"name":"web","labels":{"app":"web"}},"spec":{}}`
	labels := map[string]string{"app": "web", "added": "by a controller"}
	for name, test := range map[string]struct {
		shown      string
		generation int64
		meta       object.Meta
		want       bool
	}{
		"same resourceVersion":    {labelled, 0, object.Meta{ResourceVersion: "1"}, true},
		"only its status moved":   {labelled, 3, object.Meta{Generation: 3, Labels: labels}, true},
		"its spec moved":          {labelled, 3, object.Meta{Generation: 4, Labels: labels}, false},
		"it has no generation":    {labelled, 0, object.Meta{Labels: labels}, false},
		"a label changed":         {labelled, 3, object.Meta{Generation: 3, Labels: map[string]string{"app": "other"}}, false},
		"a label left":            {labelled, 3, object.Meta{Generation: 3}, false},
		"a field outside spec":    {`{"metadata":{"name":"a"},"description":"x"}`, 1, object.Meta{Generation: 1}, false},
		"finalizers were applied": {`{"metadata":{"name":"a","finalizers":["x"]}}`, 1, object.Meta{Generation: 1}, false},
		"its record is cut short": {labelled[:30], 3, object.Meta{Generation: 3, Labels: labels}, false},
		"its labels are masked":   {`{"metadata":{"name":"a","labels":"(sensitive #1)"}}`, 1, object.Meta{Generation: 1}, false},
	} {
		entry := &state.Entry{Shown: test.shown, ResourceVersion: "1", Generation: test.generation}
		if got := !model.MayHaveDrifted(entry, &test.meta); got != test.want {
			t.Errorf("%s: unmoved is %t", name, got)
		}
	}
}

func TestOnlyAJobThatWasSeenToEndMayExpire(t *testing.T) {
	missing := func(f *fixture) string { return fmt.Sprint(model.IsMissing(f.key(jobKey), f.entry(jobKey))) }
	runTable(t, missing, []row{
		{"with a TTL", func(f *fixture) { f.applied(jobDoc("a")) }, "false"},
		{"with none", func(f *fixture) { f.applied(namespaced("batch/v1", "Job", "spec: {}")) }, "true"},
		{"still awaited", func(f *fixture) { f.applied(jobDoc("a")).entry(jobKey).Awaited = true }, "true"},
		{"never written", func(f *fixture) { f.applied(jobDoc("a")).entry(jobKey).Pending = true }, "true"},
	})
}

func TestALiveValueIsShownOnlyWhereItCannotBeASecret(t *testing.T) {
	drifted := func(f *fixture) string {
		key := f.key(configMapKey)
		return f.basis.Records.Drifted(key, decodeOne(f.t, configMapDoc("live")), f.basis.Current.Replaced[key])
	}
	runTable(t, drifted, []row{
		{"our own object", func(f *fixture) { f.applied(configMapDoc("a")) }, `"k":"live"`},
		{"an adopted one", func(f *fixture) { f.applied(configMapDoc("a")).entry(configMapKey).Adopted = true }, object.Changed},
		{"an unconfirmed write", func(f *fixture) { f.applied(configMapDoc("a")).entry(configMapKey).Pending = true }, object.Changed},
		{"a replaced one", func(f *fixture) { f.applied(configMapDoc("a")).basis.Current.Replaced[f.key(configMapKey)] = true }, object.Changed},
		{"one with a mask", func(f *fixture) {
			f.applied(configMapDoc("a")).entry(configMapKey).Masked = []object.Pointer{"/data/x"}
		}, object.Changed},
	})
}
