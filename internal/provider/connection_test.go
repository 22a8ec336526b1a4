package provider

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

func TestTheBlockOverrulesTheVariables(t *testing.T) {
	type env = map[string]string
	type connection = engine.Connection
	elsewhere := env{"KUBE_CONFIG_PATH": "env", "KUBE_CONFIG_PATHS": "env", "KUBE_HOST": "env"}
	credentials := env{"KUBE_TOKEN": "env", "KUBE_CLIENT_CERT_DATA": "env", "KUBE_CLIENT_KEY_DATA": "env"}
	type block = connectionModel
	own := types.StringValue("own")
	exec := types.ObjectValueMust(connectionAttributes(true)["exec"].GetType().(types.ObjectType).AttrTypes, map[string]attr.Value{
		"command": own, "api_version": types.StringNull(), "args": types.ListNull(types.StringType), "env": types.MapNull(types.StringType),
	})
	for name, one := range map[string]struct {
		block block
		env   env
		want  *connection
	}{
		"nothing":               {block{}, env{"KUBECONFIG": "env"}, &connection{}},
		"a list of paths":       {block{}, env{"KUBE_CONFIG_PATHS": "a" + string(os.PathListSeparator) + "b"}, &connection{ConfigPaths: []string{"a", "b"}}},
		"a path before paths":   {block{}, env{"KUBE_CONFIG_PATH": "a", "KUBE_CONFIG_PATHS": "b"}, &connection{ConfigPaths: []string{"a"}}},
		"a path":                {block{ConfigPath: own}, elsewhere, &connection{ConfigPaths: []string{"own"}}},
		"a text":                {block{ConfigContent: own}, elsewhere, &connection{ConfigContent: "own"}},
		"a host":                {block{Host: own}, elsewhere, &connection{Host: "own"}},
		"a context":             {block{ConfigContext: own}, elsewhere, &connection{ConfigPaths: []string{"env"}, ConfigContext: "own"}},
		"a Pod":                 {block{InCluster: types.BoolValue(true)}, env{"KUBE_HOST": "env", "KUBE_CTX": "env", "KUBE_TOKEN": "env"}, &connection{InCluster: true}},
		"a path's context":      {block{ConfigPath: own}, env{"KUBE_CTX": "env"}, &connection{ConfigPaths: []string{"own"}, ConfigContext: "env"}},
		"a host's token":        {block{Host: own}, env{"KUBE_CTX": "env", "KUBE_TOKEN": "env"}, &connection{Host: "own", Token: "env"}},
		"a token":               {block{Token: own}, credentials, &connection{Token: "own"}},
		"a plugin":              {block{Exec: exec}, credentials, &connection{Exec: &engine.Exec{Command: "own"}}},
		"a certificate's key":   {block{Certificate: own}, credentials, &connection{Certificate: "own", PrivateKey: "env"}},
		"a CA":                  {block{CA: own}, env{"KUBE_INSECURE": "true"}, &connection{CA: "own"}},
		"insecure = false":      {block{Insecure: types.BoolValue(false)}, env{"KUBE_INSECURE": "true"}, &connection{}},
		"insecure misspelled":   {block{}, env{"KUBE_INSECURE": "ture"}, &connection{}},
		"an unknown host":       {block{Host: types.StringUnknown()}, elsewhere, nil},
		"an unknown credential": {block{Host: own, Token: types.StringUnknown()}, credentials, nil},
	} {
		t.Run(name, func(t *testing.T) {
			for _, variable := range variables() {
				t.Setenv(variable, "")
			}
			for variable, value := range one.env {
				t.Setenv(variable, value)
			}
			if diff := cmp.Diff(one.want, one.block.withVariables().connection()); diff != "" {
				t.Error(diff)
			}
		})
	}
}
