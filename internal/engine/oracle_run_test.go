package engine_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/edits"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// oracle is two API servers: one that stacks are applied to, and an empty one that says what a fresh create gives.
type oracle struct {
	server       *sandbox.Cluster
	admin, empty *cluster.Client
	hand         dynamic.Interface
	tally        editTally
}

// editTally counts source edits that were applied and refused, and hand edits, of which some were drift.
type editTally struct{ source, refused, hand, drifted int }

func (t editTally) total() int { return t.source + t.refused + t.hand }

func startOracle(t *testing.T) *oracle {
	// No controller would finish an orphaning delete, and these plugins make one sample depend on another.
	options := sandbox.Options{APIServerArgs: []string{"--enable-garbage-collector=false", "--disable-admission-plugins=Priority,RuntimeClass"}}
	server, empty := sandbox.StartForTest(t, options), sandbox.StartForTest(t, options)
	o := &oracle{server: server, admin: clientOf(t, server), empty: clientOf(t, empty), hand: dynamicClientOf(t, server)}
	_, crd, err := edits.Samples("none")
	must(t, err)
	for _, client := range []*cluster.Client{o.admin, o.empty} {
		_, err = client.Apply(t.Context(), crd, cluster.Commit)
		must(t, errors.Join(err, client.WaitServed(t.Context(), crd.Defines(), "v1")))
	}
	return o
}

func clientOf(t *testing.T, server *sandbox.Cluster) *cluster.Client {
	client, err := cluster.New(cluster.Connection{ConfigContent: server.Kubeconfig()}, 0)
	must(t, err)
	return client
}

func dynamicClientOf(t *testing.T, server *sandbox.Cluster) dynamic.Interface {
	config := server.RESTConfig()
	config.QPS, config.WarningHandler = -1, silence{}
	client, err := dynamic.NewForConfig(config)
	must(t, err)
	return client
}

type silence struct{}

func (silence) HandleWarningHeader(int, string, string) {}

// oracleRun is one stack of all the samples. An edit of each goes into one plan, which makes an edit cheap.
type oracleRun struct {
	*oracle
	t        *testing.T
	dir      string
	driver   *driver
	editor   *edits.Editor
	subjects []*subject
}

// subject is one object of a run.
type subject struct {
	key    object.Key
	sample object.Object
	// source is what is applied, and fresh what creating it gives. next and nextFresh are the same after the edit.
	source, fresh, next, nextFresh object.Object
	// edit is empty if the object has none in this round.
	edit string
	// invalid is why next cannot be created.
	invalid error
	// undone is what an apply would change after a hand edit.
	undone string
}

func (o *oracle) newRun(t *testing.T, seed uint64) *oracleRun {
	name := fmt.Sprintf("run%dx", seed)
	samples, _, err := edits.Samples(name)
	must(t, err)
	everything := []string{"*"}
	r := &oracleRun{oracle: o, t: t, dir: t.TempDir()}
	r.driver = &driver{
		options: engine.Options{Connection: &engine.Connection{ConfigContent: o.server.Kubeconfig()}, CacheDir: t.TempDir()},
		stack: &engine.Stack{
			Place:  engine.Place{Name: name, StateNamespace: name},
			Source: engine.Source{Path: r.dir + "/tazuna.yaml"},
			Policy: engine.Policy{AllowRestart: everything, AllowRecreate: everything, AllowDelete: everything},
		},
	}
	for client, namespaces := range map[*cluster.Client][]string{o.admin: {name}, o.empty: {name, "spare-" + name}} {
		for _, namespace := range namespaces {
			_, err := client.Create(t.Context(), object.Object{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": namespace}}, cluster.Commit)
			must(t, err)
		}
	}
	valid := slices.Clone(samples)
	for _, sample := range samples {
		fresh, err := r.fresh(sample)
		must(t, err)
		valid = append(valid, fresh)
		r.subjects = append(r.subjects, &subject{key: sample.Key(), sample: sample, source: sample, fresh: fresh})
	}
	// The server publishes a CRD's schema a moment after it serves the kind.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if r.editor, err = edits.NewEditor(o.server.RESTConfig(), valid, seed); err == nil || time.Now().After(deadline) {
			must(t, err)
			return r
		}
	}
}

// fresh returns what the server makes of a source that has no history.
func (r *oracleRun) fresh(source object.Object) (object.Object, error) {
	write := r.empty.Create
	if source.Key().Type == object.Namespace {
		write = r.empty.Apply // It exists, bare, for the samples that are in it.
	}
	created, err := write(r.t.Context(), normalised(source), cluster.DryRun)
	if err != nil {
		return nil, err
	}
	return withoutAllocated(created), nil
}

// normalised repairs what the provider repairs before it applies, such as a repeated env name.
func normalised(source object.Object) object.Object {
	repaired := source.Clone()
	if _, err := kinds.Normalise(repaired); err != nil {
		return source
	}
	return repaired
}

// withoutNulls returns a custom resource without its null fields, each of which states nothing. Client.Apply sees to the built-in kinds.
func withoutNulls(source object.Object) object.Object {
	if object.BuiltInGroup(source.Key().Group) {
		return source
	}
	var drop func(value any)
	drop = func(value any) {
		fields, _ := value.(map[string]any)
		maps.DeleteFunc(fields, func(_ string, child any) bool { return child == nil })
		items, _ := value.([]any)
		for _, child := range slices.AppendSeq(slices.Clone(items), maps.Values(fields)) {
			drop(child)
		}
	}
	source = source.Clone()
	drop(map[string]any(source))
	return source
}

func (r *oracleRun) resource(o object.Object) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource((&unstructured.Unstructured{Object: o}).GroupVersionKind())
	return r.hand.Resource(resource).Namespace(o.Namespace())
}

// installWithAnotherTool makes the stack's first apply an adoption, from Helm or from Argo CD under a name of its own.
func (r *oracleRun) installWithAnotherTool(seed uint64) {
	for i, s := range r.subjects {
		var err error
		body := &unstructured.Unstructured{Object: s.sample.Clone()}
		isShared := s.key.Type == object.Namespace
		if isShared {
			body.SetLabels(nil) // Adoption would leave them to the tool, and its mark too.
		}
		if isShared || (uint64(i)+seed)%2 == 0 {
			_, err = r.resource(s.sample).Create(r.t.Context(), body, metav1.CreateOptions{FieldManager: "helm"})
		} else {
			body.SetAnnotations(labels.Merge(body.GetAnnotations(), labels.Set{"argocd.argoproj.io/tracking-id": "samples"}))
			_, err = r.resource(s.sample).Apply(r.t.Context(), s.key.Name, body, metav1.ApplyOptions{FieldManager: "home-made"})
		}
		must(r.t, err)
	}
}

func (r *oracleRun) updateByHand(edited object.Object) error {
	options := metav1.UpdateOptions{FieldManager: "a-person"}
	_, err := r.resource(edited).Update(r.t.Context(), &unstructured.Unstructured{Object: edited}, options)
	return err
}

func (r *oracleRun) each(do func(*subject)) {
	must(r.t, cluster.Each(4, r.subjects, func(s *subject) error { do(s); return nil }))
}

func (r *oracleRun) readAll() map[object.Key]object.Object {
	var refs []object.Ref
	for _, s := range r.subjects {
		refs = append(refs, object.RefOf(s.sample))
	}
	live, err := r.admin.GetAll(r.t.Context(), refs)
	must(r.t, err)
	return live
}

func (r *oracleRun) plan() (*engine.Prior, *engine.Plan, error) {
	r.driver.warnings.Reset()
	return r.driver.plan(r.t.Context())
}

// planWithoutRefused plans the next sources. It takes back each edit that the plan refuses, and plans again.
func (r *oracleRun) planWithoutRefused() (*engine.Prior, *engine.Plan) {
	for {
		var documents []string
		for _, s := range r.subjects {
			documents = append(documents, s.next.JSON())
		}
		testenv.WriteFiles(r.t, r.dir, map[string]string{
			"tazuna.yaml":            "spec: {manifests: [{name: all, type: kustomize, path: all}]}",
			"all/kustomization.yaml": "resources: [objects.yaml]",
			"all/objects.yaml":       "---\n" + strings.Join(documents, "\n---\n"),
		})
		prior, plan, err := r.plan()
		if err == nil {
			return prior, plan
		}
		if !r.takeBackRefused(err) {
			r.t.Fatalf("the plan fails, and names no edited object: %v", err)
		}
	}
}

func (r *oracleRun) takeBackRefused(refusal error) (found bool) {
	lines := strings.Split(refusal.Error(), "\n")
	for _, s := range r.subjects {
		i := slices.IndexFunc(lines, func(line string) bool { return namesObject(line, s.key) })
		if i < 0 || s.edit == "" {
			continue
		}
		leavesItsSelector := hasAllocatedSelector(s) && strings.Contains(lines[i], "selector")
		if s.invalid == nil && !cannotBeMerged(lines[i:]) && !awaitsBinding(s) && !leavesItsSelector {
			r.fail(s, "the plan refuses what a fresh create accepts: %s", lines[i])
		}
		s.next, s.nextFresh, s.edit, s.invalid, found = s.source, s.fresh, "", nil, true
		r.tally.refused++
	}
	return found
}

// cannotBeMerged reports whether a refusal is of a list that a create accepts and server-side apply never does.
func cannotBeMerged(refusal []string) bool {
	text := strings.Join(refusal[:min(2, len(refusal))], " ")
	return strings.Contains(text, "listed twice") || strings.Contains(text, "duplicate entries") || strings.Contains(text, "associative list")
}

// awaitsBinding reports whether an edit is to those fields of a claim that may change once it is bound, which here it never is.
func awaitsBinding(s *subject) bool {
	return s.key.Type == object.Claim && slices.ContainsFunc(fieldsOfBoundClaims, func(field object.Pointer) bool {
		return !object.Equal(s.fresh.Value(field), s.nextFresh.Value(field))
	})
}

var fieldsOfBoundClaims = []object.Pointer{"/spec/resources/requests", "/spec/volumeAttributesClassName"}

func namesObject(line string, key object.Key) bool {
	return strings.Contains(" "+line, " "+key.String())
}

func (r *oracleRun) saidOf(s *subject, text string) bool {
	return slices.ContainsFunc(strings.Split(r.driver.warnings.String(), "\n"), func(line string) bool {
		return namesObject(line, s.key) && strings.Contains(line, text)
	})
}

// apply fails the run if the apply fails, because what passes the plan has to pass the apply.
func (r *oracleRun) apply(prior *engine.Prior, plan *engine.Plan) {
	var err error
	r.driver.state, err = r.driver.apply(r.t.Context(), prior, plan)
	for _, s := range r.subjects {
		switch {
		case err != nil && namesObject(err.Error(), s.key):
			r.fail(s, "its apply failed")
		case r.saidOf(s, "which the plan did not show") || r.saidOf(s, "is still set"):
			r.fail(s, "the apply found a fault in its own work:\n%s", r.driver.warnings.String())
		}
	}
	must(r.t, err)
}

func (r *oracleRun) checkPlanIsEmpty() {
	prior, plan, err := r.plan()
	must(r.t, err)
	if plan == nil {
		return
	}
	for _, s := range r.subjects {
		if is, planned := prior.View.Objects["all"][s.key.String()], plan.View.Objects["all"][s.key.String()]; is != planned {
			r.fail(s, "the next plan changes it from\n%s\nto\n%s", is, planned)
		}
	}
	r.t.Fatal("the next plan is not empty")
}

func (r *oracleRun) fail(s *subject, format string, arguments ...any) {
	r.t.Errorf("%s: %s: %s\nits source before that, against the sample:\n%s",
		s.key, s.edit, fmt.Sprintf(format, arguments...), cmp.Diff(s.sample, s.source))
}
