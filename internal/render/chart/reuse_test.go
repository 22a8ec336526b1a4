package chart

import (
	"context"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// Each render of this chart makes a new password, which tells a kept render from a new one.
const asksEverything = `apiVersion: v1
kind: Secret
metadata: {name: all, annotations: {helm.sh/hook: pre-upgrade}}
stringData:
  password: {{ randAlphaNum 20 }}
  given: {{ .Values.given }}
  found: {{ dig "data" "value" "none" (lookup "v1" "ConfigMap" "ns" "outside") }}
  served: {{ .Capabilities.APIVersions.Has "example.org/v1" | quote }}
`

// changingCluster is a cluster of which a test changes one answer.
type changingCluster struct {
	memoryCluster
	secretFields []object.Pointer
	lookupErr    error
}

func (c *changingCluster) SecretFields(object.Object) []object.Pointer { return c.secretFields }

func (c *changingCluster) Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (object.Object, error) {
	found, _ := c.memoryCluster.Lookup(ctx, apiVersion, kind, namespace, name)
	return found.Clone(), c.lookupErr
}

// planned renders the chart as Terraform's second plan does, and returns the input of the apply.
func planned(t *testing.T) (*Chart, Output, Input, *changingCluster) {
	t.Helper()
	c := newChart(t, files{"templates/all.yaml": asksEverything})
	cluster := &changingCluster{memoryCluster: memoryCluster{objects: []object.Object{
		{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "outside"}, "data": map[string]any{"value": "one"}},
	}}}
	input := Input{Values: map[string]any{"given": "one"}, Cluster: cluster, State: render.ReleaseState{Revision: 2}, Reuse: render.KeepForApply}
	out := mustRender(t, c, input)
	input.Reuse = render.TakeFromPlan
	return c, out, input, cluster
}

func passwordOf(out Output) string { return out.Items[0].Object.Text("stringData", "password") }

func TestAnApplyTakesItsPlansRenderOnce(t *testing.T) {
	c, plan, input, _ := planned(t)
	want := plan.Items[0].Object.JSON()
	// The plan goes on to edit what it was given.
	clear(plan.Items[0].Object)
	clear(plan.Items[0].GeneratedShadow)
	clear(plan.Items[0].Hook.Phases)

	input.Secrets = &secret.Tracker{}
	taken := mustRender(t, c, input)
	wantMasked := []string{"all /stringData/password"}
	diff := cmp.Diff(want, taken.Items[0].Object.JSON()) + cmp.Diff(wantMasked, maskedFields(taken)) +
		cmp.Diff([]render.Phase{render.PreUpgrade}, taken.Items[0].Hook.Phases) + cmp.Diff(plan.Generated, taken.Generated)
	if diff != "" {
		t.Error(diff)
	}
	if !input.Secrets.Contains(passwordOf(taken)) {
		t.Error("the apply was not told that the password is a secret")
	}
	if passwordOf(mustRender(t, c, input)) == passwordOf(taken) {
		t.Error("a second stack got the same password")
	}
}

func TestAnApplyRendersAnewAfterAnyChange(t *testing.T) {
	for name, change := range map[string]func(*Input, *changingCluster){
		"a value":                  func(in *Input, _ *changingCluster) { in.Values = map[string]any{"given": "two"} },
		"a value that is a secret": func(in *Input, _ *changingCluster) { in.Decoy = map[string]any{"given": "decoy"} },
		"the revision":             func(in *Input, _ *changingCluster) { in.State.Revision++ },
		"a looked-up object":       func(_ *Input, c *changingCluster) { c.objects[0].Set("/data/value", "two") },
		"an object that is gone":   func(_ *Input, c *changingCluster) { c.objects = nil },
		"a field that is a secret": func(_ *Input, c *changingCluster) { c.secretFields = []object.Pointer{"/data/value"} },
		"the APIs":                 func(_ *Input, c *changingCluster) { c.capabilities.APIVersions = []string{"example.org/v1"} },
		"another plan":             func(in *Input, _ *changingCluster) { in.Reuse = render.NoReuse },
	} {
		c, plan, input, cluster := planned(t)
		change(&input, cluster)
		if passwordOf(mustRender(t, c, input)) == passwordOf(plan) {
			t.Errorf("%s: the plan's render was taken", name)
		}
	}

	c, _, input, cluster := planned(t)
	cluster.lookupErr = errors.New("forbidden")
	_, err := tryRender(t, c, input)
	wantError(t, err, "forbidden")
}
