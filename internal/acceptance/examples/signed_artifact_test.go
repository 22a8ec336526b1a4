package examples_test

import (
	"path/filepath"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestArtifactIsAppliedOnlyOnceSigned(t *testing.T) {
	c := example(t, "signed-artifact", sandbox.Options{})
	registry, key := fixture.NewRegistry(t, fixture.RegistryOptions{}), fixture.NewKey(t, fixture.ECDSA)
	digest := registry.Push(t, "platform/shop:v1", filepath.Join(c.TF.Dir, "..", "quickstart", "shop"), ".")
	c.Edit("tazuna.yaml", "reference: registry.example.com", "plainHTTP: true\n        reference: "+registry.Host)
	setVariable(c, "public_key", key.Public)

	c.PlanFails().Saying("platform/shop", "is not signed")

	registry.Sign(t, "platform/shop@"+digest, key, fixture.Bundle)
	c.Plan().Saying(digest)
	c.Converge(scenario.PlanFile)
	c.Get("Deployment.apps/shop/web")
}
