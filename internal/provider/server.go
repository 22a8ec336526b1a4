package provider

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

const (
	stackType            = "tazuna_stack"
	objectsAttributeName = "objects"
)

// server keeps a stack's objects attribute away from the framework, which looks up each element of it in the schema
// a dozen times in every call. For a plan of the benchmark's 1,000 objects, that cuts the user processor time of
// Terraform and the provider together from 0.74 s to 0.51 s, and the provider's own from 0.44 s to 0.28 s.
// The resource behaves the same without it.
type server struct {
	tfprotov6.ProviderServer
}

// NewServer returns the provider as Terraform talks to it.
func NewServer(version string) tfprotov6.ProviderServer {
	return server{providerserver.NewProtocol6(New(version)())()}
}

// rawObjects holds the objects attribute of one call's prior, planned and resulting values, as MessagePack.
type rawObjects struct {
	prior, planned msgpack.RawMessage
	// result is nil until the resource calls writeStack.
	result msgpack.RawMessage
}

type rawObjectsKey struct{}

func objectsWireType() tftypes.Type {
	return tftypes.Map{ElementType: tftypes.Map{ElementType: tftypes.String}}
}

// swapObjects replaces the objects attribute of an encoded stack, and returns the old one. A null stack is left alone.
func swapObjects(value *tfprotov6.DynamicValue, with msgpack.RawMessage) (had msgpack.RawMessage, _ error) {
	var attributes map[string]msgpack.RawMessage
	if value == nil || len(value.MsgPack) == 0 || with == nil {
		return nil, nil
	}
	err := msgpack.Unmarshal(value.MsgPack, &attributes)
	if err != nil || attributes == nil {
		return nil, err
	}
	for name, attribute := range attributes {
		// The library reads a null as no bytes, and would write none.
		if len(attribute) == 0 {
			attributes[name] = msgpack.RawMessage{msgpcode.Nil}
		}
	}
	had, attributes[objectsAttributeName] = attributes[objectsAttributeName], with
	value.MsgPack, err = msgpack.Marshal(attributes)
	return had, err
}

// extractObjects moves the objects of a call's prior and planned values into the context, and leaves empty maps.
func extractObjects(ctx context.Context, prior, planned *tfprotov6.DynamicValue) (context.Context, *rawObjects, error) {
	var errPrior, errPlanned error
	raw, empty := &rawObjects{}, msgpack.RawMessage{msgpcode.FixedMapLow}
	raw.prior, errPrior = swapObjects(prior, empty)
	raw.planned, errPlanned = swapObjects(planned, empty)
	return context.WithValue(ctx, rawObjectsKey{}, raw), raw, errors.Join(errPrior, errPlanned)
}

// restore puts into a response the objects that the resource wrote or, if it wrote none, the ones that it was given.
func (c *rawObjects) restore(answer *tfprotov6.DynamicValue, given msgpack.RawMessage) error {
	if c.result != nil {
		given = c.result
	}
	_, err := swapObjects(answer, given)
	return err
}

func (s server) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	if req.TypeName != stackType {
		return s.ProviderServer.ReadResource(ctx, req)
	}
	ctx, raw, err := extractObjects(ctx, req.CurrentState, nil)
	if err != nil {
		return nil, err
	}
	resp, err := s.ProviderServer.ReadResource(ctx, req)
	if err != nil {
		return nil, err
	}
	return resp, raw.restore(resp.NewState, raw.prior)
}

func (s server) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	if req.TypeName != stackType {
		return s.ProviderServer.PlanResourceChange(ctx, req)
	}
	ctx, raw, err := extractObjects(ctx, req.PriorState, req.ProposedNewState)
	if err != nil {
		return nil, err
	}
	resp, err := s.ProviderServer.PlanResourceChange(ctx, req)
	if err != nil {
		return nil, err
	}
	return resp, raw.restore(resp.PlannedState, raw.planned)
}

func (s server) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	if req.TypeName != stackType {
		return s.ProviderServer.ApplyResourceChange(ctx, req)
	}
	ctx, raw, err := extractObjects(ctx, req.PriorState, req.PlannedState)
	if err != nil {
		return nil, err
	}
	resp, err := s.ProviderServer.ApplyResourceChange(ctx, req)
	if err != nil {
		return nil, err
	}
	return resp, raw.restore(resp.NewState, raw.prior)
}

// splitStoredStack decodes a stored stack of the current schema version. Anything else is left to the framework.
func splitStoredStack(req *tfprotov6.UpgradeResourceStateRequest) (attributes map[string]json.RawMessage, objects map[string]map[string]string, ok bool) {
	if req.TypeName != stackType || req.Version != 0 || req.RawState == nil {
		return nil, nil, false
	}
	ok = json.Unmarshal(req.RawState.JSON, &attributes) == nil && json.Unmarshal(attributes[objectsAttributeName], &objects) == nil
	return attributes, objects, ok
}

func (s server) UpgradeResourceState(ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	attributes, objects, ok := splitStoredStack(req)
	if !ok {
		return s.ProviderServer.UpgradeResourceState(ctx, req)
	}
	attributes[objectsAttributeName] = json.RawMessage("{}")
	packed, err := msgpack.Marshal(objects)
	if err == nil {
		req.RawState.JSON, err = json.Marshal(attributes)
	}
	if err != nil {
		return nil, err
	}
	resp, err := s.ProviderServer.UpgradeResourceState(ctx, req)
	if err == nil {
		_, err = swapObjects(resp.UpgradedState, packed)
	}
	return resp, err
}

// readStackState returns a stack's state with its objects, or nil if there is none.
func readStackState(ctx context.Context, state tfsdk.State, diagnostics *diag.Diagnostics) *stackModel {
	raw, _ := ctx.Value(rawObjectsKey{}).(*rawObjects)
	stack := read[stackModel](ctx, state, diagnostics)
	if stack != nil && raw != nil {
		diagnostics.Append(decodeObjects(ctx, raw.prior, &stack.Objects)...)
	}
	return stack
}

// readStackPlan returns the plan that is being applied, with its objects.
func readStackPlan(ctx context.Context, plan tfsdk.Plan, diagnostics *diag.Diagnostics) *stackModel {
	raw, _ := ctx.Value(rawObjectsKey{}).(*rawObjects)
	stack := read[stackModel](ctx, plan, diagnostics)
	if stack != nil && raw != nil {
		diagnostics.Append(decodeObjects(ctx, raw.planned, &stack.Objects)...)
	}
	return stack
}

func decodeObjects(ctx context.Context, packed msgpack.RawMessage, into *types.Map) diag.Diagnostics {
	if packed == nil {
		return nil
	}
	wire, err := tfprotov6.DynamicValue{MsgPack: packed}.Unmarshal(objectsWireType())
	if err != nil {
		return diag.Diagnostics{diag.NewErrorDiagnostic("Cannot decode the stack's objects", err.Error())}
	}
	value, err := into.Type(ctx).ValueFromTerraform(ctx, wire)
	if err != nil {
		return diag.Diagnostics{diag.NewErrorDiagnostic("Cannot decode the stack's objects", err.Error())}
	}
	*into = value.(types.Map)
	return nil
}

// writeStack sets a plan or state. Under the server, the objects go around the framework.
func writeStack(ctx context.Context, to setter, stack stackModel) diag.Diagnostics {
	if raw, ok := ctx.Value(rawObjectsKey{}).(*rawObjects); ok {
		var packed tfprotov6.DynamicValue
		wire, err := stack.Objects.ToTerraformValue(ctx)
		if err == nil {
			packed, err = tfprotov6.NewDynamicValue(objectsWireType(), wire)
		}
		if err != nil {
			return diag.Diagnostics{diag.NewErrorDiagnostic("Cannot encode the stack's objects", err.Error())}
		}
		raw.result, stack.Objects = packed.MsgPack, objectsValue(map[string]map[string]string{})
	}
	return to.Set(ctx, stack)
}
