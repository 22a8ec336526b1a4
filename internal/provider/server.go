package provider

import (
	"bytes"
	"context"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

const (
	stackType            = "tazuna_stack"
	objectsAttributeName = "objects"
)

// server keeps a stack's large computed maps away from the framework, which looks up each of their elements in the schema
// a dozen times in every call. In a plan of the benchmark's 1,000 objects, doing so for the objects attribute alone cuts
// the user processor time of Terraform and the provider together from 0.74 s to 0.51 s, and the provider's own from
// 0.44 s to 0.28 s. The resource behaves the same without it.
type server struct {
	tfprotov6.ProviderServer
}

// NewServer returns the provider as Terraform talks to it.
func NewServer(version string) tfprotov6.ProviderServer {
	return server{providerserver.NewProtocol6(New(version)())()}
}

// largeMaps returns the computed maps that grow with the stack, by attribute.
func (m *stackResultModel) largeMaps() map[string]*types.Map {
	return map[string]*types.Map{
		objectsAttributeName: &m.Objects, "hooks": &m.Hooks, "sources": &m.Sources, "releases": &m.Releases, "disruptions": &m.Disruptions,
	}
}

// packedAttributes are attributes by name, as MessagePack.
type packedAttributes map[string]msgpack.RawMessage

// setAside holds the large maps of one call's prior, planned and resulting values.
type setAside struct {
	prior, planned packedAttributes
	// result is nil until the resource calls writeStack.
	result packedAttributes
}

type setAsideKey struct{}

// swapAttributes replaces some attributes of an encoded stack, and returns the old ones. A null stack is left alone.
func swapAttributes(value *tfprotov6.DynamicValue, with packedAttributes) (had packedAttributes, _ error) {
	if value == nil || len(value.MsgPack) == 0 || with == nil {
		return nil, nil
	}
	attributes, err := splitAttributes(value.MsgPack)
	if err != nil || len(attributes) == 0 {
		return nil, err
	}
	had = packedAttributes{}
	for name, attribute := range with {
		had[name], attributes[name] = attributes[name], attribute
	}
	value.MsgPack, err = msgpack.Marshal(attributes)
	return had, err
}

// splitAttributes returns the attributes of an encoded object as slices of it, where msgpack.Unmarshal would copy them. A null has none.
func splitAttributes(packed []byte) (packedAttributes, error) {
	unread := bytes.NewReader(packed)
	decoder, attributes := msgpack.NewDecoder(unread), packedAttributes{}
	count, err := decoder.DecodeMapLen()
	if err != nil {
		return nil, err
	}
	for range count {
		name, err := decoder.DecodeString()
		if err != nil {
			return nil, err
		}
		start := len(packed) - unread.Len()
		if err := decoder.Skip(); err != nil {
			return nil, err
		}
		attributes[name] = packed[start : len(packed)-unread.Len()]
	}
	return attributes, nil
}

// setLargeMapsAside moves the large maps of a call's prior and planned values into the context, and leaves empty ones.
func setLargeMapsAside(ctx context.Context, prior, planned *tfprotov6.DynamicValue) (context.Context, *setAside, error) {
	var errPrior, errPlanned error
	aside, empty := &setAside{}, packedAttributes{}
	for name := range new(stackResultModel).largeMaps() {
		empty[name] = msgpack.RawMessage{msgpcode.FixedMapLow}
	}
	aside.prior, errPrior = swapAttributes(prior, empty)
	aside.planned, errPlanned = swapAttributes(planned, empty)
	return context.WithValue(ctx, setAsideKey{}, aside), aside, errors.Join(errPrior, errPlanned)
}

// restore puts into a response the large maps that the resource wrote or, if it wrote none, the ones that it was given.
func (a *setAside) restore(answer *tfprotov6.DynamicValue, given packedAttributes) error {
	if a.result != nil {
		given = a.result
	}
	_, err := swapAttributes(answer, given)
	return err
}

func (s server) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	if req.TypeName != stackType {
		return s.ProviderServer.ReadResource(ctx, req)
	}
	ctx, aside, err := setLargeMapsAside(ctx, req.CurrentState, nil)
	if err != nil {
		return nil, err
	}
	resp, err := s.ProviderServer.ReadResource(ctx, req)
	if err != nil {
		return nil, err
	}
	return resp, aside.restore(resp.NewState, aside.prior)
}

func (s server) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	if req.TypeName != stackType {
		return s.ProviderServer.PlanResourceChange(ctx, req)
	}
	ctx, aside, err := setLargeMapsAside(ctx, req.PriorState, req.ProposedNewState)
	if err != nil {
		return nil, err
	}
	resp, err := s.ProviderServer.PlanResourceChange(ctx, req)
	if err != nil {
		return nil, err
	}
	return resp, aside.restore(resp.PlannedState, aside.planned)
}

func (s server) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	if req.TypeName != stackType {
		return s.ProviderServer.ApplyResourceChange(ctx, req)
	}
	ctx, aside, err := setLargeMapsAside(ctx, req.PriorState, req.PlannedState)
	if err != nil {
		return nil, err
	}
	resp, err := s.ProviderServer.ApplyResourceChange(ctx, req)
	if err != nil {
		return nil, err
	}
	return resp, aside.restore(resp.NewState, aside.prior)
}

// storedStack is a stack as Terraform's state has it.
type storedStack struct {
	Objects         map[string]map[string]string `json:"objects"`
	OtherAttributes map[string]jsontext.Value    `json:",embed"`
}

// decodeStoredStack returns nil for anything but a stack of the current schema version, which leaves it to the framework.
func decodeStoredStack(req *tfprotov6.UpgradeResourceStateRequest) *storedStack {
	var stored *storedStack
	if req.TypeName != stackType || req.Version != 0 || req.RawState == nil || json.Unmarshal(req.RawState.JSON, &stored) != nil {
		return nil
	}
	return stored
}

func (s server) UpgradeResourceState(ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	stored := decodeStoredStack(req)
	if stored == nil {
		return s.ProviderServer.UpgradeResourceState(ctx, req)
	}
	packed, err := msgpack.Marshal(stored.Objects)
	if err == nil {
		req.RawState.JSON, err = json.Marshal(storedStack{OtherAttributes: stored.OtherAttributes})
	}
	if err != nil {
		return nil, err
	}
	resp, err := s.ProviderServer.UpgradeResourceState(ctx, req)
	if err == nil {
		_, err = swapAttributes(resp.UpgradedState, packedAttributes{objectsAttributeName: packed})
	}
	return resp, err
}

// readStackState returns a stack's state with its large maps, or nil if there is none.
func readStackState(ctx context.Context, state tfsdk.State, diagnostics *diag.Diagnostics) *stackModel {
	aside, _ := ctx.Value(setAsideKey{}).(*setAside)
	stack := read[stackModel](ctx, state, diagnostics)
	if stack != nil && aside != nil {
		diagnostics.Append(stack.unpackLargeMaps(ctx, aside.prior)...)
	}
	return stack
}

// readStackPlan returns the plan that is being applied, with its large maps.
func readStackPlan(ctx context.Context, plan tfsdk.Plan, diagnostics *diag.Diagnostics) *stackModel {
	aside, _ := ctx.Value(setAsideKey{}).(*setAside)
	stack := read[stackModel](ctx, plan, diagnostics)
	if stack != nil && aside != nil {
		diagnostics.Append(stack.unpackLargeMaps(ctx, aside.planned)...)
	}
	return stack
}

func (m *stackResultModel) unpackLargeMaps(ctx context.Context, packed packedAttributes) diag.Diagnostics {
	for name, into := range m.largeMaps() {
		if packed[name] == nil {
			continue
		}
		var value attr.Value
		wire, err := tfprotov6.DynamicValue{MsgPack: packed[name]}.Unmarshal(into.Type(ctx).TerraformType(ctx))
		if err == nil {
			value, err = into.Type(ctx).ValueFromTerraform(ctx, wire)
		}
		if err != nil {
			return diag.Diagnostics{diag.NewErrorDiagnostic("Cannot decode the stack's "+name, err.Error())}
		}
		*into = value.(types.Map)
	}
	return nil
}

// writeStack sets a plan or state. Under the server, the large maps go around the framework.
func writeStack(ctx context.Context, to setter, stack stackModel) diag.Diagnostics {
	aside, isSetAside := ctx.Value(setAsideKey{}).(*setAside)
	if !isSetAside {
		return to.Set(ctx, stack)
	}
	result := packedAttributes{}
	for name, value := range stack.largeMaps() {
		var packed tfprotov6.DynamicValue
		wire, err := value.ToTerraformValue(ctx)
		if err == nil {
			packed, err = tfprotov6.NewDynamicValue(wire.Type(), wire)
		}
		if err != nil {
			return diag.Diagnostics{diag.NewErrorDiagnostic("Cannot encode the stack's "+name, err.Error())}
		}
		result[name], *value = packed.MsgPack, types.MapValueMust(value.ElementType(ctx), nil)
	}
	aside.result = result
	return to.Set(ctx, stack)
}
