package plan_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const widgetCRD = "crd/widgets.NS_.example.org"

// largeCRD is large enough for the cheaper dry run.
func largeCRD(properties string) string {
	return scenario.WidgetCRD(fmt.Sprintf("notes: {type: string, description: %q}, %s", strings.Repeat("text ", 4000), properties))
}

func crdDryRuns(c *scenario.Case) (methods []string) {
	for _, r := range c.Proxy.Requests() {
		if r.DryRun && strings.Contains(r.Path, "/customresourcedefinitions") {
			methods = append(methods, r.Method)
		}
	}
	c.Proxy.Clear()
	return methods
}

func TestALargeCRDGetsAPlainDryRunOnlyWhereThatEqualsItsApply(t *testing.T) {
	c := scenario.New(t)
	c.App(largeCRD(""))
	c.Stack()
	c.Apply()
	same(c, "the dry runs of a create", crdDryRuns(c), []string{http.MethodPost})

	c.App(largeCRD("size: {type: integer}"))
	c.Apply()
	same(c, "the dry runs of an update", crdDryRuns(c), []string{http.MethodPut})

	c.App(largeCRD("weight: {type: integer}"))
	c.Proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		if r.Method == http.MethodPut && r.DryRun {
			return sandbox.Fault{Status: http.StatusForbidden, Message: `User "ci" cannot update resource "customresourcedefinitions"`}
		}
		return sandbox.Fault{}
	})
	c.Plan().NotSaying("may not write")
	same(c, "the dry runs of a user who may only patch", crdDryRuns(c), []string{http.MethodPut, http.MethodPatch})

	c.Proxy.SetHook(nil)
	c.Kubectl("annotate", c.Expand(widgetCRD), "injected=yes")
	c.Plan()
	same(c, "the dry runs beside another manager", crdDryRuns(c), []string{http.MethodPatch})
}

func TestTheDryRunOfALargeCRDTakesItsMetadataFromAList(t *testing.T) {
	c := scenario.New(t)
	c.App(largeCRD(""))
	c.Stack()
	c.Apply()
	c.App(largeCRD("size: {type: integer}"))
	// plan returns how often the CRD was fetched, and the methods of its dry runs.
	plan := func(hook func(sandbox.Request) sandbox.Fault) (gets int, dryRuns []string) {
		c.Proxy.Clear()
		c.Proxy.SetHook(hook)
		c.Plan()
		for _, r := range c.Proxy.Requests() {
			if r.Method == http.MethodGet && strings.Contains(r.Path, "/customresourcedefinitions/") {
				gets++
			}
		}
		return gets, crdDryRuns(c)
	}
	getsWithList, _ := plan(nil)

	gets, dryRuns := plan(func(r sandbox.Request) sandbox.Fault {
		if strings.HasSuffix(r.Path, "/customresourcedefinitions") {
			return sandbox.Fault{Status: http.StatusForbidden}
		}
		return sandbox.Fault{}
	})
	same(c, "the further gets of a user who may not list", gets-getsWithList, 1)
	same(c, "the dry runs of that user", dryRuns, []string{http.MethodPut})

	_, dryRuns = plan(func(r sandbox.Request) sandbox.Fault {
		if r.Method == http.MethodPut {
			c.Kubectl("annotate", c.Expand(widgetCRD), "injected=yes")
		}
		return sandbox.Fault{}
	})
	same(c, "the dry runs after a list that is out of date", dryRuns, []string{http.MethodPut, http.MethodPatch})
}

func TestALargeCRDThatTheApplyWouldRefuseFailsThePlan(t *testing.T) {
	for name, test := range map[string]struct{ properties, want string }{
		"a rule that does not compile": {`size: {type: integer, x-kubernetes-validations: [{rule: "self.nothing"}]}`, "compilation failed"},
		"a default of another type":    {`size: {type: integer, default: large}`, "must be of type integer"},
		"an unknown field":             {`size: {type: integer, maximun: 3}`, "maximun"},
		"a repeated rule":              {`size: {type: integer, x-kubernetes-validations: [{rule: "self > 0"}, {rule: "self > 0"}]}`, "duplicate entries"},
	} {
		t.Run(name, func(t *testing.T) {
			c := scenario.New(t)
			c.App(largeCRD(test.properties))
			c.Stack()
			c.PlanFails().Saying(test.want)

			c.App(largeCRD(""))
			c.Apply()
			c.App(largeCRD(test.properties))
			c.PlanFails().Saying(test.want)
		})
	}
}
