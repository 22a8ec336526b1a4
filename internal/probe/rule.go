package probe

import (
	"context"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Rule is a CEL expression over "object" that says whether an object is ready. It is safe for concurrent use.
type Rule struct {
	condition condition
}

// CompileRule returns an error that reads on from the expression's name.
func CompileRule(expression string) (Rule, error) {
	compiled, err := compileCondition(expression, false)
	return Rule{condition: compiled}, err
}

// Judge says why an object, which may be nil, is not ready. It quotes none of its values.
func (r Rule) Judge(ctx context.Context, live object.Object) error {
	return r.condition.judge(ctx, live)
}
