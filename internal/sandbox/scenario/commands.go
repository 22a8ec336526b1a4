package scenario

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

// PlanFile is where Plan saves.
const PlanFile = "saved.tfplan"

// Outcome is a command that ended as the test expected.
type Outcome struct {
	sandbox.Result
	c *Case
}

// Expect fails unless a command ended with the exit code.
func (c *Case) Expect(code int, result sandbox.Result) Outcome {
	c.T.Helper()
	if result.ExitCode != code {
		c.T.Fatalf("%s: exit code %d, want %d\n%s", result.Command, result.ExitCode, code, result.Output)
	}
	return Outcome{result, c}
}

// Saying fails unless the output holds every text, however it was wrapped.
func (o Outcome) Saying(texts ...string) Outcome {
	o.c.T.Helper()
	for _, text := range texts {
		if !o.Says(o.c.Expand(text)) {
			o.c.T.Fatalf("%s does not say %q:\n%s", o.Command, o.c.Expand(text), o.Output)
		}
	}
	return o
}

// NotSaying fails if the output holds any of the texts.
func (o Outcome) NotSaying(texts ...string) Outcome {
	o.c.T.Helper()
	for _, text := range texts {
		if o.Says(o.c.Expand(text)) {
			o.c.T.Fatalf("%s says %q:\n%s", o.Command, o.c.Expand(text), o.Output)
		}
	}
	return o
}

// Apply applies, and must succeed. The last argument may be PlanFile.
func (c *Case) Apply(arguments ...string) Outcome {
	c.T.Helper()
	return c.Expect(0, c.TF.Apply(c.T.Context(), arguments...))
}

// ApplyFails applies, and must fail.
func (c *Case) ApplyFails(arguments ...string) Outcome {
	c.T.Helper()
	return c.Expect(1, c.TF.Apply(c.T.Context(), arguments...))
}

// Plan saves a plan, which must have changes.
func (c *Case) Plan(arguments ...string) Outcome {
	c.T.Helper()
	return c.plan(2, arguments)
}

// PlanEmpty plans, and there must be no change.
func (c *Case) PlanEmpty(arguments ...string) Outcome {
	c.T.Helper()
	return c.plan(0, arguments)
}

// PlanFails plans, and must fail.
func (c *Case) PlanFails(arguments ...string) Outcome {
	c.T.Helper()
	return c.plan(1, arguments)
}

// plan also holds every plan to the promise that it writes nothing. It clears the proxy's record first.
func (c *Case) plan(code int, arguments []string) Outcome {
	c.T.Helper()
	c.Proxy.Clear()
	outcome := c.Expect(code, c.TF.Plan(c.T.Context(), PlanFile, arguments...))
	if writes := c.Proxy.Writes(); len(writes) > 0 {
		c.T.Fatalf("the plan wrote: %v", writes)
	}
	return outcome
}

// Converge applies, and the next plan must be empty.
func (c *Case) Converge(arguments ...string) Outcome {
	c.T.Helper()
	outcome := c.Apply(arguments...)
	c.PlanEmpty()
	return outcome
}

// Destroy destroys, and must succeed.
func (c *Case) Destroy(arguments ...string) Outcome {
	c.T.Helper()
	return c.Expect(0, c.TF.Destroy(c.T.Context(), arguments...))
}

// DestroyFails destroys, and must fail.
func (c *Case) DestroyFails(arguments ...string) Outcome {
	c.T.Helper()
	return c.Expect(1, c.TF.Destroy(c.T.Context(), arguments...))
}

// Values are a stack's computed attributes. What is unknown is absent.
type Values struct {
	Objects                     map[string]map[string]string
	Disruptions, Hooks, Sources map[string]string
	OutputValues                map[string]string `json:"output_values"`
	Deletions                   []string
	Layers                      [][]string
	Status                      string
}

// Object returns one of Objects, from whichever manifest has it, or nil.
func (v Values) Object(key string) object.Object {
	for _, objects := range v.Objects {
		if shown, err := object.Parse(objects[key]); err == nil {
			return shown
		}
	}
	return nil
}

// Planned returns the values that the saved plan has for tazuna_stack.s.
func (c *Case) Planned() Values {
	c.T.Helper()
	return c.values(PlanFile)
}

// Stored returns the values that the state has for tazuna_stack.s.
func (c *Case) Stored() Values {
	c.T.Helper()
	return c.values("")
}

func (c *Case) values(file string) Values {
	c.T.Helper()
	type module struct {
		Root struct {
			Resources []struct {
				Address string
				Values  json.RawMessage
			}
		} `json:"root_module"`
	}
	var shown struct {
		State   module `json:"values"`
		Planned module `json:"planned_values"`
	}
	if err := c.TF.Show(c.T.Context(), file, &shown); err != nil {
		c.T.Fatal(err)
	}
	for _, resource := range append(shown.Planned.Root.Resources, shown.State.Root.Resources...) {
		if resource.Address == "tazuna_stack.s" {
			var values Values
			if err := json.Unmarshal(resource.Values, &values); err != nil {
				c.T.Fatal(err)
			}
			return values
		}
	}
	c.T.Fatal("there is no tazuna_stack.s")
	return Values{}
}

// Eventually fails unless a condition comes to hold. The bound is generous: it measures nothing.
func (c *Case) Eventually(what string, holds func() bool) {
	c.T.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.T.Fatalf("it never happened that %s", what)
		}
	}
}

// ObjectWrites returns the proxy's recorded writes, without those to a stack's own records.
func (c *Case) ObjectWrites() (writes []string) {
	for _, request := range c.Proxy.Writes() {
		if !strings.Contains(request.Path+string(request.Body), c.Name+"-state") {
			writes = append(writes, request.Method+" "+request.Path)
		}
	}
	return writes
}
