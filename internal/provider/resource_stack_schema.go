package provider

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/arguments"
)

func (*stackResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	attributes := map[string]schema.Attribute{"timeouts": stackTimeouts(ctx)}
	for _, group := range []map[string]schema.Attribute{
		stackPlaceArguments(), stackSourceArguments(), stackApplyArguments(), stackGuardArguments(), stackResults(), stackOutputAttributes(),
	} {
		maps.Copy(attributes, group)
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "A `tazuna.yaml`, rendered for one environment and applied to one cluster. No argument forces replacement. " +
			"A pattern is an object key, `Kind[.group]/[namespace/]name`, in which `*` matches any text.",
		Attributes: attributes,
	}
}

// stackPlaceArguments say where the stack is applied and recorded.
func stackPlaceArguments() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"name": schema.StringAttribute{
			Required: true, Validators: checks(arguments.CheckName),
			MarkdownDescription: "The stack's identity in the cluster: lower-case letters, digits and hyphens. A rename touches no object.",
		},
		"context":         schema.StringAttribute{Optional: true, MarkdownDescription: aboutContext},
		"state_namespace": stringArgument(engine.DefaultStateNamespace, aboutNamespace, checked(arguments.CheckNamespace)),
	}
}

// stackSourceArguments say what is rendered.
func stackSourceArguments() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"path":        schema.StringAttribute{Required: true, Validators: notEmpty(), MarkdownDescription: aboutPath},
		"environment": stringArgument("", aboutEnvironment),
		"tags":        listArgument(aboutTags + " A manifest that is no longer selected is released, not deleted."),
		"follow":      listArgument(aboutFollow, followValidators()...),
		"strict":      boolArgument(true, aboutStrict),
		"vars":        schema.DynamicAttribute{Optional: true, MarkdownDescription: aboutVars},
		"sensitive_vars_wo": schema.DynamicAttribute{
			Optional: true, WriteOnly: true, Sensitive: true,
			MarkdownDescription: "Secret vars, shaped as `vars` and overriding them. " +
				"For a genesissecret manifest, which `\"*\"` does not reach, the names are Secret keys. " +
				"They are read on every plan and apply, and never stored. Needs Terraform or OpenTofu 1.11. Defaults to none.",
		},
		"env": mapArgument(aboutEnv),
		"sensitive_env_wo": schema.MapAttribute{
			Optional: true, WriteOnly: true, Sensitive: true, ElementType: types.StringType, MarkdownDescription: aboutSensitiveEnv,
		},
		"helmfile_hooks": schema.StringAttribute{
			Optional: true, Validators: helmfileHooksValidators(), MarkdownDescription: aboutHelmfileHooks,
		},
		"patches": objectListArgument(aboutPatches, map[string]schema.Attribute{
			"manifest": schema.StringAttribute{Optional: true, MarkdownDescription: aboutPatchManifest},
			"target":   requiredString(aboutPatchTarget, checks(arguments.CheckPattern)),
			"patch":    requiredString(aboutPatchText, checks(arguments.CheckPatch)),
		}),
		"verify": objectListArgument(aboutVerify, map[string]schema.Attribute{
			"reference":  requiredString(aboutReference, notEmpty()),
			"public_key": requiredString(aboutPublicKey, checks(arguments.CheckPublicKey)),
		}),
		"kube_version": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "The Kubernetes version that charts see. Set, it lets charts be planned before the cluster exists. " +
				"Defaults to a manifest's `kubeVersion`, then to the cluster's.",
		},
		"api_versions": listArgument("The `group/version` and `group/version/Kind` that charts see, " +
			"beside the built-in ones and the stack's own CRDs. Defaults to the cluster's."),
	}
}

// stackApplyArguments say how a change is shown and applied.
func stackApplyArguments() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"helm_hooks": boolArgument(true, "With `false`, Helm hooks are left out, as in the Tazuna CLI. Defaults to `true`."),
		"wait":       boolArgument(false, "Wait for every manifest to be ready, not only those with `helmfile.wait`. Defaults to `false`."),
		"ready_when": objectListArgument("Readiness rules that replace the built-in ones in a wait. The first that matches an object counts. "+
			"Defaults to none.", map[string]schema.Attribute{
			"target":     requiredString("A pattern.", checks(arguments.CheckPattern)),
			"expression": requiredString("CEL over `object`, such as `object.status.phase == \"Running\"`.", checks(arguments.CheckExpression)),
		}),
		"run_tests": stringArgument(string(engine.AllTests),
			"`\"all\"`, `\"manifests\"` (not `spec.tests`) or `\"none\"`. Defaults to `\"all\"`.",
			stringvalidator.OneOf(string(engine.AllTests), string(engine.ManifestTests), string(engine.NoTests))),
		"suspend": listArgument("Manifest names. Nothing of theirs is rendered, compared, written or pruned. " +
			"They stay the stack's, and count as complete for their dependents. Defaults to none."),
		"ordering": stringArgument(string(engine.InLayers),
			"`\"layers\"`, or `\"graph\"`, under which each manifest starts once those that it needs are complete, "+
				"and a failure stops only its dependents. Defaults to `\"layers\"`.",
			stringvalidator.OneOf(string(engine.InLayers), string(engine.InGraph))),
		"on_failure": stringArgument(string(engine.Resume),
			"`\"resume\"`, or `\"rollback\"`, which puts a manifest whose update fails back as it was before the apply. "+
				"Defaults to `\"resume\"`.",
			stringvalidator.OneOf(string(engine.Resume), string(engine.Rollback))),
		"triggers": mapArgument("Manifest name to any text. " +
			"A new value runs that manifest's Jobs, upgrade hooks and tests again. Defaults to none."),
		"regenerate": mapArgument("`manifest/release` to any text. " +
			"A new value makes that release's generated passwords and certificates anew. Defaults to none."),
		"ignore_fields": objectListArgument("Fields that are set when an object is created, and then left to others. Defaults to none.",
			map[string]schema.Attribute{
				"target": requiredString("A pattern.", checks(arguments.CheckPattern)),
				"paths": schema.ListAttribute{
					Required: true, ElementType: types.StringType,
					Validators:          []validator.List{listvalidator.ValueStringsAre(checked(arguments.CheckPointer))},
					MarkdownDescription: "JSON pointers, such as `/spec/replicas`. A step of `*` is every field or item.",
				},
			}),
		"plan_detail": stringArgument("fields",
			"`\"fields\"`; `\"review\"`, which prints an account of the change and little else; "+
				"or `\"summary\"`, which shows each object as a digest. Defaults to `\"fields\"`.",
			stringvalidator.OneOf("fields", "review", "summary")),
	}
}

// stackGuardArguments say what may be deleted, restarted or taken from another stack.
func stackGuardArguments() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"prune": boolArgument(true, "With `false`, what is no longer rendered is released instead of deleted. Defaults to `true`."),
		"keep": patternsArgument(
			"Patterns of the objects that a prune or destroy releases instead of deleting, to hand them to another stack or tool. " +
				"Their releases run no delete hook, and only Jobs and Pods among them are ever recreated. " +
				"A destroy uses the value last applied. Defaults to none."),
		"allow_delete": patternsArgument(
			"Patterns of the Namespaces, CRDs, PersistentVolumeClaims and PersistentVolumes that may be deleted, " +
				"and of the objects of a manifest that may become empty. A destroy uses the value last applied. Defaults to none."),
		"allow_recreate": patternsArgument(
			"Patterns of the objects that may be deleted and created again when an immutable field changes. Defaults to none."),
		"allow_restart":       patternsArgument("Patterns of the workloads whose pod template may change. Defaults to `[\"*\"]`."),
		"take_over":           patternsArgument("Patterns of the objects that may be moved here from another stack. Defaults to none."),
		"deletion_protection": boolArgument(false, "Refuse to destroy or replace the stack. Defaults to `false`."),
		"on_destroy": stringArgument("delete",
			"`\"delete\"`, or `\"release\"`, which leaves the objects running and succeeds even if the cluster is gone. "+
				"Defaults to `\"delete\"`.",
			stringvalidator.OneOf("delete", "release")),
	}
}

// stackResults are the computed attributes.
func stackResults() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"id":          computedString("The import id: `[STATE_NAMESPACE/]NAME[@CONTEXT]`."),
		"cluster_uid": computedString("The identity of the cluster that the stack is applied to."),
		"status":      computedString("`applied`, or `incomplete` while writes, hooks, waits, tests or prunes are left for the next apply."),
		"objects": schema.MapAttribute{
			Computed: true, ElementType: types.MapType{ElemType: types.StringType},
			MarkdownDescription: aboutObjects + " CRD schemas and values over 4 KiB are folded to a digest.",
		},
		"hooks":   computedMap("The Helm hooks, by object key, shown as in `objects`."),
		"sources": computedMap(aboutSources),
		"layers": schema.ListAttribute{
			Computed: true, ElementType: types.ListType{ElemType: types.StringType}, MarkdownDescription: aboutLayers,
		},
		"disruptions": computedMap("Object key to `restart`, `recreate`, `delete`, `release` or `hook`, for the planned change. " +
			"A plan with no change leaves it as it was."),
		"deletions": schema.ListAttribute{
			Computed: true, ElementType: types.StringType,
			MarkdownDescription: "The only keys that the planned change may prune. It is known even when `disruptions` is not. " +
				"A plan with no change leaves it as it was.",
		},
	}
}

func stackTimeouts(ctx context.Context) schema.Attribute {
	attribute, _ := timeouts.Attributes(ctx, timeouts.Opts{
		Create: true, Read: true, Update: true, Delete: true,
		CreateDescription: "How long a create may take, with its waits and tests, such as `\"45m\"`. Defaults to 30 minutes.",
		UpdateDescription: "The same for an update.",
		DeleteDescription: "The same for a destroy.",
		ReadDescription:   "The same for a refresh or a plan.",
	}).(schema.SingleNestedAttribute)
	attribute.MarkdownDescription = "How long each operation may take. They also bound waits and tests that set no timeout."
	return attribute
}

func requiredString(description string, validators []validator.String) schema.Attribute {
	return schema.StringAttribute{Required: true, Validators: validators, MarkdownDescription: description}
}

func listArgument(description string, validators ...validator.List) schema.Attribute {
	return schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description, Validators: validators}
}

func patternsArgument(description string) schema.Attribute {
	return listArgument(description, listvalidator.ValueStringsAre(checked(arguments.CheckPattern)))
}

func mapArgument(description string) schema.Attribute {
	return schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description}
}

func objectListArgument(description string, attributes map[string]schema.Attribute) schema.Attribute {
	return schema.ListNestedAttribute{
		Optional: true, MarkdownDescription: description, NestedObject: schema.NestedAttributeObject{Attributes: attributes},
	}
}

func computedString(description string) schema.Attribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

func computedMap(description string) schema.Attribute {
	return schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
}
