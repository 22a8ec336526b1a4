package plan

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// Objects for tables. Each is named a, in the namespace shop if it has one.
const (
	configMapKey  = "ConfigMap/shop/a"
	secretKey     = "Secret/shop/a"
	deploymentKey = "Deployment.apps/shop/a"
	jobKey        = "Job.batch/shop/a"
	namespaceDoc  = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"
	crdKey        = "CustomResourceDefinition.apiextensions.k8s.io/widgets.example.org"
	widgetDoc     = "{apiVersion: example.org/v1, kind: Widget, metadata: {name: a, namespace: shop}}"
)

func namespaced(apiVersion, kind, fields string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: a, namespace: shop}, %s}", apiVersion, kind, fields)
}

func configMapDoc(value string) string { return namespaced("v1", "ConfigMap", "data: {k: "+value+"}") }

func secretDoc(value string) string { return namespaced("v1", "Secret", "data: {k: "+value+"}") }

func deploymentDoc(selector, image string) string {
	return namespaced("apps/v1", "Deployment",
		"spec: {selector: {matchLabels: {app: "+selector+"}}, template: {spec: {containers: [{name: a, image: "+image+"}]}}}")
}

func jobDoc(image string) string {
	return namespaced("batch/v1", "Job", "spec: {ttlSecondsAfterFinished: 1, template: {spec: {containers: [{name: a, image: "+image+"}]}}}")
}

func crdDoc(scope string) string {
	return "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.org}, " +
		"spec: {group: example.org, scope: " + scope + ", names: {kind: Widget}, versions: [{name: v1, served: true}]}}"
}

// fixture is a stack of one manifest, "app", with its records and its cluster. A table's row edits it, and then decides.
type fixture struct {
	t     *testing.T
	basis *Basis
	set   *desired.Set
	facts Facts
	// releases is passed to NewDraft.
	releases []*ReleaseChange
}

func newFixture(t *testing.T) *fixture {
	place := model.Place{Name: "shop", StateNamespace: state.DefaultNamespace}
	snapshot := &model.Snapshot{Drift: map[object.Key]string{}, Kept: map[object.Key]guard.SkipReason{}}
	f := &fixture{
		t: t,
		basis: &Basis{
			Stack:   &model.Stack{Place: place, Policy: guard.Policy{AllowRestart: object.Patterns{"*"}}},
			Prior:   &model.Prior{Place: place, View: model.View{Objects: model.Objects{}}, Snapshot: snapshot},
			Records: model.NoRecords(place), Access: Connected, Planned: snapshot,
			Current: &model.Observation{Snapshot: snapshot, Replaced: map[object.Key]bool{}},
			Catalog: &kinds.Catalog{Kinds: map[object.Type]*kinds.Served{}},
		},
		set: &desired.Set{
			Input:   &desired.Input{Config: &spec.Config{}},
			Objects: map[object.Key]*desired.Object{}, CRDs: map[object.Type]object.Object{},
		},
		facts: Facts{Live: map[object.Key]object.Object{}, Metas: map[object.Key]*object.Meta{}, Others: guard.OtherStacks{Complete: true}},
	}
	deployment := object.Type{Group: "apps", Kind: "Deployment"}
	for _, served := range []object.Type{object.ConfigMap, object.Secret, object.Namespace, object.Claim, object.Job, object.CRD, deployment} {
		f.basis.Catalog.Kinds[served] = &kinds.Served{Versions: []string{"v1"}}
	}
	f.addManifest("app")
	return f
}

// addManifest adds a selected manifest, in a layer of its own.
func (f *fixture) addManifest(name string) *desired.Manifest {
	in, declared := f.set.Input, spec.Manifest{Name: name}
	m := &desired.Manifest{Name: name, Spec: declared, Layer: len(in.Layers)}
	m.Groups = []*desired.Group{{Manifest: m}}
	in.Config.Manifests, in.Layers = append(in.Config.Manifests, declared), append(in.Layers, []spec.Manifest{declared})
	f.set.Manifests = append(f.set.Manifests, m)
	return m
}

func (f *fixture) key(text string) object.Key { return keysOf(f.t, text)[0] }

func (f *fixture) object(g *desired.Group, document string) *desired.Object {
	body := decodeOne(f.t, document)
	o := &desired.Object{Key: body.Key(), Version: object.RefOf(body).Version, Group: g, Body: body, Masked: body.SecretData()}
	o.Shown = o.Redacted().JSON()
	return o
}

// render adds objects to the source of "app".
func (f *fixture) render(documents ...string) *fixture {
	return f.renderIn(f.set.Manifests[0], documents...)
}

func (f *fixture) renderIn(m *desired.Manifest, documents ...string) *fixture {
	for _, document := range documents {
		o := f.object(m.Groups[0], document)
		o.Group.Objects, f.set.Objects[o.Key] = append(o.Group.Objects, o), o
		if o.Key.Type == object.CRD {
			f.set.CRDs[o.Body.Defines()] = o.Body
		}
	}
	return f
}

// applied records objects as an earlier apply of "app" left them: in the receipt, the vault, Terraform's state and the cluster.
func (f *fixture) applied(documents ...string) *fixture {
	records, shown := f.basis.Records, f.basis.Prior.View.Objects
	if shown["app"] == nil {
		shown["app"], records.Receipt.Manifests["app"] = map[string]string{}, &state.Manifest{}
	}
	for _, document := range documents {
		o := f.object(nil, document)
		records.Receipt.Objects[o.Key] = &state.Entry{Manifest: "app", Shown: o.Shown, Masked: o.Masked, UID: "uid"}
		fingerprints := state.Fingerprints{Rendered: map[object.Pointer]string{}}
		for _, p := range o.Masked {
			fingerprints.Rendered[p] = records.Vault.Fingerprint(o.Body.Value(p))
		}
		records.Vault.Objects[o.Key], shown["app"][o.Key.String()], f.facts.Live[o.Key] = fingerprints, o.Shown, o.Body
	}
	return f
}

// foreign puts in the cluster an object that the stack has no record of.
func (f *fixture) foreign(document string) *fixture {
	live := decodeOne(f.t, document)
	f.facts.Live[live.Key()], f.facts.Metas[live.Key()] = live, &object.Meta{UID: "foreign"}
	return f
}

func (f *fixture) entry(key string) *state.Entry { return f.basis.Records.Receipt.Objects[f.key(key)] }

func (f *fixture) draft() *Draft { return NewDraft(f.basis, f.set, f.releases) }

// decide gives the draft only the live objects that it has asked for.
func (f *fixture) decide() (*ChangeSet, error) {
	draft, facts := f.draft(), f.facts
	needs := draft.Needs()
	facts.Live = map[object.Key]object.Object{}
	for _, ref := range slices.Concat(needs.Objects, needs.IfPresent) {
		if live := f.facts.Live[ref.Key]; live != nil {
			facts.Live[ref.Key] = live
		}
	}
	return draft.Decide(facts)
}

func (f *fixture) mustDecide() *ChangeSet {
	f.t.Helper()
	changes, err := f.decide()
	if err != nil {
		f.t.Fatal(err)
	}
	return changes
}

// row is one line of a table: a name, what is given, and the text that the result must hold. An empty want needs an empty result.
type row struct {
	name  string
	given func(f *fixture)
	want  string
}

func runTable(t *testing.T, result func(f *fixture) string, rows []row) {
	t.Helper()
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			f := newFixture(t)
			r.given(f)
			checkReason(t, "result", result(f), r.want)
		})
	}
}

func warningsOf(changes *ChangeSet) (text string) {
	for _, line := range changes.Warnings {
		text += line.Text + "\n"
	}
	return text
}
