package probe

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

const (
	// maxCost bounds one evaluation, as the API server bounds a validation rule.
	maxCost = 1_000_000
	// maxConditionLength is in characters.
	maxConditionLength = 10_000
	interruptEvery     = 100
)

// environment is built on first use: most configurations have no condition.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.Variable("object", cel.DynType), cel.ParserExpressionSizeLimit(maxConditionLength))
})

// condition is a compiled CEL expression.
type condition struct {
	program cel.Program
	// source is empty when it may hold a secret.
	source string
}

func compileCondition(source string, sensitive bool) (condition, error) {
	env, err := environment()
	if err != nil {
		return condition{}, err
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil && sensitive {
		return condition{}, errors.New("does not compile; the reason is withheld, since the line may hold a sensitive state value")
	}
	if issues.Err() != nil {
		first := issues.Errors()[0]
		where := ""
		if first.Location.Line() > 0 {
			where = fmt.Sprintf(" at %d:%d of the expression", first.Location.Line(), first.Location.Column()+1)
		}
		return condition{}, fmt.Errorf("does not compile%s: %s", where, strings.TrimSuffix(first.Message, " (in container '')"))
	}
	if !checked.OutputType().IsExactType(cel.BoolType) {
		return condition{}, fmt.Errorf("must have type bool, not %s: compare the value, as in object.status.ready == true", checked.OutputType())
	}
	program, err := env.Program(checked, cel.CostLimit(maxCost), cel.InterruptCheckFrequency(interruptEvery))
	if sensitive {
		source = ""
	}
	return condition{program: program, source: strings.Join(strings.Fields(source), " ")}, err
}

func (c condition) judge(ctx context.Context, found object.Object) error {
	if found == nil {
		return errMissing
	}
	subject := "the condition"
	if c.source != "" {
		subject += " `" + c.source + "`"
	}
	result, _, err := c.program.ContextEval(ctx, map[string]any{"object": map[string]any(found)})
	switch {
	case err != nil:
		return fmt.Errorf("%s %s", subject, c.reason(err))
	case result.Value() != true:
		return fmt.Errorf("%s is false", subject)
	}
	return nil
}

// reason rewords an evaluation error, since CEL's own can quote the object's values.
func (c condition) reason(err error) string {
	message := err.Error()
	key, missing := strings.CutPrefix(message, "no such key: ")
	switch {
	case missing && key != "" && strings.Contains(c.source, key):
		return fmt.Sprintf("reads the field %q, which the object lacks", key)
	case missing:
		return "reads a field that the object lacks"
	case strings.Contains(message, "cost limit exceeded"):
		return fmt.Sprintf("passes the cost limit of %d", maxCost)
	case strings.HasPrefix(message, "no such overload"):
		return "applies an operator or function to a value of the wrong type"
	case strings.HasPrefix(message, "index out of"):
		return "reads past the end of a list"
	}
	return "cannot be evaluated on the object's values"
}
