package helmfile

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// standIn takes the place of a value that cannot be had, such as a var that
// Terraform does not know yet, so that the rest of a helmfile can be evaluated.
const standIn = "tazuna-unknown-var"

// refuseAndStandIn records a fault in a template function, and returns what the template goes on with.
func (e *evaluation) refuseAndStandIn(at spec.Position, format string, args ...any) string {
	e.refuseAsWritten(at, format, args...)
	e.standInLines = append(e.standInLines, at)
	return standIn
}

// followsFromRefusal reports whether a failure is only the effect of a refusal that has been recorded.
func (e *evaluation) followsFromRefusal(fault spec.Fault) bool {
	failsOnStandIn := isTemplateFault(fault) && slices.Contains(e.standInLines, fault.At)
	quotesStandIn := len(e.standInLines) > 0 && strings.Contains(fault.Message, standIn)
	return failsOnStandIn || quotesStandIn
}

// retryWithStandIns evaluates again and again, each time with stand-ins for the
// vars that were missing. It returns the last evaluation, and the faults that they mended.
func retryWithStandIns(ctx context.Context, in inputs, last *evaluation) (_ *evaluation, mended spec.Faults) {
	const maxRounds = 200
	for range maxRounds {
		before := in.fallbacks
		for _, f := range last.undefinedVars {
			for _, path := range f.undefined {
				in.fallbacks = mergeValues(in.fallbacks, standInAt(path))
			}
			mended = append(mended, f.Fault)
		}
		if reflect.DeepEqual(before, in.fallbacks) {
			break
		}
		last = evaluate(ctx, in)
	}
	return last, slices.DeleteFunc(mended, func(fault spec.Fault) bool { return slices.Contains(last.faults, fault) })
}

func standInAt(path []string) map[string]any {
	if len(path) == 1 {
		return map[string]any{path[0]: standIn}
	}
	return map[string]any{path[0]: standInAt(path[1:])}
}

// evaluateIncomplete is evaluate for when vars may be missing. A stand-in must not reach a chart's address.
func evaluateIncomplete(ctx context.Context, in inputs) *evaluation {
	first := evaluate(ctx, in)
	last, _ := retryWithStandIns(ctx, in, first)
	if last.err != nil || slices.ContainsFunc(last.releases, (*release).hasStandIn) {
		return first
	}
	return last
}
