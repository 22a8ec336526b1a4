package provider

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/vmihailenco/msgpack/v5"
)

const (
	stackType = "tazuna_stack"
	cargoName = "objects"
)

// server carries a stack's objects around the framework, which otherwise looks
// each element up in the schema a dozen times in every call. That was half of
// the provider's time. The resource works the same without it.
type server struct {
	tfprotov6.ProviderServer
}

// NewServer returns the provider as Terraform talks to it.
func NewServer(version string) tfprotov6.ProviderServer {
	return server{providerserver.NewProtocol6(New(version)())()}
}

// cargo is the objects attribute of one call's values, as MessagePack.
type cargo struct {
	prior, planned msgpack.RawMessage
	// result is what the resource answered with, if it did.
	result msgpack.RawMessage
}

type cargoKey struct{}

func cargoType() tftypes.Type {
	return tftypes.Map{ElementType: tftypes.Map{ElementType: tftypes.String}}
}

// swap puts other objects into a value, and returns the ones it had. A null value has none.
func swap(value *tfprotov6.DynamicValue, with msgpack.RawMessage) (had msgpack.RawMessage, _ error) {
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
			attributes[name] = msgpack.RawMessage{0xc0}
		}
	}
	had, attributes[cargoName] = attributes[cargoName], with
	value.MsgPack, err = msgpack.Marshal(attributes)
	return had, err
}

// board takes the objects out of a call's prior and planned values.
func board(ctx context.Context, prior, planned *tfprotov6.DynamicValue) (context.Context, *cargo, error) {
	var errPrior, errPlanned error
	load, empty := &cargo{}, msgpack.RawMessage{0x80}
	load.prior, errPrior = swap(prior, empty)
	load.planned, errPlanned = swap(planned, empty)
	return context.WithValue(ctx, cargoKey{}, load), load, errors.Join(errPrior, errPlanned)
}

// deliver puts the resource's objects into an answer, or else those that it was given.
func (c *cargo) deliver(answer *tfprotov6.DynamicValue, given msgpack.RawMessage) error {
	if c.result != nil {
		given = c.result
	}
	_, err := swap(answer, given)
	return err
}

func (s server) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	if req.TypeName != stackType {
		return s.ProviderServer.ReadResource(ctx, req)
	}
	ctx, load, err := board(ctx, req.CurrentState, nil)
	if err != nil {
		return nil, err
	}
	resp, err := s.ProviderServer.ReadResource(ctx, req)
	if err != nil {
		return nil, err
	}
	return resp, load.deliver(resp.NewState, load.prior)
}

func (s server) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	if req.TypeName != stackType {
		return s.ProviderServer.PlanResourceChange(ctx, req)
	}
	ctx, load, err := board(ctx, req.PriorState, req.ProposedNewState)
	if err != nil {
		return nil, err
	}
	resp, err := s.ProviderServer.PlanResourceChange(ctx, req)
	if err != nil {
		return nil, err
	}
	return resp, load.deliver(resp.PlannedState, load.planned)
}

func (s server) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	if req.TypeName != stackType {
		return s.ProviderServer.ApplyResourceChange(ctx, req)
	}
	ctx, load, err := board(ctx, req.PriorState, req.PlannedState)
	if err != nil {
		return nil, err
	}
	resp, err := s.ProviderServer.ApplyResourceChange(ctx, req)
	if err != nil {
		return nil, err
	}
	return resp, load.deliver(resp.NewState, load.prior)
}

func (s server) UpgradeResourceState(ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	var attributes map[string]json.RawMessage
	var objects map[string]map[string]string
	// What is not a stack of today's schema version is the framework's to judge.
	if req.TypeName != stackType || req.Version != 0 || req.RawState == nil ||
		json.Unmarshal(req.RawState.JSON, &attributes) != nil || json.Unmarshal(attributes[cargoName], &objects) != nil {
		return s.ProviderServer.UpgradeResourceState(ctx, req)
	}
	attributes[cargoName] = json.RawMessage("{}")
	packed, err := msgpack.Marshal(objects)
	if err == nil {
		req.RawState.JSON, err = json.Marshal(attributes)
	}
	if err != nil {
		return nil, err
	}
	resp, err := s.ProviderServer.UpgradeResourceState(ctx, req)
	if err == nil {
		_, err = swap(resp.UpgradedState, packed)
	}
	return resp, err
}

// priorFields and plannedFields read a stack's values, with the objects that the server carried.
func priorFields(ctx context.Context, raw tftypes.Value) fields {
	return withCargo(ctx, raw, func(c *cargo) []byte { return c.prior })
}

func plannedFields(ctx context.Context, raw tftypes.Value) fields {
	return withCargo(ctx, raw, func(c *cargo) []byte { return c.planned })
}

func withCargo(ctx context.Context, raw tftypes.Value, which func(*cargo) []byte) fields {
	stack := fieldsOf(raw)
	if load, ok := ctx.Value(cargoKey{}).(*cargo); ok && stack != nil && which(load) != nil {
		// Terraform encoded it from this type.
		stack[cargoName], _ = tfprotov6.DynamicValue{MsgPack: which(load)}.Unmarshal(cargoType())
	}
	return stack
}

// answer builds a stack's value, and leaves its objects to the server if there is one.
func (f fields) answer(ctx context.Context, t tftypes.Type) tftypes.Value {
	if load, ok := ctx.Value(cargoKey{}).(*cargo); ok {
		packed, _ := tfprotov6.NewDynamicValue(cargoType(), f[cargoName]) // It was built as this type.
		load.result, f[cargoName] = packed.MsgPack, tftypes.NewValue(cargoType(), map[string]tftypes.Value{})
	}
	return f.value(t)
}
