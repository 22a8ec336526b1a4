package chart

import (
	"context"
	"reflect"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// Terraform plans a stack once more just before it applies it, in the same process. That plan keeps its renders in memory,
// and the apply takes each one whose chart, input and answers from the cluster are still the same.

// keptRender is a plan's render of one release.
type keptRender struct {
	out       Output
	questions []question
	// secrets repeats what the render told its Input.Secrets.
	secrets []func(*secret.Tracker)
}

// question asks a cluster what a render once asked, and reports whether the answer is the same.
type question func(context.Context, render.Cluster) bool

// digestOfInput covers every field but the cluster, which the questions cover, and those that do not shape the output.
func digestOfInput(input Input) string {
	input.Cluster, input.Secrets, input.Reuse = nil, nil, render.NoReuse
	return render.DeepDigest(input)
}

// renderAndKeep keeps a copy of the output, because the caller may change its objects.
func (c *Chart) renderAndKeep(ctx context.Context, input Input) (Output, error) {
	recorder := &recordingCluster{Cluster: input.Cluster}
	input.Cluster = recorder
	r := newRelease(c, input)
	out, err := r.output(ctx)
	if err == nil && !recorder.failed {
		c.kept.Store(digestOfInput(input), &keptRender{out: out.clone(), questions: recorder.questions, secrets: r.toldSecrets})
	}
	return out, err
}

// takeKept gives a render away only once, so that two stacks never get the same generated password.
func (c *Chart) takeKept(ctx context.Context, input Input) (_ Output, found bool) {
	stored, found := c.kept.LoadAndDelete(digestOfInput(input))
	if !found {
		return Output{}, false
	}
	kept := stored.(*keptRender)
	for _, hasSameAnswer := range kept.questions {
		if !hasSameAnswer(ctx, input.Cluster) {
			return Output{}, false
		}
	}
	for _, tell := range kept.secrets {
		tell(input.Secrets)
	}
	return kept.out, true
}

// tellSecrets is the only way to Input.Secrets, so that an apply which takes this render hears of the same secrets.
func (r *release) tellSecrets(tell func(*secret.Tracker)) {
	tell(r.Secrets)
	r.toldSecrets = append(r.toldSecrets, tell)
}

func (o Output) clone() Output {
	o.Items, o.Generated, o.Warnings = slices.Clone(o.Items), slices.Clone(o.Generated), slices.Clone(o.Warnings)
	for i, item := range o.Items {
		o.Items[i] = item.Clone()
	}
	return o
}

// recordingCluster notes each question of one render.
type recordingCluster struct {
	render.Cluster
	questions []question
	// failed is set if a question got no answer, which a shadow render passes over.
	failed bool
}

// Capabilities implements render.Cluster.
func (c *recordingCluster) Capabilities(ctx context.Context) (render.Capabilities, error) {
	answer, err := c.Cluster.Capabilities(ctx)
	c.record(err, func(ctx context.Context, cluster render.Cluster) bool {
		again, err := cluster.Capabilities(ctx)
		return err == nil && reflect.DeepEqual(again, answer)
	})
	return answer, err
}

// Lookup implements render.Cluster.
func (c *recordingCluster) Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (object.Object, error) {
	answer, err := c.Cluster.Lookup(ctx, apiVersion, kind, namespace, name)
	c.record(err, func(ctx context.Context, cluster render.Cluster) bool {
		again, err := cluster.Lookup(ctx, apiVersion, kind, namespace, name)
		return err == nil && reflect.DeepEqual(again, answer)
	})
	return answer, err
}

// SecretFields implements render.SecretLocator.
func (c *recordingCluster) SecretFields(o object.Object) []object.Pointer {
	answer := secretFields(c.Cluster, o)
	c.record(nil, func(_ context.Context, cluster render.Cluster) bool {
		return slices.Equal(secretFields(cluster, o), answer)
	})
	return answer
}

func (c *recordingCluster) record(err error, q question) {
	c.questions, c.failed = append(c.questions, q), c.failed || err != nil
}
