package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

const (
	statusApplied    = "applied"
	statusIncomplete = "incomplete"
	snapshotKey      = "snapshot"
	defaultTimeout   = 30 * time.Minute
)

// stackModel is a tazuna_stack. To add an argument:
//
//  1. declare it in resource_stack_schema.go, with stringArgument or boolArgument if it has a default;
//  2. give it a field here, or in sourceModel if tazuna_build takes it too, or in writeOnlyModel;
//  3. pass it to the engine in stack (or in sourceModel.source);
//  4. list it in plannable if nothing can be planned while it is unknown.
type stackModel struct {
	placeModel
	sourceModel
	writeOnlyModel
	stackResultModel

	HelmHooks  types.Bool   `tfsdk:"helm_hooks"`
	Wait       types.Bool   `tfsdk:"wait"`
	ReadyWhen  types.List   `tfsdk:"ready_when"` // of readyWhenModel
	Outputs    types.Map    `tfsdk:"outputs"`    // of outputModel
	RunTests   types.String `tfsdk:"run_tests"`
	Triggers   types.Map    `tfsdk:"triggers"`
	Regenerate types.Map    `tfsdk:"regenerate"`
	Suspend    types.List   `tfsdk:"suspend"`
	Ordering   types.String `tfsdk:"ordering"`
	OnFailure  types.String `tfsdk:"on_failure"`

	Prune         types.Bool `tfsdk:"prune"`
	Keep          types.List `tfsdk:"keep"`
	AllowDelete   types.List `tfsdk:"allow_delete"`
	AllowRecreate types.List `tfsdk:"allow_recreate"`
	AllowRestart  types.List `tfsdk:"allow_restart"`
	TakeOver      types.List `tfsdk:"take_over"`
	IgnoreFields  types.List `tfsdk:"ignore_fields"` // of ignoreFieldsModel

	DeletionProtection types.Bool     `tfsdk:"deletion_protection"`
	OnDestroy          types.String   `tfsdk:"on_destroy"`
	PlanDetail         types.String   `tfsdk:"plan_detail"`
	Timeouts           timeouts.Value `tfsdk:"timeouts"`
}

// writeOnlyModel holds the arguments that only the configuration has. They are null in a plan and in state.
type writeOnlyModel struct {
	SensitiveVars types.Dynamic `tfsdk:"sensitive_vars_wo"`
	SensitiveEnv  types.Map     `tfsdk:"sensitive_env_wo"`
}

// stackResultModel holds the computed attributes. A new one is null in every stored state, so Read has to fill it,
// which it does for those in setView.
type stackResultModel struct {
	ID           types.String `tfsdk:"id"`
	ClusterUID   types.String `tfsdk:"cluster_uid"`
	Status       types.String `tfsdk:"status"`
	Objects      types.Map    `tfsdk:"objects"`
	Hooks        types.Map    `tfsdk:"hooks"`
	Sources      types.Map    `tfsdk:"sources"`
	Layers       types.List   `tfsdk:"layers"`
	Disruptions  types.Map    `tfsdk:"disruptions"`
	Deletions    types.List   `tfsdk:"deletions"`
	Releases     types.Map    `tfsdk:"releases"`
	OutputValues types.Map    `tfsdk:"output_values"`
}

type readyWhenModel struct {
	Target     types.String `tfsdk:"target"`
	Expression types.String `tfsdk:"expression"`
}

type ignoreFieldsModel struct {
	Target types.String `tfsdk:"target"`
	Paths  types.List   `tfsdk:"paths"`
}

// stack returns the planned arguments, and the configuration's write-only ones, as the engine takes them.
func (m *stackModel) stack(secrets writeOnlyModel) *engine.Stack {
	stack := &engine.Stack{
		Place:    m.place(),
		Unplaced: !m.placeKnown(),
		Source:   m.source(secrets),
		Policy: engine.Policy{
			NoPrune:       !boolOr(m.Prune, true),
			Keep:          stringsOf(m.Keep),
			AllowDelete:   stringsOf(m.AllowDelete),
			AllowRecreate: stringsOf(m.AllowRecreate),
			AllowRestart:  stringsOf(m.AllowRestart),
			TakeOver:      stringsOf(m.TakeOver),
		},
		Wait:       m.Wait.ValueBool(),
		Tests:      engine.Tests(m.RunTests.ValueString()),
		Ordering:   engine.Ordering(m.Ordering.ValueString()),
		OnFailure:  engine.OnFailure(m.OnFailure.ValueString()),
		Summary:    m.isSummary(),
		Review:     m.isReview(),
		Outputs:    outputsOf(m.Outputs),
		Triggers:   stringMapOf(m.Triggers),
		Regenerate: stringMapOf(m.Regenerate),
	}
	stack.Source.NoHooks = !boolOr(m.HelmHooks, true)
	stack.Source.Suspended = stringsOf(m.Suspend)
	if stack.Policy.AllowRestart == nil {
		stack.Policy.AllowRestart = []string{"*"}
	}
	for _, rule := range modelsOf[ignoreFieldsModel](m.IgnoreFields) {
		stack.Ignore = append(stack.Ignore, engine.Ignore{Target: rule.Target.ValueString(), Paths: stringsOf(rule.Paths)})
	}
	// No decision of the plan depends on these rules, so unknown ones can wait for the apply.
	if known(m.ReadyWhen) {
		for _, rule := range modelsOf[readyWhenModel](m.ReadyWhen) {
			stack.ReadyWhen = append(stack.ReadyWhen, engine.ReadyRule{Target: rule.Target.ValueString(), Expression: rule.Expression.ValueString()})
		}
	}
	stack.Source.ChartsPending = slices.Concat(stack.Source.ChartsPending,
		manifestsWithUnknownValue(m.Triggers), manifestsWithUnknownValue(m.Regenerate))
	return stack
}

// manifestsWithUnknownValue reads a map whose keys are MANIFEST or MANIFEST/RELEASE.
func manifestsWithUnknownValue(byManifest types.Map) (manifests []string) {
	if byManifest.IsUnknown() {
		return []string{engine.Everything}
	}
	for key, value := range byManifest.Elements() {
		if value.IsUnknown() {
			manifest, _, _ := strings.Cut(key, "/")
			manifests = append(manifests, manifest)
		}
	}
	return manifests
}

// plannable reports whether enough is known to render anything.
func (m *stackModel) plannable() bool {
	return m.selectionKnown() && known(
		m.Verify, m.HelmHooks, m.PlanDetail, m.IgnoreFields, m.Suspend,
		m.Prune, m.Keep, m.AllowDelete, m.AllowRecreate, m.AllowRestart, m.TakeOver,
	)
}

func (m *stackModel) isSummary() bool { return m.PlanDetail.ValueString() == "summary" || m.isReview() }

func (m *stackModel) releasesOnDestroy() bool { return m.OnDestroy.ValueString() == "release" }

func (m *stackModel) teardown() engine.Teardown {
	return engine.Teardown{
		AllowDelete: stringsOf(m.AllowDelete), Keep: stringsOf(m.Keep),
		Release: m.releasesOnDestroy(), NoHooks: !boolOr(m.HelmHooks, true),
	}
}

// prior reads a stack from its state. The snapshot is nil only during an import, which has no cluster_uid yet.
func (m *stackModel) prior(ctx context.Context, private privateState) (*engine.Prior, error) {
	encoded, _ := private.GetKey(ctx, snapshotKey)
	snapshot, err := engine.DecodeSnapshot(encoded)
	if snapshot == nil && m.ClusterUID.ValueString() != "" {
		snapshot = engine.StandInSnapshot()
	}
	return &engine.Prior{
		Place: m.place(), View: m.storedView(ctx, private), Outputs: outputsOf(m.Outputs),
		Summary: m.isSummary(), Review: m.isReview(), Snapshot: snapshot,
	}, err
}

// refreshedPrior is prior for the steps that need a snapshot.
func (m *stackModel) refreshedPrior(ctx context.Context, private privateState) (*engine.Prior, error) {
	prior, err := m.prior(ctx, private)
	if err == nil && prior.Snapshot == nil {
		err = errors.New("the stack's private state is missing: run once without -refresh=false")
	}
	return prior, err
}

// view is the reverse of setView, without the releases, which no decision reads. Nil and "" stand for unknown.
func (m *stackResultModel) view() engine.View {
	view := engine.View{Hooks: stringMapOf(m.Hooks), Sources: stringMapOf(m.Sources), ClusterUID: m.ClusterUID.ValueString()}
	view.Outputs = outputValuesOf(m.OutputValues)
	if present(m.Objects) {
		view.Objects = engine.Objects{}
	}
	for manifest, objects := range m.Objects.Elements() {
		view.Objects[manifest] = stringMapOf(objects)
	}
	if present(m.Layers) {
		view.Layers = [][]string{}
	}
	for _, layer := range m.Layers.Elements() {
		view.Layers = append(view.Layers, stringsOf(layer))
	}
	return view
}

func (m *stackResultModel) setView(view engine.View) {
	m.ClusterUID = stringOrUnknown(view.ClusterUID)
	m.Objects = objectsValue(view.Objects)
	m.Hooks = unknownIf(view.Hooks == nil, stringMap(view.Hooks))
	m.Sources = unknownIf(view.Sources == nil, stringMap(view.Sources))
	m.Releases, m.OutputValues = releasesValue(view.Releases), outputValuesValue(view.Outputs)
	m.Layers = unknownIf(view.Layers == nil, layersValue(view.Layers))
}

// plan returns what the user approved, to which the apply is held.
func (m *stackModel) plan() *engine.Plan {
	plan := &engine.Plan{View: m.view(), Deletions: stringsOf(m.Deletions)}
	plan.View.IsCollapsed = m.isReview()
	if present(m.Disruptions) {
		plan.Disruptions = map[string]engine.Disruption{}
	}
	for key, disruption := range stringMapOf(m.Disruptions) {
		plan.Disruptions[key] = engine.Disruption(disruption)
	}
	return plan
}

// setPlan fills in the computed attributes. The state is nil for a create.
func (m *stackModel) setPlan(plan *engine.Plan, state *stackModel) {
	m.show(plan.View)
	m.ID = m.plannedID()
	m.OutputValues = unknownIf(m.Outputs.IsUnknown(), m.OutputValues)
	m.Status = unknownIf(plan.Blind, types.StringValue(statusApplied))
	m.Disruptions, m.Deletions = disruptionsValue(plan.Disruptions), stringList(plan.Deletions)
	if state == nil || len(plan.Deletions) > 0 {
		return
	}
	// disruptions and deletions describe a change. If nothing else changes they keep their values, or the plan would never be empty.
	unchanged := *m
	unchanged.Disruptions, unchanged.Deletions, unchanged.writeOnlyModel = state.Disruptions, state.Deletions, state.writeOnlyModel
	// With the same sources, releases can differ only in an app_version that an older receipt lacks, which is no change.
	unchanged.Releases = state.Releases
	if sameModel(unchanged, *state) {
		*m = unchanged
	}
}

// setApplied fills in what the plan left unknown.
func (m *stackModel) setApplied(applied *engine.Applied, status string) {
	m.setPlace(applied.Place)
	m.show(applied.View)
	m.ID, m.Status = types.StringValue(applied.Place.ID()), types.StringValue(status)
	if m.Disruptions.IsUnknown() {
		m.Disruptions = disruptionsValue(applied.Disruptions)
	}
}

// objectsValue makes unknown a nil map, a nil manifest and an empty object.
func objectsValue(objects engine.Objects) types.Map {
	manifestValue := func(manifest map[string]string) types.Map {
		return unknownIf(manifest == nil, mapValue(types.StringType, manifest, stringOrUnknown))
	}
	return unknownIf(objects == nil, mapValue(types.MapType{ElemType: types.StringType}, objects, manifestValue))
}

func layersValue(layers [][]string) types.List {
	return listValue(types.ListType{ElemType: types.StringType}, layers, stringList)
}

func disruptionsValue(disruptions map[string]engine.Disruption) types.Map {
	return unknownIf(disruptions == nil, mapValue(types.StringType, disruptions, func(disruption engine.Disruption) types.String {
		return types.StringValue(string(disruption))
	}))
}

// timeoutEntry reads one entry of timeouts, as timeouts.Value.Create does.
type timeoutEntry func(ctx context.Context, fallback time.Duration) (time.Duration, diag.Diagnostics)

// withTimeout bounds an operation by its entry in timeouts.
func withTimeout(ctx context.Context, operation string, entry timeoutEntry) (context.Context, context.CancelFunc) {
	timeout, _ := entry(ctx, defaultTimeout) // The schema has validated it.
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timeouts.%s ran out after %s", operation, timeout))
}
