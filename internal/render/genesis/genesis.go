// Package genesis renders genesissecret manifests.
package genesis

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// Renderer makes Secrets from the values of a secret provider.
type Renderer struct {
	op *secret.OnePassword
}

// New returns a renderer that reads 1Password through op.
func New(op *secret.OnePassword) *Renderer {
	if op == nil {
		op = &secret.OnePassword{}
	}
	return &Renderer{op: op}
}

// Render gives one Secret for each kubernetesSecret output. With no such
// output, or no request.Cluster, it reads no secret.
func (r *Renderer) Render(ctx context.Context, request render.Request) (*render.Result, error) {
	file, warnings, err := spec.LoadGenesisSecret(request.Path, request.Config.Lenient)
	if err != nil {
		return nil, err
	}
	result := &render.Result{Sources: map[string]string{}, UnreadVars: slices.Sorted(maps.Keys(request.Vars))}
	var outputs []spec.SecretOutput
	for _, output := range file.Spec.Outputs {
		if output.KubernetesSecret != nil {
			outputs = append(outputs, output)
			continue
		}
		warnings = append(warnings, spec.Fault{At: output.At, Message: "a stdout output prints nothing here; read the values with the ephemeral resource tazuna_secret"})
	}
	for _, warning := range warnings {
		result.Warnings = append(result.Warnings, warning.Error())
	}
	if _, err := r.provider(request, file.Spec.Provider); err != nil {
		return nil, err
	}
	if request.Cluster == nil || len(outputs) == 0 {
		return result, nil
	}
	values, err := r.values(ctx, request, file.Spec)
	if err != nil {
		return nil, err
	}
	items := make([]render.Item, len(outputs))
	for i, output := range outputs {
		items[i] = render.Item{Object: newSecret(output.KubernetesSecret, values), Source: output.At.String()}
	}
	result.Groups = []render.Group{{Items: items}}
	return result, nil
}

// Values returns what every output of the manifest gets. It needs no request.Cluster.
func (r *Renderer) Values(ctx context.Context, request render.Request) (map[string]string, error) {
	file, _, err := spec.LoadGenesisSecret(request.Path, request.Config.Lenient)
	if err != nil {
		return nil, err
	}
	return r.values(ctx, request, file.Spec)
}

func newSecret(output *spec.KubernetesSecret, values map[string]string) object.Object {
	metadata := map[string]any{"name": output.Name, "namespace": output.Namespace}
	setUnlessEmpty(metadata, "labels", output.Labels)
	setUnlessEmpty(metadata, "annotations", output.Annotations)
	rendered := object.Object{"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": cmp.Or(output.Type, "Opaque")}
	setUnlessEmpty(rendered, "stringData", values)
	return rendered
}

func setUnlessEmpty(parent map[string]any, name string, values map[string]string) {
	if len(values) == 0 {
		return
	}
	field := make(map[string]any, len(values))
	for key, value := range values {
		field[key] = value
	}
	parent[name] = field
}
