package helmfile

import (
	"errors"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/oci"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

func TestAHelmfileInAnArtifactTakesTheStacksInputs(t *testing.T) {
	request := project(t, "hooks: [{command: x}]\n"+oneRelease+`    kubeContext: east
    values: [{region: {{ env "REGION" }}, token: {{ env "TOKEN" }} }]`)
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	registry.Push(t, "app:v1", request.Path, "helmfile.yaml", "echo")
	request.Manifest.ORAS = &spec.ORAS{Reference: registry.Host + "/app:v1", PlainHTTP: true, Delegate: spec.Delegate{Type: spec.TypeHelmfile}}
	request.Env, request.SensitiveEnv = map[string]string{"REGION": "eu"}, map[string]string{"TOKEN": canary}
	request.HelmfileHooks = render.SkipHooks

	artifacts := oci.NewRenderer(oci.NewClient(oci.Options{Cache: render.NewCache(t.TempDir())}), nil, New(&chart.Loader{}, nil))
	result, err := artifacts.Render(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	wantValues(t, result, `{"region":"eu","token":"`+canary+`"}`)
	same(t, []string{"token"}, masked(t, result))
	same(t, []render.RequiredContext{{Name: "east", At: spec.Position{File: "helmfile.yaml", Line: 5}}}, result.Contexts)

	request.UnknownEnv = []string{"REGION"}
	if _, err := artifacts.Render(t.Context(), request); !errors.Is(err, render.ErrUnknownEnv) {
		t.Errorf("with an unknown variable: %v", err)
	}
}
