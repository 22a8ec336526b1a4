package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

const (
	statusApplied    = "applied"
	statusIncomplete = "incomplete"
	snapshotKey      = "snapshot"
	defaultTimeout   = 30 * time.Minute
)

// stackOf reads a stack from its plan, and from its configuration what is write-only.
func stackOf(plan, config fields) *engine.Stack {
	arguments := maps.Clone(plan)
	arguments["sensitive_vars_wo"] = config["sensitive_vars_wo"]
	stack := &engine.Stack{
		Place: placeOf(plan), Unplaced: !placeKnown(plan), Source: sourceOf(arguments),
		Policy: engine.Policy{
			NoPrune: !plan.flag("prune", true), AllowDelete: plan.texts("allow_delete"), AllowRecreate: plan.texts("allow_recreate"),
			AllowRestart: plan.texts("allow_restart"), TakeOver: plan.texts("take_over"),
		},
		Wait: plan.flag("wait", false), Tests: engine.Tests(plan.text("run_tests")), Summary: isSummary(plan),
		Triggers: plan.textMap("triggers"), Regenerate: plan.textMap("regenerate"),
	}
	if stack.AllowRestart == nil {
		stack.AllowRestart = []string{"*"}
	}
	for _, rule := range plan.objects("ignore_fields") {
		stack.Ignore = append(stack.Ignore, engine.Ignore{Target: rule.text("target"), Paths: rule.texts("paths")})
	}
	for _, argument := range []string{"triggers", "regenerate"} {
		if !plan[argument].IsKnown() {
			stack.ChartsPending = append(stack.ChartsPending, engine.Everything)
		}
		for key, value := range fieldsOf(plan[argument]) {
			if manifest, _, _ := strings.Cut(key, "/"); !value.IsKnown() {
				stack.ChartsPending = append(stack.ChartsPending, manifest)
			}
		}
	}
	return stack
}

// plannable reports whether enough is known to render anything.
func plannable(plan fields) bool {
	return selectionKnown(plan) && plan.known("verify", "helm_hooks", "plan_detail", "ignore_fields",
		"prune", "allow_delete", "allow_recreate", "allow_restart", "take_over")
}

func isSummary(stack fields) bool { return stack.text("plan_detail") == "summary" }

func releasesOnDestroy(stack fields) bool { return stack.text("on_destroy") == "release" }

func teardownOf(state fields) engine.Teardown {
	return engine.Teardown{AllowDelete: state.texts("allow_delete"), Release: releasesOnDestroy(state), NoHooks: !state.flag("helm_hooks", true)}
}

func viewOf(stack fields) engine.View {
	view := engine.View{Hooks: stack.textMap("hooks"), Sources: stack.textMap("sources"), ClusterUID: stack.text("cluster_uid")}
	if present(stack["objects"]) {
		view.Objects = engine.Objects{}
	}
	for manifest, objects := range fieldsOf(stack["objects"]) {
		view.Objects[manifest] = textMapOf(objects)
	}
	if present(stack["layers"]) {
		view.Layers = [][]string{}
	}
	for _, layer := range itemsOf(stack["layers"]) {
		view.Layers = append(view.Layers, textsOf(layer))
	}
	return view
}

func (f fields) setView(view engine.View) {
	f["objects"], f["cluster_uid"] = objectsValue(view.Objects), textOrUnknown(view.ClusterUID)
	f["hooks"] = unknownIf(view.Hooks == nil, textMap(view.Hooks))
	f["sources"] = unknownIf(view.Sources == nil, textMap(view.Sources))
	f["layers"] = unknownIf(view.Layers == nil, layersValue(view.Layers))
}

func disruptionsValue(disruptions map[string]engine.Disruption) tftypes.Value {
	return unknownIf(disruptions == nil, mapOf(tftypes.String, disruptions, func(d engine.Disruption) tftypes.Value { return text(string(d)) }))
}

func planOf(planned fields) *engine.Plan {
	plan := &engine.Plan{View: viewOf(planned), Deletions: planned.texts("deletions")}
	if present(planned["disruptions"]) {
		plan.Disruptions = map[string]engine.Disruption{}
	}
	for key, disruption := range planned.textMap("disruptions") {
		plan.Disruptions[key] = engine.Disruption(disruption)
	}
	return plan
}

// priorOf reads a stack from its state. Only an import has no snapshot.
func priorOf(ctx context.Context, state fields, from private) (*engine.Prior, error) {
	encoded, _ := from.GetKey(ctx, snapshotKey)
	snapshot, err := engine.DecodeSnapshot(encoded)
	return &engine.Prior{Place: placeOf(state), View: viewOf(state), Summary: isSummary(state), Snapshot: snapshot}, err
}

// appliedPriorOf is priorOf for a stack that has been applied or refreshed.
func appliedPriorOf(ctx context.Context, state fields, from private) (*engine.Prior, error) {
	prior, err := priorOf(ctx, state, from)
	if err == nil && prior.Snapshot == nil {
		err = errors.New("the stack's private state is missing: run once without -refresh=false")
	}
	return prior, err
}

// withTimeout bounds an operation by its entry in timeouts.
func withTimeout(ctx context.Context, stack fields, operation string) (context.Context, context.CancelFunc) {
	timeout, err := time.ParseDuration(fieldsOf(stack["timeouts"]).text(operation))
	if err != nil {
		timeout = defaultTimeout
	}
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timeouts.%s ran out after %s", operation, timeout))
}
