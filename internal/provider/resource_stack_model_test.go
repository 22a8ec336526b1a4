package provider

import (
	"maps"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

type values = map[string]tftypes.Value

func wireString(text string) tftypes.Value { return tftypes.NewValue(tftypes.String, text) }

func wireUnknown(t tftypes.Type) tftypes.Value { return tftypes.NewValue(t, tftypes.UnknownValue) }

func wireObject(attributes values) tftypes.Value {
	objectType := tftypes.Object{AttributeTypes: map[string]tftypes.Type{}}
	for name, value := range attributes {
		objectType.AttributeTypes[name] = value.Type()
	}
	return tftypes.NewValue(objectType, attributes)
}

func wireList(items ...tftypes.Value) tftypes.Value {
	return tftypes.NewValue(tftypes.List{ElementType: items[0].Type()}, items)
}

// stackState is a stack as Terraform sends it, with these attributes and the rest null.
func stackState(t *testing.T, attributes values) tfsdk.State {
	var resp resource.SchemaResponse
	NewStackResource().Schema(t.Context(), resource.SchemaRequest{}, &resp)
	stackType := resp.Schema.Type().TerraformType(t.Context()).(tftypes.Object)
	all := values{}
	for name, attributeType := range stackType.AttributeTypes {
		all[name] = tftypes.NewValue(attributeType, nil)
	}
	maps.Copy(all, attributes)
	return tfsdk.State{Schema: resp.Schema, Raw: tftypes.NewValue(stackType, all)}
}

func modelFrom(t *testing.T, state tfsdk.State) *stackModel {
	t.Helper()
	var diagnostics diag.Diagnostics
	model := read[stackModel](t.Context(), state, &diagnostics)
	if diagnostics.HasError() {
		t.Fatal(diagnostics)
	}
	return model
}

// Terraform refuses a plan whose vars differ from the configuration's, even in the type of a null.
func TestVarsPassThroughTheModelUnchanged(t *testing.T) {
	type vars = map[string]map[string]any
	app := func(value tftypes.Value) tftypes.Value {
		return wireObject(values{"app": wireObject(values{"x": value})})
	}
	untypedNull := tftypes.NewValue(tftypes.DynamicPseudoType, nil)
	tuple := tftypes.NewValue(tftypes.Tuple{ElementTypes: []tftypes.Type{tftypes.Number, tftypes.DynamicPseudoType}},
		[]tftypes.Value{tftypes.NewValue(tftypes.Number, 0.5), untypedNull})
	for name, one := range map[string]struct {
		given        tftypes.Value
		want         vars
		namesUnknown []string
	}{
		"none":                  {given: untypedNull},
		"a typed null":          {given: tftypes.NewValue(tftypes.Map{ElementType: tftypes.String}, nil)},
		"unknown":               {given: wireUnknown(tftypes.DynamicPseudoType), namesUnknown: []string{engine.Everything}},
		"a typed unknown":       {given: wireUnknown(tftypes.Map{ElementType: tftypes.String}), namesUnknown: []string{engine.Everything}},
		"an unknown manifest":   {wireObject(values{"app": wireUnknown(tftypes.DynamicPseudoType)}), vars{"app": {}}, []string{"app"}},
		"a null var":            {given: app(untypedNull), want: vars{"app": {}}},
		"an unknown var":        {given: app(wireUnknown(tftypes.DynamicPseudoType)), want: vars{"app": {"x": engine.Unknown{}}}},
		"a whole number":        {given: app(tftypes.NewValue(tftypes.Number, 3)), want: vars{"app": {"x": int64(3)}}},
		"a tuple with a null":   {given: app(tuple), want: vars{"app": {"x": []any{0.5, nil}}}},
		"a partly unknown list": {given: app(wireList(wireString("a"), wireUnknown(tftypes.String))), want: vars{"app": {"x": []any{"a", engine.Unknown{}}}}},
	} {
		t.Run(name, func(t *testing.T) {
			state := stackState(t, values{"vars": one.given})
			given, model := state.Raw.String(), modelFrom(t, state)
			got, namesUnknown := varsOf(model.Vars)
			if diff := cmp.Diff(one.want, got, cmpopts.EquateEmpty()) + cmp.Diff(one.namesUnknown, namesUnknown); diff != "" {
				t.Error(diff)
			}
			if diagnostics := state.Set(t.Context(), model); diagnostics.HasError() || state.Raw.String() != given {
				t.Errorf("%v: the stack became\n%s\nfrom\n%s", diagnostics, state.Raw, given)
			}
		})
	}
}

func TestAnUnknownPatchLeavesOnlyItsManifestPending(t *testing.T) {
	patch := func(manifest, text tftypes.Value) tftypes.Value {
		return wireObject(values{"manifest": manifest, "target": wireString("*"), "patch": text})
	}
	settled := patch(wireString("base"), wireString("{}"))
	for name, one := range map[string]struct {
		given   tftypes.Value
		patches int
		pending []string
	}{
		"all known":    {wireList(settled), 1, nil},
		"its text":     {wireList(settled, patch(wireString("app"), wireUnknown(tftypes.String))), 1, []string{"app"}},
		"its manifest": {wireList(patch(wireUnknown(tftypes.String), wireString("{}"))), 0, []string{engine.Everything}},
		"all of it":    {wireList(settled, wireUnknown(settled.Type())), 1, []string{engine.Everything}},
		"the list":     {wireUnknown(wireList(settled).Type()), 0, []string{engine.Everything}},
	} {
		patches, pending := patchesOf(modelFrom(t, stackState(t, values{"patches": one.given})).Patches)
		if len(patches) != one.patches || !cmp.Equal(pending, one.pending) {
			t.Errorf("%s: the patches are %v, and %v are pending", name, patches, pending)
		}
	}
}

func TestAnArgumentThatTheStateLacksGetsItsDefault(t *testing.T) {
	state := stackState(t, values{"plan_detail": wireString("summary"), "prune": tftypes.NewValue(tftypes.Bool, false)})
	if diagnostics := fillDefaults(t.Context(), &state); diagnostics.HasError() {
		t.Fatal(diagnostics)
	}
	model := modelFrom(t, state)
	if model.OnDestroy.ValueString() != "delete" || !model.HelmHooks.ValueBool() {
		t.Errorf("on_destroy is %s and helm_hooks is %s", model.OnDestroy, model.HelmHooks)
	}
	if !model.isSummary() || model.Prune.ValueBool() || !model.Context.IsNull() {
		t.Errorf("plan_detail became %s, prune %s and context %s", model.PlanDetail, model.Prune, model.Context)
	}
}
