package provider

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

func TestAStoredStackOpensAsItDoesInTheFramework(t *testing.T) {
	framework := providerserver.NewProtocol6(New("test")())()
	schemas, err := framework.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		t.Fatal(err)
	}
	open := func(t *testing.T, in tfprotov6.ProviderServer, stored string) tftypes.Value {
		request := &tfprotov6.UpgradeResourceStateRequest{TypeName: stackType, RawState: &tfprotov6.RawState{JSON: []byte(stored)}}
		answer, err := in.UpgradeResourceState(t.Context(), request)
		if err != nil || len(answer.Diagnostics) > 0 {
			t.Fatal(answer, err)
		}
		value, err := answer.UpgradedState.Unmarshal(schemas.ResourceSchemas[stackType].ValueType())
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	for name, stored := range map[string]string{
		"objects":               `{"name":"shop","objects":{"app":{"ConfigMap/shop/web":"{\"a\":\"\u003c é \\n \ud83d\ude00\"}"},"empty":{}}}`,
		"null objects":          `{"name":"shop","objects":null}`,
		"no objects":            `{"name":"shop"}`,
		"a null manifest":       `{"name":"shop","objects":{"app":null}}`,
		"a long number":         `{"objects":{},"vars":{"type":["object",{"id":"number"}],"value":{"id":123456789012345678901234567890.5}}}`,
		"a removed attribute":   `{"name":"shop","objects":{},"former":1}`,
		"half a surrogate pair": `{"name":"shop","objects":{"app":{"ConfigMap/shop/web":"\ud83d"}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			if got, want := open(t, NewServer("test"), stored), open(t, framework, stored); !got.Equal(want) {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}
