package helmfile

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// This file holds the parts of helmfile that run a program or call a service.
// The provider does neither, so each refusal shows the HCL that does the job.

const replacePostRenderer = "the provider runs no programs; make the same edits with the release's strategicMergePatches, " +
	`or in the stack: patches = [{ target = "Deployment.apps/NAMESPACE/NAME", patch = yamlencode({ ... }) }]`

// handleHooks refuses the hooks of a helmfile or a release, or warns that they are skipped.
func (e *evaluation) handleHooks(hooks *node) {
	if hooks.isEmpty() {
		return
	}
	if e.hooks != render.SkipHooks {
		e.refuseAsWritten(hooks.at, `the key "hooks" runs programs, which the provider does not do: `+
			`set helmfile_hooks = "skip" on the stack, and give their work to a manifest or another Terraform resource`)
		return
	}
	for _, hook := range hooks.list() {
		command := hook.get("command").text()
		if !hook.get("kubectlApply").isEmpty() {
			command = "kubectl apply"
		}
		name := strings.TrimSpace("the hook " + hook.get("name").text())
		e.warn(hook.at, "%s is skipped: helmfile would run %q on %s", name, command, strings.Join(hook.get("events").texts(), ", "))
	}
}

// exec stands for both exec and envExec.
func (e *evaluation) exec(at spec.Position, function string) func(...any) string {
	return func(...any) string {
		return e.refuseAndStandIn(e.locate(at), "%s is turned off, as the provider runs no programs: let Terraform run it, with "+
			`data "external" "NAME" { program = [...] } and vars = { %s = { NAME = data.external.NAME.result.KEY } }, `+
			"and read .Values.NAME here", function, hclKey(e.manifest))
	}
}

func (e *evaluation) getHostByName(at spec.Position, _ string) string {
	return e.refuseAndStandIn(at, "getHostByName is turned off: let Terraform look the host up, with "+
		`data "dns_a_record_set" "NAME" { host = ... } and vars = { %s = { NAME = data.dns_a_record_set.NAME.addrs[0] } }, `+
		"and read .Values.NAME here", hclKey(e.manifest))
}

// secretReference matches a reference of helmfile's vals library. Its group is the backend.
var secretReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`ref\+([a-z0-9]+)://`) })

// fetchSecretValue, like helmfile's, returns text that holds no reference as it is.
func (e *evaluation) fetchSecretValue(at spec.Position, text string) string {
	if match := secretReference().FindStringSubmatch(text); match != nil {
		return e.refuseAndStandIn(at, "a ref+ reference is not resolved: %s", e.replaceReference(match[1]))
	}
	return text
}

func (e *evaluation) expandSecretRefs(at spec.Position, values map[string]any) any {
	return mapLeaves(values, func(leaf any) any {
		if text, isText := leaf.(string); isText {
			return e.fetchSecretValue(at, text)
		}
		return leaf
	})
}

// refuseSecretReferences keeps a reference that helmfile would resolve from
// being installed as if it were the password.
func (e *evaluation) refuseSecretReferences(values map[string]any, at spec.Position) {
	for path, text := range textsIn(values) {
		if match := secretReference().FindStringSubmatch(text); match != nil {
			e.refuseIfStrict(at, "the value %s of this release is a ref+ reference, which is not resolved: %s",
				path, e.replaceReference(match[1]))
		}
	}
}

// replaceReference says how Terraform reads what a backend of vals would.
func (e *evaluation) replaceReference(backend string) string {
	if backend == "sops" {
		return "list the file under the secrets of the release or the environment"
	}
	type source struct{ resource, attribute string }
	from, known := map[string]source{
		"vault":         {"vault_kv_secret_v2", `data["KEY"]`},
		"awssecrets":    {"aws_secretsmanager_secret_version", "secret_string"},
		"awsssm":        {"aws_ssm_parameter", "value"},
		"gcpsecrets":    {"google_secret_manager_secret_version", "secret_data"},
		"azurekeyvault": {"azurerm_key_vault_secret", "value"},
	}[backend]
	block, expression := `variable "NAME" { ephemeral = true }`, "var.NAME"
	if known {
		block = fmt.Sprintf(`ephemeral %q "NAME" { ... }`, from.resource)
		expression = fmt.Sprintf("ephemeral.%s.NAME.%s", from.resource, from.attribute)
	}
	return fmt.Sprintf("let Terraform read it, with %s and sensitive_vars_wo = { %s = { NAME = %s } }, "+
		"and write {{ quote .Values.NAME }} here", block, hclKey(e.manifest), expression)
}

// hclKey writes a name as the key of an HCL map.
func hclKey(name string) string {
	if regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(name) {
		return name
	}
	return strconv.Quote(cmp.Or(name, "MANIFEST"))
}
