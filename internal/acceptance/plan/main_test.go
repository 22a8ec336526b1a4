// Package plan_test holds the provider to the promise that the plan is true.
package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestMain(m *testing.M) { scenario.Main(m) }

const (
	web         = "Deployment.apps/NS_/web"
	imageOfMain = "/spec/template/spec/containers/0/image"
)

// entry is the manifest of a kustomization, with further fields in flow style.
func entry(name, fields string) string {
	return fmt.Sprintf("{name: %s, type: kustomize, path: %[1]s, kustomize: {defaultNamespace: NS_}, %s}", name, fields)
}

func same[T any](c *scenario.Case, what string, got, want T) {
	c.T.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		c.T.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// holds fails unless a live object has a value at a pointer; nil is an absent field.
func holds(c *scenario.Case, key string, at object.Pointer, want any) {
	c.T.Helper()
	got, _ := c.Get(key).At(at)
	same(c, key+string(at), got, want)
}

// written returns the objects of the recorded writes with a method, as resource/name, in order.
func written(c *scenario.Case, method string) (objects []string) {
	for _, write := range c.ObjectWrites() {
		if steps := strings.Split(write, "/"); strings.HasPrefix(write, method) {
			objects = append(objects, strings.ReplaceAll(strings.Join(steps[len(steps)-2:], "/"), c.Name, scenario.Placeholder))
		}
	}
	return objects
}

// wroteOnly fails unless the recorded writes are one to each of the objects.
func wroteOnly(c *scenario.Case, objects ...string) {
	c.T.Helper()
	same(c, "the written objects", slices.Sorted(slices.Values(written(c, ""))), slices.Sorted(slices.Values(objects)))
}

// wroteNothing also counts the stack's own records.
func wroteNothing(c *scenario.Case) {
	c.T.Helper()
	if writes := c.Proxy.Writes(); len(writes) > 0 {
		c.T.Fatalf("it wrote: %v", writes)
	}
}
