package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func TestAnObjectIsWrittenOnlyForAReason(t *testing.T) {
	unchanged := func(f *fixture) *fixture { return f.applied(configMapDoc("a")).render(configMapDoc("a")) }
	written := func(f *fixture) (keys string) {
		for _, c := range f.mustDecide().Writes {
			keys += c.Key.String()
		}
		return keys
	}
	ignoreData := []model.Ignore{{Target: "*", Paths: []string{"/data/k"}}}
	runTable(t, written, []row{
		{"unchanged", func(f *fixture) { unchanged(f) }, ""},
		{"new", func(f *fixture) { f.render(configMapDoc("a")) }, configMapKey},
		{"edited", func(f *fixture) { f.applied(configMapDoc("a")).render(configMapDoc("b")) }, configMapKey},
		{"missing", func(f *fixture) { unchanged(f).basis.Planned.Drift[f.key(configMapKey)] = "" }, configMapKey},
		{"drifted", func(f *fixture) {
			unchanged(f).basis.Planned.Drift[f.key(configMapKey)] = f.object(nil, configMapDoc("b")).Shown
		}, configMapKey},
		{"left pending", func(f *fixture) { unchanged(f).entry(configMapKey).Pending = true }, configMapKey},
		{"never confirmed", func(f *fixture) { unchanged(f).entry(configMapKey).UID = "" }, configMapKey},
		{"replaced by hand", func(f *fixture) { unchanged(f).basis.Current.Replaced[f.key(configMapKey)] = true }, configMapKey},
		{"edited in an ignored field", func(f *fixture) {
			f.applied(configMapDoc("a")).render(configMapDoc("b")).basis.Stack.Ignore = ignoreData
		}, ""},
		{"no longer ignored", func(f *fixture) { unchanged(f).entry(configMapKey).Ignored = []object.Pointer{"/data/k"} }, configMapKey},
		{"the same secret", func(f *fixture) { f.applied(secretDoc("YQ==")).render(secretDoc("YQ==")) }, ""},
		{"another secret", func(f *fixture) { f.applied(secretDoc("YQ==")).render(secretDoc("Yg==")) }, secretKey},
		{"another secret, which the user cannot compare", func(f *fixture) {
			f.applied(secretDoc("YQ==")).render(secretDoc("Yg==")).basis.Records.SecretsHidden = true
		}, ""},
		{"a trigger and a ConfigMap", func(f *fixture) { unchanged(f).basis.Stack.Triggers = map[string]string{"app": "1"} }, ""},
		{"a trigger and a Job", func(f *fixture) {
			f.applied(jobDoc("a")).render(jobDoc("a")).basis.Stack.Triggers = map[string]string{"app": "1"}
		}, jobKey},
		{"a failed Job", func(f *fixture) {
			f.applied(jobDoc("a")).render(jobDoc("a")).basis.Planned.Failed = keysOf(f.t, jobKey)
		}, jobKey},
	})
}

func TestAMasksNumberRisesOnlyWithItsValue(t *testing.T) {
	shown := func(f *fixture) string { return f.mustDecide().View().Objects["app"][secretKey] }
	rotated := func(f *fixture) *fixture { return f.applied(secretDoc("YQ==")).render(secretDoc("Yg==")) }
	runTable(t, shown, []row{
		{"new", func(f *fixture) { f.render(secretDoc("YQ==")) }, "(sensitive #1)"},
		{"unchanged", func(f *fixture) { f.applied(secretDoc("YQ==")).render(secretDoc("YQ==")) }, "(sensitive #1)"},
		{"rotated", func(f *fixture) { rotated(f) }, "(sensitive #2)"},
		{"edited by hand", func(f *fixture) {
			f.applied(secretDoc("YQ==")).render(secretDoc("YQ=="))
			f.basis.Planned.Drift[f.key(secretKey)] = strings.Replace(f.entry(secretKey).Shown, object.Sensitive(1), object.Changed, 1)
		}, "(sensitive #2)"},
		{"rotated on a rebuilt cluster", func(f *fixture) { rotated(f).basis.Records.Identity = model.RebuiltCluster }, "(sensitive #1)"},
		{"rotated unseen by the plan", func(f *fixture) { rotated(f).basis.Planned.SecretsHidden = true }, "(sensitive #1)"},
		{"with no cluster to compare with", func(f *fixture) { rotated(f).basis.Access = Blind }, ""},
	})
}

func TestAnAdoptedObjectKeepsItsGeneratedValues(t *testing.T) {
	generated := func(f *fixture, value string) {
		f.render(secretDoc(value)).set.Objects[f.key(secretKey)].Generated = []object.Pointer{"/data/k"}
	}
	pinnedEarlier := func(f *fixture) {
		f.applied(secretDoc("YQ==")).entry(secretKey).Pending = true
		vault := f.basis.Records.Vault
		vault.Objects[f.key(secretKey)] = state.Fingerprints{Rendered: vault.Objects[f.key(secretKey)].Rendered, Pinned: []object.Pointer{"/data/k"}}
	}
	runTable(t, func(f *fixture) string { return fmt.Sprint(f.mustDecide().Writes[0].Pinned) }, []row{
		{"created", func(f *fixture) { generated(f, "YQ==") }, "[]"},
		{"adopted with another value", func(f *fixture) { generated(f.foreign(secretDoc("Yg==")), "YQ==") }, "[/data/k]"},
		{"adopted with the same value", func(f *fixture) { generated(f.foreign(secretDoc("YQ==")), "YQ==") }, "[]"},
		{"written again", func(f *fixture) { pinnedEarlier(f); generated(f, "YQ==") }, "[/data/k]"},
		{"regenerated", func(f *fixture) { pinnedEarlier(f); generated(f, "Yw==") }, "[]"},
	})
}

func TestADisruptionNeedsItsPermission(t *testing.T) {
	outcome := func(f *fixture) string {
		changes, err := f.decide()
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint(changes.Disruptions())
	}
	newImage := func(f *fixture) *fixture { return f.applied(deploymentDoc("a", "a")).render(deploymentDoc("a", "b")) }
	allowedRecreate := func(f *fixture) *fixture {
		f.basis.Stack.Policy.AllowRecreate = object.Patterns{"*"}
		return f.applied(deploymentDoc("a", "a")).render(deploymentDoc("b", "a"))
	}
	claim := func(class string) string {
		return namespaced("v1", "PersistentVolumeClaim", "spec: {storageClassName: "+class+"}")
	}
	runTable(t, outcome, []row{
		{"a create", func(f *fixture) { f.render(deploymentDoc("a", "a")) }, "map[]"},
		{"a restart", func(f *fixture) { newImage(f) }, deploymentKey + ":restart"},
		{"a refused restart", func(f *fixture) { newImage(f).basis.Stack.Policy.AllowRestart = nil }, "to allow_restart"},
		{"a restart of what is missing", func(f *fixture) { newImage(f).basis.Planned.Drift[f.key(deploymentKey)] = "" }, "map[]"},
		{"an adoption that restarts", func(f *fixture) { f.foreign(deploymentDoc("a", "a")).render(deploymentDoc("a", "b")) }, ":restart"},
		{"an adoption that changes nothing", func(f *fixture) { f.foreign(deploymentDoc("a", "a")).render(deploymentDoc("a", "a")) }, "map[]"},
		{"an image that is no longer ignored", func(f *fixture) {
			f.applied(deploymentDoc("a", "a")).render(deploymentDoc("a", "a"))
			f.entry(deploymentKey).Ignored = []object.Pointer{"/spec/template/spec/containers/0/image"}
		}, ":restart"},
		{"a recreate", func(f *fixture) { allowedRecreate(f) }, deploymentKey + ":recreate"},
		{"a refused recreate", func(f *fixture) { allowedRecreate(f).basis.Stack.Policy.AllowRecreate = nil }, "to allow_recreate"},
		{"a recreate of what is kept", func(f *fixture) {
			allowedRecreate(f).facts.Live[f.key(deploymentKey)].SetMeta("annotations", map[string]any{object.KeepAnnotation: "keep"})
		}, "may not be deleted: it has the annotation"},
		{"a recreate of somebody else's", func(f *fixture) {
			allowedRecreate(f).foreign(deploymentDoc("a", "a")).basis.Current.Replaced[f.key(deploymentKey)] = true
		}, "not the object that this stack applied"},
		{"a recreate of a claim", func(f *fixture) {
			f.applied(claim("a")).render(claim("b")).basis.Stack.Policy.AllowRecreate = object.Patterns{"*"}
		}, "to allow_delete"},
		{"a recreate of a CRD with resources", func(f *fixture) {
			f.basis.Stack.Policy = guard.Policy{AllowRecreate: object.Patterns{"*"}, AllowDelete: object.Patterns{"*"}}
			f.applied(crdDoc("Namespaced"), widgetDoc).render(crdDoc("Cluster"), widgetDoc)
		}, "holds Widget.example.org/shop/a"},
		{"a changed Job", func(f *fixture) { f.applied(jobDoc("a")).render(jobDoc("b")) }, jobKey + ":recreate"},
		{"a changed Job that has expired", func(f *fixture) { delete(f.applied(jobDoc("a")).render(jobDoc("b")).facts.Live, f.key(jobKey)) }, ":recreate"},
	})
}
