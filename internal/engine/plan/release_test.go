package plan

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

const hookDoc = "{apiVersion: batch/v1, kind: Job, metadata: {name: hook, namespace: shop}}"

// asRelease makes a manifest's objects the release shop/web, with one hook in every phase.
func (f *fixture) asRelease(m *desired.Manifest) *fixture {
	g := m.Groups[0]
	hook := f.object(g, hookDoc)
	hook.Hook = &render.Hook{Phases: []render.Phase{render.PreInstall, render.PostInstall, render.PreUpgrade, render.PreDelete}}
	g.Release, g.Hooks = &render.Release{ID: render.ReleaseID{Namespace: "shop", Name: "web"}}, []*desired.Object{hook}
	return f
}

// installed records the release shop/web at revision 3, as it renders with these objects.
func (f *fixture) installed(documents ...string) *state.Release {
	earlier := newFixture(f.t).render(documents...)
	earlier.asRelease(earlier.set.Manifests[0]).basis.Records.Vault = f.basis.Records.Vault
	release := earlier.basis.compareRelease(earlier.set.Manifests[0].Groups[0], nil)
	release.Next.Revision, release.Next.Todo = 3, nil
	records := f.applied(documents...).basis.Records
	records.Receipt.Releases, records.Vault.Releases[release.Next.Key()] = append(records.Receipt.Releases, &release.Next), release.Secrets
	for _, entry := range records.Receipt.Objects {
		entry.Release = release.Next.ID
	}
	return &release.Next
}

// revise goes through the steps of Revisions. The fixture's objects do not depend on the revision, so nothing is rendered again.
func (f *fixture) revise(inHelm map[string]int) error {
	revisions := NewRevisions(f.basis)
	revisions.Compare(f.set)
	revisions.AdoptFromHelm(inHelm)
	for len(revisions.Revise()) > 0 {
		revisions.Compare(f.set)
	}
	var err error
	f.releases, err = revisions.Finish()
	return err
}

func TestAReleaseIsUpgradedOnlyForARealChange(t *testing.T) {
	outcome := func(f *fixture) string {
		if err := f.asRelease(f.set.Manifests[len(f.set.Manifests)-1]).revise(nil); err != nil {
			return err.Error()
		}
		next := f.mustDecide().Releases[0].Next
		return fmt.Sprint(next.Revision, next.Todo)
	}
	const unchanged, upgrade = "3 []", "4 [pre-upgrade post-upgrade]"
	same := func(f *fixture) *state.Release { return f.render(configMapDoc("a")).installed(configMapDoc("a")) }
	edited := func(f *fixture) *state.Release { return f.render(configMapDoc("b")).installed(configMapDoc("a")) }
	runTable(t, outcome, []row{
		{"new", func(f *fixture) { f.render(configMapDoc("a")) }, "1 [pre-install post-install]"},
		{"new, with its objects there already", func(f *fixture) { f.render(configMapDoc("a")).foreign(configMapDoc("a")) }, "1 []"},
		{"new, with only its Namespace there", func(f *fixture) { f.render(namespaceDoc, configMapDoc("a")).foreign(namespaceDoc) }, "1 [pre-install"},
		{"unchanged", func(f *fixture) { same(f) }, unchanged},
		{"edited", func(f *fixture) { edited(f) }, upgrade},
		{"a rotated secret", func(f *fixture) { f.render(secretDoc("Yg==")).installed(secretDoc("YQ==")) }, upgrade},
		{"triggered", func(f *fixture) { same(f); f.basis.Stack.Triggers = map[string]string{"app": "1"} }, upgrade},
		{"regenerated", func(f *fixture) { same(f); f.basis.Stack.Regenerate = map[string]string{"app/web": "1"} }, upgrade},
		{"regenerate names another", func(f *fixture) { same(f); f.basis.Stack.Regenerate = map[string]string{"app/wbe": "1"} }, `did you mean "app/web"`},
		{"half deleted", func(f *fixture) { same(f).Todo = []string{"post-delete"} }, upgrade},
		{"an unfinished upgrade", func(f *fixture) { same(f).Todo = []string{"post-upgrade"} }, "3 [post-upgrade]"},
		{"an edit after the pre-install hooks", func(f *fixture) {
			release := edited(f)
			release.Revision, release.Todo = 1, []string{"post-install"}
		}, "1 [post-install]"},
		{"an edit of a pre-install hook that has run", func(f *fixture) {
			release := edited(f)
			release.Revision, release.Todo, release.Hooks = 1, []string{"post-install"}, nil
		}, "1 [pre-install post-install]"},
		{"moved to another manifest", func(f *fixture) {
			f.renderIn(f.addManifest("other"), configMapDoc("a")).installed(configMapDoc("a"))
		}, unchanged},
	})
}

func TestANewVersionOfAChartThatShowsItsVersionIsRenderedOnce(t *testing.T) {
	// renders lists the revisions at which a release is rendered, if its chart goes from version 1.0.0 to 2.0.0.
	renders := func(f *fixture) string {
		m, revisions := f.set.Manifests[0], NewRevisions(f.basis)
		f.asRelease(m)
		var rendered []int
		for again := true; again; again = len(revisions.Revise()) > 0 {
			release := m.Groups[0].Release
			release.Chart = render.ChartInfo{Name: "web", Version: "2.0.0", AppVersion: "7.2"}
			release.Revision = revisions.History(m.Name, release.ID).ForChart(release.Chart.Version).Revision
			rendered = append(rendered, release.Revision)
			revisions.Compare(f.set)
		}
		releases, _ := revisions.Finish()
		return fmt.Sprint(rendered, " recorded as ", releases[0].Next.Revision)
	}
	from := func(f *fixture, before, after string) *state.Release {
		release := f.render(configMapDoc(after)).installed(configMapDoc(before))
		release.Chart = state.Chart{Name: "web", Version: "1.0.0", AppVersion: "7.1"}
		return release
	}
	runTable(t, renders, []row{
		{"it shows its version", func(f *fixture) { from(f, "web-1.0.0", "web-2.0.0") }, "[4] recorded as 4"},
		{"it shows its application's version", func(f *fixture) { from(f, "web:v7.1", "web:v7.2") }, "[4] recorded as 4"},
		{"its image is pinned, and it changes", func(f *fixture) { from(f, "web:v7.1-a", "web:v7.1-b") }, "[4 3 4] recorded as 4"},
		{"it does not, and changes", func(f *fixture) { from(f, "a", "b") }, "[3 4] recorded as 4"},
		{"it does not, and stays the same", func(f *fixture) { from(f, "a", "a") }, "[3] recorded as 3"},
		{"it only seems to", func(f *fixture) { from(f, "web-1.0.0", "web-1.0.0") }, "[4 3] recorded as 3"},
		{"its values are regenerated too", func(f *fixture) {
			from(f, "web-1.0.0", "web-2.0.0")
			f.basis.Stack.Regenerate = map[string]string{"app/web": "1"}
		}, "[4 4] recorded as 4"},
		{"its install is unfinished", func(f *fixture) {
			release := from(f, "web-1.0.0", "web-2.0.0")
			release.Revision, release.Todo = 1, []string{"post-install"}
		}, "[1 1] recorded as 1"},
	})
}

func TestAReleaseFromHelmKeepsItsRevisionAndRunsNoHook(t *testing.T) {
	f := newFixture(t).render(configMapDoc("a")).foreign(configMapDoc("a"))
	if err := f.asRelease(f.set.Manifests[0]).revise(map[string]int{"app/shop/web": 7}); err != nil {
		t.Fatal(err)
	}
	changes := f.mustDecide()
	if release := changes.Releases[0]; release.Next.Revision != 7 || len(release.DueHooks()) > 0 {
		t.Errorf("revision %d, with the phases %v", release.Next.Revision, release.Next.Todo)
	}
	checkReason(t, "the warning", warningsOf(changes), "kubectl delete secret -n shop -l owner=helm,name=web")
}

func TestANamesakeInAnotherManifestIsANewRelease(t *testing.T) {
	f := newFixture(t).render(configMapDoc("a"))
	f.installed(configMapDoc("a"))
	other := f.addManifest("other")
	f.renderIn(other, secretDoc("YQ==")).asRelease(f.set.Manifests[0]).asRelease(other)
	revisions := NewRevisions(f.basis)
	revisions.Compare(f.set)
	if again := revisions.Revise(); !slices.Equal(again, []string{"other"}) {
		t.Errorf("%v are rendered again", again)
	}
	if history := revisions.History("other", other.Groups[0].Release.ID); history.Revision != 1 || history.Replay {
		t.Errorf("the namesake is rendered with %+v", history)
	}
}

func TestDeleteHooksRunOnlyWhenAReleaseReallyGoes(t *testing.T) {
	dropped := func(f *fixture) *fixture {
		f.installed(configMapDoc("a"))
		return f.render(secretDoc("YQ=="))
	}
	hook := func(f *fixture) string { return string(f.mustDecide().Disruptions()["Job.batch/shop/hook"]) }
	runTable(t, hook, []row{
		{"dropped from the source", func(f *fixture) { dropped(f) }, "hook"},
		{"its objects are still rendered", func(f *fixture) { dropped(f).render(configMapDoc("a")) }, ""},
		{"prune is off", func(f *fixture) { dropped(f).basis.Stack.Policy.NoPrune = true }, ""},
		{"hooks are off", func(f *fixture) { dropped(f).basis.Stack.Source.NoHooks = true }, ""},
		{"its manifest is unknown", func(f *fixture) { dropped(f).set.Manifests[0].State = desired.AwaitsInput }, ""},
		{"it never got past its pre-install hooks", func(f *fixture) { dropped(f).basis.Records.Receipt.Releases[0].Todo = phasesOf(1) }, ""},
	})
}
