package adoption_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestAStackWhoseStateIsLostIsImportedWithNoWrite(t *testing.T) {
	for _, one := range []struct{ name, tool, address string }{
		{"by id", "tofu", `id = "NS_-state/NS_@sandbox"`},
		{"by identity", "terraform", `identity = { name = "NS_", state_namespace = "NS_-state", context = "sandbox" }`},
	} {
		t.Run(one.name, func(t *testing.T) {
			t.Parallel()
			c := scenario.With(t, scenario.Options{Tool: one.tool})
			c.App(web(oneVar), scenario.Secret("db", "one"), scenario.Job("migrate", "migrate:1"))
			c.Stack(`context = "sandbox"`)
			c.Apply()

			c.Remove("terraform.tfstate")
			c.PlanFails().Saying("already exists", `(id = "NS_-state/NS_@sandbox")`)
			c.Write("import.tf", "import {\nto = tazuna_stack.s\n"+one.address+"\n}")
			c.Apply().Saying("1 imported")
			if writes := c.ObjectWrites(); len(writes) > 0 {
				t.Fatalf("the import wrote %v", writes)
			}
			c.PlanEmpty()
			c.Destroy()
			c.Absent("Deployment.apps/NS_/web", "Secret/NS_/db", "ConfigMap/NS_-state/tazuna-receipt-NS_")
		})
	}
}

func TestAStackWhoseFirstApplyFailedIsImportedAndDestroyed(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.ConfigMap("flags", "on"), scenario.Secret("db", "one"), web(oneVar))
	c.Stack()
	c.Expect(1, c.TF.Run(t.Context(), "import", "tazuna_stack.s", c.Expand("NS_-state/NS_"))).Saying(`has no stack "NS_"`, "a plain apply adopts them")
	c.Expect(1, c.TF.Run(t.Context(), "import", "tazuna_stack.s", "/x")).Saying("[STATE_NAMESPACE/]NAME[@CONTEXT]")

	c.Proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		if r.Write() && strings.HasSuffix(r.Path, "/deployments/web") {
			return sandbox.Fault{Status: http.StatusForbidden}
		}
		return sandbox.Fault{}
	})
	c.ApplyFails().Saying("terraform import ADDRESS NS_-state/NS_")
	c.Proxy.SetHook(nil)
	c.Get("ConfigMap/NS_/flags")
	// Someone else makes the object that the apply never reached.
	c.KubectlWith(web(oneVar), "apply", "-n", "NS_", "-f", "-")
	foreign := c.Pin("Deployment.apps/NS_/web")

	c.Expect(0, c.TF.Run(t.Context(), "import", "tazuna_stack.s", c.Expand("NS_-state/NS_")))
	c.Destroy()
	c.Absent("ConfigMap/NS_/flags", "Secret/NS_/db", "ConfigMap/NS_-state/tazuna-receipt-NS_", "Secret/NS_-state/tazuna-vault-NS_")
	foreign()
}
