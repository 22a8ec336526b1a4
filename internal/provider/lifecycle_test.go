package provider

import (
	"regexp"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"
)

const flagsKey = "ConfigMap/default/flags"

func at(first string, rest ...string) tfjsonpath.Path {
	path := tfjsonpath.New(first)
	for _, key := range rest {
		path = path.AtMapKey(key)
	}
	return path
}

func containing(text string) knownvalue.Check {
	return knownvalue.StringRegexp(regexp.MustCompile(regexp.QuoteMeta(text)))
}

func exactly(texts ...string) knownvalue.Check {
	checks := make([]knownvalue.Check, len(texts))
	for i, text := range texts {
		checks[i] = knownvalue.StringExact(text)
	}
	return knownvalue.ListExact(checks)
}

func identityOf(name string) map[string]knownvalue.Check {
	return map[string]knownvalue.Check{"name": knownvalue.StringExact(name), "state_namespace": knownvalue.StringExact("tazuna"), "context": knownvalue.Null()}
}

func TestStackLifecycle(t *testing.T) {
	const address = "tazuna_stack.s"
	w := newWorkspace(t)
	named := func(name string) string {
		return w.config("resource \"tazuna_stack\" \"s\" {\nname = \"" + name + "\"\npath = local.path\nenvironment = \"staging\"\n}")
	}
	flags := at("objects", "app", flagsKey)
	resource.UnitTest(t, resource.TestCase{
		ProtoV6ProviderFactories: factories(),
		CheckDestroy:             func(*terraform.State) error { return w.noConfigMaps("default", "tazuna") },
		Steps: []resource.TestStep{
			{
				Config: named("shop"),
				ConfigPlanChecks: resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{
					plancheck.ExpectKnownValue(address, flags, containing(`"value":"one"`)),
				}},
				ConfigStateChecks: []statecheck.StateCheck{
					statecheck.ExpectKnownValue(address, at("status"), knownvalue.StringExact("applied")),
					statecheck.ExpectKnownValue(address, at("layers").AtSliceIndex(0), exactly("app")),
					statecheck.ExpectIdentity(address, identityOf("shop")),
				},
			},
			// The cluster does not know where the source is, so an import is followed by an update of path.
			{ResourceName: address, ImportState: true, ImportStateVerify: true, ImportStateVerifyIgnore: []string{"path"}},
			{
				ResourceName: address, ImportState: true, ImportStateKind: resource.ImportBlockWithResourceIdentity, ExpectNonEmptyPlan: true,
				ImportPlanChecks: resource.ImportPlanChecks{PreApply: []plancheck.PlanCheck{
					plancheck.ExpectResourceAction(address, plancheck.ResourceActionUpdate),
					plancheck.ExpectKnownValue(address, at("disruptions"), knownvalue.MapSizeExact(0)),
				}},
			},
			{
				PreConfig: func() { w.setValue("two") },
				Config:    named("store"),
				ConfigPlanChecks: resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{
					plancheck.ExpectResourceAction(address, plancheck.ResourceActionUpdate),
					plancheck.ExpectKnownValue(address, flags, containing(`"value":"two"`)),
				}},
				ConfigStateChecks: []statecheck.StateCheck{statecheck.ExpectIdentity(address, identityOf("store"))},
			},
		},
	})
}

func TestEnvironmentLifecycle(t *testing.T) {
	const address = "tazuna_environment.e"
	w := newWorkspace(t)
	with := func(arguments string) string {
		return w.config("resource \"tazuna_environment\" \"e\" {\n" + arguments + "\n}")
	}
	planned := func(action plancheck.ResourceActionType) resource.ConfigPlanChecks {
		return resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{plancheck.ExpectResourceAction(address, action)}}
	}
	resource.UnitTest(t, resource.TestCase{
		ProtoV6ProviderFactories: factories(),
		CheckDestroy:             func(*terraform.State) error { return w.noConfigMaps("tazuna") },
		Steps: []resource.TestStep{
			{
				Config:            with("name = \"staging\"\ndisplay_name = \"Staging\"\nowner = \"platform\"\nvalues = { zone = \"a\" }"),
				ConfigStateChecks: []statecheck.StateCheck{statecheck.ExpectIdentity(address, identityOf("staging"))},
			},
			{ResourceName: address, ImportState: true, ImportStateVerify: true},
			{ResourceName: address, ImportState: true, ImportStateKind: resource.ImportBlockWithResourceIdentity},
			{
				Config: with("name = \"staging\"\nowner = \"\"\nvalues = {}"), ConfigPlanChecks: planned(plancheck.ResourceActionUpdate),
				ConfigStateChecks: []statecheck.StateCheck{statecheck.ExpectKnownValue(address, at("display_name"), knownvalue.Null())},
			},
			{Config: with(`name = "Staging EU"`), ConfigPlanChecks: planned(plancheck.ResourceActionReplace)},
		},
	})
}

func TestDataSources(t *testing.T) {
	w := newWorkspace(t)
	resource.UnitTest(t, resource.TestCase{
		ProtoV6ProviderFactories: factories(),
		Steps: []resource.TestStep{
			{Config: w.config(`data "tazuna_status" "d" {}`), ExpectError: regexp.MustCompile("At least one attribute")},
			{
				Config: w.config(`
resource "tazuna_environment" "e" { name = "staging" }
resource "tazuna_stack" "s" {
  name        = "shop"
  path        = local.path
  environment = tazuna_environment.e.name
}
data "tazuna_config" "d" { path = local.path }
data "tazuna_build" "d" { path = local.path }
data "tazuna_status" "d" { name = tazuna_stack.s.name }
data "tazuna_environments" "d" { depends_on = [tazuna_stack.s] }`),
				ConfigStateChecks: []statecheck.StateCheck{
					statecheck.ExpectKnownValue("data.tazuna_config.d", at("all_tags"), exactly("web")),
					statecheck.ExpectKnownValue("data.tazuna_build.d", at("objects", "app", flagsKey), containing(`"value":"one"`)),
					statecheck.ExpectKnownValue("data.tazuna_status.d", at("objects", flagsKey, "ready"), knownvalue.Bool(true)),
					statecheck.ExpectKnownValue("data.tazuna_environments.d", at("environments", "staging", "stacks"), exactly("shop")),
				},
			},
		},
	})
}
