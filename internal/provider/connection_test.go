package provider

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

func TestTheBlockOverrulesTheVariables(t *testing.T) {
	type env = map[string]string
	type connection = engine.Connection
	elsewhere := env{"KUBE_CONFIG_PATH": "env", "KUBE_CONFIG_PATHS": "env", "KUBE_HOST": "env"}
	credentials := env{"KUBE_TOKEN": "env", "KUBE_CLIENT_CERT_DATA": "env", "KUBE_CLIENT_KEY_DATA": "env"}
	exec := fields{"command": text("own")}.value(tftypes.Object{AttributeTypes: map[string]tftypes.Type{"command": tftypes.String}})
	for name, one := range map[string]struct {
		block fields
		env   env
		want  *connection
	}{
		"nothing":               {fields{}, env{"KUBECONFIG": "env"}, &connection{}},
		"a list of paths":       {fields{}, env{"KUBE_CONFIG_PATHS": "a" + string(os.PathListSeparator) + "b"}, &connection{ConfigPaths: []string{"a", "b"}}},
		"a path before paths":   {fields{}, env{"KUBE_CONFIG_PATH": "a", "KUBE_CONFIG_PATHS": "b"}, &connection{ConfigPaths: []string{"a"}}},
		"a path":                {fields{"config_path": text("own")}, elsewhere, &connection{ConfigPaths: []string{"own"}}},
		"a text":                {fields{"config_content": text("own")}, elsewhere, &connection{ConfigContent: "own"}},
		"a host":                {fields{"host": text("own")}, elsewhere, &connection{Host: "own"}},
		"a context":             {fields{"config_context": text("own")}, elsewhere, &connection{ConfigPaths: []string{"env"}, ConfigContext: "own"}},
		"a Pod":                 {fields{"in_cluster": flag(true)}, env{"KUBE_HOST": "env", "KUBE_CTX": "env", "KUBE_TOKEN": "env"}, &connection{InCluster: true}},
		"a path's context":      {fields{"config_path": text("own")}, env{"KUBE_CTX": "env"}, &connection{ConfigPaths: []string{"own"}, ConfigContext: "env"}},
		"a host's token":        {fields{"host": text("own")}, env{"KUBE_CTX": "env", "KUBE_TOKEN": "env"}, &connection{Host: "own", Token: "env"}},
		"a token":               {fields{"token": text("own")}, credentials, &connection{Token: "own"}},
		"a plugin":              {fields{"exec": exec}, credentials, &connection{Exec: &engine.Exec{Command: "own"}}},
		"a certificate's key":   {fields{"client_certificate": text("own")}, credentials, &connection{Certificate: "own", PrivateKey: "env"}},
		"a CA":                  {fields{"cluster_ca_certificate": text("own")}, env{"KUBE_INSECURE": "true"}, &connection{CA: "own"}},
		"insecure = false":      {fields{"insecure": flag(false)}, env{"KUBE_INSECURE": "true"}, &connection{}},
		"insecure misspelled":   {fields{}, env{"KUBE_INSECURE": "ture"}, &connection{}},
		"an unknown host":       {fields{"host": unknown(tftypes.String)}, elsewhere, nil},
		"an unknown credential": {fields{"host": text("own"), "token": unknown(tftypes.String)}, credentials, nil},
	} {
		t.Run(name, func(t *testing.T) {
			for _, variable := range variables() {
				t.Setenv(variable, "")
			}
			for variable, value := range one.env {
				t.Setenv(variable, value)
			}
			if diff := cmp.Diff(one.want, connectionOf(withVariables(one.block))); diff != "" {
				t.Error(diff)
			}
		})
	}
}
