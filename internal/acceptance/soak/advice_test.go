package soak_test

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

// maxAttempts bounds the plans that it may take to come to an empty one.
const maxAttempts = 5

// run runs a command, and checks what it did.
func (h *history) run(arguments ...string) sandbox.Result {
	result := h.tf.Run(h.t.Context(), arguments...)
	h.checkCommand(result)
	return result
}

func (h *history) plan() sandbox.Result {
	h.planCount++
	result := h.run("plan", "-detailed-exitcode", "-out="+h.lastPlan())
	if result.ExitCode == 2 {
		h.plans = append(h.plans, h.lastPlan())
	}
	return result
}

func (h *history) lastPlan() string { return fmt.Sprintf("%d.tfplan", h.planCount) }

// applyCleanly applies a plan that nothing should stop.
func (h *history) applyCleanly(plan string) {
	h.check(h.run("apply", plan).Err())
}

// settle does as Terraform and the provider say, until the plan is empty.
func (h *history) settle() {
	var result sandbox.Result
	for range maxAttempts {
		switch result = h.plan(); result.ExitCode {
		case 0:
			return
		case 2:
			h.applyCleanly(h.lastPlan())
		default:
			h.followAdvice(result)
		}
	}
	h.t.Fatalf("the plan is not empty after %d attempts:\n%s", maxAttempts, result.Output)
}

var (
	failedAddress    = regexp.MustCompile(`with (tazuna_stack\.(\w+)\["\w+"\])`)
	importAdvice     = regexp.MustCompile("take the stack with an `import` block \\(id = \"([^\"]+)\"\\)")
	regenerateAdvice = regexp.MustCompile(`charts-\w+/([\w-]+)`)
)

// followAdvice does what each error of a plan says. An error that says nothing that it can do fails the history.
func (h *history) followAdvice(result sandbox.Result) {
	for _, failure := range strings.Split(strings.Join(strings.Fields(result.Output), " "), "Error: ")[1:] {
		address, id := failedAddress.FindStringSubmatch(failure), importAdvice.FindStringSubmatch(failure)
		release := regenerateAdvice.FindStringSubmatch(failure)
		switch {
		case address != nil && id != nil:
			h.check(h.run("import", address[1], id[1]).Err())
		case release != nil && strings.Contains(failure, "regenerate"):
			h.source.edit(release[1], func(one *item) { one.regenerations++ })
			h.write(h.source)
		default:
			h.t.Fatalf("%s failed, with no advice to follow:\n%s", result.Command, result.Output)
		}
	}
}
